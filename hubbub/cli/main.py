"""The `hubbub` command: registers the commands, and turns exceptions into exit statuses."""

import gc
import io
import logging
import os
import signal
import sys
from typing import Annotated, NoReturn

import typer

from hubbub.cli import (
    alerts,
    classify,
    demo,
    exclusions,
    export,
    feeds,
    keywords,
    label,
    model,
    prune,
    replay,
    report,
    serve,
    sql,
    status,
    themes,
    tune,
    watch,
    worker,
)
from hubbub.errors import HubbubError
from hubbub.formatting import replace_control_characters

app = typer.Typer(
    name="hubbub",
    help="Track a film or a brand, and see its sentiment by follower segment. "
    "New here? Run 'hubbub demo'.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # plain help starts faster
    pretty_exceptions_enable=False,  # they print local variables, tokens among them
)
# In the order of --help.
COMMAND_MODULES = (
    *(demo, keywords, watch, feeds, replay, report, themes, alerts, serve, export),
    *(sql, label, tune, exclusions, classify, model, status, worker, prune),
)
for module in COMMAND_MODULES:
    app.add_typer(module.commands)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"hubbub {version('hubbub')}")
        raise typer.Exit


@app.callback()
def parse_global_options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    pass


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    _log_to_stderr()
    _install_signal_handlers()
    # Frames are a few thousand rows, which one thread handles faster than a pool can share them.
    os.environ.setdefault("POLARS_MAX_THREADS", "1")
    # Batches and pages make many objects and few cycles, so frequent collections only cost time.
    gc.set_threshold(100_000)
    # The writer thread waits for the GIL after each statement, by default for up to 5 ms.
    sys.setswitchinterval(0.001)
    try:
        sys.exit(app(prog_name="hubbub", standalone_mode=False))
    except HubbubError as error:
        _exit_with_error(str(error), 1)
    except typer.TyperException as error:
        _exit_with_error(error.format_message(), 2)
    except typer.Abort, KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader, such as `head`, closed the pipe. Flushing at exit would raise again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _exit_with_error(f"{error.filename or 'System error'}: {error.strerror or error}.", 1)
    finally:
        gc.freeze()  # the interpreter's final collections would scan every imported module


def _log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.getLogger("hubbub").addHandler(handler)
    logging.getLogger("hubbub").setLevel(logging.INFO)
    # Libraries log every retry; Hubbub logs the cause once.
    logging.getLogger().addHandler(logging.NullHandler())


def _install_signal_handlers() -> None:
    """Treat SIGTERM and SIGHUP as SIGINT, so that the private Postgres is stopped on exit."""

    def handle_hangup(*_: object) -> None:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the terminal and the shell each send one
        signal.raise_signal(signal.SIGTERM)  # some commands have their own handler for this

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # by nohup
        signal.signal(signal.SIGHUP, handle_hangup)


def _exit_with_error(message: str, exit_status: int) -> NoReturn:
    lines = [replace_control_characters(line) for line in message.splitlines()]
    print("\n".join(lines), file=sys.stderr)
    sys.exit(exit_status)
