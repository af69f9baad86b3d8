from datetime import UTC, datetime, timedelta, timezone

import pandas as pd
import polars as pl
import pytest
from msgspec.structs import replace

from devtools.support import NOON, build_post, execute_sql
from hubbub.errors import InvalidInputError
from hubbub.posts import Post
from hubbub.services.keywords import list_keywords, track_keyword
from hubbub.services.replay import (
    IncompleteReplayError,
    ReplayObserver,
    ReplayOptions,
    build_archive_options,
    ingest_posts,
    replay_archives,
)
from hubbub.stream import replay as stream_replay

AS_NIMBUS = ReplayOptions(as_keyword="Nimbus", model="fast")


def select_mentions(context, columns):
    return execute_sql(context.database, f"SELECT {columns} FROM mentions ORDER BY posted_at, text")


def test_ingest_posts_validates_every_field(context):
    valid = Post("Forum", 1, NOON, "Nimbus \ud83d is\0 great", author="a\0nn", likes=3)
    posts = [
        valid,
        replace(valid, id="2", posted_at=NOON.astimezone(timezone(timedelta(hours=16))), likes=-1),
        replace(valid, id=None, posted_at=pd.Timestamp("2026-03-06 13:00"), followers="12K"),
        replace(valid, posted_at="yesterday"),
        replace(valid, posted_at=pd.NaT),
        replace(valid, text=None),
        replace(valid, platform=""),
        replace(valid, id="9" * 2000),
        {"text": "Nimbus"},
    ]
    result = ingest_posts(context, iter(posts), AS_NIMBUS, build_archive_options(tz="CET"))
    assert (result.read_count, result.inserted_count, result.rejected_count) == (3, 3, 6)
    assert [record.where for record in result.rejections] == [f"posts[{n}]" for n in range(3, 9)]
    assert set(select_mentions(context, "platform, posted_at, text, author")) == {
        ("forum", NOON, "Nimbus  is great", "ann")
    }
    counts = set(select_mentions(context, "followers, likes"))
    assert counts == {(None, 3), (None, None), (12_000, 3)}
    assert valid.platform == "Forum"


def test_ingest_posts_stores_what_a_failing_iterable_has_yielded(context):
    def collect_posts():
        yield build_post("1")
        raise ConnectionError("collector failed")

    with pytest.raises(ConnectionError):
        ingest_posts(context, collect_posts(), AS_NIMBUS)
    assert select_mentions(context, "post_id") == [("1",)]


@pytest.mark.parametrize("create_frame", [pl.DataFrame, pl.LazyFrame, pd.DataFrame])
def test_ingest_posts_reads_frames(context, create_frame):
    columns = {
        "platform": ["forum"] * 3,
        "id": [1, 2, 3],
        "posted_at": [NOON, NOON + timedelta(microseconds=5), None],
        "text": [r"Nimbus &amp; \u00fc", "Nimbus again", "Nimbus, undated"],
        "author": ["ann", None, "cy"],
        "followers": [120, None, 5],
        "is_repost": [False, True, False],
        "likes": [4, None, None],
    }
    result = ingest_posts(context, create_frame(columns), AS_NIMBUS)
    assert [(r.where, r.reason) for r in result.rejections] == [
        ("frame, row 3", "the row has no time")
    ]
    stored = select_mentions(context, ", ".join(columns).replace(" id", " post_id"))
    expected = [(p, str(i), *rest) for p, i, *rest in zip(*columns.values(), strict=True)]
    assert stored == expected[:2]


def test_ingest_posts_handles_empty_and_invalid_input(context):
    for empty in [], pl.DataFrame(), pd.DataFrame({"text": []}):
        assert ingest_posts(context, empty, AS_NIMBUS).read_count == 0
    with pytest.raises(InvalidInputError, match="posts is of type str"):
        ingest_posts(context, "posts.csv", AS_NIMBUS)
    with pytest.raises(InvalidInputError, match="The frame is a table with no text column"):
        ingest_posts(context, pl.DataFrame({"visits": [3], "page": ["a"]}), AS_NIMBUS)
    with pytest.raises(InvalidInputError, match="No keyword is tracked"):
        ingest_posts(context, [build_post("1")])


def test_project_limits_or_receives_the_keywords(context):
    track_keyword(context, "Cirrus")
    posts = [build_post("1", "Nimbus or Cirrus")]
    ingest_posts(context, [], ReplayOptions("Nimbus", project="Films", model="fast"))
    ingest_posts(context, posts, ReplayOptions(project="Films", model="fast"))
    assert select_mentions(context, "keyword") == [("Nimbus",)]


def test_batch_is_split_when_posts_match_several_keywords(context, monkeypatch):
    monkeypatch.setattr(stream_replay, "MAX_CHUNK_CHARACTERS", 20)
    posts = [build_post(str(n), "Nimbus or Cirrus") for n in range(3)]
    result = ingest_posts(context, posts, ReplayOptions(["Nimbus", "Cirrus"], model="fast"))
    transactions = execute_sql(
        context.database, "SELECT count(*) FROM stored_mentions GROUP BY xmin::text"
    )
    assert (result.inserted_count, transactions) == (6, [(2,)] * 3)


