"""Runs and stops the private Postgres independently of other commands."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from hubbub.errors import ConfigurationError, ConflictError
from hubbub.settings import DEMO_DIRECTORY, Settings
from hubbub.storage.database import open_database
from hubbub.storage.embedded.server import EmbeddedPostgres

HEALTH_CHECK_INTERVAL_SECONDS = 2


@dataclass(frozen=True)
class DatabaseUrls:
    owner: str
    reader: str | None  # on loopback, with a password; can only read the views


def run_embedded_database(
    settings: Settings,
    port: int | None,
    stopped: threading.Event,
    on_ready: Callable[[DatabaseUrls], None],
) -> None:
    """Keep the server running, and restart it after a crash, until `stopped` is set."""
    with _create_server(settings) as server:
        with open_database(settings):
            pass  # the views must exist before a client connects
        reader_url = server.open_port(port) if port else None
        on_ready(DatabaseUrls(server.ensure_running(), reader_url))
        while not stopped.wait(HEALTH_CHECK_INTERVAL_SECONDS):
            server.ensure_running()


def stop_embedded_database(settings: Settings) -> bool:
    """Stop a server that a killed process left running. Return whether there was one.

    The demo's server, whose home is inside `settings.home`, is stopped too.
    """
    demo_settings = settings.model_copy(update={"home": settings.home / DEMO_DIRECTORY})
    was_running = _create_server(settings).stop_if_unused()
    with suppress(ConflictError):
        was_running |= _create_server(demo_settings).stop_if_unused()
    return was_running


def _create_server(settings: Settings) -> EmbeddedPostgres:
    if settings.database_url:
        raise ConfigurationError(
            "HUBBUB_DATABASE_URL is set, so no private Postgres is used. Unset it."
        )
    return EmbeddedPostgres(settings)
