"""Runs each live source in a thread, and writes what they deliver in a fixed order.

Posts go to Kafka or Postgres first. Only then are the cursors and coverage behind them saved.
"""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from queue import Empty, Queue, ShutDown
from typing import Any

from hubbub.errors import DatabaseUnavailableError, HubbubError, UnavailableError
from hubbub.ingest.sources.backoff import run_until_stopped
from hubbub.ingest.sources.base import Delivery, KeywordSnapshot, Source, SourceContext
from hubbub.ingest.sources.timing import Timing
from hubbub.models.language_detection import resolve_languages
from hubbub.posts import Keyword
from hubbub.settings import SettingsGroup
from hubbub.storage.database import Database
from hubbub.storage.source_state import SourceHeartbeat, mark_unused_sources, save_heartbeat
from hubbub.stream.batches import merge_batches
from hubbub.stream.live.checkpoint import CheckpointBuffer
from hubbub.stream.live.state_store import PostgresStateStore
from hubbub.stream.sinks import Sink

log = logging.getLogger(__name__)

MAX_QUEUED_DELIVERIES = 16
MAINTENANCE_TICKS = 2
HEARTBEAT_INTERVAL_SECONDS = 5
MAX_LOGGED_KEYWORDS = 10


@dataclass(frozen=True)
class SourceConfig:
    source_class: type[Source[Any]]
    settings: SettingsGroup
    is_required: bool  # otherwise it starts once `source_class.is_configured` is true


@dataclass(frozen=True)
class RunnerConfig:
    sources: Mapping[str, SourceConfig]
    load_keywords: Callable[[], list[Keyword]]
    since: datetime | None
    project: str | None
    timing: Timing


