"""Prints results to standard output as a table, JSON or CSV, and messages to standard error."""

import csv
import shutil
import sys
import textwrap
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from enum import StrEnum
from itertools import batched, zip_longest
from typing import TYPE_CHECKING, Any, TextIO

import typer
from rich.cells import cell_len, chop_cells

from hubbub.fileio.csv_escaping import escape_csv_formula
from hubbub.formatting import format_cell, replace_control_characters

if TYPE_CHECKING:
    from rich.console import Console

type Row = Mapping[str, Any]

TABLE_BATCH_SIZE = 1000  # rows laid out together, which bounds memory
COLUMN_SEPARATOR = "  "
MIN_WRAPPED_WIDTH = 8
UNLIMITED_WIDTH = sys.maxsize


class OutputFormat(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"


def print_stderr(message: str) -> None:
    print(replace_control_characters(message), file=sys.stderr, flush=True)


def print_heading(title: str) -> None:
    typer.secho(replace_control_characters(title), bold=True)


def print_note(note: str, indent: str = "") -> None:
    """Print a paragraph, wrapped to the terminal's width. Output to a pipe is not wrapped."""
    wrapper = textwrap.TextWrapper(get_output_width(), indent, indent, break_on_hyphens=False)
    print(wrapper.fill(replace_control_characters(note)))


def create_console(stderr: bool = False) -> Console:
    """Return a Rich console for live displays, with markup and emoji codes disabled."""
    from rich.console import Console

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else 10_000
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def get_output_width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else UNLIMITED_WIDTH


def print_rows(
    rows: Iterable[Row],
    output_format: str,
    columns: Sequence[str] = (),
    file: TextIO | None = None,
) -> None:
    """Write `rows` to `file`, or to standard output. `columns` is the header if there are none."""
    file = file or sys.stdout
    match OutputFormat(output_format):
        case OutputFormat.table:
            _write_tables(rows, file)
        case OutputFormat.json:
            _write_json(rows, file)
        case OutputFormat.csv:
            _write_csv(rows, columns, file)


def format_table(
    rows: Sequence[Row],
    left_aligned: Collection[str] | None = None,
    optional_columns: Sequence[str] = (),
    max_width: int | None = None,
) -> str:
    """Lay out one or more `rows` under a header, measuring text in terminal cells.

    `left_aligned` defaults to the columns that hold no number. If the table exceeds `max_width`,
    `optional_columns` are dropped in order, and then the widest left-aligned columns wrap.
    """
    max_width = max_width or get_output_width()
    if left_aligned is None:
        left_aligned = [
            name
            for name in rows[0]
            if not any(type(row[name]) in (int, float, Decimal) for row in rows)
        ]
    columns = {
        name: [format_cell(name), *(format_cell(row[name]) for row in rows)] for name in rows[0]
    }
    widths = {name: max(map(cell_len, cells)) for name, cells in columns.items()}
    for name in optional_columns:
        if _get_table_width(widths) > max_width:
            widths.pop(name, None)
    _shrink_columns(widths, [name for name in widths if name in left_aligned], max_width)

    layout = [(width, name in left_aligned) for name, width in widths.items()]
    header, *body = (
        _format_row(cells, layout) for cells in zip(*map(columns.get, widths), strict=True)
    )
    return "\n".join([header, "─" * _get_table_width(widths), *body])


def _get_table_width(widths: Mapping[str, int]) -> int:
    return sum(widths.values()) + len(COLUMN_SEPARATOR) * (len(widths) - 1)


def _shrink_columns(widths: dict[str, int], wrappable: Sequence[str], max_width: int) -> None:
    """Cap the `wrappable` columns at the largest width at which the table fits."""
    cap = min(max((widths[name] for name in wrappable), default=0), max_width)
    while _get_table_width(widths) > max_width and cap >= MIN_WRAPPED_WIDTH:
        widths |= {name: min(widths[name], cap) for name in wrappable}
        cap -= 1


def _format_row(cells: Sequence[str], layout: Sequence[tuple[int, bool]]) -> str:
    wrapped = (
        [cell] if cell_len(cell) <= width else chop_cells(cell, width)
        for cell, (width, _) in zip(cells, layout, strict=True)
    )
    return "\n".join(
        COLUMN_SEPARATOR.join(
            _pad_cell(cell, *column) for cell, column in zip(line, layout, strict=True)
        ).rstrip()
        for line in zip_longest(*wrapped, fillvalue="")
    )


def _pad_cell(cell: str, width: int, is_left_aligned: bool) -> str:
    padding = " " * (width - cell_len(cell))
    return cell + padding if is_left_aligned else padding + cell


def _write_tables(rows: Iterable[Row], file: TextIO) -> None:
    is_empty = True
    for batch in batched(rows, TABLE_BATCH_SIZE, strict=False):
        print(format_table(batch), file=file)
        is_empty = False
    if is_empty:
        print_stderr("No rows.")


def _write_json(rows: Iterable[Row], file: TextIO) -> None:
    import msgspec

    encoder = msgspec.json.Encoder(enc_hook=str)
    prefix = "["
    for row in rows:
        values = {name: _convert_json_value(value) for name, value in row.items()}
        file.write(f"{prefix}\n{encoder.encode(values).decode()}")
        prefix = ","
    print("[]" if prefix == "[" else "\n]", file=file)


def _convert_json_value(value: Any) -> Any:
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, list):
        return [_convert_json_value(item) for item in value]
    return value.isoformat() if isinstance(value, date) else value


def _write_csv(rows: Iterable[Row], columns: Sequence[str], file: TextIO) -> None:
    writer = csv.writer(file)
    has_header = False
    for row in rows:
        if not has_header:
            writer.writerow(map(escape_csv_formula, row))
            has_header = True
        writer.writerow(map(_convert_csv_value, row.values()))
    if columns and not has_header:
        writer.writerow(map(escape_csv_formula, columns))


def _convert_csv_value(value: Any) -> Any:
    if isinstance(value, list | dict):
        value = format_cell(value)
    if isinstance(value, str):
        return escape_csv_formula(value)
    return value.isoformat() if isinstance(value, date) else value
