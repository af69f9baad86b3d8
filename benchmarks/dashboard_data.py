"""Generates synthetic mentions in SQL for the dashboard benchmark.

The layout is the worst case. Keywords are interleaved, as on a live stream, so each has rows on
every page of the table, and posts are spread evenly, so nearly every rollup row exists.
"""

import random
import sys
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import accumulate

from sqlalchemy import text

from hubbub.services.alerts import refresh_alerts
from hubbub.services.context import Context
from hubbub.services.keywords import list_keywords, track_keyword

KEYWORDS = [f"Brand{number}" for number in range(10)]
START, DAYS = datetime(2026, 1, 1, tzinfo=UTC), 90
END = START + timedelta(days=DAYS)
INSERT_BATCH_SIZE = 250_000
PHRASE_COUNT = 20_000  # a post is its keyword between two phrases

CREATE_PHRASES = """
CREATE TEMP TABLE phrases ON COMMIT DROP AS
SELECT ordinal - 1 AS id, words FROM unnest(:phrases) WITH ORDINALITY phrases (words, ordinal);
ANALYZE phrases, keywords"""

INSERT_MENTIONS = f"""
INSERT INTO stored_mentions (posted_at, followers, likes, revision, keyword_id, p_negative,
    p_neutral, p_positive, is_repost, platform, post_id, repost_of, author, lang, sentiment,
    emotion, model, spans, text)
SELECT :start + n * :spacing,
    CASE WHEN author_id % 10 > 0 THEN exp((author_id % 997 / 997.0) ^ 3 * 9) * 40 END,
    CASE WHEN NOT is_repost THEN 10000 / (1 + abs(hashint8extended(n, 6)) % 20000) END, 0, k.id,
    0.2 + 0.4 * (label = 0)::int, 0.2 + 0.4 * (label = 1)::int, 0.2 + 0.4 * (label = 2)::int,
    is_repost, 'x', 1800000000000000000 + n,
    CASE WHEN is_repost THEN 1800000000000000000 + original END, 'user' || author_id, 'en',
    (ARRAY['negative', 'neutral', 'positive'])[label + 1],
    (ARRAY['anger', NULL, 'joy'])[label + 1], 'benchmark 0',
    ARRAY[[length(a.words) + 1, length(a.words) + 1 + length(k.name)]],
    a.words || ' ' || k.name || ' ' || b.words
FROM (
    SELECT *, abs(hashint8extended(original, 1)) % 3 AS label
    FROM (
        SELECT *, CASE WHEN is_repost THEN n / 500 * 500 + n % 10 ELSE n END AS original
        FROM (
            SELECT n, abs(hashint8extended(n, 2)) % 1000000 AS author_id,
                abs(hashint8extended(n, 3)) % 10 < 3 AS is_repost
            FROM generate_series(CAST(:first AS bigint), :last) n) numbers) originals) posts
JOIN keywords k ON k.name = 'Brand' || n % :keyword_count
JOIN phrases a ON a.id = abs(hashint8extended(original, 4)) % {PHRASE_COUNT}
JOIN phrases b ON b.id = abs(hashint8extended(original, 5)) % {PHRASE_COUNT}
ORDER BY n"""

# Three negative spikes per keyword, so that there are alerts to attribute.
INJECT_INCIDENTS = """
UPDATE mention_rows SET sentiment = 'negative', p_negative = 0.6, p_neutral = 0.2, p_positive = 0.2
FROM keywords k, unnest(ARRAY[20, 50, 85]) day
WHERE keyword_id = k.id AND sentiment <> 'negative'
    AND posted_at >= :start + day * interval '24 hours'
    AND posted_at < :start + day * interval '24 hours' + '3 hours'"""


def generate_vocabulary() -> list[str]:
    """Return words by descending frequency. One in ten is Cyrillic."""
    rng = random.Random(1)
    return [
        "".join(
            rng.choices(
                "абвгдеиклмнопрст" if rank % 10 == 9 else "abcdefghiklmnoprstu",
                k=rng.randint(2, 4 if rank < 30 else 9),
            )
        )
        for rank in range(30_000)
    ]


def generate_phrases() -> list[str]:
    words, rng = generate_vocabulary(), random.Random(2)
    zipf_weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    return [
        " ".join(rng.choices(words, cum_weights=zipf_weights, k=rng.randint(5, 15))).capitalize()
        for _ in range(PHRASE_COUNT)
    ]


def populate_database(
    context: Context, mention_count: int, keywords: Sequence[str] = KEYWORDS
) -> None:
    """Resume an earlier run if the database is not empty."""
    for name in keywords:
        track_keyword(context, name)
    stored_count = sum(keyword.posts for keyword in list_keywords(context))
    phrases, spacing = generate_phrases(), (END - START) / mention_count
    for first in range(stored_count, mention_count, INSERT_BATCH_SIZE):
        last = min(first + INSERT_BATCH_SIZE, mention_count) - 1
        parameters = {"first": first, "last": last, "keyword_count": len(keywords)}
        with context.database.transaction() as connection:
            connection.execute(text(CREATE_PHRASES), {"phrases": phrases})
            connection.execute(
                text(INSERT_MENTIONS), {"start": START, "spacing": spacing} | parameters
            )
        print(f"Stored {last + 1:,} mentions.", file=sys.stderr)
    with context.database.transaction() as connection:
        updated_count = connection.execute(text(INJECT_INCIDENTS), {"start": START}).rowcount
    refresh_alerts(context)
    if stored_count < mention_count or updated_count:
        # Otherwise autovacuum would run during the measurements.
        with context.database.transaction() as connection:
            connection.exec_driver_sql("COMMIT")
            connection.exec_driver_sql("VACUUM ANALYZE")
