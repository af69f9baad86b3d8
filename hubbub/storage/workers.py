"""Heartbeats of Kafka workers, and failures of background tasks."""

import os
import socket
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import text

from hubbub.storage.database import Database

# A process refreshes its rows every few seconds. An older row is from a stalled or dead process.
HEARTBEAT_TIMEOUT = timedelta(minutes=2)
ALERTS_TASK, SCORING_TASK = "alerts", "scoring"
MAX_ERROR_LENGTH = 1000


@dataclass(frozen=True)
class WorkerStatus:
    host: str
    pid: int
    mentions: int
    progressed_at: datetime
    healthy: bool


@dataclass(frozen=True)
class TaskFailure:
    task: str
    host: str
    pid: int
    error: str
    failed_at: datetime


def record_heartbeat(database: Database, mention_count: int) -> None:
    """Record that this process has stored a batch, or has nothing to store."""
    statement = text("""
        DELETE FROM workers WHERE progressed_at < now() - interval '1 day';
        INSERT INTO workers (host, pid, mentions) VALUES (:host, :pid, :mentions)
        ON CONFLICT (host, pid) DO UPDATE SET mentions = :mentions, progressed_at = now()""")
    with database.transaction() as connection:
        connection.execute(statement, _get_process_key() | {"mentions": mention_count})


def delete_heartbeat(database: Database) -> None:
    statement = text("""
        DELETE FROM workers WHERE (host, pid) = (:host, :pid);
        DELETE FROM task_failures WHERE (host, pid) = (:host, :pid)""")
    with database.transaction() as connection:
        connection.execute(statement, _get_process_key())


def list_workers(database: Database) -> list[WorkerStatus]:
    query = text("""
        SELECT host, pid, mentions, progressed_at,
            progressed_at > now() - :timeout AND NOT EXISTS (
                SELECT FROM task_failures f
                WHERE (f.host, f.pid, f.task) = (w.host, w.pid, :task))
        FROM workers w ORDER BY host, pid""")
    with database.transaction() as connection:
        rows = connection.execute(query, {"timeout": HEARTBEAT_TIMEOUT, "task": SCORING_TASK})
        return [WorkerStatus(*row) for row in rows]


def set_task_failure(database: Database, task: str, error: str | None) -> None:
    """Record the current `error` of `task` in this process. None clears it."""
    delete = text("""
        DELETE FROM task_failures
        WHERE (task, host, pid) = (:task, :host, :pid) OR failed_at < now() - interval '1 day'""")
    insert = text("""
        INSERT INTO task_failures (task, host, pid, error) VALUES (:task, :host, :pid, :error)
        ON CONFLICT DO NOTHING""")
    key = _get_process_key() | {"task": task}
    with database.transaction() as connection:
        connection.execute(delete, key)
        if error is not None:
            connection.execute(insert, key | {"error": sanitize_error(error)})


def list_task_failures(database: Database) -> list[TaskFailure]:
    query = text("""
        SELECT task, host, pid, error, failed_at FROM task_failures
        WHERE failed_at > now() - :timeout ORDER BY task, host, pid""")
    with database.transaction() as connection:
        return [
            TaskFailure(*row) for row in connection.execute(query, {"timeout": HEARTBEAT_TIMEOUT})
        ]


def sanitize_error(message: str) -> str:
    """Make `message` storable: it may quote a record, with NUL bytes and lone surrogates."""
    return message[:MAX_ERROR_LENGTH].replace("\0", "").encode(errors="replace").decode()


def _get_process_key() -> dict[str, object]:
    return {"host": socket.gethostname(), "pid": os.getpid()}
