"""The state of sources, workers and the stream, for `hubbub status`, the dashboard and metrics."""

from dataclasses import dataclass
from typing import Any

from hubbub.errors import HubbubError, UnavailableError
from hubbub.services.context import Context
from hubbub.storage import dead_letters, workers
from hubbub.storage.dead_letters import DeadLetter
from hubbub.storage.source_state import get_source_statuses
from hubbub.storage.workers import TaskFailure, WorkerStatus

__all__ = [
    "LISTENING_STATES",
    "DeadLetter",
    "Status",
    "TaskFailure",
    "WorkerStatus",
    "check_status",
    "get_status",
    "list_dead_letters",
    "list_source_statuses",
]

LISTENING_STATES = ("connected", "sampled", "paused")


@dataclass(frozen=True)
class Status:
    sources: list[dict[str, Any]]
    workers: list[WorkerStatus]
    set_aside: int  # the number of dead letters
    lag: int | None  # in Kafka records; None in direct mode, or if the broker is unavailable
    broker_problem: str | None
    task_failures: list[TaskFailure]


def get_status(context: Context) -> Status:
    lag = broker_error = None
    if kafka := context.settings.kafka:
        from hubbub.stream.kafka.admin import open_topic_admin

        try:
            with open_topic_admin(kafka) as admin:
                lag = admin.get_total_lag()
        except HubbubError as error:
            broker_error = str(error)
    return Status(
        get_source_statuses(context.database),
        workers.list_workers(context.database),
        dead_letters.count_dead_letters(context.database),
        lag,
        broker_error,
        workers.list_task_failures(context.database),
    )


def list_source_statuses(context: Context) -> list[dict[str, Any]]:
    """Return `Status.sources` without contacting Kafka."""
    return get_source_statuses(context.database)


def check_status(status: Status) -> None:
    """Raise UnavailableError unless a source is listening and no source or task has failed."""
    for failure in status.task_failures:
        raise UnavailableError(
            f"The {failure.task} task fails in process {failure.host}:{failure.pid}: "
            f"{failure.error.rstrip('.')}. See its log."
        )
    if not any(source["state"] in LISTENING_STATES for source in status.sources):
        raise UnavailableError("No live source is listening. Start 'hubbub watch', or see its log.")
    for source in status.sources:
        if source["state"] == "failed":
            raise UnavailableError(f"Source {source['source']!r} has failed: {source['detail']}")


def list_dead_letters(context: Context, limit: int | None = None) -> list[DeadLetter]:
    """Return the Kafka records that could not be stored, newest first."""
    return dead_letters.list_dead_letters(context.database, limit)
