"""Tag suggestions, the query preview, and query changes during a replay."""

from devtools.support import build_post
from hubbub.posts import Keyword
from hubbub.services.query_preview import preview_query
from hubbub.services.replay import ReplayOptions, ingest_posts
from hubbub.storage.keywords import get_tracked_keywords, track_keyword, untrack_keyword
from hubbub.stream import reloading_matcher

TEXTS = ["@NimbusAir hello", "@nimbusair again", "#FlyNimbus now", "Nimbus and @NimbusAir"]
POSTS = [build_post(index, text) for index, text in enumerate(TEXTS)]


def list_suggestions(context, query):
    suggestions = preview_query(context, "Nimbus", query).suggestions
    return [(suggestion.tag, suggestion.posts) for suggestion in suggestions]


def test_replay_suggests_unmatched_tags_and_the_editor_repeats_them(context):
    for _ in range(2):
        result = ingest_posts(context, POSTS, ReplayOptions(["Nimbus"], model="fast"))
    assert result.tag_suggestions == [("Nimbus", "@NimbusAir", 2), ("Nimbus", "#FlyNimbus", 1)]
    assert "@NimbusAir (2), #FlyNimbus (1)" in result.warnings[-1]
    assert list_suggestions(context, None) == [("@NimbusAir", 2), ("#FlyNimbus", 1)]

    extended = preview_query(context, "Nimbus", None).suggestions[0].query
    assert extended == "Nimbus OR @NimbusAir"
    assert list_suggestions(context, extended) == [("#FlyNimbus", 1)]


def test_editor_suggests_tags_from_the_posts_of_other_keywords(context):
    ingest_posts(context, POSTS, ReplayOptions(as_keyword="Other", model="fast"))
    assert list_suggestions(context, None) == [("@NimbusAir", 2), ("#FlyNimbus", 1)]


def test_preview_detects_the_language_as_ingest_does(context):
    texts = [
        "Nimbus is the best thing I have seen all year",
        "Nimbus ist wirklich ein schöner Film",
    ]
    preview = preview_query(context, "Nimbus", "nimbus lang:en", texts)
    assert [example.matches for example in preview.examples] == [True, False]


def test_replay_follows_a_widened_query_and_an_untracked_keyword(database, monkeypatch):
    monkeypatch.setattr(reloading_matcher, "MIN_RELOAD_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(reloading_matcher, "MAX_RELOAD_TIME_SHARE", float("inf"))
    track_keyword(database, Keyword("Nimbus"))
    matcher = reloading_matcher.ReloadingMatcher(lambda: get_tracked_keywords(database), True)
    assert len(matcher.match_events(POSTS).mentions) == 1
    track_keyword(database, Keyword("Nimbus", "nimbus*"))
    assert len(matcher.match_events(POSTS).mentions) == 3
    untrack_keyword(database, "Nimbus")
    assert len(matcher.match_events(POSTS).mentions) == 0
