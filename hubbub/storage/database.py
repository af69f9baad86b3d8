"""Opens the database and provides transactions."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import psycopg2
from psycopg2.extensions import make_dsn, parse_dsn
from sqlalchemy import Connection, create_engine
from sqlalchemy.exc import DBAPIError

from hubbub.errors import ConfigurationError, DatabaseUnavailableError, get_first_line
from hubbub.retry import retry_with_backoff
from hubbub.settings import Settings
from hubbub.storage.error_mapping import (
    StatementTimeoutError,
    UnstorableDataError,
    translate_error,
)
from hubbub.storage.migrate import upgrade_schema

__all__ = [
    "Database",
    "DatabaseUnavailableError",
    "StatementTimeoutError",
    "UnstorableDataError",
    "open_database",
]

log = logging.getLogger(__name__)

CONNECTION_DEFAULTS: dict[str, Any] = {
    "application_name": "hubbub",
    "connect_timeout": 30,  # a serverless database may have to resume first
    # Detect a server that vanished within 30 s: by probes when idle, by timeout when sending.
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
RETRY_LOG_INTERVAL_SECONDS = 60


class Database:
    """A connection pool. It is safe to use from several threads."""

    def __init__(self, get_url: Callable[[], str], location: str = "the database") -> None:
        """`get_url` is called for each new connection, so it can restart the embedded server."""
        self._get_url = get_url
        self._location = location
        self._closed = False
        self._retries_cancelled = threading.Event()
        self._engine = create_engine(
            "postgresql+psycopg2://", creator=self._connect, pool_pre_ping=True, max_overflow=-1
        )

    def _connect(self) -> psycopg2.extensions.connection:
        if self._closed:
            # A thread that is still shutting down must not restart the embedded server.
            raise DatabaseUnavailableError("The database is closed.")
        given = parse_dsn(self._get_url())
        connection = psycopg2.connect(
            make_dsn(**CONNECTION_DEFAULTS | given | {"client_encoding": "utf8"})
        )
        with connection, connection.cursor() as cursor:
            # PgBouncer tracks these two for each client, unlike other session settings.
            cursor.execute("SET timezone = 'UTC'; SET datestyle = 'ISO'")
        return connection

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                try:
                    # JIT compilation takes longer than running any of Hubbub's queries.
                    connection.connection.cursor().execute("SET LOCAL jit = off")
                    yield connection
                except psycopg2.Error:
                    # From a raw cursor, as COPY needs: SQLAlchemy cannot know if it still works.
                    connection.invalidate()
                    raise
        except (DBAPIError, psycopg2.Error) as error:
            cause = (error.orig if isinstance(error, DBAPIError) else None) or error
            if isinstance(cause, psycopg2.errors.ReadOnlySqlTransaction):
                self._engine.dispose()  # after a failover, new connections reach the new primary
            raise translate_error(cause, self._location) from error

    def run_with_retry[T](self, operation: Callable[[], T]) -> T:
        """Call the idempotent `operation`, retrying on DatabaseUnavailableError.

        It is retried until it succeeds or `cancel_retries()` is called.
        """
        logged_at: float | None = None

        def log_failure(error: Exception, failure_count: int, delay: float) -> None:
            nonlocal logged_at
            if logged_at is None or time.monotonic() - logged_at > RETRY_LOG_INTERVAL_SECONDS:
                logged_at = time.monotonic()
                log.warning("Waiting for Postgres: %s", get_first_line(_get_root_cause(error)))

        result = retry_with_backoff(
            operation,
            retry_on=DatabaseUnavailableError,
            cancelled=self._retries_cancelled,
            on_retry=log_failure,
        )
        if logged_at is not None:
            log.warning("Postgres is available again.")
        return result

    def cancel_retries(self) -> None:
        """Make `run_with_retry` raise in every thread, so that the process can exit."""
        self._retries_cancelled.set()

    def close(self) -> None:
        self._closed = True
        self.cancel_retries()
        self._engine.dispose()


@contextmanager
def open_database(settings: Settings, wait_for_server: bool = False) -> Iterator[Database]:
    """Open the configured Postgres or else the embedded one, and upgrade its schema.

    An unreachable server raises DatabaseUnavailableError, unless `wait_for_server` is set.
    """
    with ExitStack() as stack:
        if settings.database_url:
            url = _normalize_url(settings.database_url)
            database = Database(lambda: url)
        elif settings.kafka and not settings.kafka.is_local:
            raise ConfigurationError(
                "HUBBUB_KAFKA names another machine, so each machine would fill a private "
                "database of its own. Set HUBBUB_DATABASE_URL to a Postgres that they share."
            )
        else:
            from hubbub.storage.embedded.server import EmbeddedPostgres

            server = stack.enter_context(EmbeddedPostgres(settings))
            database = Database(server.ensure_running, str(settings.home))
        stack.callback(database.close)

        def run_upgrade() -> None:
            with database.transaction() as connection:
                upgrade_schema(connection)

        if wait_for_server:
            database.run_with_retry(run_upgrade)
        else:
            run_upgrade()
        yield database


def _normalize_url(url: str) -> str:
    """Remove the driver from a SQLAlchemy-style URL, and validate the rest."""
    scheme, separator, rest = url.partition("://")
    normalized = scheme.partition("+")[0] + separator + rest if separator else url
    try:
        parse_dsn(normalized)
    except psycopg2.Error:
        # The library's message would quote the password.
        raise ConfigurationError(
            "HUBBUB_DATABASE_URL is not a Postgres URL. "
            "Write it as postgresql://user:password@host:5432/database."
        ) from None
    return normalized


def _get_root_cause(error: BaseException) -> BaseException:
    return _get_root_cause(error.__cause__) if error.__cause__ else error
