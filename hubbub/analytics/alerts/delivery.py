"""Sends queued alerts to the webhook, and schedules retries in the queue."""

import logging
import time
from datetime import timedelta

from hubbub.analytics.alerts.attribution import attribute_alert
from hubbub.analytics.alerts.listing import build_alert, format_attribution
from hubbub.analytics.alerts.webhook import WebhookSettings, post_message
from hubbub.formatting import format_timestamp
from hubbub.storage import alerts as alert_store
from hubbub.storage.alerts import StoredAlert
from hubbub.storage.database import Database

log = logging.getLogger(__name__)

LEASE = timedelta(seconds=15)  # longer than one delivery attempt can take
MAX_DELAY = timedelta(hours=1)  # an alert that is overdue by more is dropped
MAX_ATTEMPTS = 8
MAX_RETRY_SECONDS = 1800
POLL_INTERVAL_SECONDS = 0.2


def send_due_alerts(database: Database, webhook: WebhookSettings, drain: bool) -> None:
    """Send the alerts that are due. With `drain`, also wait for those due within one LEASE."""
    while True:
        alert = alert_store.lease_due_alert(database, LEASE, MAX_DELAY, include_delayed=drain)
        if alert is None:
            if not (drain and alert_store.is_delivery_due_within(database, LEASE)):
                return
            time.sleep(POLL_INTERVAL_SECONDS)
        elif retry_delay := _send_alert(database, webhook, alert):
            if not drain or retry_delay > LEASE:
                return
            time.sleep(retry_delay.total_seconds())


def _send_alert(
    database: Database, webhook: WebhookSettings, stored: StoredAlert
) -> timedelta | None:
    """Make one attempt and record its outcome. Return the delay before a retry, if one is due."""
    alert = build_alert(stored, attribute_alert(database, stored))
    title = f"{alert.keyword}: {alert.summary} (since {format_timestamp(alert.started_at)})"
    failure = post_message(webhook, [title, *format_attribution(alert)])
    if failure is None:
        alert_store.record_delivery(database, alert.id, alert_store.DELIVERED, None)
        return None
    retry_delay = None
    if failure.is_transient and stored.attempts < MAX_ATTEMPTS:
        seconds = max(4 ** (stored.attempts - 1), failure.retry_after_seconds)
        retry_delay = timedelta(seconds=min(seconds, MAX_RETRY_SECONDS))
    alert_store.record_delivery(database, alert.id, failure.reason, retry_delay)
    outcome = "It will be retried." if retry_delay else "It will not be retried."
    log.warning("Failed to send an alert for %r: %s. %s", alert.keyword, failure.reason, outcome)
    return retry_delay
