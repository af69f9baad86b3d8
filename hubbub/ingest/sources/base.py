"""The interface of a live source, and the context that the runner gives it."""

import logging
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from queue import Queue, ShutDown

from hubbub.coverage import DEFAULT_COVERAGE_LAG, CoverageInterval
from hubbub.errors import get_first_line
from hubbub.ingest.keyword_matcher import KeywordMatcher, LanguageResolver
from hubbub.ingest.sources.http import decode_json
from hubbub.ingest.sources.rate_limit import RateLimiter
from hubbub.ingest.sources.state_store import SourceStateStore
from hubbub.ingest.sources.timing import Timing
from hubbub.posts import Batch, Event, Keyword
from hubbub.settings import SettingsGroup
from hubbub.text.query_parser import Query, build_keyword_query
from hubbub.text.query_widening import needs_local_match, widen_query

log = logging.getLogger(__name__)

MAX_MESSAGE_LENGTH = 600


class KeywordSnapshot:
    """The tracked keywords and their matcher. The runner replaces it when a keyword changes."""

    def __init__(
        self,
        keywords: Sequence[Keyword],
        resolve_languages: LanguageResolver | None = None,
        covers_tracked: bool = False,
        project: str | None = None,
    ) -> None:
        self.keywords = list(keywords)
        self.names = tuple(keyword.name for keyword in keywords)
        self._matcher = KeywordMatcher(
            keywords, resolve_languages, covers_tracked=covers_tracked, project=project
        )

    @cached_property
    def widened_names(self) -> set[str]:
        """The keywords for which `build_remote_query` matches more than their own query."""
        return {
            keyword.name
            for keyword in self.keywords
            if needs_local_match(build_keyword_query(keyword.name, keyword.query))
        }

    def match_events(self, events: Sequence[Event]) -> Batch:
        batch = self._matcher.match_events(events)
        # Most deletes and edits in a stream concern posts that never matched.
        for removal in batch.removals:
            removal.only_if_stored = True
        return batch


@dataclass
class Delivery:
    """A batch, and the checkpoint to save once it and all earlier batches are durable."""

    source: str
    batch: Batch = field(default_factory=Batch)
    cursors: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, str] = field(default_factory=dict)
    coverage: Sequence[CoverageInterval] = ()
    before_write: Callable[[], None] | None = None
    saved_event: threading.Event | None = None


