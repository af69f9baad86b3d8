"""Runs and checks Kafka workers, and retries their dead letters."""

import asyncio
import logging
import socket
import threading
from contextlib import closing, suppress
from typing import NamedTuple

import psutil

from hubbub.errors import (
    BrokerUnavailableError,
    ConfigurationError,
    HubbubError,
    UnavailableError,
)
from hubbub.retry import Backoff, retry_with_backoff
from hubbub.services.context import Context
from hubbub.settings import KafkaSettings
from hubbub.storage import dead_letters, workers

log = logging.getLogger(__name__)


class RetryResult(NamedTuple):
    stored_count: int
    remaining_count: int


def run_worker(
    context: Context, stop_requested: threading.Event, wait_for_broker: bool = False
) -> bool:
    """Consume until `stop_requested` is set. Return True if a new process must take over.

    The caller must end the process afterwards: Faust cannot be started twice, and threads that an
    outage blocks may still be running.
    """
    kafka = context.settings.kafka
    if kafka is None:
        raise ConfigurationError(
            "A worker needs a broker. Set HUBBUB_KAFKA, such as localhost:9092."
        )
    from hubbub.stream.kafka.watchdog import ConsumerRestartError
    from hubbub.stream.kafka.worker import Worker

    try:
        topic_id = _ensure_topic(kafka, stop_requested, wait_for_broker)
        worker = Worker(kafka, context.database, context.settings.home, topic_id)
        # asyncio.run would wait for the blocked threads.
        asyncio.new_event_loop().run_until_complete(worker.run(stop_requested))
    except ConsumerRestartError as error:
        if not stop_requested.is_set():
            log.warning("Restarting from the committed offsets. %s", error)
            return True
    except BrokerUnavailableError:
        if not stop_requested.is_set():
            raise
    finally:
        # A restarted worker is unhealthy until it makes progress.
        with suppress(HubbubError):
            workers.delete_heartbeat(context.database)
    return False


def check_local_workers(context: Context) -> None:
    """Raise UnavailableError unless this host has a worker, and all of its workers are healthy."""

    def is_running_here(process: workers.WorkerStatus | workers.TaskFailure) -> bool:
        return process.host == socket.gethostname() and psutil.pid_exists(process.pid)

    for failure in filter(is_running_here, workers.list_task_failures(context.database)):
        if failure.task == workers.SCORING_TASK:
            raise UnavailableError(
                f"Worker {failure.pid} cannot score records: {failure.error.rstrip('.')}. "
                "Fix the cause, then run 'hubbub set-aside --retry'."
            )
    local_workers = list(filter(is_running_here, workers.list_workers(context.database)))
    if not local_workers:
        raise UnavailableError(
            "No worker is making progress on this host. Start 'hubbub worker', or see its log."
        )
    for worker in local_workers:
        if not worker.healthy:
            raise UnavailableError(
                f"Worker {worker.pid} has made no progress since "
                f"{worker.progressed_at:%Y-%m-%d %H:%M:%S} UTC. See its log."
            )


def retry_dead_letters(context: Context) -> RetryResult:
    """Store every dead letter that can now be stored."""
    from hubbub.stream.kafka.record_handler import Record, RecordHandler

    stored_count = 0
    with closing(RecordHandler(context.database, context.settings.home)) as handler:
        for origin, content in dead_letters.iterate_dead_letters(context.database):
            if handler.store_record(Record(origin, content)):
                dead_letters.delete_dead_letter(context.database, origin)
                stored_count += 1
    return RetryResult(stored_count, dead_letters.count_dead_letters(context.database))


def _ensure_topic(
    kafka: KafkaSettings, stop_requested: threading.Event, wait_for_broker: bool
) -> str | None:
    """Create the topic unless it exists, and return its id."""
    from hubbub.stream.kafka.admin import open_topic_admin

    def create_topic() -> str | None:
        with open_topic_admin(kafka) as admin:
            admin.ensure_topic()
            return admin.get_topic_id()

    return retry_with_backoff(
        create_topic,
        retry_on=BrokerUnavailableError,
        backoff=Backoff(initial_seconds=0.5),
        cancelled=stop_requested,
        max_attempts=None if wait_for_broker else 1,
        on_retry=lambda *_: log.warning("Waiting for Kafka at %s.", kafka.servers),
    )
