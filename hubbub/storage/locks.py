"""The locks that order writers. Take a keyword's lock before the lock on mentions."""

from sqlalchemy import Connection, text


def lock_keyword(connection: Connection, keyword_id: int) -> None:
    """Wait for the keyword's batches in flight, and block new ones until the transaction ends."""
    connection.execute(text("SELECT FROM keywords WHERE id = :id FOR UPDATE"), {"id": keyword_id})


def lock_mentions(connection: Connection) -> None:
    """Take the lock that the triggers of `stored_mentions` take, before the next snapshot.

    A statement that selects rows by ctid needs this: it would skip a row that another writer
    replaced between its snapshot and its trigger.
    """
    connection.execute(
        text("SELECT pg_advisory_xact_lock('stored_mentions'::regclass::oid::bigint)")
    )
