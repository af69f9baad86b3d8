"""The daily budget: how many posts may be read now, and how keywords share them."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from hubbub.ingest.sources.state_store import SourceStateStore

DAY = timedelta(days=1)
# Fractions of the daily cap. This much may be spent at once; the rest accrues through the day.
BURST_FRACTION = 0.25
# Below this remaining quota, busy keywords are sampled and backfill waits.
RESERVE_FRACTION = 0.05
# Below this, a keyword too busy for a 1% sample pauses until twice as much has accrued.
PAUSE_FRACTION = 0.01
# An exhausted budget keeps the stream closed until this much has accrued.
RESUME_FRACTION = 0.0025

SAMPLE_PERCENTS = (100, 50, 25, 10, 5, 2, 1)
# A keyword's rate is estimated from this many of its latest posts.
RATE_WINDOW_SIZE = 20


class Budget:
    """Counts in the database, so that a restart renews neither the cap nor the burst."""

    def __init__(
        self,
        state_store: SourceStateStore,
        daily_cap: int,
        get_time: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self.daily_cap = daily_cap
        self._state_store = state_store
        self._get_time = get_time
        self._lock = threading.Lock()
        self._commit_lock = threading.Lock()
        self._reserved_count = 0
        # Nothing is available until the first `refresh`.
        self._day, self._spent_count, self._repaid_at = get_time().date(), daily_cap, get_time()

    def get_remaining(self) -> int:
        """Return the number of posts that may be read now."""
        now, cap = self._get_time(), self.daily_cap
        burst = max(cap * BURST_FRACTION, 1)
        elapsed_fraction = (now - now.replace(hour=0, minute=0, second=0, microsecond=0)) / DAY
        with self._lock:
            spent_count = self._spent_count if now.date() == self._day else 0
            daily_quota = burst + (cap - burst) * elapsed_fraction - spent_count
            # Without this, the quota of a quiet morning could be spent in minutes.
            burst_quota = burst - max((self._repaid_at - now) / DAY, 0) * cap
            return max(int(min(daily_quota, burst_quota) + 1e-3) - self._reserved_count, 0)

    def reserve(self, post_count: int) -> None:
        """Subtract `post_count` from the quota, without I/O, until `commit` records it."""
        with self._lock:
            self._reserved_count += post_count

    def commit(self, post_count: int, reserved_count: int) -> None:
        """Record `post_count` billed posts, and release `reserved_count`."""
        with self._commit_lock:
            now = self._get_time()
            totals = self._state_store.record_spending(now, post_count, DAY / self.daily_cap)
            with self._lock:
                self._day, (self._spent_count, self._repaid_at) = now.date(), totals
                self._reserved_count -= reserved_count

    def refresh(self) -> None:
        self.commit(0, reserved_count=0)


@dataclass
class _RateEstimate:
    percent: int = 100
    # Seconds connected, each weighted by the sampled fraction.
    exposure: float = 0.0
    arrivals: deque[float] = field(default_factory=lambda: deque(maxlen=RATE_WINDOW_SIZE))

    @property
    def posts_per_second(self) -> float:
        if len(self.arrivals) < RATE_WINDOW_SIZE:
            return len(self.arrivals) / max(self.exposure, 3600)
        return RATE_WINDOW_SIZE / max(self.exposure - self.arrivals[0], 0.01)


class Sampler:
    """Low-volume keywords are read in full. The others share the remaining quota equally."""

    def __init__(self, daily_cap: int) -> None:
        self._daily_cap = daily_cap
        self._rates: dict[str, _RateEstimate] = {}

    def get_percent(self, name: str) -> int:
        return self._rates.get(name, _RateEstimate()).percent

    def record_arrivals(self, seconds: float, names: Iterable[str]) -> None:
        """`names` holds a keyword once for each post billed for it during `seconds`."""
        for rate in self._rates.values():
            rate.exposure += seconds * rate.percent / 100
        for name in names:
            if name in self._rates:
                self._rates[name].arrivals.append(self._rates[name].exposure)

    def set_percents(self, percents: dict[str, int]) -> None:
        self._rates = {name: self._rates.get(name, _RateEstimate()) for name in percents}
        for name, rate in self._rates.items():
            rate.percent = percents[name]

    def compute_percents(self, names: Sequence[str], remaining: int) -> dict[str, int]:
        """Return the percentage of each keyword's posts to request. 0 pauses the keyword."""
        cap = self._daily_cap
        surplus = remaining - RESERVE_FRACTION * cap
        if surplus >= 0 and all(self.get_percent(name) == 100 for name in names):
            return dict.fromkeys(names, 100)
        # In posts a second: the accrual rate, plus the surplus spread over the next hour.
        allowance = cap * (1 - BURST_FRACTION) / DAY.total_seconds() + max(surplus, 0) / 3600
        rates = {name: self._rates.get(name, _RateEstimate()) for name in names}
        percents = {}
        for index, name in enumerate(sorted(names, key=lambda name: rates[name].posts_per_second)):
            rate, fair_share = rates[name].posts_per_second, allowance / (len(names) - index)
            percent = next((p for p in SAMPLE_PERCENTS if rate * p / 100 <= fair_share), 0)
            allowance -= rate * percent / 100 if percent else fair_share
            threshold = max(PAUSE_FRACTION * cap, 1) * (1 if rates[name].percent else 2)
            percents[name] = percent or int(remaining >= threshold)
        return percents
