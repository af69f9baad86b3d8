"""Progress of a long operation: a bar in a terminal, or periodic lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hubbub.rendering.terminal import create_console, print_stderr

LOG_INTERVAL_SECONDS = 10


@contextmanager
def open_progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a callback that takes a stage, its completed steps and its total steps."""
    if not sys.stderr.isatty():
        yield _create_progress_logger()
        return
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=create_console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=None)
        # The total is one step too high, because Rich stops the clock of a finished task.
        yield lambda stage, completed, total: bar.update(
            task, description=stage, completed=completed, total=max(total, completed) + 1
        )


def _create_progress_logger() -> Callable[[str, int, int], None]:
    logged_at = time.monotonic()

    def log_progress(stage: str, completed: int, total: int) -> None:
        nonlocal logged_at
        if time.monotonic() - logged_at > LOG_INTERVAL_SECONDS:
            logged_at = time.monotonic()
            print_stderr(f"{stage}: {completed:,} of {total:,}" if total > 1 else stage)

    return log_progress
