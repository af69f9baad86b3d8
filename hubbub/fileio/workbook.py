"""Reads the sheets of xlsx, xls and ods files.

calamine allocates a dense grid up to a sheet's furthest cell, so a file of a few kilobytes can
demand gigabytes, and a failed allocation aborts the process. It therefore runs in a child process
with a memory limit.
"""

import subprocess
import sys
from collections.abc import Iterator
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path

import msgspec

from hubbub.errors import InvalidInputError
from hubbub.fileio.discovery import InputFile
from hubbub.fileio.table import ColumnNames, Row, Table, find_header
from hubbub.posts import Rejected

BASE_MEMORY_LIMIT_BYTES = 400 << 20
MEMORY_LIMIT_PER_FILE_BYTE = 60

_WORKER_PATH = Path(__file__).with_name("workbook_worker.py")


class _Block(msgspec.Struct):
    """One line of the worker's output."""

    sheet: str | None = None  # None if the workbook has only one
    rows: list[Row] = []
    error: str | None = None


def read_workbook_tables(file: InputFile, known_names: ColumnNames) -> Iterator[Table]:
    for sheet_name, blocks in groupby(_read_blocks(file), attrgetter("sheet")):
        row_blocks = map(attrgetter("rows"), blocks)
        first_rows = next(row_blocks)
        header_index, _ = find_header([cells for _, cells in first_rows], known_names)
        header = None
        if header_index is not None:
            header, first_rows = first_rows[header_index][1], first_rows[header_index + 1 :]
        name = file.name if sheet_name is None else f"{file.name}, sheet {sheet_name}"
        body: Iterator[list[Row | Rejected]] = chain([first_rows], row_blocks)
        yield Table(name, header, body, "row")


def _read_blocks(file: InputFile) -> Iterator[_Block]:
    decoder = msgspec.json.Decoder(_Block)
    with file.as_seekable_path() as path:
        limit = BASE_MEMORY_LIMIT_BYTES + MEMORY_LIMIT_PER_FILE_BYTE * path.stat().st_size
        command = [sys.executable, "-P", str(_WORKER_PATH), str(path), str(limit)]
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as worker:
            try:
                for line in worker.stdout or ():
                    if line.endswith(b"\n"):
                        if (block := decoder.decode(line)).error is not None:
                            raise OSError(block.error)
                        yield block
                exit_status = worker.wait()
            finally:
                worker.kill()
    if exit_status:
        raise InvalidInputError(
            f"{file.name}: cannot load the workbook within {limit >> 20:,} MB of memory. "
            "Delete stray cells far outside the table, or save the sheet as CSV."
        )
