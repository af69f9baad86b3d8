"""Compares a time range with the one before it."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from typing import Any
from zoneinfo import ZoneInfo

from hubbub.analytics.net_change import (
    NO_THEME,
    ComparedPeriods,
    GroupChange,
    NetChange,
    compute_net_change,
)
from hubbub.analytics.themes.refresh import refresh_themes
from hubbub.services.context import Context
from hubbub.services.filters import SUPPORTED_YEARS
from hubbub.services.themes import refresh_filtered_themes
from hubbub.services.trends import get_timeline
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.reports import get_report_rows

__all__ = [
    "CHANGE_COLUMNS",
    "NO_THEME",
    "ComparedPeriods",
    "GroupChange",
    "NetChange",
    "get_net_changes",
    "iter_change_rows",
]

CHANGE_COLUMNS = (
    *("keyword", "breakdown", "name", "previous_posts", "posts", "previous_net", "net"),
    *("contribution", "previous_since", "since", "until", "spans_models"),
)


def get_net_changes(context: Context, mention_filter: MentionFilter) -> list[NetChange]:
    """Return the change of each keyword that has posts in the filter's range.

    The range is compared with an equally long one just before it. A range with no `since` has
    nothing before it, so its second half is compared with its first.
    """
    refresh_filtered_themes(context, mention_filter)
    rows = get_report_rows(context.database, replace(mention_filter, by=None), authors=False)
    keywords = [row["keyword"] for row in rows if row["segment"] == "all"]
    if not keywords:
        return []
    for keyword in keywords:
        refresh_themes(context.database, keyword)
    periods = _resolve_periods(context, replace(mention_filter, keywords=keywords))
    return [
        compute_net_change(context.database, mention_filter.select_keyword(keyword), periods)
        for keyword in keywords
    ]


def iter_change_rows(changes: Iterable[NetChange], tz: str) -> Iterator[dict[str, Any]]:
    """Yield rows of CHANGE_COLUMNS: each keyword's total, and then its breakdowns."""
    for change in changes:
        times = {
            name: getattr(change.periods, name).astimezone(ZoneInfo(tz))
            for name in ("previous_since", "since", "until")
        }
        for breakdown, groups in (("total", [change.total]), *change.breakdowns.items()):
            for group in groups:
                row = {"keyword": change.keyword, "breakdown": breakdown} | asdict(group)
                yield row | times | {"spans_models": change.spans_models}


def _resolve_periods(context: Context, mention_filter: MentionFilter) -> ComparedPeriods:
    """Close an open end where a chart would: at the first or last post, less outliers in time."""
    timeline = get_timeline(context, mention_filter, max_bars=5, limit=len(mention_filter.keywords))
    bars = timeline.series[0].bars
    since, until = bars[0].start, bars[-1].end
    if mention_filter.since is None:
        return ComparedPeriods(since, since + (until - since) / 2, until, is_split=True)
    earliest = since.replace(year=SUPPORTED_YEARS.start, month=1, day=1)
    return ComparedPeriods(since - min(until - since, since - earliest), since, until, False)
