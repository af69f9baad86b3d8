"""What is particular to each shape of JSON record."""

import json

import pytest

from devtools import archive_formats as shapes
from devtools.archive_formats import build_account_tweet, encode_account_part, encode_lines
from hubbub.posts import AccountRemoval, Removal
from tests.ingest.archives.samples import build_repost, encode_zip, generate_posts

POST, OTHER, _ = generate_posts()
LONG = "A text that goes on well past the cut"


def test_v1_extended_tweets_have_full_text(read):
    extended = {"extended_tweet": {"full_text": LONG}}
    reposted = {"retweeted_status": {"id": 5, "text": "A text…"} | extended}
    quoting = {"quoted_status": {"text": "someone else's words"}}
    records = [shapes.build_v1_tweet(POST) | more for more in (extended, reposted, quoting)]
    assert read(encode_lines(records)).get_values("text") == [LONG, LONG, POST.text]


def test_v1_notices_are_not_rejected(read):
    notices = [
        {"limit": {"track": 12, "timestamp_ms": "1"}},
        {"delete": {"status": {"id": 7, "id_str": "7", "user_id": 3}, "timestamp_ms": "1"}},
        {"scrub_geo": {"user_id": 3}},
        {"warning": {"code": "FALLING_BEHIND"}},
    ]
    result = read(encode_lines([*notices, shapes.build_v1_tweet(POST), *notices]))
    assert (result.valid_posts, result.removals) == ([POST], [Removal("x", "7")] * 2)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda tweet: {"statuses": [tweet], "search_metadata": {}},
        lambda tweet: {"hits": {"hits": [{"_source": tweet}]}},
        lambda tweet: {"id": {POST.id: tweet, "8": None}},
        lambda tweet: {name: {"0": value} for name, value in tweet.items()},
        json.dumps,
    ],
    ids=["search reply", "Elasticsearch", "lookup", "pandas columns", "encoded twice"],
)
def test_wrapped_tweets_are_found(read, wrap):
    assert read(encode_lines([wrap(shapes.build_v1_tweet(POST))])).valid_posts == [POST]


def test_python_dict_reprs_are_parsed(read):
    assert read(f"{shapes.build_v1_tweet(POST)}\n{shapes.build_v1_tweet(OTHER)}\n").valid_posts == [
        POST,
        OTHER,
    ]


def test_a_profile_with_its_latest_tweet_is_no_post(read):
    profile = {"id": 4, "screen_name": "fan", "created_at": "2010-01-01", "status": {"text": "hi"}}
    assert "a user profile, not a post" in read(encode_lines([profile])).error


@pytest.mark.parametrize("word", ["tweet", "post"])
def test_v2_long_posts_reposts_and_edits_in_both_spellings(read, word):
    long, shared, edited = (
        shapes.build_v2_line(POST),
        shapes.build_v2_line(build_repost()),
        shapes.build_v2_line(OTHER),
    )
    long["data"]["note_tweet"] = shared["includes"]["tweets"][0]["note_tweet"] = {"text": LONG}
    edited["data"]["edit_history_tweet_ids"] = ["11", "12", OTHER.id]
    content = encode_lines([long, shared, edited]).replace(b"_tweet", f"_{word}".encode())
    found = read(content.replace(b'"tweets"', f'"{word}s"'.encode())).valid_posts
    assert [(post.id, post.text, post.is_repost, post.revision) for post in found] == [
        (POST.id, LONG, False, 0),
        (build_repost().id, LONG, True, 0),
        ("11", OTHER.text, False, 2),
    ]


def test_v2_repost_without_includes(read):
    line = shapes.build_v2_line(build_repost()) | {
        "includes": {},
        "errors": [{"title": "Not Found Error"}],
    }
    (post,) = read(encode_lines([line])).valid_posts
    assert (post.followers, post.is_repost, post.text) == (None, True, "The origi…")


def test_v2_invalid_post_does_not_affect_its_page(read):
    (page,) = shapes.build_v2_pages([POST, OTHER])
    page["data"][0]["created_at"] = "soon"
    result = read(encode_lines([page, {"meta": {"result_count": 0}}, {"errors": [{"title": "x"}]}]))
    assert result.posts == [OTHER]
    assert [record.reason for record in result.rejected] == ["cannot read the time 'soon'"]


