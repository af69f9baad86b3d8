"""Saved addresses that a live source reads, such as feed URLs."""

from collections.abc import Sequence

from sqlalchemy import text

from hubbub.errors import ConflictError, NotFoundError
from hubbub.storage.database import Database


def get_subscriptions(database: Database, source: str) -> dict[str, bool]:
    """Map each address to whether it is trusted to be on a private network."""
    query = text("SELECT address, is_trusted FROM live_subscriptions WHERE source = :source")
    with database.transaction() as connection:
        rows = connection.execute(query, {"source": source})
        return {row.address: row.is_trusted for row in rows}


def add_subscriptions(
    database: Database, source: str, addresses: Sequence[str], is_trusted: bool, max_count: int
) -> None:
    """Add all of `addresses` or, beyond `max_count` in total, none. Trust is never lowered."""
    insert = text("""
        INSERT INTO live_subscriptions AS s
        SELECT DISTINCT :source, unnest(CAST(:addresses AS text[])), :is_trusted
        ON CONFLICT (source, address) DO UPDATE SET is_trusted = s.is_trusted OR :is_trusted""")
    count = text("SELECT count(*) FROM live_subscriptions WHERE source = :source")
    parameters = {"source": source, "addresses": list(addresses), "is_trusted": is_trusted}
    with database.transaction() as connection:
        connection.execute(insert, parameters)
        if connection.scalar(count, parameters) > max_count:
            raise ConflictError(f"At most {max_count:,} feeds can be saved. Remove some first.")


def remove_subscription(database: Database, source: str, address: str) -> None:
    """Also delete the value that the source keeps under `address`."""
    delete = text("DELETE FROM live_subscriptions WHERE (source, address) = (:source, :address)")
    delete_value = text("DELETE FROM live_values WHERE (source, name) = (:source, :address)")
    parameters = {"source": source, "address": address}
    with database.transaction() as connection:
        if not connection.execute(delete, parameters).rowcount:
            raise NotFoundError(f"The feed {address} is not saved.")
        connection.execute(delete_value, parameters)
