import os
import shutil
import signal
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import psycopg2
import pytest

from devtools.kafka_broker import find_free_port
from devtools.postgres import create_accessible_directory
from devtools.support import execute_sql, wait_until
from hubbub.errors import ConfigurationError
from hubbub.services.retention import release_disk_reserve
from hubbub.settings import Settings
from hubbub.storage.database import Database, open_database
from hubbub.storage.embedded import disk_reserve
from hubbub.storage.embedded.binaries import find_wheel_binaries
from hubbub.storage.embedded.disk_reserve import MEBIBYTE, DiskReserve
from hubbub.storage.embedded.server import EmbeddedPostgres
from hubbub.storage.error_mapping import DiskFullError
from hubbub.storage.query_role import PUBLIC_VIEWS
from hubbub.storage.readonly_query import open_query


@pytest.fixture(scope="module")
def shared_home():
    """Initializing a cluster is slow, so tests that need no new one share this."""
    with create_accessible_directory() as directory:
        with open_database(Settings(home=directory)):
            pass
        yield directory


@pytest.fixture
def private(hubbub, shared_home):
    del hubbub.env["HUBBUB_DATABASE_URL"]
    hubbub.env["HUBBUB_HOME"] = str(shared_home)
    return hubbub


def find_server_processes(home):
    return [
        process
        for process in psutil.process_iter(["cwd"])
        if (process.info["cwd"] or "").startswith(str(home))
    ]


def start_database(private, *options):
    """Return the `db run` process and the URLs that it printed."""
    process = private.start("db", "run", *options)
    wait_until(lambda: "Postgres is up" in process.log.read_text() or process.poll() is not None)
    return process, [line for line in process.log.read_text().splitlines() if "://" in line]


def test_processes_share_one_server_and_the_last_stops_it(private, home):
    home.chmod(0o711)
    private.env["HUBBUB_HOME"] = str(home / "with spaces, 'quotes' and $igns")
    processes = [private.start("track", f"Film {n}") for n in range(3)]
    assert [process.wait() for process in processes] == [0] * 3
    assert find_server_processes(home) == []
    assert len(private.read_rows("keywords")) == 3


def test_threads_share_one_server_and_leave_no_child_process(shared_home):
    def read_version(_):
        with open_database(Settings(home=shared_home)) as database:
            return execute_sql(database, "SELECT count(*) FROM hubbub_version")

    children = set(psutil.Process().children())
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(read_version, range(6))) == [[(1,)]] * 6
    assert find_server_processes(shared_home) == []
    wait_until(lambda: set(psutil.Process().children()) <= children, timeout=10)


def test_only_its_owner_can_connect(private, shared_home):
    process, [url] = start_database(private)
    socket_directory = psycopg2.extensions.parse_dsn(url)["host"]
    assert stat.S_IMODE(os.lstat(socket_directory).st_mode) == 0o700
    assert private.read_rows("sql", "SHOW listen_addresses") == [{"listen_addresses": ""}]
    user_ids = {process.uids().real for process in find_server_processes(shared_home)}
    assert user_ids and 0 not in user_ids
    process.terminate()
    assert process.wait() == 0
    assert find_server_processes(shared_home) == []


@pytest.mark.parametrize(
    ("command", "stop_signal", "expected_status"),
    [
        ("db run", signal.SIGHUP, 0),
        ("serve --port 0", signal.SIGTERM, 0),
        ("serve --port 0", signal.SIGHUP, 0),
        ("replay - --model fast --as Terminated", signal.SIGTERM, 130),
        ("replay - --model fast --as Disconnected", signal.SIGHUP, 130),
    ],
)
def test_stops_when_its_command_is_terminated(
    private, shared_home, command, stop_signal, expected_status
):
    def is_ready():
        if not command.startswith("replay"):
            return "://" in process.log.read_text()
        keywords = private.read_rows("keywords", "--all")
        return any(row["keyword"] in command and row["posts"] for row in keywords)

    line = '{"id": 1, "date": "2026-03-06 12:00", "text": "Nimbus"}\n'
    process = private.start(*command.split(), input=line)
    wait_until(is_ready)
    assert find_server_processes(shared_home)
    process.send_signal(stop_signal)
    assert process.wait(30) == expected_status
    assert find_server_processes(shared_home) == []


