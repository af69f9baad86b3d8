"""Published models and the model selection, which all workers read."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, text

from hubbub.model_id import ModelId
from hubbub.storage.database import Database


def store_model(database: Database, model: ModelId, classes: Sequence[str], content: bytes) -> None:
    exists = "SELECT 1 FROM models WHERE name = :name AND version = :version"
    insert = """
        INSERT INTO models (name, version, classes, content)
        VALUES (:name, :version, :classes, :content) ON CONFLICT DO NOTHING"""
    with database.transaction() as connection:
        if not connection.scalar(text(exists), model._asdict()):
            values = model._asdict() | {"classes": list(classes), "content": content}
            connection.execute(text(insert), values)


def list_model_ids(connection: Connection) -> set[str]:
    return {
        str(ModelId(*row)) for row in connection.execute(text("SELECT name, version FROM models"))
    }


def get_model_content(connection: Connection, model: ModelId) -> bytes | None:
    query = "SELECT content FROM models WHERE name = :name AND version = :version"
    content = connection.scalar(text(query), model._asdict())
    return None if content is None else bytes(content)


def select_model(database: Database, model: ModelId, languages: Collection[str]) -> None:
    upsert = """
        INSERT INTO selected_models (lang, name, version)
        SELECT unnest(:languages), :name, :version
        ON CONFLICT (lang) DO UPDATE
        SET name = excluded.name, version = excluded.version, selected_at = now()"""
    with database.transaction() as connection:
        connection.execute(text(upsert), model._asdict() | {"languages": sorted(languages)})


def deselect_model(database: Database, name: str) -> list[str]:
    """Revert the languages of model `name` to the default, and return them."""
    delete = "DELETE FROM selected_models WHERE name = :name RETURNING lang"
    with database.transaction() as connection:
        return sorted(connection.scalars(text(delete), {"name": name}))


def get_selected_models(database: Database) -> dict[ModelId, frozenset[str]]:
    """Map each selected model to the languages that it is selected for."""
    query = "SELECT name, version, array_agg(lang) FROM selected_models GROUP BY 1, 2 ORDER BY 1, 2"
    with database.transaction() as connection:
        rows = connection.execute(text(query))
        return {ModelId(name, version): frozenset(langs) for name, version, langs in rows}
