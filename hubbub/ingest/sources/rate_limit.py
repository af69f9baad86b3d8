"""Spaces requests so that they stay within a service's published rate limit."""

import threading
import time


class RateLimiter:
    """Allows `burst_size` requests at once, and one more every `interval_seconds`."""

    def __init__(self, interval_seconds: float, burst_size: int = 1) -> None:
        self._interval_seconds = interval_seconds
        self._burst_seconds = interval_seconds * (burst_size - 1)
        self._refilled_at = 0.0
        self._lock = threading.Lock()

    @property
    def is_idle(self) -> bool:
        return self._refilled_at <= time.monotonic()

    def try_acquire(self) -> bool:
        """Count one request if the limit allows it now."""
        with self._lock:
            now = time.monotonic()
            if self._refilled_at - now > self._burst_seconds:
                return False
            self._refilled_at = max(self._refilled_at, now) + self._interval_seconds
            return True
