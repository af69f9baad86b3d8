"""The exports and API responses of platforms other than X, and multi-file X collections."""

import gzip
import json

import pytest

from devtools import archive_formats as formats
from devtools.archive_formats import encode_array, encode_lines, encode_outbox, encode_telegram_chat
from hubbub.ingest.archives import record_reader
from tests.ingest.archives.samples import build_repost, encode_tar, encode_zip, generate_posts

POST, OTHER, THIRD = POSTS = generate_posts()
TEXTS = [post.text for post in POSTS]


@pytest.fixture(params=["buffered", "streamed"])
def document_mode(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(record_reader, "MAX_BUFFERED_DOCUMENT_BYTES", 0)


def test_mastodon_export_yields_only_public_posts(read, document_mode):
    followers = "https://social.example/users/fan1/followers"
    unlisted = formats.build_activity(OTHER, followers)
    unlisted["object"]["cc"] = ["https://www.w3.org/ns/activitystreams#Public"]
    activities = [
        formats.build_activity(POST),
        unlisted,
        formats.build_activity(OTHER, followers),
        formats.build_activity(OTHER, "https://social.example/users/ann"),
        {"type": "Announce", "actor": followers, "object": "https://other.example/1"},
    ]
    outbox = encode_outbox(activities).replace(
        b'"orderedItems"', b'"orderedItems":[],"orderedItems"'
    )
    actor = {"id": "a", "inbox": "b", "outbox": "c", "summary": "A fan", "published": "2022-01-01"}
    export = {
        "actor.json": json.dumps(actor),
        "likes.json": encode_outbox(["https://other.example/1"]),
        "outbox.json": outbox,
    }
    uri = f"https://social.example/users/fan0/statuses/{POST.id}"
    rows = read(encode_zip(export)).get_rows("platform", "id", "author", "text", "url")
    assert rows == [("mastodon", uri, "fan0@social.example", POST.text, uri)]


def test_mastodon_api_skips_private_statuses_and_quote_fallback(read):
    quote = '<p class="quote-inline">RE: <a href="x">https://a.example/1</a></p><p>So true</p>'
    statuses = [
        formats.build_mastodon_status(POST) | {"visibility": "direct"},
        formats.build_mastodon_status(OTHER) | {"content": quote},
    ]
    assert read(encode_lines(statuses)).get_values("text") == ["So true"]


def test_telegram_messages_are_identified_within_their_chat(read, document_mode):
    message = formats.build_telegram_message(POST) | {"id": 1}
    messages = [
        {"id": 0, "type": "service", "date": "2026-03-06T12:00:00", "text": ""},
        message | {"reactions": [{"count": 2}, {"count": 3}]},
        message | {"id": 2, "date_unixtime": "soon"},
        message | {"id": 3, "forwarded_from": "Another channel"},
    ]
    result = read(encode_telegram_chat(messages), encode_telegram_chat([message], chat_id=9))
    assert [(p.id, p.url, p.likes, p.is_repost) for p in result.posts] == [
        ("1234/1", "https://t.me/c/1234/1", 5, False),
        ("1234/3", "https://t.me/c/1234/3", None, True),
        ("9/1", "https://t.me/c/9/1", None, False),
    ]
    assert [record.reason for record in result.rejected] == ["cannot read the time 'soon'"]


def test_telegram_personal_chats_are_not_read(read, document_mode):
    chats = [
        encode_telegram_chat([formats.build_telegram_message(post)], chat_type)
        for post, chat_type in zip(
            POSTS, ["personal_chat", "private_supergroup", "public_channel"], strict=True
        )
    ]
    assert "non-public" in read(chats[0]).error
    assert read(chats[1]).get_values("text") == [OTHER.text]
    account = b'{"about": "", "chats": {"list": [%b]}}' % b",".join(chats)
    assert read(account).get_values("text") == [THIRD.text]


def test_reddit_dump_and_listing(read):
    comment = formats.build_reddit_comment(POST) | {"id": "kx1a2b", "created": 1, "score": -2}
    submission = {
        "id": "1bq2xa",
        "title": "Nimbus?",
        "selftext": "[removed]",
        "author": "[deleted]",
    }
    submission |= {"subreddit": "movies", "created_utc": "1711361700", "url": "https://a.example"}
    submission |= {"permalink": "/r/movies/comments/1bq2xa/nimbus/", "score": 7, "num_comments": 3}
    expected = [
        ("t3_1bq2xa", "Nimbus?", None, 7, 3, "https://www.reddit.com" + submission["permalink"]),
        (
            "t1_kx1a2b",
            *(POST.text, "fan0", None, None),
            "https://www.reddit.com/comments/1bq2xa/_/kx1a2b/",
        ),
    ]

    def build_listing(*children):
        return {"kind": "Listing", "data": {"children": list(children)}}

    deleted = comment | {"body": "[deleted]"}
    replies = build_listing({"kind": "t1", "data": comment}, {"kind": "more", "data": {}})
    thread = [
        build_listing({"kind": "t3", "data": submission}),
        build_listing({"kind": "t1", "data": deleted | {"replies": replies}}),
    ]
    for content in encode_lines([submission, deleted, comment]), encode_array(thread):
        assert read(content).get_rows("id", "text", "author", "likes", "replies", "url") == expected


def convert_to_snake_case(record):
    return json.loads(json.dumps(record).replace("createdAt", "created_at").replace("dAt", "d_at"))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda views: {"cursor": "2", "posts": views},
        lambda views: {"feed": [{"post": view, "reply": {"root": views[0]}} for view in views]},
        lambda views: {"thread": {"post": views[0], "replies": [{"post": v} for v in views[1:]]}},
        lambda views: {"posts": convert_to_snake_case(views)},
    ],
    ids=["search", "feed", "thread", "Python SDK"],
)
def test_bluesky_responses_have_the_identity_of_jetstream_events(read, wrap):
    result = read(encode_lines([wrap(list(map(formats.build_bluesky_post_view, POSTS)))]))
    events = read(encode_lines(map(formats.build_jetstream_event, POSTS)))
    fields = ("platform", "id", "posted_at", "text", "url", "account_id")
    assert result.get_rows(*fields) == events.get_rows(*fields)


