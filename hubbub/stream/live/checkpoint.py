"""Holds the cursors and coverage of durable posts until they are saved."""

import threading
from dataclasses import dataclass, field

from hubbub.coverage import CoverageInterval
from hubbub.ingest.sources.base import Delivery, get_cursor_sort_key
from hubbub.stream.live.state_store import PostgresStateStore


@dataclass
class _Checkpoint:
    cursors: dict[str, str] = field(default_factory=dict)
    values: dict[str, str] = field(default_factory=dict)
    # Keyed by the zero-length interval at which each one can be continued.
    coverage: dict[CoverageInterval, CoverageInterval] = field(default_factory=dict)
    saved_events: list[threading.Event] = field(default_factory=list)

    def add_cursor(self, name: str, position: str) -> None:
        self.cursors[name] = max(self.cursors.get(name, ""), position, key=get_cursor_sort_key)

    def add_interval(self, interval: CoverageInterval) -> None:
        # First the interval that this one continues, then any that ends at the same time.
        for timestamp in (interval.start, interval.end):
            if other := self.coverage.pop(interval._replace(start=timestamp, end=timestamp), None):
                interval = interval._replace(start=min(other.start, interval.start))
        self.coverage[interval._replace(start=interval.end)] = interval

    def merge(self, newer: _Checkpoint) -> None:
        for name, position in newer.cursors.items():
            self.add_cursor(name, position)
        for interval in newer.coverage.values():
            self.add_interval(interval)
        self.values |= newer.values
        self.saved_events += newer.saved_events


class CheckpointBuffer:
    """One source's unsaved checkpoint.

    It stays small while Postgres is unavailable, so that posts can still go to Kafka.
    """

    def __init__(self, state_store: PostgresStateStore) -> None:
        self._state_store = state_store
        self._lock = threading.Lock()
        self._pending = _Checkpoint()

    def add_delivery(self, delivery: Delivery) -> None:
        """Call only after the delivery's batch is durable."""
        checkpoint = _Checkpoint(dict(delivery.cursors), dict(delivery.values))
        for interval in delivery.coverage:
            checkpoint.add_interval(interval)
        if delivery.saved_event:
            checkpoint.saved_events.append(delivery.saved_event)
        with self._lock:
            self._pending.merge(checkpoint)

    def save(self) -> None:
        """Idempotent. After an error, the checkpoint is kept for the next call."""
        with self._lock:
            checkpoint, self._pending = self._pending, _Checkpoint()
        try:
            self._state_store.save_checkpoint(
                list(checkpoint.coverage.values()), checkpoint.cursors, checkpoint.values
            )
        except Exception:
            with self._lock:
                checkpoint.merge(self._pending)
                self._pending = checkpoint
            raise
        for saved_event in checkpoint.saved_events:
            saved_event.set()
