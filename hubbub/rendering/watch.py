"""The progress of `hubbub watch`: live tables in a terminal, and log lines elsewhere."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import timedelta
from functools import partial

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from hubbub.errors import HubbubError
from hubbub.rendering.sources import format_spending
from hubbub.services.watch import WatchSession

log = logging.getLogger(__name__)

LOG_INTERVAL_SECONDS = 60
TOTALS_INTERVAL_SECONDS = 2
MAX_KEYWORD_ROWS = 12
COUNT_COLUMNS = ("posts", "negative", "neutral", "positive")


def show_progress(session: WatchSession, console: Console) -> AbstractContextManager[None]:
    if console.is_terminal:
        return _show_tables(session, console)
    return _call_periodically(partial(_log_counts, session), LOG_INTERVAL_SECONDS)


def _log_counts(session: WatchSession) -> None:
    for source in session.get_heartbeats():
        counts = f"{source.events:,} events, {source.mentions:,} mentions, {source.malformed:,}"
        log.info("%s: %s; %s malformed so far.", source.source, source.state, counts)


@contextmanager
def _call_periodically(function: Callable[[], None], interval_seconds: float) -> Iterator[None]:
    done_event = threading.Event()

    def run_loop() -> None:
        while not done_event.wait(interval_seconds):
            function()

    threading.Thread(target=run_loop, name="progress", daemon=True).start()
    try:
        yield
    finally:
        done_event.set()


@contextmanager
def _show_tables(session: WatchSession, console: Console) -> Iterator[None]:
    tables = _ProgressTables(session)
    handlers = [h for h in logging.getLogger("hubbub").handlers if type(h) is logging.StreamHandler]
    streams = [handler.stream for handler in handlers]
    try:
        # The totals load in another thread, because the database may be slow or unavailable.
        with (
            _call_periodically(tables.load_totals, TOTALS_INTERVAL_SECONDS),
            Live(tables, console=console, refresh_per_second=2),
        ):
            for handler in handlers:
                handler.setStream(sys.stderr)  # now Rich's proxy, which prints above the tables
            yield
    finally:
        for handler, stream in zip(handlers, streams, strict=True):
            handler.setStream(stream)


class _ProgressTables:
    def __init__(self, session: WatchSession) -> None:
        self._session = session
        self._keyword_rows: list[list[str]] = []
        self._spending_lines: list[str] = []

    def load_totals(self) -> None:
        with suppress(HubbubError):
            self._spending_lines = [
                f"{status['source']}: {format_spending(status)}"
                for status in self._session.get_billed_statuses()
            ]
            self._keyword_rows = [
                [
                    row["keyword"],
                    *(f"{row[column]:,}" for column in COUNT_COLUMNS),
                    "" if row["net"] is None else f"{row['net']:+.2f}",
                ]
                for row in self._session.get_recent_totals(timedelta(hours=1))[:MAX_KEYWORD_ROWS]
            ]

    def __rich__(self) -> Group:
        sources = _create_table(("source", "state"), ("events", "mentions", "malformed"))
        for source in self._session.get_heartbeats():
            counts = (source.events, source.mentions, source.malformed)
            sources.add_row(source.source, source.state, *(f"{count:,}" for count in counts))
        keywords = _create_table(("last hour",), (*COUNT_COLUMNS, "net"))
        for row in self._keyword_rows:
            keywords.add_row(*map(Text, row))  # a keyword such as "[red]" is not markup
        return Group("", sources, *self._spending_lines, "", keywords)


def _create_table(text_columns: tuple[str, ...], number_columns: tuple[str, ...]) -> Table:
    table = Table(*text_columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in number_columns:
        table.add_column(heading, justify="right")
    return table
