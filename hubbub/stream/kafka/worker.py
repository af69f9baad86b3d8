"""The Faust worker. A record is acknowledged only after its transaction has committed."""

import asyncio
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from hubbub.errors import BrokerUnavailableError, HubbubError, get_first_line
from hubbub.settings import KafkaSettings
from hubbub.storage import workers
from hubbub.storage.database import Database
from hubbub.stream.alert_scheduler import AlertScheduler
from hubbub.stream.kafka.admin import PartitionOffsets, open_topic_admin
from hubbub.stream.kafka.faust_app import create_faust_app
from hubbub.stream.kafka.record_handler import Record, RecordHandler
from hubbub.stream.kafka.watchdog import ConsumerRestartError, Watchdog

log = logging.getLogger(__name__)

RECORD_BATCH_SIZE = 16
BATCH_WAIT_SECONDS = 0.1
STOP_POLL_INTERVAL_SECONDS = 0.1
SHUTDOWN_TIMEOUT_SECONDS = 3
RETENTION_RETRY_INTERVAL_SECONDS = 60
# As multiples of the session timeout.
HEARTBEAT_INTERVAL_FACTOR, STALL_TIMEOUT_FACTOR = 0.5, 3


class Worker:
    def __init__(
        self, kafka: KafkaSettings, database: Database, home: Path, topic_id: str | None
    ) -> None:
        self._kafka, self._database, self._topic_id = kafka, database, topic_id
        self._handler = RecordHandler(database, home)
        self._watchdog = Watchdog(
            STALL_TIMEOUT_FACTOR * kafka.session_timeout_seconds, time.monotonic()
        )
        self._next_offsets: dict[int, int] = defaultdict(int)
        self._pending_batch_count = 0
        self._has_stored_batch = False  # since the last heartbeat
        self._tasks: set[asyncio.Task[None]] = set()

    async def run(self, stop_requested: threading.Event) -> None:
        """Consume until `stop_requested` is set. Threads that an outage blocks may outlive this."""
        loop = asyncio.get_running_loop()
        self._finished: asyncio.Future[None] = loop.create_future()
        self._app = app = create_faust_app(self._kafka, loop)
        topic = app.topic(self._kafka.topic, key_serializer="raw", value_serializer="raw")
        app.agent(topic, name="classify_and_store")(self._consume_stream)
        app.on_partitions_assigned.connect(self._log_assignment)
        log.info("Joining the workers of %s.", self._kafka.topic)
        with AlertScheduler(self._database, notify=True):
            self._start_task(self._run_faust())
            self._start_task(self._run_heartbeats())
            self._start_task(self._apply_retention())
            self._start_task(self._wait_for_stop(stop_requested))
            await self._finished
            # Records that are not committed within the timeout are redelivered to another worker.
            await asyncio.wait(
                [asyncio.ensure_future(app.stop())], timeout=SHUTDOWN_TIMEOUT_SECONDS
            )
        self._database.cancel_retries()
        log.info("Stopped after %s mentions.", f"{self._handler.mention_count:,}")

    def _finish(self, error: BaseException | None = None) -> None:
        if self._finished.done():
            return
        if error:
            self._finished.set_exception(error)
        else:
            self._finished.set_result(None)

    def _start_task(self, coroutine: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Start a task whose failure ends the worker."""

        def handle_completion(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and task.exception():
                self._finish(task.exception())

        task = asyncio.create_task(coroutine)
        task.add_done_callback(handle_completion)
        self._tasks.add(task)
        return task

    async def _wait_for_stop(self, stop_requested: threading.Event) -> None:
        while not stop_requested.is_set():
            await asyncio.sleep(STOP_POLL_INTERVAL_SECONDS)
        self._finish()

    async def _run_faust(self) -> None:
        try:
            await self._app.start()
        except Exception as error:
            raise ConsumerRestartError(get_first_line(error)) from error

    async def _log_assignment(self, _: object, partitions: set[Any], **__: object) -> None:
        log.info("Working on %d partitions of %s.", len(partitions), self._kafka.topic)

    async def _consume_stream(self, stream: Any) -> None:
        # Faust's other iterators acknowledge a record even if the agent raises.
        previous: asyncio.Task[None] | None = None
        async for events in stream.noack_take(RECORD_BATCH_SIZE, within=BATCH_WAIT_SECONDS):
            try:
                self._pending_batch_count += 1
                messages = [event.message for event in events]
                wait_for_commit = await asyncio.to_thread(self._submit_messages, messages)
                previous = self._start_task(
                    self._acknowledge_events(stream, events, wait_for_commit, previous)
                )
            except Exception as error:
                # If this propagated, Faust would restart the agent and skip these records.
                self._finish(error)
                await asyncio.Future()

    def _submit_messages(self, messages: Sequence[Any]) -> Callable[[], None]:
        records = []
        for message in messages:
            self._check_offset(message.partition, message.offset)
            origin = f"{message.topic}/{message.partition}@{message.offset} {message.timestamp}"
            records.append(Record(origin, message.value or b""))
        return self._handler.submit_records(records)

    def _check_offset(self, partition: int, offset: int) -> None:
        """Raise at a gap: Faust drops buffered records in a rebalance, then commits past them."""
        if offset > self._next_offsets[partition]:
            try:
                offsets = self._fetch_offsets()
            except BrokerUnavailableError as error:
                raise ConsumerRestartError(str(error)) from error
            for index, current in offsets.items():
                first_unread = max(self._next_offsets[index], current.committed or 0)
                if first_unread < current.start:
                    log.warning(
                        "%d records of partition %d expired before a worker read them. "
                        "Replay their archive, and raise HUBBUB_KAFKA_RETENTION_HOURS.",
                        current.start - first_unread,
                        index,
                    )
                self._next_offsets[index] = max(first_unread, current.start)
        if offset > self._next_offsets[partition]:
            raise ConsumerRestartError(
                f"Partition {partition} skipped from offset {self._next_offsets[partition]} "
                f"to {offset}."
            )
        self._next_offsets[partition] = max(self._next_offsets[partition], offset + 1)

    async def _acknowledge_events(
        self,
        stream: Any,
        events: Sequence[Any],
        wait_for_commit: Callable[[], None],
        previous: asyncio.Task[None] | None,
    ) -> None:
        if previous:
            await previous
        await asyncio.to_thread(wait_for_commit)
        for event in events:
            await stream.ack(event)
        self._pending_batch_count -= 1
        self._has_stored_batch = True

    async def _run_heartbeats(self) -> None:
        """Record a heartbeat whenever the worker has stored a batch or has nothing to store."""
        while True:
            if self._app.crash_reason:
                raise ConsumerRestartError(get_first_line(self._app.crash_reason))
            is_progressing, self._has_stored_batch = self._has_stored_batch, False
            if not is_progressing and not self._pending_batch_count:
                is_progressing = await self._is_caught_up()
            self._watchdog.check_liveness(
                is_progressing, bool(self._pending_batch_count), time.monotonic()
            )
            with suppress(HubbubError):
                await asyncio.to_thread(self._record_heartbeat, is_progressing)
            await asyncio.sleep(HEARTBEAT_INTERVAL_FACTOR * self._kafka.session_timeout_seconds)

    def _record_heartbeat(self, is_progressing: bool) -> None:
        workers.set_task_failure(
            self._database, workers.SCORING_TASK, self._handler.scoring_failure
        )
        if is_progressing:
            workers.record_heartbeat(self._database, self._handler.mention_count)

    async def _is_caught_up(self) -> bool:
        try:
            offsets = await asyncio.to_thread(self._fetch_offsets)
        except BrokerUnavailableError:
            self._watchdog.reset(time.monotonic())  # a restart cannot help until the broker is back
            return False
        if self._app.rebalancing or not self._app.rebalancing_count:
            return False
        assigned = [assignment.partition for assignment in self._app.consumer.assignment()]
        return self._watchdog.is_caught_up(assigned, offsets)

    def _fetch_offsets(self) -> dict[int, PartitionOffsets]:
        with open_topic_admin(self._kafka) as admin:
            if admin.get_topic_id() not in (self._topic_id, None):
                # Faust would skip the new records up to its old offsets.
                raise ConsumerRestartError(f"Topic {self._kafka.topic!r} was recreated.")
            return admin.get_offsets()

    async def _apply_retention(self) -> None:
        def try_apply() -> bool:
            with suppress(BrokerUnavailableError), open_topic_admin(self._kafka) as admin:
                return admin.apply_retention()
            return False

        while not await asyncio.to_thread(try_apply):
            await asyncio.sleep(RETENTION_RETRY_INTERVAL_SECONDS)
