"""Updates alerts and themes beside a running stream, outside its write transactions."""

import logging
import threading
from contextlib import suppress
from typing import Self

from hubbub.analytics.alerts.updates import update_alerts
from hubbub.analytics.alerts.webhook import WebhookSettings
from hubbub.analytics.themes.refresh import refresh_existing_themes
from hubbub.errors import DatabaseUnavailableError, HubbubError, get_first_line
from hubbub.storage import workers
from hubbub.storage.database import Database

log = logging.getLogger(__name__)

UPDATE_INTERVAL_SECONDS = 5.0
TIME_BUDGET_SECONDS = 0.5
UPDATES_PER_THEME_REFRESH = 12


class AlertScheduler:
    """A background thread that starts on construction and survives any error of an update."""

    def __init__(
        self, database: Database, notify: bool, interval_seconds: float | None = None
    ) -> None:
        self._database, self._notify = database, notify
        self._interval_seconds = interval_seconds or UPDATE_INTERVAL_SECONDS
        # An invalid setting must fail now, not at the first alert.
        self._webhook = WebhookSettings() if notify else None
        self._failure: str | None = None
        self._stop_requested = threading.Event()
        threading.Thread(target=self._run_updates, name="alerts", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self._stop_requested.set()

    def _run_updates(self) -> None:
        update_count = 0
        while not self._stop_requested.wait(self._interval_seconds):
            try:
                update_alerts(
                    self._database, self._notify, TIME_BUDGET_SECONDS, webhook=self._webhook
                )
                # Only for live streams, so that a replay does not pay for it. A failed refresh is
                # repeated at the next update, so that its failure stays recorded.
                if self._notify and not (update_count + 1) % UPDATES_PER_THEME_REFRESH:
                    refresh_existing_themes(self._database, TIME_BUDGET_SECONDS)
                update_count += 1
            except DatabaseUnavailableError as error:
                if not self._stop_requested.is_set():
                    log.warning("Alerts are delayed. %s", error)
            except BaseException as error:  # a Polars panic is not an Exception
                self._report_failure(error)
            else:
                self._clear_failure()

    def _report_failure(self, error: BaseException) -> None:
        failure = f"{type(error).__name__}: {get_first_line(error)}"
        if failure != self._failure:
            is_unexpected = not isinstance(error, HubbubError)
            log.error("Updating alerts failed; retrying. %s", failure, exc_info=is_unexpected)
        self._failure = failure
        with suppress(HubbubError):
            workers.set_task_failure(self._database, workers.ALERTS_TASK, failure)

    def _clear_failure(self) -> None:
        if self._failure:
            with suppress(HubbubError):
                workers.set_task_failure(self._database, workers.ALERTS_TASK, None)
                self._failure = None
                log.info("Updating alerts succeeded again.")