def test_compliance_deletes(read):
    records = [
        {"id": "5", "action": "delete", "reason": "deleted"},
        {"id": "6", "action": "delete", "reason": "scrub_geo"},
        {"data": {"delete": {"tweet": {"id": "7"}, "event_at": "2026-01-01T00:00:00Z"}}},
    ]
    result = read(encode_lines(records))
    assert (result.valid_posts, result.removals) == ([], [Removal("x", "5"), Removal("x", "7")])


def test_account_archive_zip(read):
    cut, second = generate_posts(2, ["@ann A text that goes on well… https://t.co/a", "Nimbus"])
    note = {"createdAt": f"{cut.posted_at:%Y-%m-%dT%H:%M:%S}.000Z", "core": {"text": LONG}}
    archive = {
        "Your archive.html": "<!doctype html>",
        "assets/js/main.js": "var text, date;",
        "data/account.js": encode_account_part("account", [{"account": {"username": "owner"}}]),
        "data/deleted-tweets.js": encode_account_part(
            "deleted_tweets", [build_account_tweet(build_repost())]
        ),
        "data/direct-messages.js": encode_account_part(
            "direct_messages", [shapes.build_kaggle_row(POST)]
        ),
        "data/note-tweet.js": encode_account_part("note_tweet", [{"noteTweet": note}]),
        "data/tweets-part1.js": encode_account_part("tweets", [build_account_tweet(second)]),
        "data/tweets.js": encode_account_part("tweets", [build_account_tweet(cut)]),
        "data/tweets_media/1.jpg": b"\xff\xd8\xff\xe0",
    }
    result = read(encode_zip(archive), encode_account_part("tweets", [build_account_tweet(POST)]))
    assert result.get_values("text") == ["Nimbus", f"@ann {LONG}", POST.text]
    assert result.get_values("author") == ["owner", "owner", None]


def test_snscrape_old_field_names(read):
    old = [shapes.build_snscrape_tweet(post, text="content") for post in (POST, build_repost())]
    assert read(encode_lines(old)).valid_posts == [POST, build_repost()]


def test_zeeschuimer_long_posts_of_limited_visibility(read):
    tweet = shapes.build_zeeschuimer_item(POST)["data"]
    tweet["note_tweet"] = {"note_tweet_results": {"result": {"text": LONG}}}
    assert read(encode_lines([{"data": {"tweet": tweet}}, tweet])).get_values("text") == [
        LONG,
        LONG,
    ]


def test_jetstream_events(read):
    created, uri = (
        shapes.build_jetstream_event(POST),
        f"at://{shapes.DID}/app.bsky.feed.post/{POST.id}",
    )
    commit = created["commit"]
    flat = {"did": shapes.DID, "seq": 1, "time": "2026-03-06T11:00:00Z"} | commit
    records = [
        created,
        {"payload": flat},
        created | {"commit": commit | {"operation": "update", "rev": "3mptbyoeyc22k"}},
        created | {"commit": commit | {"collection": "app.bsky.feed.like", "record": {}}},
        created | {"commit": commit | {"operation": "delete", "record": None}},
        created | {"commit": None, "account": {"active": False, "status": "deleted"}},
    ]
    result = read(encode_lines(records))
    assert result.get_values("id") == [uri] * 3
    assert [timestamp.hour for timestamp in result.get_values("posted_at")] == [12, 11, 12]
    assert [revision > 0 for revision in result.get_values("revision")] == [False, False, True]
    assert result.removals == [Removal("bluesky", uri), AccountRemoval("bluesky", shapes.DID)]


def test_mastodon_html_handles_and_hidden_counts(read):
    status = shapes.build_mastodon_status(POST) | {
        "content": '<p>Saw <a href="x">#<span>Nimbus</span></a></p><p>it&#39;s fine</p>',
        "account": {"acct": "ann", "url": "https://social.example/@ann", "followers_count": -1},
    }
    (post,) = read(encode_lines([{"event": "update", "payload": json.dumps(status)}])).valid_posts
    assert (post.platform, post.text) == ("mastodon", "Saw #Nimbus\n\nit's fine")
    assert (post.author, post.followers) == ("ann@social.example", None)
