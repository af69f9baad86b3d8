"""`hubbub status`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from hubbub.cli.options import FormatOption, OutputFormat, open_context
from hubbub.formatting import format_cell
from hubbub.rendering.sources import format_spending
from hubbub.rendering.terminal import print_rows

if TYPE_CHECKING:
    from hubbub.services.status import Status

commands = typer.Typer()

COLUMNS = ("part", "name", "state", "detail", "mentions", "lag", "rejected")
SPENDING_COLUMNS = ("read_today", "daily_cap", "dollars_low", "dollars_high")

CheckOption = Annotated[
    bool,
    typer.Option("--check", help="Fail if no source is listening, or a source or task has failed."),
]


@commands.command("status")
def show_status(check: CheckOption = False, format: FormatOption = OutputFormat.table) -> None:
    """Show sources, spending, lag, workers, failing tasks and rejected records."""
    from hubbub.services.status import check_status, get_status

    with open_context() as context:
        status, kafka = get_status(context), context.settings.kafka
    rows = _build_rows(status, stream_name=kafka.topic if kafka else "direct")
    columns = COLUMNS if format is OutputFormat.table else COLUMNS + SPENDING_COLUMNS
    print_rows(({column: row.get(column) for column in columns} for row in rows), format)
    if check:
        check_status(status)


def _build_rows(status: Status, stream_name: str) -> list[dict[str, Any]]:
    source_rows = [
        source
        | {
            "part": "source",
            "name": source["source"],
            "detail": " ".join(filter(None, [source["detail"], format_spending(source)])),
            "rejected": source["malformed"],
        }
        for source in status.sources
    ]
    worker_rows = [
        {
            "part": "worker",
            "name": f"{worker.host}:{worker.pid}",
            "state": "healthy" if worker.healthy else "stalled or gone",
            "detail": f"Last progress {format_cell(worker.progressed_at)}.",
            "mentions": worker.mentions,
        }
        for worker in status.workers
    ]
    failure_rows = [
        {
            "part": failure.task,
            "name": f"{failure.host}:{failure.pid}",
            "state": "failing",
            "detail": failure.error,
        }
        for failure in status.task_failures
    ]
    hint = "'hubbub set-aside' lists the rejected records." if status.set_aside else ""
    stream_row = {
        "part": "stream",
        "name": stream_name,
        "state": "unreachable" if status.broker_problem else "ok",
        "detail": status.broker_problem or hint,
        "lag": status.lag,
        "rejected": status.set_aside,
    }
    return [*source_rows, *worker_rows, *failure_rows, stream_row]
