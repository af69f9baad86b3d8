"""A temporary Postgres server for tests and benchmarks."""

import signal
import tempfile
import uuid
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import psycopg2
from psycopg2.extensions import parse_dsn

from hubbub.settings import Settings
from hubbub.storage.database import open_database
from hubbub.storage.embedded.server import EmbeddedPostgres


@contextmanager
def create_accessible_directory():
    """Unlike pytest's tmp_path, the account that runs Postgres under root can enter this."""
    with tempfile.TemporaryDirectory(prefix="hubbub-test-") as directory:
        yield Path(directory).resolve()


@contextmanager
def run_temporary_postgres(fsync=True):
    """Its `hubbub` database is the migrated template."""
    with create_accessible_directory() as home, EmbeddedPostgres(Settings(home=home)) as server:
        with open_database(Settings(home=home)):
            pass
        if not fsync:
            _execute_statement(server, "ALTER SYSTEM SET fsync = off")
            _execute_statement(server, "SELECT pg_reload_conf()")
        yield server


def create_database(server, template="hubbub"):
    """The URL of a new database: migrated or, with `template="template0"`, empty."""
    name = f"test_{uuid.uuid4().hex}"
    _execute_statement(server, f"CREATE DATABASE {name} TEMPLATE {template}")
    return server.ensure_running().replace("/hubbub?", f"/{name}?")


def drop_database(server, url):
    _execute_statement(server, f"DROP DATABASE {parse_dsn(url)['dbname']} WITH (FORCE)")


def stop_server(server, signal_number):
    """Signal the server and wait for its exit. `server.ensure_running()` restarts it."""
    with closing(psycopg2.connect(server.ensure_running())) as connection:
        backend = psutil.Process(connection.get_backend_pid())
        main = backend.parent()
        processes = [main, *main.children()]
    for process in processes if signal_number == signal.SIGKILL else [main]:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal_number)
    psutil.wait_procs(processes)


def _execute_statement(server, statement):
    with closing(psycopg2.connect(server.ensure_running(), dbname="postgres")) as connection:
        connection.autocommit = True
        connection.cursor().execute(statement)
