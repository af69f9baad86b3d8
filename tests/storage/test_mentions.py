from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone
from random import Random

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from sqlalchemy import text

from devtools.support import (
    NOON,
    assert_totals_match_rows,
    build_post,
    execute_sql,
    store_labeled_posts,
)
from hubbub.polars_compat import pl
from hubbub.posts import AccountRemoval, Batch, Exclusion, Mention, Removal
from hubbub.storage import mentions
from hubbub.storage.database import StatementTimeoutError
from hubbub.storage.mention_frame import SCORE_COLUMNS, build_mention_frame
from hubbub.storage.mentions import WriteResult, filter_changed_mentions, write_batch
from tests.storage.helpers import delete_all_posts, list_post_ids, store_posts


def test_segment_boundaries(database):
    counts = [0, 499, 500, 5000, 5001, None]
    store_posts(database, *(build_post(n, followers=count) for n, count in enumerate(counts)))
    assert execute_sql(database, "SELECT followers, segment FROM mentions ORDER BY post_id") == [
        (0, "regular"),
        (499, "regular"),
        (500, "opinion_leader"),
        (5000, "opinion_leader"),
        (5001, "professional"),
        (None, "unknown"),
    ]


def test_net_omits_unscored_posts_and_reach_includes_them(database):
    labels = ["positive", "positive", "positive", "negative", "neutral", None]
    store_labeled_posts(database, [(build_post(n, followers=10), s) for n, s in enumerate(labels)])
    assert execute_sql(database, "SELECT * FROM sentiment_by_segment") == [
        ("Nimbus", "regular", 6, 1, 1, 3, 1, 0.4, 60)
    ]


def test_duplicate_fills_unknown_followers_and_keeps_the_highest_engagement(database):
    first = [build_post(1, followers=10, likes=5, reposts=3), build_post(2)]
    assert store_posts(database, *first) == WriteResult(inserted_count=2)
    duplicates = [
        build_post(1, "other", followers=9000, likes=9, reposts=1, replies=0),
        build_post(1, likes=7),
        build_post(2, followers=600),
        build_post(2, followers=7),
    ]
    assert store_posts(database, *duplicates) == WriteResult(duplicate_count=4)
    query = "SELECT followers, likes, reposts, replies, text FROM mentions ORDER BY post_id"
    assert execute_sql(database, query) == [
        (10, 9, 3, 0, "Nimbus opens on Friday"),
        (600, None, None, None, "Nimbus opens on Friday"),
    ]
    assert_totals_match_rows(database)


def test_filter_keeps_only_mentions_that_change_a_row(database):
    store_posts(database, build_post(1, followers=10, revision=1, likes=5), build_post(2))
    unchanged = [build_post(1, followers=99), build_post(1, revision=1, likes=5), build_post(2)]
    changed = [
        *(build_post(1, revision=2), build_post(1, likes=6), build_post(1, version_ids=["9"])),
        *(build_post(2, followers=0), build_post(2, replies=0), build_post(2, platform="rss")),
        build_post(3),
    ]
    expected = [Mention(p, "Nimbus", []) for p in changed] + [Mention(build_post(2), "Other", [])]
    candidates = [Mention(post, "NIMBUS", []) for post in unchanged] + expected
    assert filter_changed_mentions(database, candidates) == expected


def test_identity_is_platform_id_and_keyword(database):
    store_posts(database, build_post(1), build_post(1, platform="reddit"))
    store_posts(database, build_post(1), keyword="Other")
    assert store_posts(database, build_post(1), keyword="NIMBUS") == WriteResult(duplicate_count=1)
    assert list_post_ids(database) == ["1", "1", "1"]


def test_scores_can_carry_an_emotion_and_an_exclusion(database):
    batch = Batch([Mention(build_post(n), "Nimbus", []) for n in (1, 2)])
    scores = pl.DataFrame(
        dict.fromkeys(SCORE_COLUMNS, (None, None))
        | {"emotion": ["joy", None], "exclusions": [0, int(Exclusion.PREDICTED_IRRELEVANT)]}
    )
    write_batch(database, batch, build_mention_frame(batch.mentions, scores))
    assert execute_sql(database, "SELECT post_id, emotion FROM mentions") == [("1", "joy")]
    assert execute_sql(database, "SELECT post_id, reason FROM excluded_mentions") == [
        ("2", "predicted_irrelevant")
    ]
    assert_totals_match_rows(database)


@settings(max_examples=25)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")))
@example("")
@example("a\n\\.\nb")
@example('\\N,"\r\n')
def test_any_text_is_stored_unchanged(database, value):
    delete_all_posts(database)
    store_posts(database, build_post(1, value, author=value))
    assert execute_sql(database, "SELECT text, author FROM mentions") == [(value, value)]


def test_any_utc_offset_is_stored_as_the_same_instant(database):
    offsets = [timedelta(hours=16), timedelta(hours=-23, minutes=-59), timedelta(seconds=1172)]
    posts = [build_post(n, posted_at=NOON.astimezone(timezone(o))) for n, o in enumerate(offsets)]
    assert store_posts(database, *posts) == WriteResult(inserted_count=3)
    assert execute_sql(database, "SELECT DISTINCT posted_at FROM mentions") == [(NOON,)]


