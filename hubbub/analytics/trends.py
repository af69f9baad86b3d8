"""Time series for charts, and each keyword's latest day compared with the day before."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from hubbub.coverage import CoveragePeriod
from hubbub.storage.database import Database
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.rollups import BUCKET, DAY, EPOCH
from hubbub.storage.source_state import get_coverage
from hubbub.storage.timeline import (
    WEEK,
    Bar,
    KeywordSpan,
    aggregate_bars,
    compute_bar_edges,
    get_trimmed_day_ranges,
)

SPARKLINE_BAR_COUNT = 45
# Up to this fraction of posts at each end is not drawn, if including it would compress the rest
# to under MIN_RANGE_FRACTION of the chart's width.
OUTLIER_FRACTION = 0.005
MIN_RANGE_FRACTION = 0.25
# Two days' volumes are comparable if no source's coverage of them differs by more.
MAX_COVERAGE_DIFFERENCE_SECONDS = 0.05 * DAY.total_seconds()


@dataclass(frozen=True)
class Series:
    keyword: str
    bars: list[Bar]
    gaps: list[CoveragePeriod]  # in which a live source did not receive every post


@dataclass(frozen=True)
class Timeline:
    step_seconds: int | None  # None if there are no bars
    series: list[Series]
    left_out: int = 0  # outliers in time that no bar covers
    keyword_count: int = 0  # on all pages


@dataclass(frozen=True)
class Trend:
    """The 24 hours up to `until`, compared with the 24 before. All keywords share `until`."""

    spark: list[int]
    until: datetime
    posts_change: float | None = None  # 0.5 is +50%; None if a coverage gap would distort it
    net_change: float | None = None


def build_timeline(
    database: Database,
    mention_filter: MentionFilter,
    spans: Sequence[KeywordSpan],
    max_bars: int,
    min_step: timedelta,
) -> Timeline:
    """Return one series with the same bars for each of `spans`."""
    full_range = _resolve_time_range(mention_filter, spans)
    if full_range is None:
        return Timeline(None, [Series(span.name, [], []) for span in spans])
    mention_filter = replace(mention_filter, keywords=[span.name for span in spans])
    drawn_range = _resolve_time_range(mention_filter, _trim_outliers(database, spans)) or full_range
    step, edges = compute_bar_edges(*drawn_range, ZoneInfo(mention_filter.tz), max_bars, min_step)
    # The first and last bar count the outliers; without any, they have zero length.
    bars = aggregate_bars(database, mention_filter, [full_range[0], *edges, full_range[1]])
    periods = _get_coverage_by_keyword(database, *drawn_range)
    series = [
        Series(
            span.name,
            bars[span.name][1:-1],
            [period for period in periods[span.name] if _is_incomplete(period)],
        )
        for span in spans
    ]
    outlier_count = sum(own[0].posts + own[-1].posts for own in bars.values())
    return Timeline(int(step.total_seconds()), series, outlier_count)


def compute_trends(
    database: Database,
    mention_filter: MentionFilter,
    spans: Sequence[KeywordSpan],
    all_spans: Sequence[KeywordSpan],
) -> dict[str, Trend]:
    """Return the trends of those `spans` that have posts.

    `all_spans` determine the time range, so that it is the same on every page of keywords.
    """
    names = [span.name for span in spans if span.first_post]
    trimmed_spans = {span.name: span for span in _trim_outliers(database, all_spans)}
    time_range = _resolve_time_range(mention_filter, list(trimmed_spans.values()))
    if time_range is None or not names:
        return {}
    mention_filter = replace(mention_filter, keywords=names)
    # A sparkline has no axis, so it can use UTC days, which are the cheapest to sum.
    _, edges = compute_bar_edges(*time_range, ZoneInfo("UTC"), SPARKLINE_BAR_COUNT)
    sparklines = aggregate_bars(database, mention_filter, edges)
    last_post = max(span.last_post for span in trimmed_spans.values() if span.last_post)
    until = min(time_range[1], _floor_to_bucket(min(last_post, datetime.now(UTC))) + BUCKET)
    days = aggregate_bars(database, mention_filter, [until - 2 * DAY, until - DAY, until])
    periods = _get_coverage_by_keyword(database, until - 2 * DAY, until)
    trends = {}
    for name in names:
        trend = Trend([bar.posts for bar in sparklines[name]], until)
        previous, latest = days[name]
        first_post = trimmed_spans[name].first_post
        if previous.posts and first_post and first_post <= previous.start and until > time_range[0]:
            trend = _add_changes(trend, previous, latest, periods[name])
        trends[name] = trend
    return trends


def _add_changes(
    trend: Trend, previous: Bar, latest: Bar, periods: Sequence[CoveragePeriod]
) -> Trend:
    is_comparable = _has_equal_coverage(periods, latest.start)
    return replace(
        trend,
        posts_change=latest.posts / previous.posts - 1 if is_comparable else None,
        net_change=None
        if latest.net is None or previous.net is None
        else latest.net - previous.net,
    )


def _get_coverage_by_keyword(
    database: Database, since: datetime, until: datetime
) -> defaultdict[str, list[CoveragePeriod]]:
    periods = defaultdict(list)
    for period in get_coverage(database, since, until):
        periods[period.keyword].append(period)
    return periods


def _is_incomplete(period: CoveragePeriod) -> bool:
    return period.share < 1 or period.state == "filled"


def _trim_outliers(database: Database, spans: Sequence[KeywordSpan]) -> list[KeywordSpan]:
    names = [
        span.name
        for span in spans
        if span.first_post
        and span.last_post
        and MIN_RANGE_FRACTION * (span.last_post - span.first_post) > WEEK
    ]
    day_ranges = get_trimmed_day_ranges(database, names, OUTLIER_FRACTION) if names else {}
    return [_trim_span(span, day_ranges.get(span.name)) for span in spans]


def _trim_span(span: KeywordSpan, day_range: tuple[datetime, datetime] | None) -> KeywordSpan:
    first, last = span.first_post, span.last_post
    if first and last and day_range:
        start, end = max(first, day_range[0]), min(last, day_range[1] - timedelta.resolution)
        if end - start < MIN_RANGE_FRACTION * (last - first):
            return replace(span, first_post=start, last_post=end)
    return span


def _has_equal_coverage(periods: Sequence[CoveragePeriod], boundary: datetime) -> bool:
    """Whether each source covered about as much time before `boundary` as after it."""
    differences: Counter[str] = Counter()
    for period in periods:
        before = max(min(period.end, boundary) - period.start, timedelta())
        after = period.end - period.start - before
        differences[period.source] += round(period.share * (after - before).total_seconds())
    return all(abs(seconds) <= MAX_COVERAGE_DIFFERENCE_SECONDS for seconds in differences.values())


def _resolve_time_range(
    mention_filter: MentionFilter, spans: Sequence[KeywordSpan]
) -> tuple[datetime, datetime] | None:
    """Close the filter's open ends at the first and last post. None if the range is empty."""
    timestamps = [time for span in spans for time in (span.first_post, span.last_post) if time]
    if not timestamps:
        return None
    since = mention_filter.since or _floor_to_bucket(min(timestamps))
    until = mention_filter.until or _floor_to_bucket(max(timestamps)) + BUCKET
    return (since, until) if since < until else None


def _floor_to_bucket(timestamp: datetime) -> datetime:
    return timestamp - (timestamp - EPOCH) % BUCKET
