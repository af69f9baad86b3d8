"""The embedded ("private") Postgres: started by its first user, stopped by its last.

Each user holds a shared lock on one file, which the kernel releases however the process ends.
Whoever can lock that file exclusively is the last. A second lock serializes starts and stops.
Both belong to an open file, not to a process, so they also work between threads.
"""

import fcntl
import hashlib
import os
import secrets
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Self, TextIO
from urllib.parse import quote

import psutil
import psycopg2

from hubbub.errors import ConfigurationError, ConflictError, HubbubError
from hubbub.settings import DEMO_DIRECTORY, Settings
from hubbub.storage.embedded.account import ServerAccount
from hubbub.storage.embedded.binaries import find_binaries
from hubbub.storage.embedded.cluster import READER_ROLE, create_cluster
from hubbub.storage.embedded.disk_reserve import MEBIBYTE, DiskReserve
from hubbub.storage.error_mapping import DiskFullError
from hubbub.storage.query_role import PUBLIC_VIEWS

DEFAULT_PORT = 5432  # only names the socket file, unless a port is opened
MAX_SOCKET_DIRECTORY_BYTES = 85  # macOS allows 103 bytes for the whole path
STARTUP_TIMEOUT_SECONDS = 600  # crash recovery can take minutes
SHUTDOWN_TIMEOUT_SECONDS = 600
POLL_INTERVAL_SECONDS = 0.01
HOME_ENTRIES = {"postgres", "models", DEMO_DIRECTORY}