def test_impossible_counts_are_stored_as_unknown(database):
    counts = [-1, 2**62, 10**30]
    store_posts(database, *(build_post(n, followers=c, likes=c) for n, c in enumerate(counts)))
    assert execute_sql(database, "SELECT followers, likes FROM mentions") == [(None, None)] * 3


@pytest.mark.parametrize("expect_new_rows", [False, True])
def test_rejected_records_do_not_affect_the_rest_of_their_batch(database, expect_new_rows, caplog):
    store_posts(database, build_post("old"), build_post("older", account_id="a"))
    invalid = [
        build_post("10", "a\0b"),
        build_post("11" + Random(0).randbytes(4000).hex()),  # too long for the index
        build_post("12", revision=2**70),
        build_post("13", posted_at=datetime.min.replace(tzinfo=timezone(timedelta(hours=20)))),
        build_post("14", version_ids=["\0"]),
    ]
    result = store_posts(
        database,
        *invalid,
        *(build_post(n, posted_at=datetime(2026, 1, n, tzinfo=UTC)) for n in (1, 2, 3)),
        removals=[Removal("x", "\0"), Removal("x", "old")],
        account_removals=[AccountRemoval("x", "\0"), AccountRemoval("x", "a")],
        expect_new_rows=expect_new_rows,
    )
    assert result[:4] == (3, 0, 2, 7)
    assert result.rejection_reason.startswith("Postgres rejected a value")
    assert list_post_ids(database) == ["1", "2", "3"]
    assert len(caplog.records) == mentions.MAX_LOGGED_REJECTIONS
    assert "post '10' of platform 'x'" in caplog.text
    assert_totals_match_rows(database)


def test_batch_that_times_out_is_split(database, caplog):
    execute_sql(
        database,
        """CREATE FUNCTION time_out() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF (SELECT count(*) > 2 OR bool_or(post_id = 'slow') FROM added) THEN
                RAISE query_canceled USING MESSAGE = 'statement timeout';
            END IF;
            RETURN NULL; END $$;
        CREATE TRIGGER time_out AFTER INSERT ON stored_mentions
            REFERENCING NEW TABLE AS added EXECUTE FUNCTION time_out()""",
    )
    assert store_posts(database, *map(build_post, range(7))) == WriteResult(inserted_count=7)
    assert "Splitting a batch of 7 records" in caplog.text
    with pytest.raises(StatementTimeoutError, match="statement timeout"):
        store_posts(database, build_post("slow"))


def test_writers_that_only_insert_do_not_wait_for_another_keyword(database, monkeypatch):
    monkeypatch.setattr(mentions, "STATEMENT_TIMEOUT", "5s")
    store_posts(database, build_post(1), keyword="Other")
    with database.transaction() as uncommitted:
        uncommitted.execute(
            text("""
                SET LOCAL hubbub.append_only = on;
                INSERT INTO stored_mentions (
                    posted_at, revision, keyword_id, is_repost, platform, post_id, spans, text)
                SELECT posted_at, 0, keyword_id, false, 'x', '2', spans, text FROM mention_rows""")
        )
        assert store_posts(database, build_post(3), expect_new_rows=True).inserted_count == 1
    assert list_post_ids(database) == ["1", "2", "3"]
    assert_totals_match_rows(database)


def test_concurrent_writers_neither_deadlock_nor_miscount(database):
    def write_overlapping_batches(seed):
        random = Random(seed)
        for _ in range(8):
            posts = [
                build_post(n, revision=random.randrange(3), posted_at=NOON + timedelta(minutes=n))
                for n in random.sample(range(600), 100)
            ]
            deleted = [
                str(random.randrange(600)),
                f"new-{random.randrange(3)}-{random.randrange(9)}",
            ]
            removals = [Removal("x", id) for id in deleted]
            store_posts(database, *posts, expect_new_rows=seed % 2 == 0, removals=removals)

    def write_new_batches(seed):
        random = Random(seed)
        for start in range(0, 800, 80):
            posts = [
                build_post(
                    f"new-{seed}-{n}", posted_at=NOON + timedelta(hours=random.randrange(99))
                )
                for n in range(start, start + 80)
            ]
            store_posts(database, *posts, expect_new_rows=True)

    with ThreadPoolExecutor(6) as pool:
        writers = (write_overlapping_batches, write_new_batches)
        for future in [pool.submit(writer, seed) for writer in writers for seed in range(3)]:
            future.result()
    assert_totals_match_rows(database)
    assert execute_sql(database, "SELECT FROM mentions JOIN removed_posts USING (post_id)") == []


def test_totals_follow_manual_statements(database):
    store_posts(database, *(build_post(n, followers=n * 300) for n in range(30)))
    for statement in (
        "UPDATE mention_rows SET sentiment = 'negative' WHERE followers > 4000",
        "UPDATE mention_rows SET exclusions = 1 WHERE followers > 6000",
        "UPDATE stored_mentions SET sentiment = 'positive' WHERE followers > 5000",
        "DELETE FROM stored_mentions WHERE followers < 500 OR followers > 8000",
        "UPDATE stored_mentions SET exclusions = 0",
        "TRUNCATE stored_mentions",
    ):
        execute_sql(database, statement)
        assert_totals_match_rows(database)
