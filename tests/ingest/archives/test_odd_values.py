"""An odd value in any field of one record loses no other record, and yields a storable post."""

import copy
from datetime import UTC
from random import Random

import pytest

from devtools import archive_formats as formats
from devtools.archive_formats import encode_csv, encode_lines
from devtools.support import execute_sql
from hubbub.ingest.normalization import MAX_ID_BYTES
from hubbub.services.replay import ReplayOptions, replay_archives
from tests.ingest.archives.samples import build_repost, generate_posts

SAMPLES_PER_FORMAT = 250
ODD_VALUES = [
    *(None, True, 0, -1, 2**31, 2**63, 10**30, -(10**30), 1.5, 1e300, [], [None], ["a", 1], {}),
    *({"id": {}}, [[{}]], "", " ", "\0", "a\0b", "²", "٣" * 19, "9" * 19, "9" * 5000, "é" * 3000),
    *(
        "NaN",
        "1e999",
        "at://",
        "https://",
        "javascript:x",
        "RT @a: ",
        "{",
        "{'a':",
        "b'\\x'",
        "&#0;",
    ),
    *("&#xD800;", "\\ud800", "<U+D800>", "2026-03-06T12:00:00+16:00", "2026-03-06 12:00 +99"),
    *("2026-03-06T12:00:00-23:59:59", "0001-01-01T00:00:00+01:00", "9999-12-31T23:59:59-01:00"),
    *("Fri Mar 06 12:00:00 +2300 2026", "Fri Dec 31 23:59:99 +0000 9999", "2026-02-30"),
]


def build_v2_page_item(post):
    line = formats.build_v2_line(post)
    return {"data": line["data"], **line["includes"]}


def encode_v2_page(items):
    includes = {
        kind: [each for item in items if type(item[kind]) is list for each in item[kind]]
        for kind in ("users", "tweets")
    }
    return encode_lines([{"data": [item["data"] for item in items], "includes": includes}])


# Each format's record builder and file encoder.
FORMATS = {
    **{
        builder.__name__: (builder, encode_lines)
        for builder in (
            *(formats.build_v1_tweet, formats.build_v2_line, formats.build_v2_flat_tweet),
            *(formats.build_account_tweet, formats.build_snscrape_tweet, formats.build_twint_row),
            *(formats.build_zeeschuimer_item, formats.build_gnip_activity),
            *(formats.build_jetstream_event, formats.build_bluesky_post_view),
            *(formats.build_mastodon_status, formats.build_reddit_comment),
            *(formats.build_youtube_thread, formats.build_mongodb_document),
        )
    },
    "X v2 page": (build_v2_page_item, encode_v2_page),
    "Mastodon export": (formats.build_activity, formats.encode_outbox),
    "Telegram export": (formats.build_telegram_message, formats.encode_telegram_chat),
    "Kaggle CSV": (formats.build_kaggle_row, encode_csv),
    "twarc CSV": (formats.build_twarc_csv_row, encode_csv),
    "twint CSV": (formats.build_twint_row, encode_csv),
    "cross-platform CSV": (
        lambda post: (
            formats.build_kaggle_row(post)
            | {"platform": "forum", "url": "https://a.example", "lang": "en", "likes": 1}
        ),
        encode_csv,
    ),
}


def list_paths(node, prefix=()):
    children = node.items() if isinstance(node, dict) else enumerate(node)
    for key, child in children:
        yield (*prefix, key)
        if isinstance(child, dict | list):
            yield from list_paths(child, (*prefix, key))


def replace_value(record, path, value):
    record = target = copy.deepcopy(record)
    for key in path[:-1]:
        target = target[key]
    target[path[-1]] = value
    return record


def build_archive(name):
    """Return a file in which every second record has one odd value, and the valid posts' texts."""
    build_record, encode = FORMATS[name]
    random = Random(name)
    count = SAMPLES_PER_FORMAT
    posts = generate_posts(2 * count + 1, [f"Nimbus number {n}" for n in range(2 * count + 1)])
    records = [build_record(post) for post in posts]
    for index in range(1, len(posts), 2):
        if index % 3 == 0:
            posts[index].is_repost, posts[index].repost_of = True, build_repost().repost_of
        record = build_record(posts[index])
        path = random.choice(list(list_paths(record)))
        records[index] = replace_value(record, path, random.choice(ODD_VALUES))
    return encode(records), {post.text for post in posts[::2]}


@pytest.mark.parametrize("name", FORMATS)
def test_reader_keeps_valid_neighbors(read, name):
    content, valid_texts = build_archive(name)
    result = read(content)
    assert result.error is None
    assert valid_texts <= {post.text for post in result.posts}
    for post in result.posts:
        strings = (post.platform, post.id, post.text, post.author, post.lang, post.url)
        assert b"\0" not in "".join(filter(None, strings)).encode()
        assert 0 < len(post.id.encode()) <= MAX_ID_BYTES
        assert post.posted_at.tzinfo is UTC


def test_postgres_accepts_every_post_that_a_reader_yields(context, tmp_path):
    for index, name in enumerate(FORMATS):
        (tmp_path / str(index)).write_bytes(build_archive(name)[0])
    result = replay_archives(context, tmp_path, ReplayOptions(as_keyword="Nimbus", model="fast"))
    assert result.inserted_count + result.duplicate_count == result.read_count
    stored = execute_sql(context.database, "SELECT count(*) FROM mentions")
    assert stored == [(result.inserted_count,)]
