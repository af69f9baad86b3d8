"""Alerts as users see them: the stored detection, a summary and the attribution."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from hubbub.analytics.alerts.attribution import Attribution, TopPost, attribute_alert
from hubbub.formatting import format_count, format_duration, truncate_text
from hubbub.storage.alerts import StoredAlert, select_alerts
from hubbub.storage.database import Database
from hubbub.storage.mention_filter import MentionFilter

OPEN_INTERVAL = timedelta(minutes=30)  # after `ended_at`
MAX_QUOTE_LENGTH = 280


@dataclass(frozen=True)
class Alert:
    id: int
    keyword: str
    kind: str  # "volume", "negative" or "reach"
    started_at: datetime
    detected_at: datetime
    ended_at: datetime  # can still grow while the alert is open
    open: bool
    observed: float  # mentions, the negative share of original posts, or followers
    expected: float
    summary: str
    drivers: list[str]
    began_in: str | None
    top_posts: list[TopPost]
    delivery: str | None  # "sent" or the reason for failure; None if it was never queued
    themes: list[str]


def list_alerts(
    database: Database,
    mention_filter: MentionFilter,
    limit: int | None = None,
    explained_count: int | None = None,
) -> list[Alert]:
    """Return alerts, newest first.

    Attribution reads about 1,500 posts an alert; `explained_count` limits it to the newest ones.
    """
    stored = select_alerts(database, mention_filter, limit)
    attributions = {row.id: attribute_alert(database, row) for row in stored[:explained_count]}
    return [build_alert(row, attributions.get(row.id) or Attribution()) for row in stored]


def build_alert(stored: StoredAlert, attribution: Attribution) -> Alert:
    return Alert(
        id=stored.id,
        keyword=stored.keyword,
        kind=stored.kind,
        started_at=stored.started_at,
        detected_at=stored.detected_at,
        ended_at=stored.ended_at,
        open=stored.ended_at > datetime.now(UTC) - OPEN_INTERVAL,
        observed=stored.observed,
        expected=stored.expected,
        summary=_format_summary(stored),
        delivery=stored.delivery,
        **vars(attribution),
    )


def format_attribution(alert: Alert) -> list[str]:
    """Return the lines that follow an alert's summary in a terminal or a chat message."""
    lines = [f"Drivers: {', '.join(alert.drivers) or 'no term stands out'}"]
    if alert.themes:
        lines.append(f"Themes: {'; '.join(alert.themes)}")  # a name can contain commas
    if alert.began_in not in (None, "unknown") and alert.kind != "reach":
        lines.append(f"Began in the segment: {alert.began_in}")
    for post in alert.top_posts:
        quote = f"“{truncate_text(post.text, MAX_QUOTE_LENGTH)}”"
        reposts = f"({format_count(post.reposts, 'repost')})" if post.reposts else None
        lines.append(" ".join(filter(None, (post.author, quote, reposts, post.url))))
    return lines


def _format_summary(alert: StoredAlert) -> str:
    observed, expected = alert.observed, alert.expected
    if alert.kind == "reach":
        return f"A negative post from an account with {observed:,.0f} followers"
    if alert.kind == "negative":
        return f"{observed:.0%} of original posts are negative, against a usual {expected:.0%}"
    duration = format_duration(alert.ended_at - alert.started_at)
    return f"{observed:,.0f} mentions in {duration}, against a usual {expected:,.0f}"
