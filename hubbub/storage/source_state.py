"""The state of live sources: status, cursors, coverage and spending."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import text

from hubbub.coverage import DEFAULT_COVERAGE_LAG, CoverageInterval, flatten_periods
from hubbub.coverage import CoveragePeriod as CoveragePeriod
from hubbub.pricing import estimate_dollars
from hubbub.storage.database import Database
from hubbub.storage.keywords import get_keyword_id

# A running source saves its status every few seconds.
HEARTBEAT_TIMEOUT = timedelta(seconds=60)
# A source that has not run for this long is no longer in use.
MAX_IDLE_TIME = timedelta(days=30)

# The state of a row of live_sources, allowing for a process that ended without updating it.
_EFFECTIVE_STATE = """
    CASE WHEN state = 'unused' OR seen_at < now() - :max_idle_time THEN 'unused'
         WHEN state NOT IN ('stopped', 'failed') AND seen_at < now() - :timeout THEN 'lost'
         ELSE state END"""
_STATE_PARAMETERS = {"timeout": HEARTBEAT_TIMEOUT, "max_idle_time": MAX_IDLE_TIME}


@dataclass(frozen=True)
class SourceHeartbeat:
    source: str
    state: str
    detail: str = ""
    events: int = 0
    mentions: int = 0
    malformed: int = 0
    daily_cap: int | None = None
    coverage_lag: timedelta = DEFAULT_COVERAGE_LAG


def save_heartbeat(database: Database, heartbeat: SourceHeartbeat) -> None:
    columns = "state, detail, events, mentions, malformed, daily_cap, coverage_lag"
    values = ":state, :detail, :events, :mentions, :malformed, :daily_cap, :coverage_lag"
    query = text(f"""
        INSERT INTO live_sources (source, {columns}) VALUES (:source, {values})
        ON CONFLICT (source) DO UPDATE SET ({columns}, seen_at) = ({values}, now())""")
    with database.transaction() as connection:
        connection.execute(query, asdict(heartbeat))


def mark_unused_sources(database: Database, used_sources: Sequence[str]) -> None:
    """Mark each source that is neither running nor in `used_sources`. A heartbeat undoes it."""
    query = text(f"""
        UPDATE live_sources SET state = 'unused', detail = ''
        WHERE source <> ALL(:sources) AND {_EFFECTIVE_STATE} IN ('stopped', 'failed', 'lost')""")
    with database.transaction() as connection:
        connection.execute(query, _STATE_PARAMETERS | {"sources": list(used_sources)})


def get_source_statuses(database: Database) -> list[dict[str, Any]]:
    """Return a row for each source that has ever run. Its keys are public JSON field names."""
    query = text(f"""
        SELECT source, {_EFFECTIVE_STATE} AS state, detail, seen_at,
            (SELECT max(ended_at) FROM live_coverage c WHERE c.source = s.source) AS heard_until,
            events, mentions, malformed,
            CASE WHEN daily_cap IS NOT NULL THEN coalesce(posts, 0) END AS read_today, daily_cap
        FROM live_sources s
        LEFT JOIN (SELECT * FROM live_spending WHERE day = current_date) today USING (source)
        ORDER BY source""")
    with database.transaction() as connection:
        rows = connection.execute(query, _STATE_PARAMETERS).mappings().all()
    return [dict(row) | _build_cost_columns(row["read_today"]) for row in rows]


def _build_cost_columns(post_count: int | None) -> dict[str, float | None]:
    low, high = (None, None) if post_count is None else estimate_dollars(post_count)
    return {"dollars_low": low, "dollars_high": high}


def get_tracked_keyword_ids(database: Database) -> dict[str, int]:
    query = text("SELECT name, id FROM keywords WHERE tracked")
    with database.transaction() as connection:
        return {row.name: row.id for row in connection.execute(query)}


def get_cursors(database: Database, source: str) -> dict[str, str]:
    query = text("SELECT name, position FROM live_cursors WHERE source = :source")
    with database.transaction() as connection:
        return {row.name: row.position for row in connection.execute(query, {"source": source})}


def advance_cursors(database: Database, source: str, positions: Mapping[str, str]) -> None:
    """A cursor only moves forward. Positions are ordered by length, then by character."""
    query = text("""
        INSERT INTO live_cursors AS c
        SELECT :source, * FROM unnest(:names, :positions) ORDER BY 2
        ON CONFLICT (source, name) DO UPDATE SET position = excluded.position
        WHERE (length(c.position), c.position) < (length(excluded.position), excluded.position)""")
    parameters = {"source": source, "names": [*positions], "positions": [*positions.values()]}
    with database.transaction() as connection:
        connection.execute(query, parameters)


def get_values(database: Database, source: str) -> dict[str, str]:
    query = text("SELECT name, value FROM live_values WHERE source = :source")
    with database.transaction() as connection:
        return {row.name: row.value for row in connection.execute(query, {"source": source})}


def save_values(database: Database, source: str, values: Mapping[str, str]) -> None:
    query = text("""
        INSERT INTO live_values SELECT :source, * FROM unnest(:names, :values) ORDER BY 2
        ON CONFLICT (source, name) DO UPDATE SET value = excluded.value""")
    with database.transaction() as connection:
        connection.execute(
            query, {"source": source, "names": [*values], "values": [*values.values()]}
        )


def record_coverage(database: Database, source: str, interval: CoverageInterval) -> None:
    """Extend the row that `interval` continues, or insert one."""
    select_ids = text("SELECT id FROM keywords WHERE name = ANY(:names) ORDER BY id")
    extend = text("""
        UPDATE live_coverage SET ended_at = greatest(ended_at, :end)
        WHERE id = (
            SELECT id FROM live_coverage
            WHERE source = :source AND keyword_ids = :ids AND state = :state AND share = :share
              AND :start BETWEEN started_at AND ended_at
            ORDER BY started_at DESC LIMIT 1)""")
    insert = text("""
        INSERT INTO live_coverage (source, keyword_ids, state, share, started_at, ended_at)
        VALUES (:source, :ids, :state, :share, :start, :end)""")
    with database.transaction() as connection:
        ids = list(connection.scalars(select_ids, {"names": list(interval.keywords)}))
        parameters = interval._asdict() | {"source": source, "ids": ids}
        if ids and not connection.execute(extend, parameters).rowcount:
            connection.execute(insert, parameters)


def get_coverage(
    database: Database,
    since: datetime | None = None,
    until: datetime | None = None,
    keyword: str | None = None,
) -> list[CoveragePeriod]:
    """Return how each source covered each keyword, by the posts' own timestamps.

    The periods of one source and keyword are sorted and contiguous. They end at the present,
    unless the source is unused. A keyword that only archives have filled has none.
    """
    keyword_filter = "k.id = ANY(keyword_ids) AND (CAST(:id AS integer) IS NULL OR k.id = :id)"
    select_extents = text(f"""
        SELECT c.source, name, min(started_at), max(ended_at), s.state, s.coverage_lag
        FROM (SELECT source, keyword_ids, min(started_at) AS started_at, max(ended_at) AS ended_at
              FROM live_coverage GROUP BY 1, 2) c
        JOIN keywords k ON {keyword_filter}
        LEFT JOIN (SELECT source, {_EFFECTIVE_STATE} AS state, coverage_lag FROM live_sources) s
            USING (source)
        GROUP BY 1, 2, 5, 6 ORDER BY 1, 2""")
    select_periods = text(f"""
        SELECT source, name, started_at, ended_at, state, share
        FROM live_coverage JOIN keywords k ON {keyword_filter}
        WHERE started_at < :until AND ended_at > :since""")
    now = datetime.now(UTC)
    since, until = since or datetime.min.replace(tzinfo=UTC), min(until or now, now)
    periods: dict[tuple[str, str], list[CoveragePeriod]] = defaultdict(list)
    with database.transaction() as connection:
        keyword_id = get_keyword_id(connection, keyword) if keyword else None
        parameters = _STATE_PARAMETERS | {"id": keyword_id, "since": since, "until": until}
        # Any time after the first row that no row covers is an outage.
        for source, name, start, end, state, lag in connection.execute(select_extents, parameters):
            max_lag = lag if state == "connected" else DEFAULT_COVERAGE_LAG
            outage_end = end if state == "unused" or now - end < max_lag else now
            periods[source, name].append(CoveragePeriod(source, name, start, outage_end, "down", 0))
        for row in connection.execute(select_periods, parameters):
            periods[row.source, row.name].append(CoveragePeriod(*row))
    return [
        replace(period, start=max(period.start, since), end=min(period.end, until))
        for group in periods.values()
        for period in flatten_periods(group)
        if max(period.start, since) < min(period.end, until)
    ]


def record_spending(
    database: Database, source: str, now: datetime, post_count: int, post_interval: timedelta
) -> tuple[int, datetime]:
    """Add billed posts to the count that all processes share.

    Returns the total of the UTC day, and the time at which a reader of one post every
    `post_interval` would have read as many.
    """
    query = text("""
        INSERT INTO live_spending AS s
        SELECT :source, :day, :posts, greatest(max(repaid_at), :now) + :cost
        FROM live_spending WHERE source = :source AND day >= :day - 1
        ON CONFLICT (source, day) DO UPDATE
        SET posts = s.posts + :posts, repaid_at = greatest(s.repaid_at, :now) + :cost
        RETURNING posts, repaid_at""")
    parameters = {"source": source, "now": now, "day": now.astimezone(UTC).date()}
    parameters |= {"posts": post_count, "cost": post_count * post_interval}
    with database.transaction() as connection:
        row = connection.execute(query, parameters).one()
    return row.posts, row.repaid_at
