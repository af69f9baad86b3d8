"""`hubbub sql`, `hubbub db run` and `hubbub db stop`."""

import signal
import threading
from typing import TYPE_CHECKING, Annotated

import typer

from hubbub.cli.options import FormatOption, OutputFormat, open_context
from hubbub.rendering.terminal import print_rows, print_stderr

if TYPE_CHECKING:
    from hubbub.services.embedded_database import DatabaseUrls

commands = typer.Typer()
database_commands = typer.Typer(help="The private Postgres.", no_args_is_help=True)
commands.add_typer(database_commands, name="db")

PortOption = Annotated[
    int | None, typer.Option(min=1, max=65535, help="Add a read-only login on this loopback port.")
]


@commands.command("sql")
def run_query(
    query: Annotated[str, typer.Argument(help="One SELECT.")],
    format: FormatOption = OutputFormat.table,
) -> None:
    """Run a read-only query, on views such as mentions and sentiment_by_segment."""
    from hubbub.services.sql import open_query

    with open_context() as context, open_query(context, query) as result:
        print_rows(result.iterate_rows(), format, result.columns)


@database_commands.command("run")
def run_database(port: PortOption = None) -> None:
    """Keep the private Postgres running, and print its URL."""
    from hubbub.services.embedded_database import run_embedded_database
    from hubbub.settings import Settings

    stopped = threading.Event()
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, lambda *_: stopped.set())
    run_embedded_database(Settings(), port, stopped, _print_urls)


@database_commands.command("stop")
def stop_database() -> None:
    """Stop a private Postgres that a killed command left running."""
    from hubbub.services.embedded_database import stop_embedded_database
    from hubbub.settings import Settings

    was_running = stop_embedded_database(Settings())
    print_stderr("Stopped the private Postgres." if was_running else "Postgres is not running.")


def _print_urls(urls: DatabaseUrls) -> None:
    print(urls.owner, flush=True)
    if urls.reader:
        print(urls.reader, flush=True)
        print_stderr("The second URL is for BI tools. It can only read the views.")
    print_stderr("Postgres is up. Ctrl-C stops it.")
