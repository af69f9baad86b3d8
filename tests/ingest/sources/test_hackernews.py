from datetime import timedelta

import pytest

from devtools.support import execute_sql
from hubbub.ingest.sources.search_terms import get_search_terms
from hubbub.posts import Keyword
from hubbub.services.keywords import purge_keyword, track_keyword
from hubbub.storage.source_state import get_coverage
from hubbub.text.query_parser import From, Phrase, Tag

DAY_SECONDS = 86_400
COMPLETE_COVERAGE = [("history", 1), ("connected", 1)]


def count_history_requests(server):
    return sum("<=" in query["numericFilters"] for query in server.get_queries("search_by_date"))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("(dune OR #arrakis) (film OR movie) -buggy", [Phrase("dune"), Tag("#", "arrakis")]),
        ('lang:en "part two"', [Phrase("part two")]),
        ("trail* NEAR/3 dune OR from:studio", [Phrase("dune"), From("studio")]),
        ("dune OR trail*", []),
    ],
)
def test_every_match_contains_a_search_term(query, expected):
    assert get_search_terms(Keyword("Dune", query)) == expected


def test_stories_and_comments_are_matched_locally(hackernews, start_watch, database):
    watch = start_watch(hackernews).wait_for_state()
    hackernews.create_post("A nimbuses fan")  # a prefix match
    hackernews.create_post("Unrelated", by="nimbus")
    story = hackernews.create_post("", title="Nimbus <2> & more", score=12, descendants=3)
    late = hackernews.create_post("It's Nimbus\n\nIndexed late", age_seconds=600)
    watch.wait_for_posts(story, late)
    sql = "SELECT text, url, likes, replies FROM mentions ORDER BY post_id"
    assert execute_sql(database, sql) == [
        ("Nimbus <2> & more", f"https://news.ycombinator.com/item?id={story}", 12, 3),
        ("It's Nimbus\n\nIndexed late", f"https://news.ycombinator.com/item?id={late}", None, None),
    ]


def test_history_pages_past_the_silent_cap_once_per_keyword(
    hackernews, start_watch, context, backoffs
):
    hackernews.max_hits = 25
    hackernews.history_errors = [429, 503]
    hackernews.create_post("Nimbus, too old", age_seconds=31 * DAY_SECONDS)
    # Seven in each second, so that pages end within a second.
    post_ids = [
        hackernews.create_post("Nimbus", age_seconds=(1 + n // 7) * DAY_SECONDS) for n in range(140)
    ]
    watch = start_watch(hackernews)
    watch.wait_until(lambda: watch.get_coverage() == COMPLETE_COVERAGE)
    assert watch.get_column().keys() == set(post_ids)
    assert (watch.heartbeat.mentions, backoffs) == (140, [60, 5])
    history = get_coverage(context.database)[0]
    assert abs(history.end - history.start - timedelta(days=30)) < timedelta(minutes=2)
    watch.stop()

    request_count = count_history_requests(hackernews)
    watch = start_watch(hackernews, keywords=["Cirrus"])
    watch.wait_until(lambda: watch.get_coverage("Cirrus") == COMPLETE_COVERAGE)
    assert count_history_requests(hackernews) == request_count + 1
    purge_keyword(context, "Nimbus")
    watch.stop()
    track_keyword(context, "Nimbus")
    start_watch(hackernews).wait_for_posts(*post_ids)


def test_a_keyword_that_cannot_be_searched_has_no_coverage(hackernews, start_watch, context):
    hackernews.banned_word = "Cirrus"
    track_keyword(context, "Trailer", "trail*")
    watch = start_watch(hackernews, keywords=["Cirrus", "Nimbus"]).wait_for_state()
    assert "Cannot search for Cirrus: HTTP 400" in watch.heartbeat.detail
    assert "Cannot search for Trailer" in watch.heartbeat.detail
    watch.wait_until(lambda: watch.get_coverage() == COMPLETE_COVERAGE)
    assert not any(share for name in ("Cirrus", "Trailer") for _, share in watch.get_coverage(name))


def test_a_later_check_finds_deletes_edits_and_votes(hackernews, start_watch, database):
    fields = {"age_seconds": 3600, "title": "Nimbus", "score": 1}
    deleted, dead, edited, voted, unknown = (hackernews.create_post("", **fields) for _ in range(5))
    watch = start_watch(hackernews)
    watch.wait_for_posts(deleted, dead, edited, voted, unknown)
    watch.wait_until(lambda: execute_sql(database, "SELECT FROM live_cursors WHERE name ~ 'refr'"))
    watch.stop()
    hackernews.items[deleted]["deleted"] = hackernews.items[dead]["dead"] = True
    hackernews.items[voted]["score"] = 250
    hackernews.edit_post(edited, "With more text")
    del hackernews.items[unknown]
    rewind = "UPDATE live_cursors SET position = position::bigint - 7200000000 WHERE name ~ 'refr'"
    execute_sql(database, rewind)

    watch = start_watch(hackernews)
    watch.wait_until(lambda: watch.get_column("likes") == {edited: 1, voted: 250, unknown: 1})
    assert watch.get_column()[edited] == "Nimbus\n\nWith more text"
    assert execute_sql(database, "SELECT post_id FROM mention_rows WHERE revision > 0") == [
        (edited,)
    ]
