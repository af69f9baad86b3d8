"""The keyword overview and timelines. Both are paged, with a constant number of queries."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any, Literal

from hubbub.analytics.trends import Timeline, Trend, build_timeline, compute_trends
from hubbub.services.alerts import get_alerts
from hubbub.services.context import Context
from hubbub.services.reports import ReportAction, get_report
from hubbub.storage import timeline
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.reports import get_report_rows
from hubbub.storage.timeline import KeywordSpan

__all__ = [
    "KeywordOrder",
    "KeywordSpan",
    "KeywordSummary",
    "Overview",
    "OverviewTotals",
    "Timeline",
    "count_open_alerts",
    "get_change_token",
    "get_overview",
    "get_overview_totals",
    "get_segment_totals",
    "get_timeline",
    "list_keyword_spans",
]

KeywordOrder = Literal["name", "posts"]


@dataclass(frozen=True)
class KeywordSummary:
    keyword: KeywordSpan
    totals: dict[str, Any] | None  # the report's row for segment `all`
    notes: list[str]
    trend: Trend | None
    open_alerts: int
    share_of_voice: float | None  # of the posts of all pages
    actions: list[ReportAction]


@dataclass(frozen=True)
class Overview:
    summaries: list[KeywordSummary]
    keyword_count: int  # on all pages


@dataclass(frozen=True)
class OverviewTotals:
    keyword_count: int
    posts: int
    negative: int
    neutral: int
    positive: int
    net: float | None
    reach: int | None  # None if there are posts, but none has a follower count
    open_alerts: int


def get_change_token(context: Context) -> str:
    """Return a value that changes whenever anything is stored."""
    return timeline.get_change_token(context.database)


def list_keyword_spans(
    context: Context, mention_filter: MentionFilter | None = None
) -> list[KeywordSpan]:
    """Return the filter's keywords, tracked or not, with their first and last post times."""
    return timeline.get_keyword_spans(context.database, mention_filter or MentionFilter())


def get_segment_totals(context: Context) -> list[dict[str, Any]]:
    """Return the report's row for each keyword and segment, without shares or corrected figures."""
    rows = get_report_rows(context.database, MentionFilter(), authors=False)
    return [row for row in rows if row["segment"] != "all"]


def count_open_alerts(context: Context, mention_filter: MentionFilter) -> Counter[str]:
    alerts = get_alerts(context, mention_filter, explained_count=0)
    return Counter(alert.keyword for alert in alerts if alert.open)


def get_overview(
    context: Context,
    mention_filter: MentionFilter,
    *,
    order: KeywordOrder = "name",
    limit: int = 100,
    offset: int = 0,
) -> Overview:
    all_spans = list_keyword_spans(context, mention_filter)
    totals = timeline.get_keyword_totals(context.database, mention_filter)
    if order == "posts":
        post_counts = {keyword.name: keyword.posts for keyword in totals}
        all_spans.sort(key=lambda span: -post_counts.get(span.name, 0))
    spans = all_spans[offset : offset + limit]
    if not spans:
        return Overview([], len(all_spans))
    page_filter = replace(mention_filter, keywords=[span.name for span in spans])
    report = get_report(context, page_filter, count_authors=False)
    rows = {row["keyword"]: row for row in report.rows if row["segment"] == "all"}
    post_count = sum(keyword.posts for keyword in totals)
    reach = sum(keyword.reach or 0 for keyword in totals)
    shares = {keyword.name: keyword.posts / post_count for keyword in totals}
    for row in rows.values() if len(totals) > 1 else ():  # the report's shares are of this page
        row["share_of_voice"] = shares.get(row["keyword"])
        row["share_of_voice_by_reach"] = row["reach"] / reach if reach else None
    trends = compute_trends(context.database, mention_filter, spans, all_spans)
    open_alerts = count_open_alerts(context, page_filter)
    summaries = [
        KeywordSummary(
            span,
            rows.get(span.name),
            report.notes.get(span.name, []),
            trends.get(span.name),
            open_alerts[span.name],
            shares.get(span.name, 0) if post_count else None,
            report.actions.get(span.name, []),
        )
        for span in spans
    ]
    return Overview(summaries, len(all_spans))


def get_overview_totals(context: Context, mention_filter: MentionFilter) -> OverviewTotals:
    totals = timeline.get_keyword_totals(context.database, mention_filter)
    posts, negative, neutral, positive = (
        sum(getattr(keyword, name) for keyword in totals)
        for name in ("posts", "negative", "neutral", "positive")
    )
    scored_count = negative + neutral + positive
    known_reaches = [keyword.reach for keyword in totals if keyword.reach is not None]
    return OverviewTotals(
        keyword_count=len(list_keyword_spans(context, mention_filter)),
        posts=posts,
        negative=negative,
        neutral=neutral,
        positive=positive,
        net=(positive - negative) / scored_count if scored_count else None,
        reach=sum(known_reaches) if known_reaches or not posts else None,
        open_alerts=count_open_alerts(context, mention_filter).total(),
    )


def get_timeline(
    context: Context,
    mention_filter: MentionFilter,
    *,
    max_bars: int = 120,
    min_step: timedelta = timedelta(),
    limit: int = 50,
    offset: int = 0,
) -> Timeline:
    """Return the time series of one page of the filter's keywords, ordered by name."""
    spans = list_keyword_spans(context, mention_filter)
    page = spans[offset : offset + limit]
    result = build_timeline(context.database, mention_filter, page, max_bars, min_step)
    return replace(result, keyword_count=len(spans))
