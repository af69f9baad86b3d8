"""Runs the dashboard in a background thread."""

import errno
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import uvicorn

from hubbub.errors import ConfigurationError, ConflictError, UnavailableError
from hubbub.services.context import Context
from hubbub.services.search_index import maintain_search_index
from hubbub.web.app import create_app
from hubbub.web.settings import DashboardSettings

DEFAULT_PORT = 8420
SHUTDOWN_TIMEOUT_SECONDS = 2


@dataclass(frozen=True)
class Dashboard:
    url: str
    _stopped: threading.Event  # Thread.join stops waiting for good once Ctrl-C interrupts it

    def wait_for_interrupt(self) -> None:
        """Block until Ctrl-C. Call it from the main thread."""
        with suppress(KeyboardInterrupt):
            self._stopped.wait()
            raise UnavailableError("The dashboard stopped unexpectedly. See the log above.")


@contextmanager
def serve_dashboard(
    context: Context,
    host: str = "127.0.0.1",
    port: int | None = None,
    settings: DashboardSettings | None = None,
) -> Iterator[Dashboard]:
    """Serve until the block exits. `port=None` uses `DEFAULT_PORT` or, if taken, a free port."""
    app = create_app(context, settings or DashboardSettings(), host)
    logging.getLogger("uvicorn.error").setLevel(logging.ERROR)  # it warns of each malformed request
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=1,
    )
    server, stopped = uvicorn.Server(config), threading.Event()

    def run_server(listener: socket.socket) -> None:
        try:
            server.run([listener])
        finally:
            stopped.set()

    # The socket is already listening, so early requests queue until the thread accepts them.
    with _create_listener(host, port) as listener, maintain_search_index(context):
        dashboard = Dashboard(_format_url(host, listener.getsockname()[1]), stopped)
        threading.Thread(target=run_server, args=(listener,), daemon=True).start()
        try:
            yield dashboard
        finally:
            server.should_exit = True
            stopped.wait(SHUTDOWN_TIMEOUT_SECONDS)


def _create_listener(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server(
            (host, DEFAULT_PORT if port is None else port), family=family
        )
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) != errno.EADDRINUSE:
            raise ConfigurationError(
                f"Cannot listen on {host!r}: {error}. Choose another --host or --port."
            ) from error
        if port is None:
            return _create_listener(host, 0)
        raise ConflictError(f"Port {port} is in use. Choose another with --port.") from error
    # Connections inherit this. Without it, Nagle's algorithm delays each response body by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _format_url(host: str, port: int) -> str:
    address = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
