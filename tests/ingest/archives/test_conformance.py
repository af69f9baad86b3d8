"""Tests that every format in devtools.archive_formats.FORMAT_WRITERS must pass."""

from datetime import UTC, datetime
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devtools.archive_formats import FORMAT_WRITERS
from hubbub.fileio import encoding
from hubbub.posts import Post
from tests.ingest.archives.samples import FIRST_ID, build_repost, generate_posts

FIELDS = ("id", "posted_at", "text", "author", "followers", "lang", "is_repost", "repost_of")
# Formats that write a small archive as one indivisible record.
SINGLE_RECORD = (
    *("xlsx", "Parquet", "X v2, pages", "X web app, response"),
    *("Mastodon account export", "Telegram Desktop export"),
)
JSON_LINES = [
    name for name, shape in FORMAT_WRITERS.items() if shape.write(generate_posts(1))[:1] == b"{"
]

for_each_format = pytest.mark.parametrize("name", FORMAT_WRITERS)

pieces = st.sampled_from([*"ab ,;|\t\n\"'&<>{}[]:#@/é😍ж中", "&amp;", '"}', '},{"', "null"])
texts = st.lists(pieces, max_size=25).map(lambda pieces: f"Nimbus {''.join(pieces)}.")
timestamps = st.datetimes(datetime(2023, 1, 1), datetime(2026, 12, 1), timezones=st.just(UTC))  # noqa: DTZ001
posts = st.builds(
    Post,
    platform=st.just("x"),
    id=st.integers(0, 10**6).map(lambda number: str(FIRST_ID + 10 * number)),
    posted_at=timestamps.map(lambda timestamp: timestamp.replace(microsecond=0)),
    text=texts,
    author=st.from_regex(r"[a-z]\w{0,9}", fullmatch=True, alphabet="abcXYZ_019"),
    followers=st.none() | st.integers(0, 10**9),
    lang=st.sampled_from(["en", "de", "ru"]),
)


def select_supported_fields(posts, name):
    fields = [field for field in FIELDS if field not in FORMAT_WRITERS[name].missing_fields.split()]
    return [{field: getattr(post, field) for field in fields} for post in posts]


@for_each_format
def test_posts_and_reposts_round_trip(read, name):
    written = [*generate_posts(), build_repost()]
    assert select_supported_fields(
        read(FORMAT_WRITERS[name].write(written)).valid_posts, name
    ) == select_supported_fields(written, name)


@for_each_format
@settings(max_examples=6)
@given(written=st.lists(posts, min_size=1, max_size=5))
def test_arbitrary_posts_round_trip(read, name, written):
    assert select_supported_fields(
        read(FORMAT_WRITERS[name].write(written)).valid_posts, name
    ) == select_supported_fields(written, name)


@for_each_format
@pytest.mark.parametrize("size", [61, 1500])
def test_block_size_does_not_affect_result(read, monkeypatch, name, size):
    monkeypatch.setattr(encoding, "BLOCK_SIZE", size)
    written = [*generate_posts(40), build_repost()]
    assert select_supported_fields(
        read(FORMAT_WRITERS[name].write(written)).valid_posts, name
    ) == select_supported_fields(written, name)


@for_each_format
@settings(max_examples=8)
@given(data=st.data())
def test_corrupt_bytes_never_raise(read, name, data):
    content = bytearray(FORMAT_WRITERS[name].write([*generate_posts(), build_repost()]))
    for position in data.draw(st.lists(st.integers(0, 999), min_size=1, max_size=4)):
        content[position * len(content) // 1000] = data.draw(st.sampled_from(b'\0\xff"\n{[,9'))
    result = read(bytes(content))
    assert result.posts or result.error.startswith("No posts in")
    for post in result.posts:
        assert b"\0" not in f"{post.id}{post.text}{post.author}{post.lang}".encode()


@pytest.mark.parametrize("name", [name for name in FORMAT_WRITERS if name not in SINGLE_RECORD])
def test_truncated_file_keeps_complete_records(read, name):
    written = generate_posts(6)
    content = FORMAT_WRITERS[name].write(written)
    result = read(content[: content.rindex(b"Nimbus again") + 3])
    assert select_supported_fields(result.posts, name) == select_supported_fields(written[:5], name)
    assert ["cut off" in record.reason for record in result.rejected] == [True]


def test_formats_can_follow_each_other_in_one_file(read):
    first, second = generate_posts(2)
    for one, other in permutations(JSON_LINES, 2):
        found = read(
            FORMAT_WRITERS[one].write([first]) + FORMAT_WRITERS[other].write([second])
        ).valid_posts
        assert select_supported_fields(found[:1], one) + select_supported_fields(
            found[1:], other
        ) == (select_supported_fields([first], one) + select_supported_fields([second], other)), (
            one,
            other,
        )
