"""Upgrades a database to this release's schema."""

import threading
from pathlib import Path

from sqlalchemy import Connection, text

from hubbub.errors import ConfigurationError

# Not Alembic's default name: the database may hold another program's tables too.
VERSION_TABLE = "hubbub_version"
MIGRATIONS_DIRECTORY = Path(__file__).parents[1] / "migrations"
MIN_SERVER_VERSION = 150000

# Alembic keeps its connection in module globals.
_ALEMBIC_LOCK = threading.Lock()


def upgrade_schema(connection: Connection) -> None:
    """Upgrade within the caller's transaction, so that a failure changes nothing."""
    if _is_current(connection):
        return
    connection.execute(text("SELECT pg_advisory_xact_lock(hashtext('hubbub migrations'))"))
    if _is_current(connection):
        return
    _check_server(connection)

    # Alembic takes longer to import than most commands take to run.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS_DIRECTORY).replace("%", "%%"))
    with _ALEMBIC_LOCK:
        command.upgrade(config, "head")


def list_revisions() -> list[str]:
    """Oldest first. A revision's file name begins with its number."""
    return sorted(path.name[:4] for path in (MIGRATIONS_DIRECTORY / "versions").glob("[0-9]*.py"))


def _is_current(connection: Connection) -> bool:
    # pg_tables rather than to_regclass, whose cache can miss a table created while we waited.
    exists = "SELECT 1 FROM pg_tables WHERE tablename = :name AND schemaname = current_schema()"
    if not connection.scalar(text(exists), {"name": VERSION_TABLE}):
        return False
    stored = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    revisions = list_revisions()
    if stored not in revisions:
        raise ConfigurationError(
            f"This database was written by a newer Hubbub (schema {stored}; this release supports "
            f"up to {revisions[-1]}) and was not changed. Upgrade Hubbub."
        )
    return bool(stored == revisions[-1])


def _check_server(connection: Connection) -> None:
    if int(connection.execute(text("SHOW server_version_num")).scalar_one()) < MIN_SERVER_VERSION:
        raise ConfigurationError("HUBBUB_DATABASE_URL must point to Postgres 15 or later.")
    encoding = connection.scalar(text("SHOW server_encoding"))
    if encoding != "UTF8":
        raise ConfigurationError(
            f"This database's encoding, {encoding}, cannot hold every post. "
            "Create one with ENCODING 'UTF8'."
        )
