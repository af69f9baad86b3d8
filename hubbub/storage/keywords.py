"""The keywords table."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, text

from hubbub.errors import ConflictError, InvalidInputError, NotFoundError
from hubbub.posts import Keyword
from hubbub.storage.database import Database
from hubbub.storage.locks import lock_keyword, lock_mentions

MAX_NAME_LENGTH = 200
PURGE_BATCH_SIZE = 50_000  # bounds the time for which other writers are blocked


@dataclass(frozen=True)
class KeywordSummary:
    keyword: str
    query: str | None
    tracked: bool
    posts: int
    first_post: datetime | None
    last_post: datetime | None
    projects: list[str]


def normalize_keyword_name(name: str, kind: str = "keyword") -> str:
    normalized = unicodedata.normalize("NFC", " ".join(name.split()))
    if not normalized or len(normalized) > MAX_NAME_LENGTH:
        raise InvalidInputError(
            f"A {kind} name needs 1 to {MAX_NAME_LENGTH} characters, not {len(normalized)}."
        )
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in normalized):
        raise InvalidInputError(
            f"The {kind} name {normalized!r} contains a control character or invalid Unicode."
        )
    return normalized


def fold_name(name: str, kind: str = "keyword") -> str:
    """Return the case-insensitive key of a name."""
    return normalize_keyword_name(name, kind).casefold()


def track_keyword(
    database: Database,
    keyword: Keyword,
    expected_query: str | None = None,
    create_only: bool = False,
) -> Keyword:
    """Start tracking. A `query` of None keeps the stored query, and '' removes it.

    Raise ConflictError if the stored query is not `expected_query` ('' for none), or if
    `create_only` is set and the keyword is already tracked.
    """
    statement = text("""
        DELETE FROM purged_keywords WHERE folded = :folded;
        INSERT INTO keywords AS k (name, folded, query, tracked)
        VALUES (:name, :folded, nullif(:query, ''), true)
        ON CONFLICT (folded) DO UPDATE
        SET tracked = true, query = nullif(coalesce(:query, k.query), '')
        WHERE coalesce(coalesce(k.query, '') = :expected, true) AND NOT (:create_only AND k.tracked)
        RETURNING name, query""")
    parameters = {
        "name": normalize_keyword_name(keyword.name),
        "folded": fold_name(keyword.name),
        "query": keyword.query,
        "expected": expected_query,
        "create_only": create_only,
    }
    with database.transaction() as connection:
        if row := connection.execute(statement, parameters).first():
            return Keyword(*row)
        stored = get_keyword(connection, keyword.name)
    if create_only:
        raise ConflictError(f"Keyword {stored.name!r} is already tracked. Edit it instead.")
    raise ConflictError(
        f"Another client changed the query of keyword {stored.name!r} to {stored.query or ''!r}. "
        "Reload it and edit again."
    )


def untrack_keyword(database: Database, name: str) -> None:
    with database.transaction() as connection:
        connection.execute(
            text("UPDATE keywords SET tracked = false WHERE id = :id"),
            {"id": get_keyword_id(connection, name)},
        )


def purge_keyword(database: Database, name: str) -> int:
    """Delete a keyword and everything stored under it. Return the number of mentions deleted."""
    delete_mentions = text("""
        DELETE FROM stored_mentions WHERE ctid = ANY(ARRAY(
            SELECT ctid FROM stored_mentions WHERE keyword_id = :id LIMIT :limit))""")
    delete_keyword = text("""
        WITH deleted AS (DELETE FROM keywords WHERE id = :id RETURNING folded)
        INSERT INTO purged_keywords SELECT folded FROM deleted ON CONFLICT DO NOTHING""")
    deleted_count = 0
    while True:
        with database.transaction() as connection:
            parameters = {"id": get_keyword_id(connection, name), "limit": PURGE_BATCH_SIZE}
            lock_keyword(connection, parameters["id"])
            lock_mentions(connection)
            row_count = connection.execute(delete_mentions, parameters).rowcount
            deleted_count += row_count
            if row_count < PURGE_BATCH_SIZE:
                connection.execute(delete_keyword, parameters)
                return deleted_count


def register_keywords(database: Database, names: Iterable[str]) -> None:
    """Create the missing keywords, untracked, even those that were purged."""
    names = list(names)
    with database.transaction() as connection:
        connection.execute(
            text("DELETE FROM purged_keywords WHERE folded = ANY(:folded)"),
            {"folded": [fold_name(name) for name in names]},
        )
        lock_keyword_ids(connection, names)


def get_tracked_keywords(database: Database) -> list[Keyword]:
    query = "SELECT name, nullif(query, '') FROM keywords WHERE tracked ORDER BY folded"
    with database.transaction() as connection:
        return [Keyword(*row) for row in connection.execute(text(query))]


def list_keywords(database: Database) -> list[KeywordSummary]:
    """Return every keyword, tracked or not, with the count and time range of its mentions."""
    query = """
        SELECT name, nullif(query, ''), tracked,
            (SELECT coalesce(sum(posts), 0)::bigint FROM totals_by_day WHERE keyword_id = id),
            (SELECT min(posted_at) FROM mention_rows WHERE keyword_id = id),
            (SELECT max(posted_at) FROM mention_rows WHERE keyword_id = id),
            ARRAY(SELECT project FROM project_keywords WHERE keyword_id = id
                  ORDER BY folded_project)
        FROM keywords ORDER BY folded"""
    with database.transaction() as connection:
        return [KeywordSummary(*row) for row in connection.execute(text(query))]


def get_keyword_id(connection: Connection, name: str) -> int:
    query = text("SELECT id FROM keywords WHERE folded = :folded")
    keyword_id: int | None = connection.scalar(query, {"folded": fold_name(name)})
    if keyword_id is None:
        raise NotFoundError(f"There is no keyword {name!r}. Check the name, or track it first.")
    return keyword_id


def get_keyword(connection: Connection, name: str) -> Keyword:
    query = text("SELECT name, nullif(query, '') FROM keywords WHERE id = :id")
    return Keyword(*connection.execute(query, {"id": get_keyword_id(connection, name)}).one())


def lock_keyword_ids(connection: Connection, names: Iterable[str]) -> dict[str, int]:
    """Return ids by name, protected from a purge until the transaction ends.

    Unknown names are added, untracked. Purged names are omitted.
    """
    keys = {name: fold_name(name) for name in names}
    lock = text("SELECT folded, id FROM keywords WHERE folded = ANY(:keys) FOR KEY SHARE")
    find_purged = text("SELECT folded FROM purged_keywords WHERE folded = ANY(:keys)")
    insert = text("INSERT INTO keywords (name, folded) VALUES (:name, :key) ON CONFLICT DO NOTHING")
    while True:
        parameters = {"keys": list(keys.values())}
        ids = {row.folded: row.id for row in connection.execute(lock, parameters)}
        missing = sorted((key, name) for name, key in keys.items() if key not in ids)
        purged = set(connection.scalars(find_purged, parameters)) if missing else set()
        new = [{"name": normalize_keyword_name(n), "key": k} for k, n in missing if k not in purged]
        if not new:
            return {name: ids[key] for name, key in keys.items() if key in ids}
        connection.execute(insert, new)