@dataclass
class SourceContext:
    """All that a source can reach: keywords, its own state, the output queue and its status."""

    name: str
    state_store: SourceStateStore
    keywords: KeywordSnapshot
    deliveries: Queue[Delivery]
    timing: Timing
    since: datetime | None = None
    stop_event: threading.Event = field(default_factory=threading.Event)
    secrets: set[str] = field(default_factory=set, repr=False)  # redacted from every message
    daily_cap: int | None = None
    coverage_lag: timedelta = DEFAULT_COVERAGE_LAG
    state: str = "starting"
    detail: str = ""
    event_count: int = 0
    mention_count: int = 0
    malformed_count: int = 0

    @property
    def is_stopping(self) -> bool:
        return self.stop_event.is_set()

    def scale_interval(self, seconds: float) -> float:
        return seconds * self.timing.interval_scale

    def sleep(self, seconds: float) -> bool:
        """Wait for the scaled interval. Returns False if the source must stop."""
        return not self.stop_event.wait(self.scale_interval(seconds))

    def wait_tick(self) -> bool:
        """Wait for one tick. Returns False if the source must stop."""
        return not self.stop_event.wait(self.timing.tick_seconds)

    def acquire_request(
        self, limiter: RateLimiter, wait_tick: Callable[[], bool] | None = None
    ) -> bool:
        """Wait until `limiter` allows a request. Returns False if the source must stop."""
        while not limiter.try_acquire() and (wait_tick or self.wait_tick)():
            pass
        return not self.is_stopping

    def wait_for_next_poll(
        self, keywords: KeywordSnapshot, due_at: float, wait_tick: Callable[[], bool]
    ) -> None:
        """Call `wait_tick` until the monotonic time `due_at`, or until `keywords` is outdated."""
        while wait_tick() and time.monotonic() < due_at and self.keywords is keywords:
            pass

    def deliver(
        self,
        batch: Batch | None = None,
        *,
        cursors: Mapping[str, str] | None = None,
        values: Mapping[str, str] | None = None,
        coverage: Sequence[CoverageInterval] = (),
        before_write: Callable[[], None] | None = None,
        is_update: bool = False,
    ) -> None:
        """Queue `batch` for writing. Blocks while the queue is full.

        `cursors` only move forward, in the order of `get_cursor_sort_key`; `values` are
        overwritten. With `is_update`, the batch repeats posts and is left out of `mention_count`.
        """
        if batch and not is_update:
            self.mention_count += len(batch.mentions)
        if batch or cursors or values or coverage:
            checkpoint = cursors or {}, values or {}, coverage
            self._put(Delivery(self.name, batch or Batch(), *checkpoint, before_write))

    def flush_checkpoint(self) -> None:
        """Wait until every earlier delivery is durable, with its cursors and coverage.

        Call it after setting the first cursor, or a crash could leave none to resume from.
        """
        saved_event = threading.Event()
        self._put(Delivery(self.name, saved_event=saved_event))
        while not (saved_event.wait(self.timing.tick_seconds) or self.is_stopping):
            pass

    def _put(self, delivery: Delivery) -> None:
        # After shutdown no cursor is accepted either, so the next run reads these posts again.
        with suppress(ShutDown):
            self.deliveries.put(delivery)

    def decode_records[T](
        self, records: Iterable[T], decode: Callable[[T], Sequence[Event]]
    ) -> list[Event]:
        """Return the events of `records`. A record that raises anything is counted and skipped."""
        events: list[Event] = []
        for record in records:
            try:
                events += decode(record)
            except Exception as error:  # a retry would meet the same record forever
                self.skip_record(get_first_line(error))
        self.event_count += len(events)
        return events

    def parse_record[T](self, record: bytes, record_type: type[T]) -> T | None:
        try:
            return decode_json(record, record_type)
        except ValueError as error:
            self.skip_record(str(error))
            return None

    def skip_record(self, reason: str) -> None:
        self.malformed_count += 1
        if str(self.malformed_count).rstrip("0") == "1":  # the 1st, the 10th, the 100th...
            count = f"{self.malformed_count:,}"
            self.log_message(f"Skipped a malformed record ({count} so far): {reason[:200]}")

    def set_state(self, state: str, detail: str = "") -> None:
        detail = self.sanitize_message(detail)
        if (state, detail) != (self.state, self.detail):
            self.state, self.detail = state, detail
            self.log_message(f"{state}. {detail}".strip())

    def log_message(self, message: str) -> None:
        log.info("%s: %s", self.name, self.sanitize_message(message))

    def sanitize_message(self, message: str) -> str:
        """Messages quote servers, which may send control characters or echo a token."""
        for secret in tuple(self.secrets):
            message = message.replace(secret, "[token]")
        return "".join(c if c.isprintable() else " " for c in message[:MAX_MESSAGE_LENGTH])


class Source[SettingsT: SettingsGroup](ABC):
    """A service that produces posts. The runner calls `listen` in a thread of its own."""

    settings_class: type[SettingsT]

    def __init__(self, context: SourceContext, settings: SettingsT) -> None:
        """Raise `ConfigurationError` if `settings` is incomplete."""
        self.context = context
        self.settings = settings

    @classmethod
    def is_configured(cls, settings: SettingsT, state_store: SourceStateStore) -> bool:
        """Whether to run when the user names no source. The runner asks again while it is False."""
        return True

    @abstractmethod
    def listen(self) -> None:
        """Connect and deliver until `context.is_stopping`.

        Raise `RetryableSourceError` to be called again after a backoff, or any other
        `HubbubError` to end the source.
        """

    def get_background_tasks(self) -> Mapping[str, Callable[[], None]]:
        """Work that must not block `listen`, by description. Each task is retried as it is."""
        return {}


def build_remote_query(keyword: Keyword) -> Query | None:
    """Return the keyword's query without NEAR and wildcards, or None if that matches everything."""
    return widen_query(build_keyword_query(keyword.name, keyword.query))


def get_cursor_sort_key(position: str) -> tuple[int, str]:
    """Order by length first, so that decimal ids of any size sort numerically."""
    return len(position), position