class LiveRunner:
    def __init__(
        self, database: Database, sink: Sink, config: RunnerConfig, stop_event: threading.Event
    ) -> None:
        """Setting `stop_event` makes `run` flush and return."""
        self._database, self._sink, self._config = database, sink, config
        self._stop_event = stop_event
        self._deliveries: Queue[Delivery] = Queue(MAX_QUEUED_DELIVERIES)
        self._state_stores = {
            name: PostgresStateStore(database, name, config.project) for name in config.sources
        }
        self._checkpoints = {n: CheckpointBuffer(store) for n, store in self._state_stores.items()}
        self._heartbeats: dict[str, tuple[SourceHeartbeat, float]] = {}
        self._listeners: list[threading.Thread] = []
        self._background_threads: list[threading.Thread] = []
        self._maintenance_due = threading.Event()
        self._is_writer_done = False
        self._error: Exception | None = None
        self.keywords = self._build_snapshot(config.load_keywords())
        self._sources: dict[str, Source[Any]] = {}
        self._create_configured_sources()

    @property
    def contexts(self) -> list[SourceContext]:
        return [source.context for source in list(self._sources.values())]

    def run(self) -> None:
        """Run until stopped. Raises `HubbubError` if every source fails or writing does."""
        self._log_keywords()
        mark_unused_sources(self._database, list(self._sources))
        writer = _start_thread("writer", partial(self._run_critical_task, self._run_writer))
        maintainer = _start_thread(
            "maintenance", partial(self._run_critical_task, self._run_maintenance)
        )
        try:
            self._start_new_sources()
            while not self._stop_event.wait(self._config.timing.tick_seconds):
                self._start_new_sources()
                if not any(listener.is_alive() for listener in self._listeners):
                    break
        finally:
            self._shutdown_threads(writer, maintainer)
        if self._error:
            raise self._error
        if all(context.state == "failed" for context in self.contexts):
            reasons = " ".join(f"{context.name}: {context.detail}" for context in self.contexts)
            raise HubbubError(f"Every source has failed. {reasons}")

    def _create_configured_sources(self) -> None:
        config = self._config
        for name, source in config.sources.items():
            store = self._state_stores[name]
            if name not in self._sources and (
                source.is_required or source.source_class.is_configured(source.settings, store)
            ):
                context = SourceContext(
                    name, store, self.keywords, self._deliveries, config.timing, config.since
                )
                self._sources[name] = source.source_class(context, source.settings)

    def _start_new_sources(self) -> None:
        for source in list(self._sources.values())[len(self._listeners) :]:
            context = source.context
            self._listeners.append(_start_thread(context.name, partial(_run_listener, source)))
            self._background_threads += [
                _start_thread(context.name, partial(_run_background_task, context, name, task))
                for name, task in source.get_background_tasks().items()
            ]

    def _shutdown_threads(self, writer: threading.Thread, maintainer: threading.Thread) -> None:
        source_seconds, writer_seconds, checkpoint_seconds = self._config.timing.shutdown_seconds
        deadline = time.monotonic() + source_seconds
        for context in self.contexts:
            context.stop_event.set()
        _join_threads(self._listeners + self._background_threads, deadline)
        self._deliveries.shutdown()
        _join_threads([writer], deadline + writer_seconds)
        if writer.is_alive():
            self._error = self._error or UnavailableError(
                "Stopped before the last posts were stored. The next run reads them again."
            )
        for context in self.contexts:
            if context.state != "failed":
                context.set_state("stopped")
        self._is_writer_done = True
        self._maintenance_due.set()
        _join_threads([maintainer], deadline + writer_seconds + checkpoint_seconds)

    def _run_critical_task(self, task: Callable[[], None]) -> None:
        try:
            task()
        except Exception as error:
            self._error = self._error or error
            self._deliveries.shutdown(immediate=True)
            self._stop_event.set()

    def _run_writer(self) -> None:
        while deliveries := self._take_deliveries():
            for delivery in deliveries:
                if delivery.before_write:
                    delivery.before_write()
            if batch := merge_batches([delivery.batch for delivery in deliveries]):
                self._sink.send(batch)
                self._sink.flush()
            for delivery in deliveries:
                self._checkpoints[delivery.source].add_delivery(delivery)
                if delivery.saved_event:
                    self._maintenance_due.set()

    def _take_deliveries(self) -> list[Delivery]:
        """Block until a delivery is queued. Returns none once the queue is shut down and empty."""
        deliveries: list[Delivery] = []
        with suppress(Empty, ShutDown):
            while len(deliveries) < MAX_QUEUED_DELIVERIES:
                deliveries.append(self._deliveries.get(block=not deliveries))
        return deliveries

    def _run_maintenance(self) -> None:
        is_last_round = False
        while not is_last_round:
            self._maintenance_due.wait(MAINTENANCE_TICKS * self._config.timing.tick_seconds)
            self._maintenance_due.clear()
            is_last_round = self._is_writer_done
            with suppress(DatabaseUnavailableError):
                for checkpoint in self._checkpoints.values():
                    checkpoint.save()
                self._save_heartbeats()
                if not is_last_round:
                    self._reload_keywords()
                    self._create_configured_sources()

    def _save_heartbeats(self) -> None:
        for context in self.contexts:
            heartbeat = build_heartbeat(context)
            previous, saved_at = self._heartbeats.get(context.name, (None, 0.0))
            if heartbeat != previous or time.monotonic() - saved_at > HEARTBEAT_INTERVAL_SECONDS:
                save_heartbeat(self._database, heartbeat)
                self._heartbeats[context.name] = heartbeat, time.monotonic()

    def _reload_keywords(self) -> None:
        if (keywords := self._config.load_keywords()) != self.keywords.keywords:
            self.keywords = self._build_snapshot(keywords)
            for context in self.contexts:
                context.keywords = self.keywords
            self._log_keywords()

    def _build_snapshot(self, keywords: Sequence[Keyword]) -> KeywordSnapshot:
        return KeywordSnapshot(
            keywords, resolve_languages, covers_tracked=True, project=self._config.project
        )

    def _log_keywords(self) -> None:
        if names := self.keywords.names:
            omitted_count = len(names) - MAX_LOGGED_KEYWORDS
            suffix = f" and {omitted_count} more" if omitted_count > 0 else ""
            log.info("Watching for %s%s.", ", ".join(names[:MAX_LOGGED_KEYWORDS]), suffix)
        else:
            log.info("No keyword is tracked. Waiting for one: run 'hubbub track NAME'.")


def build_heartbeat(context: SourceContext) -> SourceHeartbeat:
    return SourceHeartbeat(
        context.name,
        context.state,
        context.detail,
        context.event_count,
        context.mention_count,
        context.malformed_count,
        context.daily_cap,
        context.coverage_lag,
    )


def _run_listener(source: Source[Any]) -> None:
    context = source.context
    # Without a keyword, reading would only move the cursor past posts.
    while not context.keywords.names and context.wait_tick():
        context.set_state("paused", "No keyword is tracked.")
    report_retry = partial(context.set_state, "retrying")
    try:
        run_until_stopped(
            source.listen, context.stop_event, report_retry, context.timing.compute_backoff
        )
    except HubbubError as error:
        context.set_state("failed", str(error))
    finally:
        context.stop_event.set()


def _run_background_task(context: SourceContext, name: str, task: Callable[[], None]) -> None:
    def report_retry(message: str) -> None:
        context.log_message(f"The {name} was interrupted. {message}")

    try:
        run_until_stopped(task, context.stop_event, report_retry, context.timing.compute_backoff)
    except HubbubError as error:
        context.log_message(f"Still listening, but the {name} has stopped. {error}")


def _start_thread(name: str, target: Callable[[], None]) -> threading.Thread:
    # A daemon, so that a thread blocked on an unresponsive server cannot delay the exit.
    thread = threading.Thread(target=target, name=name, daemon=True)
    thread.start()
    return thread


def _join_threads(threads: Sequence[threading.Thread], deadline: float) -> None:
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
