"""Reads the posts of one table."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import chain

from hubbub.fileio.table import Row, Table
from hubbub.ingest.archives.column_content import holds_times, parse_candidate_times
from hubbub.ingest.archives.column_mapping import (
    NoPostsError,
    find_headerless_layout,
    map_columns,
)
from hubbub.ingest.archives.observer import FileMapping, ReadObserver
from hubbub.ingest.archives.options import ArchiveOptions
from hubbub.ingest.archives.row_parser import RowParser
from hubbub.ingest.date_parser import DateParser
from hubbub.posts import Event, Rejected

SAMPLE_ROW_COUNT = 100
# How much is buffered while waiting for a date that shows the order of day and month.
MAX_BUFFERED_ROWS = 100_000
MAX_BUFFERED_CHARACTERS = 64_000_000

type RowBlock = list[Row | Rejected]


def read_table_events(
    table: Table,
    options: ArchiveOptions,
    observer: ReadObserver,
    *,
    infer_text: bool = True,
    is_verbatim: bool = False,
) -> Iterator[list[Event | Rejected]]:
    """Yield the events of each block of rows. See `map_columns` and `RowParser` for the flags."""
    sample = table.peek_rows(SAMPLE_ROW_COUNT)
    if not sample and not table.header:
        raise NoPostsError("nothing")
    if table.header is None and infer_text and _starts_with_header(sample):
        table.header = sample.pop(0)
    mapping = map_columns(table.header, sample, options.columns, infer_text)
    date_parser = DateParser(options.tz, options.date_order)
    parser = RowParser(mapping, date_parser, options, is_verbatim)
    date_index = mapping.indexes.get("date")
    if sample and date_index is None and not any(map(parser.can_derive_time, sample)):
        raise NoPostsError(
            "a table with no time column; name it with the option `columns date=NAME`, "
            "or give all rows one time with the option `date`"
        )
    observer.on_mapping(FileMapping(table.name, "table", mapping.get_field_labels()))
    for warning in mapping.warnings:
        observer.on_warning(f"{table.name}: {warning}")
    blocks = table.iter_blocks()
    if date_index is not None:
        blocks = _buffer_until_order_known(blocks, parser, date_parser, date_index)
    try:
        for block in blocks:
            yield _parse_block(table, parser, block)
    finally:  # a preview closes the generator early
        for note in parser.iter_notes():
            observer.on_warning(f"{table.name}: {note}")


def _starts_with_header(sample: list[list[str]]) -> bool:
    """Return whether the first row has a name above a column of times."""
    if len(sample) < 2 or find_headerless_layout(sample):
        return False
    first_row, *body = sample
    if any(cell[:1].isdigit() or parse_candidate_times(cell) for cell in first_row):
        return False
    return any(holds_times(column) for column in zip(*body[:10], strict=True))


def _parse_block(table: Table, parser: RowParser, block: RowBlock) -> list[Event | Rejected]:
    rows = [row for row in block if isinstance(row, tuple)]
    events: list[Event | Rejected] = []
    if len(rows) < len(block):
        events += (row for row in block if isinstance(row, Rejected))
    events += parser.parse_rows(rows, table.format_location) if rows else ()
    return events


def _buffer_until_order_known(
    blocks: Iterator[RowBlock], parser: RowParser, date_parser: DateParser, date_index: int
) -> Iterator[RowBlock]:
    """Buffer rows dated like 01/02/2024 until a date like 13/02/2024 or an X id shows the order."""
    buffered: list[RowBlock] = []
    row_count = character_count = 0
    for block in blocks:
        buffered.append(block)
        if not date_parser.order:
            rows = [row[1] for row in block if isinstance(row, tuple)]
            # A date that starts with its year or with a name is never ambiguous.
            ambiguous = [
                cells
                for cells in rows
                if not cells[date_index][:3].isalnum()
                and not date_parser.infer_order(cells[date_index])
            ]
            for cells in ambiguous[:SAMPLE_ROW_COUNT]:
                _infer_order_from_id(date_parser, cells[date_index], parser, cells)
            if not date_parser.order and (ambiguous or row_count):
                row_count += len(rows)
                character_count += sum(map(len, chain.from_iterable(rows)))
                if row_count <= MAX_BUFFERED_ROWS and character_count <= MAX_BUFFERED_CHARACTERS:
                    continue
        yield from buffered
        buffered.clear()
        row_count = character_count = 0
    yield from buffered


def _infer_order_from_id(
    date_parser: DateParser, date: str, parser: RowParser, cells: list[str]
) -> None:
    if date_parser.order or (id_time := parser.get_id_time(cells)) is None:
        return
    matches = [abs(time - id_time) < timedelta(days=2) for time in parse_candidate_times(date)]
    if matches in ([True, False], [False, True]):
        date_parser.order = "dmy" if matches[0] else "mdy"
