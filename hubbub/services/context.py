"""The settings and database that services operate on."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from hubbub.settings import Settings
from hubbub.storage.database import Database, open_database


@dataclass(frozen=True)
class Context:
    settings: Settings
    database: Database


@contextmanager
def open_context(
    settings: Settings | None = None, wait_for_server: bool = False
) -> Iterator[Context]:
    """Open and migrate the database of `settings`, which default to the environment's."""
    settings = settings or Settings()
    with open_database(settings, wait_for_server) as database:
        yield Context(settings, database)
