"""The retry policy of live sources. X prescribes these delays, and they suit the other services."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from hubbub.errors import HubbubError, UnavailableError, get_first_line
from hubbub.retry import retry_with_backoff

type FailureKind = Literal["network", "http", "rate_limit", "billing"]
type BackoffFunction = Callable[[RetryableSourceError, int], float]

# An attempt that ran for this long resets the backoff.
HEALTHY_SECONDS = 60
MAX_BACKOFF_SECONDS = 960
BILLING_RETRY_SECONDS = 900


class RetryableSourceError(UnavailableError):
    """A transient failure of a service. `retry_after` is the server's own delay, in seconds."""

    def __init__(
        self, reason: str, kind: FailureKind = "network", retry_after: float | None = None
    ) -> None:
        super().__init__(reason)
        self.kind = kind
        self.retry_after = retry_after


def compute_backoff_seconds(error: RetryableSourceError, failure_count: int) -> float:
    """Return the delay after `error`, given `failure_count` preceding failures of its kind."""
    if error.kind == "network":
        return min(0.25 * failure_count, 16)
    if error.kind == "billing":
        return BILLING_RETRY_SECONDS
    factor = 1 << min(failure_count, 10)
    if error.retry_after is not None:
        return min(max(error.retry_after, factor), MAX_BACKOFF_SECONDS)
    return min(5 * factor, 320) if error.kind == "http" else min(60 * factor, MAX_BACKOFF_SECONDS)


def run_until_stopped(
    operation: Callable[[], None],
    stop_event: threading.Event,
    report_retry: Callable[[str], None],
    compute_backoff: BackoffFunction,
) -> None:
    """Call `operation` until it returns or `stop_event` is set.

    Every exception is retried, except a `HubbubError` that is not an `UnavailableError`.
    """
    failure_counts: Counter[FailureKind] = Counter()

    def run_attempt() -> None:
        started_at = time.monotonic()
        try:
            if not stop_event.is_set():
                operation()
        except Exception as error:
            if time.monotonic() - started_at > HEALTHY_SECONDS:
                failure_counts.clear()
            raise classify_error(error) from None

    def compute_delay(error: RetryableSourceError, _: int) -> float:
        seconds = compute_backoff(error, failure_counts[error.kind])
        failure_counts[error.kind] += 1
        if not stop_event.is_set():
            report_retry(f"{str(error).rstrip('.')}. Retrying in {seconds:.3g} s.")
        return seconds

    with suppress(RetryableSourceError):  # the last error, once `stop_event` is set
        retry_with_backoff(
            run_attempt, retry_on=RetryableSourceError, backoff=compute_delay, cancelled=stop_event
        )


def classify_error(error: Exception) -> HubbubError:
    """Return a `RetryableSourceError` for `error`, or `error` itself if it is permanent."""
    if isinstance(error, UnavailableError) and not isinstance(error, RetryableSourceError):
        return RetryableSourceError(str(error))
    if isinstance(error, HubbubError):
        return error
    # One unforeseen response must not end a process that runs for weeks.
    return RetryableSourceError(
        f"Unexpected {type(error).__name__}: {get_first_line(error)}", "http"
    )
