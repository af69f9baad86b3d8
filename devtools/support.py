"""Synthetic posts, database assertions and polling, for tests and benchmarks."""

import time
from datetime import UTC, datetime

import polars as pl
from sqlalchemy import text

from hubbub.posts import SENTIMENTS, Batch, Mention, Post
from hubbub.storage.mentions import build_mention_frame, write_batch

NOON = datetime(2026, 3, 6, 12, tzinfo=UTC)


def build_post(id, text="Nimbus opens on Friday", **fields):
    defaults = {"platform": "x", "posted_at": NOON, "author": f"fan{id}", "lang": "en"}
    return Post(id=str(id), text=text, **defaults | fields)


def store_labeled_posts(
    database, labeled_posts, keyword="Nimbus", expect_new_rows=False, **removals
):
    """Store (post, sentiment) pairs as they are, with no model."""
    batch = Batch([Mention(post, keyword, []) for post, _ in labeled_posts], **removals)
    scores = pl.DataFrame(
        [
            (
                post.lang,
                label,
                *((0.8 if label == s else 0.1) if label else None for s in SENTIMENTS),
                label and "given 1",
            )
            for post, label in labeled_posts
        ],
        schema={"lang": pl.String, "sentiment": pl.String}
        | {f"p_{s}": pl.Float32 for s in SENTIMENTS}
        | {"model": pl.String},
        orient="row",
    )
    return write_batch(
        database,
        batch,
        build_mention_frame(batch.mentions, scores),
        expect_new_rows=expect_new_rows,
    )


def execute_sql(database, sql, **parameters):
    with database.transaction() as connection:
        result = connection.execute(text(sql), parameters)
        return [tuple(row) for row in result] if result.returns_rows else []


def assert_totals_match_rows(database):
    from_rows = """
        SELECT keyword, segment, date_trunc('hour', posted_at), count(*),
            count(*) FILTER (WHERE sentiment = 'negative'),
            count(*) FILTER (WHERE sentiment = 'neutral'),
            count(*) FILTER (WHERE sentiment = 'positive'),
            count(*) FILTER (WHERE sentiment IS NULL), coalesce(sum(followers), 0)
        FROM mentions GROUP BY 1, 2, 3 ORDER BY 1, 2, 3"""
    from_totals = """
        SELECT keyword, segment, hour, posts, negative, neutral, positive, unscored, reach
        FROM sentiment_hourly ORDER BY 1, 2, 3"""
    assert execute_sql(database, from_totals) == execute_sql(database, from_rows)
    for table, width in [("totals", "5 minutes"), ("totals_by_day", "24 hours")]:
        summed = f"""
            SELECT keyword_id, date_bin('{width}', posted_at, 'epoch'), segment, is_repost,
                sum(posts), sum(negative), sum(reach_positive), sum(chance_positive)
            FROM single_totals GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4"""
        maintained = f"""
            SELECT keyword_id, bucket, segment, is_repost,
                posts, negative, reach_positive, chance_positive
            FROM {table} ORDER BY 1, 2, 3, 4"""
        assert execute_sql(database, maintained) == execute_sql(database, summed)


def wait_until(predicate, timeout=90, description=None):
    """Poll `predicate` for up to `timeout` seconds, and return its first true value."""
    deadline = time.monotonic() + timeout
    while not (value := predicate()):
        if time.monotonic() > deadline:
            subject = description or repr(getattr(predicate, "__code__", predicate))
            raise AssertionError(f"Timed out after {timeout} s waiting for: {subject}")
        time.sleep(0.05)
    return value
