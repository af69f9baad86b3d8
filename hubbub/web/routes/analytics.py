"""Routes that aggregate: overview, reports, timelines, alerts and drivers."""

from dataclasses import replace
from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse

from hubbub.rendering.html.report import format_report_title, render_report
from hubbub.services import alerts, net_changes, reports, trends
from hubbub.services.filters import PeriodUnit
from hubbub.services.report_document import build_report_document
from hubbub.web.dependencies import (
    ContextDependency,
    KeywordFilter,
    KeywordsFilter,
    Offset,
    PeriodFilter,
)
from hubbub.web.downloads import build_attachment_header

router = APIRouter(tags=["figures"])

MAX_STEP_SECONDS = 7 * 24 * 3600


@router.get("/overview", name="overview")
def get_overview(
    context: ContextDependency,
    period: PeriodFilter,
    response: Response,
    order: trends.KeywordOrder = "name",
    limit: Annotated[int, Query(ge=1, le=500)] = 100,
    offset: Offset = 0,
) -> list[trends.KeywordSummary]:
    """A page of keywords with totals, trend and open alerts. `X-Total-Count` counts all pages."""
    overview = trends.get_overview(context, period, order=order, limit=limit, offset=offset)
    response.headers["x-total-count"] = str(overview.keyword_count)
    return overview.summaries


@router.get("/overview/totals")
def get_overview_totals(context: ContextDependency, period: PeriodFilter) -> trends.OverviewTotals:
    """Sums over all pages of the overview."""
    return trends.get_overview_totals(context, period)


@router.get("/report")
def get_report(
    context: ContextDependency,
    mention_filter: KeywordsFilter,
    by: PeriodUnit | None = None,
    authors: Annotated[bool, Query(description="Count distinct authors, which is slow.")] = False,
) -> reports.Report:
    """The rows and notes of `hubbub report`."""
    return reports.get_report(context, replace(mention_filter, by=by), count_authors=authors)


@router.get("/report/html", response_class=HTMLResponse)
def get_html_report(context: ContextDependency, mention_filter: KeywordsFilter) -> HTMLResponse:
    """The self-contained document of `hubbub report --html`, as a download."""
    document = build_report_document(context, mention_filter)
    headers = build_attachment_header(format_report_title(document), ".html")
    return HTMLResponse(render_report(document), headers=headers)


@router.get("/changes")
def get_net_changes(
    context: ContextDependency, mention_filter: KeywordFilter
) -> list[net_changes.NetChange]:
    """The change in net from the previous period, by segment and theme. Empty without posts."""
    return net_changes.get_net_changes(context, mention_filter)


@router.get("/timeline")
def get_timeline(
    context: ContextDependency,
    mention_filter: KeywordsFilter,
    bars: Annotated[int, Query(ge=5, le=1000, description="The approximate maximum.")] = 120,
    step_seconds: Annotated[
        int, Query(ge=0, le=MAX_STEP_SECONDS, description="The minimum length of a bar.")
    ] = 0,
    limit: Annotated[int, Query(ge=1, le=100, description="The maximum number of series.")] = 50,
    offset: Offset = 0,
) -> trends.Timeline:
    """Totals in aligned time buckets for a page of keywords, and the gaps in live coverage."""
    min_step = timedelta(seconds=step_seconds)
    return trends.get_timeline(
        context, mention_filter, max_bars=bars, min_step=min_step, limit=limit, offset=offset
    )


@router.get("/alerts")
def get_alerts(
    context: ContextDependency,
    mention_filter: KeywordsFilter,
    limit: Annotated[int, Query(ge=1, le=1000)] = 20,
    explained: Annotated[
        int, Query(ge=0, le=50, description="How many include drivers, which are slow to compute.")
    ] = 1,
) -> list[alerts.Alert]:
    """Alerts that overlap the period, newest first."""
    return alerts.get_alerts(context, mention_filter, limit=limit, explained_count=explained)


@router.get("/topics")
def get_topics(context: ContextDependency, mention_filter: KeywordFilter) -> reports.Topics:
    """The distinctive terms of negative and of positive posts."""
    return reports.get_distinctive_terms(context, mention_filter)


@router.get("/authors")
def get_authors(
    context: ContextDependency, mention_filter: KeywordFilter, order: reports.RankingOrder = "reach"
) -> reports.Authors:
    """The top authors. If the source gave no counts for `order`, they are ranked by posts."""
    return reports.get_top_authors(context, mention_filter, order=order)


@router.get("/emotions")
def get_emotions(
    context: ContextDependency, mention_filter: KeywordFilter
) -> list[reports.EmotionShare]:
    """The number and share of posts with each leading emotion."""
    return reports.get_emotion_mix(context, mention_filter)


@router.get("/campaigns")
def get_campaigns(context: ContextDependency, mention_filter: KeywordFilter) -> reports.Campaigns:
    """Copy-and-paste campaigns, and the sentiment shares with and without them."""
    return reports.get_campaigns(context, mention_filter)
