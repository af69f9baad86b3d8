"""Theme definitions, and each keyword's vocabulary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec
from sqlalchemy import Connection, text

from hubbub.errors import NotFoundError
from hubbub.storage.keywords import fold_name, normalize_keyword_name

# The current assignment of a row of `mention_rows`, whose columns the aliases leave visible.
# OFFSET 0 pins the lookup to the primary key: after a bulk write, the statistics are stale.
SELECT_ASSIGNMENT = """
SELECT theme_ids, scores FROM (
    SELECT * FROM theme_assignments
        AS a (a_revision, a_posted_at, a_keyword_id, a_platform, a_post_id)
    WHERE a_post_id = post_id OFFSET 0) a
WHERE (a_keyword_id, a_platform, a_revision) = (keyword_id, platform, revision)"""
THEME_CONDITION = f"EXISTS ({SELECT_ASSIGNMENT} AND theme_ids && CAST(:theme_ids AS integer[]))"


@dataclass(frozen=True)
class Theme:
    """Exactly one of `centroid`, `query` and `examples` is set."""

    id: int
    name: str
    centroid: dict[str, float] | None
    query: str | None
    examples: list[str] | None

    @property
    def kind(self) -> Literal["discovered", "saved"]:
        return "saved" if self.centroid is None else "discovered"


@dataclass(frozen=True)
class Vocabulary:
    word_weights: dict[str, float]
    mention_count: int  # at the last discovery


def lock_themes(connection: Connection, keyword_id: int, wait: bool = True) -> bool:
    """Lock a keyword's themes until the transaction ends, and protect it from a purge.

    Returns False if the keyword no longer exists or, without `wait`, if another holds the lock.
    """
    function = "pg_advisory_xact_lock" if wait else "pg_try_advisory_xact_lock"
    parameters = {"id": keyword_id}
    if connection.scalar(text(f"SELECT {function}(hashtext('themes'), :id)"), parameters) is False:
        return False
    lock_keyword = text("SELECT id FROM keywords WHERE id = :id FOR KEY SHARE")
    return connection.scalar(lock_keyword, parameters) is not None


def list_themes(connection: Connection, keyword_id: int) -> list[Theme]:
    query = text("""
        SELECT id, name, centroid, query, examples FROM theme_rows
        WHERE keyword_id = :id ORDER BY id""")
    return [Theme(*row) for row in connection.execute(query, {"id": keyword_id})]


def find_theme(connection: Connection, keyword_id: int, name: str) -> Theme | None:
    key = fold_name(name, "theme")
    return next((t for t in list_themes(connection, keyword_id) if t.name.casefold() == key), None)


def get_theme_ids(connection: Connection, keyword_ids: Sequence[int], name: str) -> list[int]:
    """Return the id of theme `name` under each of the keywords that has one."""
    query = text("SELECT id FROM theme_rows WHERE keyword_id = ANY(:ids) AND folded = :folded")
    parameters = {"ids": list(keyword_ids), "folded": fold_name(name, "theme")}
    if theme_ids := list(connection.scalars(query, parameters)):
        return theme_ids
    raise NotFoundError(f"There is no theme {name!r}. 'hubbub themes KEYWORD' lists them.")


def insert_theme(
    connection: Connection,
    keyword_id: int,
    name: str,
    centroid: Mapping[str, float] | None = None,
    query: str | None = None,
    examples: Sequence[str] | None = None,
) -> None:
    statement = text("""
        INSERT INTO theme_rows (keyword_id, name, folded, centroid, query, examples)
        VALUES (:id, :name, :folded, :centroid, :query, :examples)""")
    definition = {
        "centroid": None if centroid is None else msgspec.json.encode(centroid).decode(),
        "query": query,
        "examples": list(examples) if examples else None,
    }
    connection.execute(statement, {"id": keyword_id} | _build_name_columns(name) | definition)


def rename_theme(connection: Connection, theme_id: int, name: str) -> None:
    statement = text("UPDATE theme_rows SET name = :name, folded = :folded WHERE id = :id")
    connection.execute(statement, {"id": theme_id} | _build_name_columns(name))


def delete_theme(connection: Connection, theme_id: int) -> None:
    connection.execute(text("DELETE FROM theme_rows WHERE id = :id"), {"id": theme_id})


def get_vocabulary(connection: Connection, keyword_id: int) -> Vocabulary:
    query = text("SELECT vocabulary, mention_count FROM theme_vocabularies WHERE keyword_id = :id")
    row = connection.execute(query, {"id": keyword_id}).first()
    return Vocabulary(*row) if row else Vocabulary({}, 0)


def save_vocabulary(connection: Connection, keyword_id: int, vocabulary: Vocabulary) -> None:
    statement = text("""
        INSERT INTO theme_vocabularies VALUES (:id, :vocabulary, :count)
        ON CONFLICT (keyword_id) DO UPDATE SET vocabulary = :vocabulary, mention_count = :count""")
    encoded = msgspec.json.encode(vocabulary.word_weights).decode()
    connection.execute(
        statement, {"id": keyword_id, "vocabulary": encoded, "count": vocabulary.mention_count}
    )


def list_keywords_with_themes(
    connection: Connection, keyword_ids: Sequence[int] | None = None
) -> list[str]:
    query = text("""
        SELECT name FROM keywords WHERE id IN (SELECT keyword_id FROM theme_rows)
            AND coalesce(id = ANY(CAST(:ids AS integer[])), true)""")
    return list(connection.scalars(query, {"ids": keyword_ids}))


def _build_name_columns(name: str) -> dict[str, object]:
    return {"name": normalize_keyword_name(name, "theme"), "folded": fold_name(name, "theme")}