class EmbeddedPostgres:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._directory = settings.home / "postgres"
        self._server_directory = self._directory / "server"
        self._data_directory = self._server_directory / "data"
        self._log_path = self._directory / "server.log"
        self._account = ServerAccount(self._server_directory)
        self._reserve = DiskReserve(settings.home)
        self._open_port: int | None = None

        self._socket_directory = self._server_directory
        path = os.fsencode(self._server_directory)
        # Clients parse a comma as a list of hosts.
        if len(path) > MAX_SOCKET_DIRECTORY_BYTES or b"," in path or b'"' in path:
            self._socket_directory = Path("/tmp", f"hubbub-{hashlib.sha256(path).hexdigest()[:16]}")

    def __enter__(self) -> Self:
        try:
            self._create_directories()
            self._users_lock = _open_private_file(self._directory / "users.lock")
        except OSError as error:
            raise ConfigurationError(
                f"Cannot use {self._settings.home}: {error.strerror}. "
                "Set HUBBUB_HOME to a directory that you can write to."
            ) from error
        fcntl.flock(self._users_lock, fcntl.LOCK_SH)
        return self

    def __exit__(self, *_: object) -> None:
        if not self._directory.exists():
            self._users_lock.close()
            return
        with self._lock_control(), self._users_lock:
            # An opened port closes with its command; other users start the server again.
            if _try_exclusive_lock(self._users_lock) or self._open_port:
                self._stop_server()
                self._reserve.allocate()

    def ensure_running(self) -> str:
        """Start the server unless it accepts connections, and return its URL."""
        if not self._accepts_connections():
            with self._lock_control():
                self._start_server()
        return self._build_url()

    def stop_if_unused(self) -> bool:
        """Stop a server whose last user was killed. Return whether one was running."""
        if not self._data_directory.exists():
            return False
        with self._lock_control(), _open_private_file(self._directory / "users.lock") as lock:
            if not _try_exclusive_lock(lock):
                raise ConflictError(
                    f"A running Hubbub process uses the private Postgres in {self._settings.home}. "
                    "End that process, and the server stops with it."
                )
            return self._stop_server()

    def open_port(self, port: int) -> str:
        """Also listen on loopback, for a login that can only read the views. Return its URL."""
        with self._lock_control():
            self._open_port = port
            self._stop_server()
            self._start_server()
            with _open_private_file(self._directory / "reader.password") as file:
                file.seek(0)
                if not (password := file.read()):
                    file.write(password := secrets.token_urlsafe(24))
        with closing(psycopg2.connect(self._build_url())) as connection, connection:
            cursor = connection.cursor()
            cursor.execute(
                "SELECT viewname FROM pg_views WHERE viewname IN %s AND schemaname = 'public'",
                (PUBLIC_VIEWS,),
            )
            views = ", ".join(name for (name,) in cursor)
            cursor.execute("SELECT FROM pg_roles WHERE rolname = %s", (READER_ROLE,))
            cursor.execute(
                f"""
                {"ALTER" if cursor.rowcount else "CREATE"} ROLE {READER_ROLE} LOGIN PASSWORD %s;
                REVOKE TEMPORARY ON DATABASE hubbub FROM PUBLIC;
                GRANT SELECT ON {views} TO {READER_ROLE};
                """,
                (password,),
            )
        return f"postgresql://{READER_ROLE}:{password}@127.0.0.1:{port}/hubbub"

    def _create_directories(self) -> None:
        home = self._settings.home
        if self._account.substitute:
            for directory in [*reversed(home.parents), home, self._directory]:
                if not directory.exists():
                    directory.mkdir(exist_ok=True)
                    directory.chmod(0o711)
            # The account must traverse the home. Only a home with no foreign files is opened up.
            for directory in [home, home.parent] if home.name == DEMO_DIRECTORY else [home]:
                if {entry.name for entry in directory.iterdir()} <= HOME_ENTRIES:
                    directory.chmod(directory.stat().st_mode | 0o011)
            self._account.require_access(
                self._directory,
                "Set HUBBUB_HOME to a directory that it can, such as /var/lib/hubbub.",
            )
        else:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._directory.mkdir(mode=0o700, exist_ok=True)
        self._account.create_directory(self._server_directory)
        self._account.create_directory(self._socket_directory)

    @contextmanager
    def _lock_control(self) -> Iterator[None]:
        with _open_private_file(self._directory / "control.lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _build_url(self) -> str:
        port = DEFAULT_PORT
        with suppress(OSError, IndexError, ValueError):
            port = int((self._data_directory / "postmaster.pid").read_bytes().splitlines()[3])
        host = quote(os.fsencode(self._socket_directory))
        return f"postgresql://hubbub@/hubbub?host={host}&port={port}"

    def _accepts_connections(self) -> bool:
        try:
            psycopg2.connect(self._build_url(), connect_timeout=5).close()
        except psycopg2.OperationalError as error:
            if "No space left on device" in str(error):
                raise DiskFullError(str(self._settings.home)) from None
            return False
        return True

    def _find_processes(self) -> list[psutil.Process]:
        """Search by working directory: after a crash, the pid file may name another process."""
        processes = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.name() == "postgres" and process.cwd() == str(self._data_directory):
                    processes.append(process)
        return processes

    def _start_server(self) -> None:
        deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
        launched = None
        while not self._accepts_connections():
            if launched and launched.returncode is not None:
                raise self._explain_startup_failure()
            if time.monotonic() > deadline:
                raise HubbubError(
                    f"The private Postgres did not start within {STARTUP_TIMEOUT_SECONDS} s. "
                    f"See {self._log_path}."
                )
            # Existing processes are starting, stopping, or orphans of a killed server that exit.
            if launched is None and not self._find_processes():
                launched = self._launch_server()
            time.sleep(POLL_INTERVAL_SECONDS)
        if launched and self._reserve.has_spare_space():
            self._reserve.allocate()

    def _launch_server(self) -> subprocess.Popen[bytes]:
        version_file = self._data_directory / "PG_VERSION"
        major = int(version_file.read_text()) if version_file.exists() else None
        binaries = find_binaries(self._account, major, self._settings.postgres_bin)
        if major is None:
            create_cluster(self._account, binaries, self._data_directory)
        self._account.create_directory(self._socket_directory)
        (self._data_directory / "postmaster.pid").unlink(missing_ok=True)
        for stale_socket in self._socket_directory.glob(".s.PGSQL.*"):
            stale_socket.unlink(missing_ok=True)
        options = {
            "unix_socket_directories": f'"{self._socket_directory}"',
            "listen_addresses": "127.0.0.1" if self._open_port else "",
            "port": self._open_port or DEFAULT_PORT,
            "max_wal_size": f"{self._reserve.get_max_wal_bytes() // MEBIBYTE}MB",
            "min_wal_size": "32MB",
        }
        flags = [f"--{name}={value}" for name, value in options.items()]
        with _open_private_file(self._log_path) as log:
            log.truncate(0)
            process = subprocess.Popen(
                [binaries / "postgres", "-D", self._data_directory, *flags],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C on this command must not stop the others' server
                **self._account.process_options,
            )
        # Another user may be the one who stops it, which must not leave a zombie in this process.
        threading.Thread(target=process.wait, name="postgres reaper", daemon=True).start()
        return process

    def _stop_server(self) -> bool:
        """Return whether the server was running."""
        processes = self._find_processes()
        pids = {process.pid for process in processes}
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                if process.ppid() not in pids:
                    process.send_signal(signal.SIGINT)  # Postgres's clean, fast shutdown
        deadline = time.monotonic() + SHUTDOWN_TIMEOUT_SECONDS
        while any(map(_is_alive, processes)):
            if time.monotonic() > deadline:
                raise HubbubError(
                    f"The private Postgres did not stop within {SHUTDOWN_TIMEOUT_SECONDS} s. "
                    f"See {self._log_path}."
                )
            time.sleep(POLL_INTERVAL_SECONDS)
        return bool(processes)

    def _explain_startup_failure(self) -> HubbubError:
        # On a full disk, the server may not have been able to log the cause.
        if self._reserve.is_disk_full():
            return DiskFullError(str(self._settings.home))
        lines = self._log_path.read_text(errors="replace").splitlines()
        errors = [line for line in lines if "FATAL" in line or "PANIC" in line or "bind" in line]
        reason = (errors or lines or ["no message"])[0].split(":  ")[-1]
        return HubbubError(f"The private Postgres did not start: {reason}. See {self._log_path}.")


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _try_exclusive_lock(file: TextIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _open_private_file(path: Path) -> TextIO:
    return open(path, "a+", opener=lambda name, flags: os.open(name, flags, 0o600))
