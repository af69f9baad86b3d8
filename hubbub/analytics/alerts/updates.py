"""Brings alerts, and the stored sentiment estimates, up to date with the totals."""

import math
import time

from hubbub.analytics.alerts.config import DEFAULT_CONFIG, AlertConfig
from hubbub.analytics.alerts.delivery import send_due_alerts
from hubbub.analytics.alerts.webhook import WebhookSettings
from hubbub.analytics.labeling.bias_correction import refresh_stored_estimates
from hubbub.storage import alerts as alert_store
from hubbub.storage.database import Database

MIN_KEYWORDS_FOR_PREFILTER = 20


def update_alerts(
    database: Database,
    notify: bool = False,
    time_budget_seconds: float | None = None,
    *,
    webhook: WebhookSettings | None = None,
    config: AlertConfig = DEFAULT_CONFIG,
) -> None:
    """Reconcile every keyword whose totals have changed and, with `notify`, send due alerts.

    `webhook` defaults to the environment's settings.
    Any number of processes may call this concurrently. After `time_budget_seconds`, the remaining
    keywords are left for the next call. With no budget, delayed alerts are sent too.
    """
    deadline = time.monotonic() + (math.inf if time_budget_seconds is None else time_budget_seconds)
    keyword_ids = alert_store.get_changed_keyword_ids(database)
    if len(keyword_ids) >= MIN_KEYWORDS_FOR_PREFILTER:
        alert_store.discard_quiet_changes(database, keyword_ids, config.alarm_floor)
        keyword_ids = alert_store.get_changed_keyword_ids(database)
    for keyword_id in keyword_ids:
        # Imported here because it loads NumPy, which listing alerts does not need.
        from hubbub.analytics.alerts.reconciliation import reconcile_alerts

        reconcile_alerts(database, keyword_id, config)
        refresh_stored_estimates(database, keyword_id)
        if time.monotonic() > deadline:
            break
    if notify and (webhook := webhook or WebhookSettings()).url:
        send_due_alerts(database, webhook, drain=time_budget_seconds is None)