def test_unreadable_path_raises_after_the_rest_is_stored(context, tmp_path):
    (empty := tmp_path / "empty.csv").touch()
    (table := tmp_path / "table.csv").write_text("date,text\n2026-03-06,Nimbus\n")
    with pytest.raises(InvalidInputError, match="Cannot open"):
        replay_archives(context, [table, tmp_path / "missing"], ReplayOptions(["Nimbus"]))
    assert list_keywords(context) == []
    observer, fractions = ReplayObserver(), []
    observer.on_progress = lambda bytes_read, total: fractions.append(bytes_read / total)
    with pytest.raises(IncompleteReplayError, match=r"No posts in .*empty") as raised:
        replay_archives(context, [empty, table], AS_NIMBUS, observer=observer)
    assert (raised.value.result.inserted_count, fractions[-1]) == (1, 1)


AT_URI = "at://did:plc:madeup/app.bsky.feed.post/3kabc"
MARCH_25 = datetime(2024, 3, 25, tzinfo=UTC)
MISREAD_HOUR = datetime.fromtimestamp(2024032512, UTC)
# A file, and the id and text that release 0.1.0 stored for it under X.
LEGACY_CASES = {
    "row number": ("id,date,user,text\n1,2024-03-25,ann,Nimbus rocks", "1", "Nimbus rocks"),
    "other platform": (
        "id,date,user,text,platform\n7,2024-03-25,ann,Nimbus rocks,telegram",
        "7",
        "Nimbus rocks",
    ),
    "prefixed id": (
        "id,date,user,text\nID_1772205534213197825,2024-03-25,ann,Nimbus rocks",
        "ID_1772205534213197825",
        "Nimbus rocks",
    ),
    "content id": (
        f"uri,date,user,text\n{AT_URI},2024-03-25,ann,Nimbus &amp; me",
        "content-16e851584e5711442a08cd74",
        "Nimbus & me",
    ),
    "repaired text": (
        "date,user,text\n2024-03-25,ann,Nimbusâ€™s end",
        "content-e251313a3e95e2ec8f8daa67",
        "Nimbusâ€™s end",
    ),
    "Reddit comment": (
        '{"id": "kx1a2b", "author": "ann", "body": "Nimbus rocks", "subreddit": "movies",'
        ' "created": 1711324800, "created_utc": 1711296000}',
        "kx1a2b",
        "Nimbus rocks",
    ),
}


def store_legacy_post(context, post_id, text):
    ingest_posts(context, [Post("x", post_id, MARCH_25, text, "ann")], AS_NIMBUS)
    with context.database.transaction() as connection:
        connection.exec_driver_sql("UPDATE keywords SET has_legacy_rows = true")


@pytest.mark.parametrize("case", LEGACY_CASES)
def test_replay_after_upgrade_moves_the_stored_row(context, tmp_path, case):
    content, legacy_id, legacy_text = LEGACY_CASES[case]
    store_legacy_post(context, legacy_id, legacy_text)
    (path := tmp_path / "archive").write_text(content + "\n")
    result = replay_archives(context, path, AS_NIMBUS)
    (identity,) = select_mentions(context, "platform, post_id")
    assert identity != ("x", legacy_id)
    assert (result.inserted_count, result.duplicate_count) == (0, 1)


@pytest.mark.parametrize(
    ("content", "legacy_id", "legacy_time", "author"),
    [
        ("date,user,text\n03/25/99,ann,Nimbus & me", None, MARCH_25.replace(year=2099), "ann"),
        ("date,user,text\n2024032512,ann,Nimbus & me", None, MISREAD_HOUR, "ann"),
        ("date,Twitter Followers,text\n2024-03-25,55,Nimbus & me", None, MARCH_25, None),
        ("id,platform,date,text\n7,telegram,2024-03-25,Nimbus &amp; me", "7", MARCH_25, None),
        ("id,platform,date,text\n123456789,x,2024-03-25,Nimbus & me", "123456789", MARCH_25, None),
    ],
    ids=["two-digit year", "compact hour", "new follower column", "entity", "vendor id"],
)
def test_replay_after_upgrade_moves_a_misread_row(
    context, tmp_path, content, legacy_id, legacy_time, author
):
    ingest_posts(context, [Post("x", legacy_id, legacy_time, "Nimbus & me", author)], AS_NIMBUS)
    with context.database.transaction() as connection:
        connection.exec_driver_sql("UPDATE keywords SET has_legacy_rows = true")
    legacy_identities = select_mentions(context, "platform, post_id")
    (path := tmp_path / "archive").write_text(content + "\n")
    replay_archives(context, path, AS_NIMBUS)
    (identity,) = select_mentions(context, "platform, post_id")
    assert identity not in legacy_identities


def test_replay_after_upgrade_keeps_another_post_with_the_same_row_number(context, tmp_path):
    store_legacy_post(context, "1", "Nimbus rocks")
    (path := tmp_path / "archive").write_text("id,date,user,text\n1,2024-03-25,ann,Nimbus drags\n")
    replay_archives(context, path, AS_NIMBUS)
    assert select_mentions(context, "text") == [("Nimbus drags",), ("Nimbus rocks",)]
