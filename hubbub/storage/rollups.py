"""Builds SQL that covers a time range exactly: whole days, then hours, buckets and single rows."""

from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

DAY, HOUR, BUCKET = timedelta(days=1), timedelta(hours=1), timedelta(minutes=5)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MEASURES = """posts, negative, neutral, positive,
    reach, reach_negative, reach_neutral, reach_positive, chance_negative, chance_positive"""

# Coarsest first: the interval that a row aggregates, its table, and its time column.
ROLLUP_LEVELS = (
    (DAY, "totals_by_day", "bucket"),
    (HOUR, "totals_by_hour", "bucket"),
    (BUCKET, "totals", "bucket"),
    (timedelta.resolution, "single_totals", "posted_at"),
)


@cache
def build_rollup_sql(
    granularity: timedelta = DAY, since: str = ":since", until: str = ":until"
) -> str:
    """Return a subquery with the columns of `totals`, in which no row exceeds `granularity`.

    `since` and `until` are SQL expressions. The subquery reads :keyword_ids and :reposts.
    """
    selects: list[str] = []
    covered: tuple[str, str] | None = None
    for interval, table, time_column in ROLLUP_LEVELS:
        if interval > granularity:
            continue
        start, end = build_aligned_range(interval, since, until)
        ranges = [(start, end)]
        if covered:
            ranges = [
                (start, f"least({end}, {covered[0]})"),
                ("greatest({}, {})".format(*covered), end),
            ]
        selects += [
            f"""SELECT keyword_id, bucket, segment, is_repost, {MEASURES} FROM {table}
            WHERE keyword_id = ANY(:keyword_ids) AND (:reposts OR NOT is_repost)
                AND {time_column} >= {lower} AND {time_column} < {upper}"""
            for lower, upper in ranges
        ]
        covered = (start, end)
    return f"({' UNION ALL '.join(selects)})"


def build_aligned_range(interval: timedelta, since: str, until: str) -> tuple[str, str]:
    """Return SQL for `since` rounded up, and `until` rounded down, to a multiple of `interval`."""
    width = f"interval '{interval // timedelta.resolution} microseconds'"
    start = f"CAST({since} AS timestamptz) + {width} - interval '1 microsecond'"
    end = f"CAST({until} AS timestamptz)"
    template = f"date_bin({width}, {{}}, timestamptz 'epoch')"
    return template.format(start), template.format(end)


@cache
def get_zone_granularity(tz: str) -> timedelta:
    """Return the coarsest rollup interval that divides every UTC offset that `tz` has had."""
    years = range(EPOCH.year, datetime.now(UTC).year + 2)
    hours = (datetime(y, month, 1, 12, tzinfo=ZoneInfo(tz)) for y in years for month in (1, 7))
    return BUCKET if any((hour - EPOCH) % HOUR for hour in hours) else HOUR
