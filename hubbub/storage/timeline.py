"""Keyword totals over time. Each function runs a constant number of queries."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from sqlalchemy import text

from hubbub.storage.database import Database
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.rollups import BUCKET, DAY, HOUR

STEPS = (BUCKET, 3 * BUCKET, HOUR / 2, HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY)
WEEK = 7 * DAY

# The planner cannot estimate each bar's short ranges, and would scan whole tables for them.
FORCE_INDEX_SCANS = "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off"
BAR_SUMS = """
    sum(posts)::bigint, sum(negative)::bigint, sum(neutral)::bigint, sum(positive)::bigint,
    sum(reach)::bigint, net_of(sum(negative), sum(neutral), sum(positive))"""


@dataclass(frozen=True)
class KeywordSpan:
    name: str
    query: str | None
    tracked: bool
    first_post: datetime | None
    last_post: datetime | None


@dataclass(frozen=True)
class KeywordTotals:
    name: str
    posts: int
    negative: int
    neutral: int
    positive: int
    reach: int | None  # None if no post has a follower count


@dataclass(frozen=True)
class Bar:
    start: datetime
    end: datetime
    posts: int = 0
    negative: int = 0
    neutral: int = 0
    positive: int = 0
    reach: int = 0
    net: float | None = None


def get_keyword_spans(database: Database, mention_filter: MentionFilter) -> list[KeywordSpan]:
    """Return the filter's keywords by name, with the times of their first and last posts."""
    query = text("""
        SELECT name, nullif(query, ''), tracked,
            (SELECT min(posted_at) FROM mention_rows WHERE keyword_id = id),
            (SELECT max(posted_at) FROM mention_rows WHERE keyword_id = id)
        FROM keywords WHERE id = ANY(:keyword_ids) ORDER BY folded""")
    with database.transaction() as connection:
        parameters = mention_filter.get_sql_parameters(connection)
        return [KeywordSpan(*row) for row in connection.execute(query, parameters)]


def get_keyword_totals(database: Database, mention_filter: MentionFilter) -> list[KeywordTotals]:
    """Return the totals of the filter's keywords that have posts in its period."""
    with database.transaction() as connection:
        bound = mention_filter.bind(connection)
        query = text(f"""
            SELECT name, sum(posts)::bigint, sum(negative)::bigint, sum(neutral)::bigint,
                sum(positive)::bigint, (sum(reach) FILTER (WHERE segment <> 'unknown'))::bigint
            FROM {bound.build_totals_sql()} totals JOIN keywords ON id = keyword_id GROUP BY id""")
        return [KeywordTotals(*row) for row in connection.execute(query, bound.parameters)]


def get_trimmed_day_ranges(
    database: Database, names: Sequence[str], outlier_fraction: float
) -> dict[str, tuple[datetime, datetime]]:
    """Return each keyword's range of UTC days, without `outlier_fraction` of posts at each end."""
    query = text("""
        SELECT name, min(bucket), max(bucket) + '24 hours' FROM (
            SELECT keyword_id, bucket, sum(posts) AS posts,
                sum(sum(posts)) OVER (PARTITION BY keyword_id ORDER BY bucket) AS cumulative,
                sum(sum(posts)) OVER (PARTITION BY keyword_id) AS total
            FROM totals_by_day WHERE keyword_id = ANY(:keyword_ids) GROUP BY keyword_id, bucket
        ) days JOIN keywords ON id = keyword_id
        WHERE cumulative > :fraction * total AND cumulative - posts < (1 - :fraction) * total
        GROUP BY name""")
    with database.transaction() as connection:
        parameters = MentionFilter(names).get_sql_parameters(connection)
        rows = connection.execute(query, parameters | {"fraction": outlier_fraction})
        return {name: (start, end) for name, start, end in rows}


def get_change_token(database: Database) -> str:
    """Return a value that changes whenever a transaction commits a write."""
    with database.transaction() as connection:
        return str(connection.scalar(text("SELECT md5(pg_current_snapshot()::text)")))


def compute_bar_edges(
    since: datetime, until: datetime, zone: ZoneInfo, max_bars: int, min_step: timedelta = BUCKET
) -> tuple[timedelta, list[datetime]]:
    """Return the shortest standard step that gives about `max_bars` or fewer, and the bar edges.

    Edges are aligned to the wall clock of `zone`, except `since` and `until` themselves.
    """
    min_step = max(min_step, (until - since) / max_bars)
    step = next((step for step in STEPS if step >= min_step), -(-min_step // WEEK) * WEEK)
    aligned = _iter_aligned_timestamps(since, until, zone, step)
    return step, [since, *sorted({edge for edge in aligned if since < edge < until}), until]


def _iter_aligned_timestamps(
    since: datetime, until: datetime, zone: ZoneInfo, step: timedelta
) -> Iterator[datetime]:
    timestamp = since.astimezone(zone).replace(hour=0, minute=0, second=0, microsecond=0)
    if step >= WEEK:
        timestamp -= timestamp.weekday() * DAY
    if step <= HOUR:
        timestamp = timestamp.astimezone(UTC)  # the hour that repeats when DST ends gets own bars
    while timestamp < until:
        yield timestamp.astimezone(UTC)
        timestamp += step


def aggregate_bars(
    database: Database, mention_filter: MentionFilter, edges: Sequence[datetime]
) -> defaultdict[str, list[Bar]]:
    """Return each keyword's totals between consecutive `edges`, which replace the filter's period.

    A keyword with no posts there maps to empty bars.
    """
    with database.transaction() as connection:
        bound = replace(mention_filter, since=edges[0], until=edges[-1]).bind(connection)
        if bound.uses_rollups:  # each bar reads the coarsest rollups that fit in it
            connection.execute(text(FORCE_INDEX_SCANS))
            sums = f"""
                SELECT ordinal, sums.*
                FROM unnest(:starts, :ends) WITH ORDINALITY bar (since, until, ordinal), LATERAL (
                    SELECT keyword_id, {BAR_SUMS}
                    FROM {bound.build_totals_sql(DAY, "bar.since", "bar.until")} totals
                    GROUP BY keyword_id) sums"""
        else:
            sums = f"""
                SELECT width_bucket(posted_at, :starts), keyword_id, {BAR_SUMS}
                FROM {bound.build_totals_sql()} totals GROUP BY 1, 2"""
        query = text(f"SELECT name, sums.* FROM ({sums}) sums JOIN keywords ON id = keyword_id")
        ranges = {"starts": list(edges[:-1]), "ends": list(edges[1:])}
        rows = connection.execute(query, bound.parameters | ranges).all()
    empty_bars = [Bar(start, end) for start, end in pairwise(edges)]
    bars: defaultdict[str, list[Bar]] = defaultdict(empty_bars.copy)
    for name, ordinal, _, *totals in rows:
        bars[name][ordinal - 1] = Bar(edges[ordinal - 1], edges[ordinal], *totals)
    return bars
