"""Records that could not be stored, kept whole in the `set_aside` table."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import text

from hubbub.storage.database import Database
from hubbub.storage.workers import sanitize_error


@dataclass(frozen=True)
class DeadLetter:
    id: int
    origin: str  # topic, partition, offset and timestamp
    set_aside_at: datetime
    bytes: int
    reason: str


def insert_dead_letter(database: Database, origin: str, record: bytes, reason: str) -> None:
    statement = text("""
        INSERT INTO set_aside (origin, record, reason) VALUES (:origin, :record, :reason)
        ON CONFLICT (origin) DO UPDATE SET reason = excluded.reason""")
    with database.transaction() as connection:
        connection.execute(
            statement, {"origin": origin, "record": record, "reason": sanitize_error(reason)}
        )


def count_dead_letters(database: Database) -> int:
    with database.transaction() as connection:
        return int(connection.execute(text("SELECT count(*) FROM set_aside")).scalar_one())


def list_dead_letters(database: Database, limit: int | None = None) -> list[DeadLetter]:
    """Return the newest first."""
    query = text("""
        SELECT id, origin, set_aside_at, octet_length(record), reason
        FROM set_aside ORDER BY id DESC LIMIT :limit""")
    with database.transaction() as connection:
        return [DeadLetter(*row) for row in connection.execute(query, {"limit": limit})]


def iterate_dead_letters(database: Database) -> Iterator[tuple[str, bytes]]:
    """Yield (origin, record), oldest first. Reads one row at a time, since each may be large."""
    query = text("SELECT id, origin, record FROM set_aside WHERE id > :id ORDER BY id LIMIT 1")
    last_id = 0
    while True:
        with database.transaction() as connection:
            row = connection.execute(query, {"id": last_id}).first()
        if row is None:
            return
        last_id = row.id
        yield row.origin, bytes(row.record)


def delete_dead_letter(database: Database, origin: str) -> None:
    with database.transaction() as connection:
        connection.execute(text("DELETE FROM set_aside WHERE origin = :origin"), {"origin": origin})