def test_youtube_thread_with_replies(read):
    thread = formats.build_youtube_thread(POST)
    thread["snippet"]["totalReplyCount"] = 1
    reply = formats.build_youtube_thread(OTHER)["snippet"]["topLevelComment"]
    reply["snippet"] |= {"textOriginal": None, "textDisplay": "It&#39;s<br>fine"}
    response = {"items": [thread | {"replies": {"comments": [reply]}}]}
    link = "https://www.youtube.com/watch?v=aB3dE5gH7jK&lc="
    assert read(encode_lines([response])).get_rows("text", "replies", "url") == [
        (POST.text, 1, link + POST.id),
        ("It's\nfine", None, link + OTHER.id),
    ]


def test_x_web_response_omits_quoted_posts_and_empty_pages(read):
    page = formats.build_x_web_page([POST])
    (instruction,) = page["data"]["search_timeline"]["timeline"]["instructions"]
    tweet = instruction["entries"][0]["content"]["itemContent"]["tweet_results"]["result"]
    tweet["quoted_status_result"] = {"result": formats.build_zeeschuimer_item(OTHER)["data"]}
    assert read(encode_lines([page, formats.build_x_web_page([])])).valid_posts == [POST]


def test_mongoexport_typed_values(read):
    document = formats.build_mongodb_document(OTHER)
    milliseconds = f"{OTHER.posted_at.timestamp() * 1000:.0f}"
    document |= {"id_str": None, "created_at": {"$date": {"$numberLong": milliseconds}}}
    document["user"]["followers_count"] = {"$numberInt": "700"}
    assert read(encode_lines([document])).valid_posts == [OTHER]


@pytest.mark.parametrize("layout", ["zip", "tar", "directory", "both paths", "data path"])
def test_academictwitter_files_are_joined(read, tmp_path, layout):
    posts = [POST, build_repost()]
    (page,) = formats.build_v2_pages(posts)
    page["includes"]["tweets"][0]["created_at"] = "2024-01-01T00:00:00Z"
    page["data"][0]["referenced_tweets"] = {}  # R's NULL
    files = {
        "data_1.json": encode_array(page["data"]),
        "users_1.json": gzip.compress(encode_lines([page["includes"]])),
    }
    (directory := tmp_path / "collection").mkdir()
    for name, content in files.items():
        (directory / name).write_bytes(content)
    sources = {
        "zip": [encode_zip(files)],
        "tar": [encode_tar(dict(reversed(files.items())))],
        "directory": [directory],
        "both paths": sorted(directory.iterdir()),
        "data path": [directory / "data_1.json"],
    }
    assert read(*sources[layout]).valid_posts == posts


def update_nested(record, path, values):
    target = record
    for key in path:
        target = target[key]
    target |= values
    return record


V1_COUNTS = {"favorite_count": 5, "retweet_count": "3", "reply_count": 0}
V2_COUNTS = {"public_metrics": {"like_count": 5, "retweet_count": 3, "reply_count": 0}}


@pytest.mark.parametrize(
    ("build_record", "path", "counts", "expected"),
    [
        (formats.build_v1_tweet, (), V1_COUNTS, (5, 3, 0)),
        (formats.build_v2_line, ["data"], V2_COUNTS, (5, 3, 0)),
        (formats.build_v2_flat_tweet, (), V2_COUNTS, (5, 3, 0)),
        (formats.build_zeeschuimer_item, ["data", "legacy"], V1_COUNTS, (5, 3, 0)),
        (formats.build_account_tweet, ["tweet"], V1_COUNTS, (5, 3, None)),
        (formats.build_gnip_activity, (), {"favoritesCount": 5, "retweetCount": 3}, (5, 3, None)),
        (
            formats.build_snscrape_tweet,
            (),
            {"likeCount": 5, "retweetCount": 3, "replyCount": 0},
            (5, 3, 0),
        ),
        (
            formats.build_mastodon_status,
            (),
            {"favourites_count": 5, "reblogs_count": 3, "replies_count": -1},
            (5, 3, None),
        ),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_engagement_is_kept_for_originals_only(read, build_record, path, counts, expected):
    records = [update_nested(build_record(post), path, counts) for post in (POST, build_repost())]
    rows = read(encode_lines(records)).get_rows("likes", "reposts", "replies")
    assert rows == [expected, (None, None, None)]


def test_engagement_from_bluesky_and_mastodon_exports(read):
    view = formats.build_bluesky_post_view(POST) | {
        "likeCount": 5,
        "repostCount": 3,
        "replyCount": 0,
    }
    counts = {"likes": {"totalItems": 5}, "shares": {"totalItems": 3}}
    activity = update_nested(formats.build_activity(POST), ["object"], counts)
    rows = read(encode_lines([view, activity])).get_rows("likes", "reposts", "replies")
    assert rows == [(5, 3, 0), (5, 3, None)]
