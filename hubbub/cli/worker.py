"""`hubbub worker` and `hubbub set-aside`."""

import logging
import os
import signal
import sys
import threading
from dataclasses import asdict
from typing import Annotated, NoReturn

import typer

from hubbub.cli.options import FormatOption, OutputFormat, open_context
from hubbub.errors import HubbubError
from hubbub.rendering.terminal import print_rows, print_stderr

log = logging.getLogger(__name__)
commands = typer.Typer()

CheckOption = Annotated[
    bool, typer.Option("--check", help="Only test that this host's workers make progress.")
]
RESTART_COMMAND = [sys.executable, "-m", "hubbub", "worker", "--resumed"]


@commands.command("worker")
def run_worker(
    check: CheckOption = False, resumed: Annotated[bool, typer.Option(hidden=True)] = False
) -> None:
    """Run a Faust worker: score and store the records that arrive on Kafka."""
    from hubbub.services.worker import check_local_workers

    if not check:
        _run_worker_process(is_restart=resumed)
    with open_context() as context:
        check_local_workers(context)
    print_stderr("Healthy.")


@commands.command("set-aside")
def list_dead_letters(
    retry: Annotated[bool, typer.Option("--retry", help="Try to store them again.")] = False,
    format: FormatOption = OutputFormat.table,
) -> None:
    """List the Kafka records that workers could not store."""
    from hubbub.services import status, worker

    with open_context() as context:
        if retry:
            stored_count, remaining_count = worker.retry_dead_letters(context)
            print_stderr(f"{stored_count:,} stored, {remaining_count:,} still set aside.")
        print_rows(map(asdict, status.list_dead_letters(context)), format)


def _run_worker_process(is_restart: bool) -> NoReturn:
    """A restarted worker waits for Postgres and Kafka; a first start fails without them."""
    from hubbub.services import context, worker

    exit_status, stop_requested = 1, threading.Event()
    with context.open_context(wait_for_server=is_restart) as opened:
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, lambda *_: stop_requested.set())
        try:
            if worker.run_worker(opened, stop_requested, wait_for_broker=is_restart):
                os.execv(sys.executable, RESTART_COMMAND)
            exit_status = 0
        except HubbubError as error:
            print_stderr(str(error))
        except Exception:
            log.exception("The worker failed.")
    os._exit(exit_status)  # a normal exit would join threads that an outage blocks
