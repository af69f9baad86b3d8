"""The platform, id, link and time that a table row gets."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from devtools.archive_formats import DID, encode_csv
from tests.ingest.archives.samples import build_x_id

POSTED_AT = datetime(2024, 3, 5, 10, 15, 20, tzinfo=UTC)
X_ID = build_x_id(POSTED_AT)
X_LINK = f"https://x.com/ann/status/{X_ID}"
AT_URI = f"at://{DID}/app.bsky.feed.post/3kabc"
BLUESKY_LINK = f"https://bsky.app/profile/{DID}/post/3kabc"
YOUTUBE_ID = "UgxAbCdEfGhIjKlMnOp4AaABAg"
THREAD_LINK = "https://www.reddit.com/r/movies/comments/1bq2xa/a_title/"
CONTENT_ID = "content"


def encode_row(**cells):
    return encode_csv([{"date": "2024-03-05 10:15:20", "text": "Nimbus was great"} | cells])


@pytest.mark.parametrize(
    ("cells", "platform", "post_id", "url"),
    [
        ({"id": X_ID}, "x", X_ID, None),
        *(({"id": f"{p}{X_ID}"}, "x", X_ID, None) for p in ("tweet_id:", "ID_", "x", "'", "#")),
        ({"id": "3", "url": X_LINK}, "x", X_ID, X_LINK),
        ({"id": "1.765E+18"}, "x", CONTENT_ID, None),
        ({"id": X_ID, "url": "https://youtu.be/aB3dE5gH7jK"}, "x", X_ID, None),
        ({"id": X_ID, "url": "https://x.com/bo/status/1600000000000000001"}, "x", X_ID, None),
        ({"id": X_ID, "platform": "Android"}, "x", X_ID, None),
        ({"id": X_ID, "source": "Instagram"}, "x", X_ID, None),
        ({"id": "1467810369", "date": "2009-04-06"}, "x", "1467810369", None),
        ({}, "unknown", CONTENT_ID, None),
        ({"tweet_id": "17"}, "unknown", CONTENT_ID, None),
        ({"id": "row_17"}, "unknown", CONTENT_ID, None),
        ({"id": "7342812345678901234"}, "unknown", "7342812345678901234", None),
        ({"id": "17", "platform": "Twitter"}, "x", CONTENT_ID, None),
        ({"id": "17", "platform": "Telegram"}, "telegram", CONTENT_ID, None),
        ({"id": X_ID, "platform": "tumblr"}, "tumblr", X_ID, None),
        ({"id": "a81f3c9e", "platform": "My Forum"}, "myforum", "a81f3c9e", None),
        ({"url": "https://t.me/films/17"}, "telegram", "films/17", "https://t.me/films/17"),
        ({"uri": AT_URI, "cid": "bafyreiabcdefgh"}, "bluesky", AT_URI, BLUESKY_LINK),
        ({"id": "1", "link": BLUESKY_LINK}, "bluesky", AT_URI, BLUESKY_LINK),
        ({"did": DID}, "bluesky", CONTENT_ID, None),
        (
            {"id": "112042812345678901", "url": "https://social.example/@ann/112042812345678901"},
            "mastodon",
            "https://social.example/users/ann/statuses/112042812345678901",
            "https://social.example/@ann/112042812345678901",
        ),
        (
            {"id": "kx1a2b", "permalink": "/r/movies/comments/1bq2xa/a_title/kx1a2b/"},
            "reddit",
            "t1_kx1a2b",
            f"{THREAD_LINK}kx1a2b/",
        ),
        (
            {"comment_id": "kx1a2b", "post_url": THREAD_LINK, "post_title": "A title"},
            "reddit",
            "t1_kx1a2b",
            "https://www.reddit.com/comments/1bq2xa/_/kx1a2b/",
        ),
        (
            {"id": "1bq2xa", "title": "A title", "subreddit": "movies", "url": "https://a.example"},
            "reddit",
            "t3_1bq2xa",
            "https://www.reddit.com/comments/1bq2xa/",
        ),
        (
            {"cid": YOUTUBE_ID, "videoId": "aB3dE5gH7jK"},
            "youtube",
            YOUTUBE_ID,
            f"https://www.youtube.com/watch?v=aB3dE5gH7jK&lc={YOUTUBE_ID}",
        ),
        ({"source": "The X Files forum"}, "unknown", CONTENT_ID, None),
        (
            {"author": "@ann", "publishedAt": "2024-03-05", "comments": 1},
            "youtube",
            CONTENT_ID,
            None,
        ),
        ({"source": "YouTube"}, "youtube", CONTENT_ID, None),
        ({"url": "javascript:alert(1)"}, "unknown", CONTENT_ID, None),
    ],
    ids=str,
)
def test_row_identity(read, cells, platform, post_id, url):
    (post,) = read(encode_row(**cells)).valid_posts
    actual_id = CONTENT_ID if post.id.startswith("content-") else post.id
    assert (post.platform, actual_id, post.url) == (platform, post_id, url)


def test_row_numbers_neither_merge_different_posts_nor_split_equal_ones(read):
    first = "id,date,user,text\n1,2024-03-25,ann,great\n2,2024-03-25,bo,long\n"
    second = "id,date,user,text\n1,2024-03-25,bo,long\n2,2024-03-26,cy,loud\n"
    result = read(first, second)
    ids = result.get_values("id")
    assert (len(set(ids)), ids[1]) == (3, ids[2])
    assert any("too short to be unique" in warning for warning in result.warnings)


def test_numbered_rows_without_author_stay_distinct(read):
    content = "id,date,text\n1,2024-03-25,great\n2,2024-03-25,great\n"
    ids = read(content, content).get_values("id")
    assert (len(set(ids)), ids[:2]) == (2, ids[2:])


def test_column_shared_by_different_posts_is_not_the_id(read):
    rows = [{"id": "a81f3c9e", "date": "2024-03-25", "text": f"comment {n}"} for n in range(3)]
    result = read(encode_csv(rows))
    assert len(set(result.get_values("id"))) == 3
    assert "different posts share a value" in result.warnings[0]


@pytest.mark.parametrize("hours", [1, -8, 5.75, 13])
@pytest.mark.parametrize("time_format", ["%Y-%m-%d %H:%M:%S", "%d/%m/%y %H:%M"])
def test_x_id_reveals_zone_and_date_order_of_local_times(read, hours, time_format):
    local_time = POSTED_AT + timedelta(hours=hours)
    result = read(encode_row(date=f"{local_time:{time_format}}", url=X_LINK))
    assert result.valid_posts[0].posted_at.replace(second=20) == POSTED_AT
    assert f"UTC{hours:+g}" in result.warnings[0]


@pytest.mark.parametrize(
    ("date", "options"),
    [
        ("2024-03-05T11:15:20Z", {}),
        ("2024-03-05 11:15:20", {"tz": ZoneInfo("UTC")}),
        ("2024-03-05 11:22:00", {}),
        ("2024-03-05", {}),
    ],
    ids=["explicit zone", "zone option", "not a zone offset", "no time of day"],
)
def test_x_id_does_not_override_other_times(read, date, options):
    (post,) = read(encode_row(date=date, id=X_ID), **options).valid_posts
    assert post.posted_at == datetime.fromisoformat(date).replace(tzinfo=UTC)
