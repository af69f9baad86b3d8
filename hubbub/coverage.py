"""Coverage: which fraction of a keyword's posts each live source delivered, and when."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Literal, NamedTuple

# docs/live.md defines the states.
CoverageState = Literal["connected", "filled", "history", "partial", "sampled", "paused", "down"]

# Sources confirm coverage at each poll or keep-alive, so it trails the clock by up to this long.
DEFAULT_COVERAGE_LAG = timedelta(minutes=2)


class CoverageInterval(NamedTuple):
    """A source's statement that it has delivered the posts of `keywords` from `start` to `end`."""

    keywords: tuple[str, ...]
    start: datetime
    end: datetime
    state: CoverageState = "connected"
    share: float = 1.0


@dataclass(frozen=True)
class CoveragePeriod:
    """A time range in which one source covered one keyword in one state."""

    source: str
    keyword: str
    start: datetime
    end: datetime
    state: CoverageState
    share: float  # the fraction of matching posts that was delivered, from 0 to 1


def flatten_periods(periods: Sequence[CoveragePeriod]) -> Iterator[CoveragePeriod]:
    """Yield non-overlapping periods in time order. Where inputs overlap, the highest share wins."""
    edges = sorted({timestamp for period in periods for timestamp in (period.start, period.end)})
    pending = sorted(periods, key=lambda period: period.start, reverse=True)
    open_periods: list[CoveragePeriod] = []
    current: CoveragePeriod | None = None
    for start, end in pairwise(edges):
        while pending and pending[-1].start <= start:
            open_periods.append(pending.pop())
        open_periods = [period for period in open_periods if period.end > start]
        if not open_periods:  # a row that was written after the caller read the overall extent
            break
        best = max(open_periods, key=lambda p: (p.share, p.state == "connected", p.state != "down"))
        if current and (current.state, current.share) == (best.state, best.share):
            current = replace(current, end=end)
            continue
        if current:
            yield current
        current = replace(best, start=start, end=end)
    if current:
        yield current
