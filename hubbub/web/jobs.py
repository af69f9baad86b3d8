"""Runs operations that outlast a request in background threads, and reports their progress."""

import logging
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, Literal

from hubbub.errors import HubbubError

log = logging.getLogger(__name__)

MAX_FINISHED_JOBS = 100

type ProgressCallback = Callable[[str, int, int], None]  # stage, completed and total


@dataclass(frozen=True)
class JobStatus[Result]:
    state: Literal["running", "succeeded", "failed"] = "running"
    stage: str = "Waiting"
    completed: int = 0
    total: int = 0
    result: Result | None = None
    error: str | None = None


class JobRunner:
    """Runs one job at a time. A job ends with the process, so it must be safe to run again."""

    def __init__(self) -> None:
        self._statuses: dict[Hashable, JobStatus[Any]] = {}
        self._status_lock = threading.Lock()
        self._run_lock = threading.Lock()

    def get_status(self, key: Hashable) -> JobStatus[Any] | None:
        """Return the status of the latest job with this key, if there is one."""
        return self._statuses.get(key)

    def start_job[Result](
        self, key: Hashable, operation: Callable[[ProgressCallback], Result]
    ) -> JobStatus[Result]:
        """Queue `operation`, unless a job with this key is running. Return that job's status."""
        with self._status_lock:
            if (status := self._statuses.get(key)) and status.state == "running":
                return status
            finished = [key for key, job in self._statuses.items() if job.state != "running"]
            for expired_key in finished[:-MAX_FINISHED_JOBS]:
                del self._statuses[expired_key]
            self._statuses[key] = status = JobStatus()
        threading.Thread(target=self._run_job, args=(key, operation), daemon=True).start()
        return status

    def _run_job(self, key: Hashable, operation: Callable[[ProgressCallback], Any]) -> None:
        def report_progress(stage: str, completed: int, total: int) -> None:
            self._update_status(key, stage=stage, completed=completed, total=total)

        try:
            with self._run_lock:
                self._update_status(key, state="succeeded", result=operation(report_progress))
        except HubbubError as error:
            self._update_status(key, state="failed", error=str(error))
        except Exception:
            log.exception("Job %r failed.", key)
            self._update_status(key, state="failed", error="Internal error. See the server's log.")

    def _update_status(self, key: Hashable, **changes: Any) -> None:
        with self._status_lock:
            self._statuses[key] = replace(self._statuses[key], **changes)
