"""Random samples of a keyword's mentions: drawing them, and reading the answered draws.

A keyword's seed gives each mention a permanent random rank, and a sample is the lowest ranks of a
time range. Excluded mentions are drawn too and ignored while excluded, so that excluding or
restoring mentions never invalidates a sample.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, text

from hubbub.posts import Span
from hubbub.storage.mention_filter import BASE_CONDITION, MentionFilter
from hubbub.storage.reports import count_scored_mentions

MAX_REPORTED_SAMPLES = 12  # the newest of each keyword
MAX_STORED_SAMPLES = 200  # answers are permanent, so a deleted sample can be drawn again
MIN_RANK, MAX_RANK = -(2**63), 2**63 - 1

RANK = "hashtextextended(platform || post_id, :seed)"
IN_SEGMENT = "coalesce(segment_of(followers) = :segment, true)"

INSERT_SAMPLE = f"""
WITH bounds AS (
    SELECT greatest(date_trunc('second', min(posted_at)), :since) AS since,
        least(date_trunc('second', max(posted_at)) + '1 second', :until) AS until
    FROM stored_mentions
    WHERE keyword_id = :keyword_id AND posted_at >= :since AND posted_at < :until
), replaced AS (
    DELETE FROM label_samples s USING bounds
    WHERE keyword_id = :keyword_id AND (
        (s.since, s.until, segment, reposts) IS NOT DISTINCT FROM
            (bounds.since, bounds.until, CAST(:segment AS text), :reposts)
        OR id IN (SELECT id FROM label_samples WHERE keyword_id = :keyword_id
                  ORDER BY id DESC OFFSET {MAX_STORED_SAMPLES}))
)
INSERT INTO label_samples (keyword_id, since, until, segment, reposts, population, seed)
SELECT :keyword_id, since, until, :segment, :reposts, :population,
    coalesce((SELECT min(seed) FROM label_samples WHERE keyword_id = :keyword_id), :seed)
FROM bounds
RETURNING *, (SELECT name FROM keywords k WHERE k.id = keyword_id) AS keyword"""

INSERT_DRAWS = f"""
DELETE FROM label_draws WHERE sample_id = :id;
INSERT INTO label_draws
SELECT :id, rank, platform, post_id, md5(text) FROM (
    SELECT {RANK} AS rank, platform, post_id FROM stored_mentions
    WHERE keyword_id = :keyword_id AND posted_at >= :since AND posted_at < :until
        AND (:reposts OR NOT is_repost) AND model IS NOT NULL AND {IN_SEGMENT}
    ORDER BY 1 LIMIT :size
) lowest, LATERAL (
    SELECT text FROM stored_mentions m WHERE (m.post_id, m.platform, m.keyword_id)
        = (lowest.post_id, lowest.platform, :keyword_id) OFFSET 0) m"""

# The mention of draw `d`, unless it has since been deleted or edited. OFFSET 0 pins the lookup to
# the primary key.
DRAWN_MENTION = """LATERAL (
    SELECT * FROM {table}
    WHERE (post_id, platform, keyword_id) = (d.post_id, d.platform, :keyword_id)
        AND md5(text) = d.digest AND model IS NOT NULL AND {condition} OFFSET 0) m"""

SELECT_UNANSWERED = f"""
SELECT d.platform, d.post_id, m.text, m.lang, d.digest, d.rank FROM (
    SELECT * FROM label_draws d WHERE sample_id = :id AND NOT EXISTS (
        SELECT FROM label_questions q
        WHERE (q.keyword_id, q.digest) = (:keyword_id, d.digest) AND answer IS NOT NULL)
    ORDER BY rank OFFSET 0) d, {DRAWN_MENTION.format(table="mention_rows", condition="true")}
WHERE d.rank >= :rank ORDER BY d.rank LIMIT :size"""

# The probabilities are those that the totals add up.
SELECT_ANSWERED = """
SELECT {period}, segment_of(followers), d.digest, answer, m.model, m.text, m.spans,
    coalesce(p_negative, (sentiment = 'negative' AND NOT corrected)::integer),
    coalesce(p_positive, (sentiment = 'positive' AND NOT corrected)::integer)
FROM label_draws d JOIN label_questions q ON (q.keyword_id, q.digest) = (:keyword_id, d.digest),
    {mention}
WHERE sample_id = :sample_id AND d.rank < :frontier AND answer {comparison} 'irrelevant'"""


@dataclass(frozen=True)
class Sample:
    id: int
    keyword_id: int
    since: datetime
    until: datetime
    segment: str | None
    reposts: bool
    population: int  # `count_population` when it was drawn
    seed: int
    keyword: str


class PendingDraw(NamedTuple):
    platform: str
    post_id: str
    text: str
    lang: str | None
    digest: str
    rank: int


class AnsweredDraw(NamedTuple):
    period: datetime | None
    segment: str
    digest: str  # of the text, which reposts share
    answer: str
    model: str
    text: str
    spans: list[Span]
    p_negative: float
    p_positive: float


def find_samples(connection: Connection, mention_filter: MentionFilter) -> list[Sample]:
    """Return the samples that can represent part of the filter's range, newest first."""
    query = text(f"""
        SELECT s.*, name AS keyword FROM keywords k, LATERAL (
            SELECT * FROM label_samples WHERE keyword_id = k.id AND since < :until
                AND until > :since AND (reposts OR NOT :reposts)
            ORDER BY id DESC LIMIT {MAX_REPORTED_SAMPLES}) s
        WHERE k.id = ANY(:keyword_ids) AND k.id IN (SELECT keyword_id FROM label_samples)
        ORDER BY s.id DESC""")
    rows = connection.execute(query, mention_filter.get_sql_parameters(connection))
    return [Sample(**row) for row in rows.mappings()]


