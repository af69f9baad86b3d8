"""The `dashboard_sessions` table."""

from datetime import timedelta

from sqlalchemy import text

from hubbub.storage.database import Database


def insert_session(database: Database, id_hash: str, lifetime: timedelta) -> None:
    """Insert a session, and delete the expired ones."""
    query = text("""
        WITH expired AS (DELETE FROM dashboard_sessions WHERE expires_at <= now())
        INSERT INTO dashboard_sessions (id_hash, expires_at)
        VALUES (:id_hash, now() + :lifetime)""")
    with database.transaction() as connection:
        connection.execute(query, {"id_hash": id_hash, "lifetime": lifetime})


def has_unexpired_session(database: Database, id_hash: str) -> bool:
    query = text("SELECT expires_at > now() FROM dashboard_sessions WHERE id_hash = :id_hash")
    with database.transaction() as connection:
        return bool(connection.scalar(query, {"id_hash": id_hash}))


def delete_session(database: Database, id_hash: str) -> None:
    query = text("DELETE FROM dashboard_sessions WHERE id_hash = :id_hash")
    with database.transaction() as connection:
        connection.execute(query, {"id_hash": id_hash})
