"""`hubbub watch`."""

import os
import signal
import threading
import time
from contextlib import ExitStack
from typing import Annotated

import typer

from hubbub.cli.options import open_context
from hubbub.rendering.terminal import create_console, print_stderr
from hubbub.services.sources import SOURCE_NAMES

commands = typer.Typer()

EXIT_TIMEOUT_SECONDS = 4.5

KeywordsArgument = Annotated[
    list[str] | None,
    typer.Argument(help="Track these too. Every tracked keyword is watched.", metavar="KEYWORD"),
]
SourcesOption = Annotated[
    list[str] | None,
    typer.Option(
        "--source",
        help=f"{', '.join(SOURCE_NAMES)}; repeatable. Default: Bluesky, and any that is set up.",
    ),
]
FeedsOption = Annotated[
    list[str] | None,
    typer.Option("--feed", metavar="URL", help="Also poll this RSS or Atom feed; repeatable."),
]
SinceOption = Annotated[
    str | None,
    typer.Option(help="Also fetch older posts, as in 12h: X keeps 7 days, Bluesky 36 hours."),
]
ProjectOption = Annotated[
    str | None, typer.Option(help="Watch only this project's keywords, and add KEYWORD to it.")
]
ServeOption = Annotated[bool, typer.Option("--serve", help="Serve the dashboard too.")]
HostOption = Annotated[
    str | None, typer.Option(help="Serve the dashboard at this address, as 'serve' does.")
]
PortOption = Annotated[
    int | None, typer.Option(min=0, max=65535, help="Serve the dashboard on this port.")
]


@commands.command("watch")
def watch_sources(
    keywords: KeywordsArgument = None,
    sources: SourcesOption = None,
    feeds: FeedsOption = None,
    since: SinceOption = None,
    project: ProjectOption = None,
    serve: ServeOption = False,
    host: HostOption = None,
    port: PortOption = None,
) -> None:
    """Store matching posts from live sources until stopped."""
    stop_event = _install_signal_handlers()
    from hubbub.rendering.watch import show_progress
    from hubbub.services.watch import WatchRequest, open_watch

    request = WatchRequest(keywords or (), sources or (), since, project, feeds or ())
    with ExitStack() as stack:
        context = stack.enter_context(open_context())
        session = stack.enter_context(open_watch(context, request, stop_event))
        if serve or host or port is not None:
            from hubbub.web.server import serve_dashboard

            dashboard = stack.enter_context(serve_dashboard(context, host or "127.0.0.1", port))
            print_stderr(f"The dashboard is at {dashboard.url}")
        with show_progress(session, create_console(stderr=True)):
            session.run()


def _install_signal_handlers() -> threading.Event:
    stop_event = threading.Event()

    def handle_signal(*_: object) -> None:
        # In another thread: the main one may be inside `stop_event.wait`, holding its lock.
        threading.Thread(target=_stop_or_exit, args=[stop_event], daemon=True).start()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handle_signal)
    return stop_event


def _stop_or_exit(stop_event: threading.Event) -> None:
    """Exit even if a thread is blocked. No saved cursor is ahead of the stored posts."""
    stop_event.set()
    time.sleep(EXIT_TIMEOUT_SECONDS)
    message = (
        f"Could not stop within {EXIT_TIMEOUT_SECONDS} s. The next run resumes from the last "
        "stored post. 'hubbub db stop' stops a private Postgres that is still running.\n"
    )
    try:
        os.write(2, message.encode())  # a blocked thread may hold the lock of sys.stderr
    finally:
        os._exit(1)