def lock_samples(connection: Connection, keyword_id: int) -> None:
    query = text("SELECT pg_advisory_xact_lock(hashtext('hubbub labels'), :id)")
    connection.execute(query, {"id": keyword_id})


def count_population(connection: Connection, mention_filter: MentionFilter) -> int:
    """Count the mentions that a model has scored, excluded ones too.

    Of the filter's conditions, only the keywords, the range, `reposts` and `segment` may be set.
    """
    query = text(f"""
        SELECT (SELECT count(*) FROM stored_mentions
                WHERE {BASE_CONDITION} AND {IN_SEGMENT} AND exclusions > 0 AND model IS NOT NULL)
            - (SELECT count(*) FROM mention_rows
               WHERE {BASE_CONDITION} AND {IN_SEGMENT} AND corrected AND model IS NULL)""")
    parameters = mention_filter.get_sql_parameters(connection) | {"segment": mention_filter.segment}
    adjustment = int(connection.scalar(query, parameters))
    return count_scored_mentions(connection, mention_filter) + adjustment


def count_corrected_unscored(
    connection: Connection, mention_filter: MentionFilter
) -> list[tuple[datetime | None, str, int]]:
    """Count, by period and segment, the mentions that have a sentiment from a user only."""
    bound = mention_filter.bind(connection)
    query = text(f"""
        SELECT {mention_filter.build_period_sql("posted_at")}, segment_of(followers), count(*)
        FROM mention_rows WHERE {bound.condition} AND corrected AND model IS NULL GROUP BY 1, 2""")
    return [(row[0], row[1], row[2]) for row in connection.execute(query, bound.parameters)]


def insert_sample(
    connection: Connection, mention_filter: MentionFilter, population: int, seed: int
) -> Sample:
    """Narrow the range to the posts in it. `seed` is used only for a keyword's first sample."""
    parameters = mention_filter.get_sql_parameters(connection)
    [parameters["keyword_id"]] = parameters["keyword_ids"]
    parameters |= {"segment": mention_filter.segment, "population": population, "seed": seed}
    return Sample(**connection.execute(text(INSERT_SAMPLE), parameters).mappings().one())


def replace_draws(connection: Connection, sample: Sample, size: int) -> None:
    """Store the `size` lowest ranks of the sample. This scans its whole range."""
    connection.execute(text(INSERT_DRAWS), vars(sample) | {"size": size})


def count_draws(connection: Connection, sample: Sample) -> int:
    query = text("SELECT count(*) FROM label_draws WHERE sample_id = :id")
    return int(connection.scalar(query, vars(sample)))


def get_pending_draws(connection: Connection, sample: Sample, count: int) -> list[PendingDraw]:
    """Return the first draw of each of the next `count` unanswered texts."""
    draws: dict[str, PendingDraw] = {}
    page = {"rank": MIN_RANK, "size": count}
    while True:
        rows = connection.execute(text(SELECT_UNANSWERED), vars(sample) | page).all()
        for row in rows:
            draws.setdefault(row.digest, PendingDraw(*row))
        if len(draws) >= count or len(rows) < page["size"]:
            return list(draws.values())[:count]
        page = {"rank": rows[-1].rank, "size": 4 * page["size"]}


def get_frontier(connection: Connection, sample: Sample) -> int:
    """Return the rank of the first unanswered draw. Only the draws below it are a random sample."""
    pending = get_pending_draws(connection, sample, 1)
    if pending:
        return pending[0].rank
    if count_draws(connection, sample) >= sample.population:
        return MAX_RANK
    query = text("SELECT max(rank) FROM label_draws WHERE sample_id = :id")
    last_rank = connection.scalar(query, vars(sample))
    return MIN_RANK if last_rank is None else min(int(last_rank) + 1, MAX_RANK)


def get_answered_draws(
    connection: Connection, sample: Sample, mention_filter: MentionFilter
) -> list[AnsweredDraw]:
    """Return the draws below the frontier that match the filter, skipped and irrelevant too."""
    bound = mention_filter.bind(connection)
    # An irrelevant mention is excluded, so it is found in the table and not in the view.
    query = " UNION ALL ".join(
        SELECT_ANSWERED.format(
            period=mention_filter.build_period_sql("posted_at"),
            mention=DRAWN_MENTION.format(table=table, condition=condition),
            comparison=comparison,
        )
        for table, condition, comparison in [
            ("mention_rows", bound.condition, "<>"),
            ("stored_mentions", f"{BASE_CONDITION} AND {IN_SEGMENT}", "="),
        ]
    )
    parameters = bound.parameters | {
        "sample_id": sample.id,
        "keyword_id": sample.keyword_id,
        "segment": mention_filter.segment,
        "frontier": get_frontier(connection, sample),
    }
    return [AnsweredDraw(*row) for row in connection.execute(text(query), parameters)]


def count_texts_to_extend(
    connection: Connection, sample: Sample, mention_filter: MentionFilter
) -> int:
    """Count the unanswered texts that `sample` would have drawn, had it covered the filter."""
    bound = mention_filter.bind(connection)
    query = text(f"""
        SELECT count(*) FROM (
            SELECT md5(text) FROM mention_rows
            WHERE {bound.condition} AND model IS NOT NULL AND {RANK} < :frontier
            EXCEPT
            SELECT digest FROM label_questions WHERE keyword_id = :keyword_id AND answer IS NOT NULL
        ) texts""")
    parameters = bound.parameters | {
        "keyword_id": sample.keyword_id,
        "seed": sample.seed,
        "frontier": get_frontier(connection, sample),
    }
    return int(connection.scalar(query, parameters))
