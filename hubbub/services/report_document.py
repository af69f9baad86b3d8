"""Collects everything that the HTML report shows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from hubbub.errors import InvalidInputError, NotFoundError
from hubbub.services import reports
from hubbub.services.alerts import Alert, get_alerts, refresh_alerts
from hubbub.services.context import Context
from hubbub.services.net_changes import NetChange, get_net_changes
from hubbub.services.reports import Authors, EmotionShare, RankedKeyword
from hubbub.services.themes import ThemeSummary, list_themes
from hubbub.services.trends import get_timeline
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.post_sampling import SampledPost
from hubbub.storage.rankings import rank_posts
from hubbub.storage.score_totals import ModelUsage, get_model_usage
from hubbub.storage.timeline import Bar

__all__ = ["ALERT_COUNT", "Bar", "KeywordSection", "ReportDocument", "build_report_document"]

MAX_KEYWORDS = 30
MAX_BARS = 60
ALERT_COUNT, POST_COUNT, AUTHOR_COUNT = 4, 4, 5


@dataclass(frozen=True)
class KeywordSection:
    keyword: str
    total: dict[str, Any]  # the report's row for segment `all`
    segments: list[dict[str, Any]]
    notes: list[str]
    models: list[ModelUsage]
    bars: list[Bar]
    change: NetChange
    emotions: list[EmotionShare]
    themes: list[ThemeSummary]  # most posts first
    alerts: list[Alert]  # all of them; only the newest ALERT_COUNT have drivers
    top_posts: list[SampledPost]
    authors: Authors


@dataclass(frozen=True)
class ReportDocument:
    mention_filter: MentionFilter
    created_at: datetime
    since: datetime  # of the charts
    until: datetime
    outlier_count: int  # posts that are counted, but dated outside the charts
    ranking: list[RankedKeyword]
    sections: list[KeywordSection]  # in the order of `ranking`


def build_report_document(context: Context, mention_filter: MentionFilter) -> ReportDocument:
    """Raise NotFoundError if the filter selects no post, InvalidInputError past MAX_KEYWORDS."""
    mention_filter = replace(mention_filter, by=None)
    report = reports.get_report(context, mention_filter)
    _check_keyword_count(list(report.notes))
    refresh_alerts(context)
    reports.add_campaign_notes(context, mention_filter, report)
    with_posts = replace(mention_filter, keywords=list(report.notes))
    timeline = get_timeline(context, with_posts, max_bars=MAX_BARS, limit=MAX_KEYWORDS)
    bars = {series.keyword: series.bars for series in timeline.series}
    ranking = reports.rank_keywords(report.rows)
    ranks = {entry.keyword: index for index, entry in enumerate(ranking)}
    sections = [
        _build_section(context, mention_filter, report, bars[change.keyword], change)
        for change in get_net_changes(context, with_posts)
    ]
    sections.sort(key=lambda section: ranks.get(section.keyword, MAX_KEYWORDS))
    first_bars = sections[0].bars
    return ReportDocument(
        mention_filter,
        datetime.now(UTC),
        first_bars[0].start,
        first_bars[-1].end,
        timeline.left_out,
        ranking,
        sections,
    )


def _check_keyword_count(keywords: Sequence[str]) -> None:
    if not keywords:
        raise NotFoundError("No posts match, so there is nothing to report. Widen the selection.")
    if len(keywords) > MAX_KEYWORDS:
        raise InvalidInputError(
            f"An HTML report holds at most {MAX_KEYWORDS} keywords, and {len(keywords):,} have "
            "posts. Select keywords or a project."
        )


def _build_section(
    context: Context,
    mention_filter: MentionFilter,
    report: reports.Report,
    bars: list[Bar],
    change: NetChange,
) -> KeywordSection:
    keyword = change.keyword
    keyword_filter = mention_filter.select_keyword(keyword)
    *segments, total = (row for row in report.rows if row["keyword"] == keyword)
    with context.database.transaction() as connection:
        models = get_model_usage(connection, keyword_filter).get(keyword, [])
        top_posts = rank_posts(connection, keyword_filter, POST_COUNT)
    has_engagement = any(post.engagement for post in top_posts)
    return KeywordSection(
        keyword=keyword,
        total=total,
        segments=segments,
        notes=report.notes[keyword],
        models=models,
        bars=bars,
        change=change,
        emotions=reports.get_emotion_mix(context, keyword_filter),
        themes=list_themes(context, keyword_filter, example_count=1),
        alerts=get_alerts(context, keyword_filter, explained_count=ALERT_COUNT),
        top_posts=top_posts,
        authors=reports.get_top_authors(
            context, keyword_filter, AUTHOR_COUNT, "engagement" if has_engagement else "reach"
        ),
    )
