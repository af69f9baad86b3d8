"""The backoff policy and the cancellable retry loop."""

import random
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, cast

import tenacity

# Maps the latest error and the number of failures so far, from 1, to a delay in seconds.
type BackoffPolicy[E: Exception] = Callable[[E, int], float]


@dataclass(frozen=True)
class Backoff:
    """Doubles the delay after each failure, from `initial_seconds` up to `max_seconds`.

    Each delay is shortened by a random fraction of up to `jitter`, so that processes that
    failed together do not retry together.
    """

    initial_seconds: float = 0.1
    max_seconds: float = 2.0
    jitter: float = 0.2

    def __call__(self, error: Exception, failure_count: int) -> float:
        delay = self.initial_seconds * 2.0 ** min(failure_count - 1, 64)
        return min(delay, self.max_seconds) * (1 - self.jitter * random.random())


DEFAULT_BACKOFF = Backoff()


def parse_retry_after(headers: Mapping[str, Any]) -> float | None:
    """Return the Retry-After header in seconds. It holds either seconds or an HTTP date."""
    with suppress(KeyError, ValueError):
        return int(headers["Retry-After"])
    with suppress(KeyError, ValueError, OverflowError):
        return parsedate_to_datetime(headers["Retry-After"]).timestamp() - time.time()
    return None


def retry_with_backoff[T, E: Exception](
    operation: Callable[[], T],
    *,
    retry_on: type[E] | tuple[type[E], ...],
    backoff: BackoffPolicy[E] = DEFAULT_BACKOFF,
    cancelled: threading.Event | None = None,
    max_attempts: int | None = None,
    on_retry: Callable[[E, int, float], None] | None = None,
) -> T:
    """Call the idempotent `operation` until it returns, retrying on `retry_on`.

    The last error is raised after `max_attempts` calls, or as soon as `cancelled` is set.
    `on_retry` receives the error, the failure count and the delay before each wait.
    """
    cancellation = cancelled or threading.Event()
    last_error: E

    def compute_delay(state: tenacity.RetryCallState) -> float:
        nonlocal last_error
        last_error = cast("E", state.outcome and state.outcome.exception())
        return backoff(last_error, state.attempt_number)

    def report_retry(state: tenacity.RetryCallState) -> None:
        if on_retry:
            on_retry(last_error, state.attempt_number, state.upcoming_sleep)

    def wait_unless_cancelled(seconds: float) -> None:
        if cancellation.wait(seconds):
            raise last_error

    limit = tenacity.stop_after_attempt(max_attempts) if max_attempts else tenacity.stop_never
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(retry_on),
        wait=compute_delay,
        stop=limit | tenacity.stop_when_event_set(cancellation),
        before_sleep=report_retry,
        sleep=wait_unless_cancelled,
        reraise=True,
    )(operation)
