"""Every delay of the live sources and their runner, as one injectable value."""

from dataclasses import dataclass

from hubbub.ingest.sources.backoff import BackoffFunction, compute_backoff_seconds


@dataclass(frozen=True)
class Timing:
    """The defaults are the production values. Tests pass shorter ones."""

    # How long a source collects posts into one batch, and the period of the runner's loops.
    tick_seconds: float = 0.25
    # Multiplies each source's poll intervals, request spacing and schedules.
    interval_scale: float = 1.0
    # Multiplies each source's request and stall timeouts.
    timeout_scale: float = 1.0
    # How long shutdown waits for the sources, then for the writer, then for the last checkpoint.
    shutdown_seconds: tuple[float, float, float] = (1.5, 1.5, 0.5)
    compute_backoff: BackoffFunction = compute_backoff_seconds