def test_recovers_after_the_command_and_the_server_are_killed(private, shared_home):
    process, _ = start_database(private)
    private("track", "Survivor")
    process.kill()
    process.wait()
    min(find_server_processes(shared_home), key=psutil.Process.create_time).kill()
    assert "Survivor" in [row["keyword"] for row in private.read_rows("keywords")]
    assert find_server_processes(shared_home) == []


def test_db_stop_stops_only_a_server_that_no_command_uses(private, shared_home):
    process, _ = start_database(private)
    assert "running Hubbub process" in private.read_error("db", "stop")
    process.kill()
    process.wait()
    assert find_server_processes(shared_home)
    assert "Stopped" in private("db", "stop").stderr
    assert find_server_processes(shared_home) == []
    assert "not running" in private("db", "stop").stderr


def test_reader_login_needs_its_password_and_can_only_read(private):
    process, (_, url) = start_database(private, "--port", find_free_port())
    rotated = Database(lambda: psycopg2.extensions.make_dsn(url, password="wrong"))
    with pytest.raises(ConfigurationError, match="password authentication failed"):
        rotated.run_with_retry(lambda: execute_sql(rotated, "SELECT 1"))
    with pytest.raises(psycopg2.OperationalError, match="pg_hba"):
        psycopg2.connect(url, user="hubbub")
    with closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        cursor.execute("SELECT viewname FROM pg_views WHERE viewname = ANY(%s)", [[*PUBLIC_VIEWS]])
        for (view,) in cursor.fetchall():
            cursor.execute(f"SELECT * FROM {view}")
        for statement in ("DELETE FROM mention_rows", "CREATE TABLE mine ()"):
            with pytest.raises(psycopg2.errors.InsufficientPrivilege):
                cursor.execute(statement)
        cursor.execute("SHOW listen_addresses")
        assert cursor.fetchall() == [("127.0.0.1",)]
    process.terminate()
    assert process.wait() == 0


def test_missing_major_version_is_named(private, home):
    (data_directory := home / "postgres/server/data").mkdir(parents=True)
    (data_directory / "PG_VERSION").write_text("99\n")
    private.env["HUBBUB_HOME"] = str(home)
    assert "Install PostgreSQL 99" in private.read_error("keywords")


def test_runs_the_binaries_from_the_wheel_in_a_long_path(home):
    # Copied, since under root the environment may be inaccessible to Postgres's account.
    installation = find_wheel_binaries()[0].parent
    package = installation.parent
    home.chmod(0o711)
    for directory in [installation, *package.parent.glob(f"{package.name}.libs")]:
        shutil.copytree(directory, home / "wheel" / directory.relative_to(package.parent))
    binaries = home / "wheel" / installation.relative_to(package.parent) / "bin"
    with open_database(Settings(home=home / ("löng" * 30), postgres_bin=binaries)) as database:
        query = "SELECT setting, lower('ДÜ') FROM pg_config WHERE name = 'BINDIR'"
        assert execute_sql(database, query) == [(str(binaries), "дü")]
        with open_query(
            database, "SELECT count(*), current_user <> session_user FROM mentions"
        ) as result:
            assert list(result.pages) == [[(0, True)]]


def test_inaccessible_home_is_a_clear_error(private, home):
    # This mode stops the account that runs root's server, or else the user.
    mode = 0o700 if os.geteuid() == 0 else 0o500
    home.chmod(mode)
    private.env["HUBBUB_HOME"] = str(home / "inside")
    assert "Set HUBBUB_HOME" in private.read_error("keywords")
    assert stat.S_IMODE(home.stat().st_mode) == mode


def test_full_disk_is_named_and_the_reserve_is_released_and_restored(shared_home, monkeypatch):
    settings, reserve_path = Settings(home=shared_home), shared_home / "postgres/reserve"
    assert reserve_path.stat().st_blocks * 512 >= disk_reserve.RESERVE_BYTES
    assert not release_disk_reserve(settings)

    with monkeypatch.context() as patch:
        patch.setattr(DiskReserve, "get_free_bytes", lambda _: MEBIBYTE)
        patch.setattr(EmbeddedPostgres, "_launch_server", lambda _: subprocess.run(["false"]))
        with pytest.raises(DiskFullError, match=f"disk is full.*{shared_home}.*prune"):
            open_database(settings).__enter__()
        assert release_disk_reserve(settings)
        assert not reserve_path.exists()

    with open_database(settings):
        pass
    assert reserve_path.stat().st_size == disk_reserve.RESERVE_BYTES
