"""Lists alerts, and brings them up to date."""

import time
from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from hubbub.analytics.alerts.attribution import TopPost
from hubbub.analytics.alerts.listing import Alert, format_attribution, list_alerts
from hubbub.analytics.alerts.updates import update_alerts
from hubbub.analytics.alerts.webhook import WebhookSettings
from hubbub.analytics.themes.refresh import refresh_themes
from hubbub.services.context import Context
from hubbub.storage.mention_filter import MentionFilter

if TYPE_CHECKING:
    from hubbub.polars_compat import pl

__all__ = [
    "ALERT_COLUMNS",
    "Alert",
    "TopPost",
    "WebhookSettings",
    "build_alert_rows",
    "format_attribution",
    "get_alerts",
    "get_alerts_frame",
    "refresh_alerts",
]

THEME_REFRESH_SECONDS = 20
ALERT_COLUMNS: dict[str, Any] = {
    "keyword": str,
    "kind": str,
    "started_at": datetime,
    "drivers": list[str],
    "detected_at": datetime,
    "ended_at": datetime,
    "observed": float,
    "expected": float,
    "began_in": str,
    "top_posts": list[str],
    "summary": str,
    "delivery": str,
    "themes": list[str],
}


def refresh_alerts(
    context: Context, notify: bool = False, webhook: WebhookSettings | None = None
) -> None:
    """Recompute the alerts and stored estimates of every keyword whose totals have changed.

    With `notify`, also send the due alerts to `webhook`, which defaults to the environment's.
    """
    update_alerts(context.database, notify, webhook=webhook)


def get_alerts(
    context: Context,
    mention_filter: MentionFilter,
    limit: int | None = None,
    explained_count: int | None = None,
) -> list[Alert]:
    """Return the stored alerts that overlap the time range, newest first.

    With `explained_count`, only that many get their drivers, top posts and themes. Without it all
    do, and their keywords' themes are first refreshed for about THEME_REFRESH_SECONDS.
    """
    if explained_count is None:
        deadline = time.monotonic() + THEME_REFRESH_SECONDS
        alerts = list_alerts(context.database, mention_filter, limit, explained_count=0)
        for keyword in dict.fromkeys(alert.keyword for alert in alerts):
            if (remaining_seconds := deadline - time.monotonic()) > 0:
                refresh_themes(context.database, keyword, remaining_seconds)
    return list_alerts(context.database, mention_filter, limit, explained_count)


def build_alert_rows(alerts: Iterable[Alert], tz: str) -> list[dict[str, Any]]:
    """Return rows of ALERT_COLUMNS, with times in `tz`."""
    rows = []
    for alert in alerts:
        row = {name: getattr(alert, name) for name in ALERT_COLUMNS}
        row["top_posts"] = [post.url or post.post_id for post in alert.top_posts]
        for name in ("started_at", "detected_at", "ended_at"):
            row[name] = row[name].astimezone(ZoneInfo(tz))
        rows.append(row)
    return rows


def get_alerts_frame(
    context: Context, mention_filter: MentionFilter, limit: int | None = None
) -> pl.DataFrame:
    """Refresh the alerts, and return them with the columns of ALERT_COLUMNS."""
    from hubbub.polars_compat import pl

    refresh_alerts(context)
    rows = build_alert_rows(get_alerts(context, mention_filter, limit), mention_filter.tz)
    timestamp = pl.Datetime("us", mention_filter.tz)
    schema = {name: timestamp if kind is datetime else kind for name, kind in ALERT_COLUMNS.items()}
    return pl.DataFrame(rows, schema=schema)
