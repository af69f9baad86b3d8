"""Reads tables from CSV, TSV, a workbook, Parquet or JSON records."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from hubbub.errors import InvalidInputError
from hubbub.fileio.delimited import read_delimited_table
from hubbub.fileio.discovery import CORRUPT_FILE_ERRORS, InputFile, find_files, reject_corrupt_file
from hubbub.fileio.encoding import read_utf8_blocks
from hubbub.fileio.json_splitter import (
    JsonSplitter,
    RawRecord,
    flatten_record,
    looks_like_json,
    parse_json,
)
from hubbub.fileio.table import ColumnNames, Row, Table, normalize_column_name
from hubbub.posts import Rejected


def read_tables(
    path: str | Path, known_names: Iterable[str], encoding: str | None = None
) -> Iterator[Table]:
    """Yield one table per file or sheet under `path`. Consume each before requesting the next.

    The header is the leading row with the most of `known_names`, so a title above it is skipped.
    """
    names = frozenset(map(normalize_column_name, known_names))
    for file in find_files(path):
        if not isinstance(file, Rejected):
            try:
                for table in _read_file_tables(file, names, encoding):
                    table.source = _reject_on_corruption(table.name, table.source)
                    yield table
                continue
            except CORRUPT_FILE_ERRORS as error:
                file = reject_corrupt_file(file.name, error)
        raise InvalidInputError(f"{file.where}: {file.reason}. Check the file.")


def read_binary_tables(file: InputFile, known_names: ColumnNames) -> Iterator[Table]:
    # Imported lazily: Polars is slow to load.
    if file.kind == "parquet":
        from hubbub.fileio.parquet import read_parquet_tables

        return read_parquet_tables(file)
    from hubbub.fileio.workbook import read_workbook_tables

    return read_workbook_tables(file, known_names)


def open_text(file: InputFile, encoding: str | None) -> tuple[bytes, Iterator[bytes]]:
    """Return the head of a text file, for format detection, and all of its UTF-8 blocks."""
    blocks = read_utf8_blocks(file.stream, encoding)
    start = b""
    for block in blocks:
        start += block
        if start.strip(b"[ \t\r\n") or len(start) > 1 << 20:
            break
    return start, chain([start], blocks)


def _read_file_tables(
    file: InputFile, known_names: ColumnNames, encoding: str | None
) -> Iterator[Table]:
    if file.kind != "text":
        yield from read_binary_tables(file, known_names)
        return
    start, blocks = open_text(file, encoding)
    if looks_like_json(start):
        yield _read_json_table(file.name, blocks)
    else:
        yield read_delimited_table(file.name, blocks, known_names)


def _reject_on_corruption(
    name: str, blocks: Iterator[list[Row | Rejected]]
) -> Iterator[list[Row | Rejected]]:
    try:
        yield from blocks
    except CORRUPT_FILE_ERRORS as error:
        yield [reject_corrupt_file(name, error)]


def _read_json_table(name: str, blocks: Iterable[bytes]) -> Table:
    """Read JSON records as a table whose header is the keys of the first block's records."""

    def parse_cells(record: RawRecord | Rejected) -> tuple[int, dict[str, str]] | Rejected:
        if isinstance(record, Rejected):
            return record
        line, raw = record
        try:
            if isinstance(value := parse_json(raw), dict):
                return line, flatten_record(value)
            raise ValueError("the record is not a JSON object")
        except ValueError as error:
            return Rejected(f"{name}, line {line}", str(error))

    def build_row(record: tuple[int, dict[str, str]] | Rejected) -> Row | Rejected:
        if isinstance(record, Rejected):
            return record
        return record[0], [record[1].get(key, "").replace("\0", "") for key in header]

    records = (list(map(parse_cells, block)) for block in JsonSplitter(name).split(blocks))
    first = next(filter(None, records), [])
    header = list({key: None for found in first if isinstance(found, tuple) for key in found[1]})
    return Table(name, header, (list(map(build_row, block)) for block in chain([first], records)))
