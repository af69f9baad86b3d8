"""Parses CSV and TSV files. A stray quote invalidates at most its own row."""

import importlib.util
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

from hubbub.fileio.encoding import split_line_blocks
from hubbub.fileio.table import PREVIEW_ROW_COUNT, ColumnNames, Row, Table, find_header
from hubbub.posts import Rejected

MAX_ROW_SIZE = 1 << 20
MAX_TRAILING_CELLS = 3


def _load_csv_module() -> Any:
    """Load a private instance of the CSV parser: its field size limit is module state."""
    spec = importlib.util.find_spec("_csv")
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_ROW_SIZE)
    return module


csv = _load_csv_module()


@dataclass
class _Dialect:
    delimiter: str
    width: int
    header: list[str] | None
    skipped_lines: int  # the header and any title above it
    skip_initial_space: bool  # as in: a, "b", c
    score: tuple[int, int, int]


def read_delimited_table(name: str, blocks: Iterable[bytes], known_names: ColumnNames) -> Table:
    remaining_blocks = split_line_blocks(blocks, MAX_ROW_SIZE)
    first: list[str] = []
    dialect = _detect_dialect([], ",", known_names)
    for lines in remaining_blocks:
        first += lines
        dialects = (
            _detect_dialect(first[: 4 * PREVIEW_ROW_COUNT], mark, known_names) for mark in "\t,;|"
        )
        dialect = max(dialects, key=lambda dialect: dialect.score)
        if len(first) >= PREVIEW_ROW_COUNT or dialect.score[0] > 1:
            break
    if dialect.width == 1:
        dialect.delimiter = "\0"  # commas in a one-column file are text
    body = chain([first[dialect.skipped_lines :]], remaining_blocks)
    return Table(name, dialect.header, _Parser(name, dialect).parse_blocks(body))


def _detect_dialect(lines: list[str], delimiter: str, known_names: ColumnNames) -> _Dialect:
    rows: list[list[str]] = [[] for _ in lines]
    for number, line in enumerate(lines):
        with suppress(csv.Error):
            rows[number] = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    index, known_name_count = find_header(rows, known_names)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if index is None:
        widths |= _count_lines_by_row_width(lines, delimiter)
        width, matching_row_count = widths.most_common(1)[0] if widths else (1, 0)
        # Texts hold commas and semicolons, but hardly ever tabs.
        is_likely = delimiter == "\t" and not any('","' in line for line in lines[:1])
        score = (0, matching_row_count, width * (4 if is_likely else 1))
        return _Dialect(delimiter, width, None, 0, False, score)
    header = rows[index]
    skip_initial_space = lines[index].count(delimiter + " ") >= len(header) - 1 > 0
    score = (known_name_count, widths[len(header)], len(header))
    return _Dialect(delimiter, len(header), header, index + 1, skip_initial_space, score)


def _count_lines_by_row_width(lines: list[str], delimiter: str) -> Counter[int]:
    """Count the lines that rows of each width occupy, allowing multi-line quoted cells."""
    widths: Counter[int] = Counter()
    reader, done = csv.reader(lines, delimiter=delimiter, strict=True), 0
    with suppress(csv.Error):
        for cells in reader:
            widths[len(cells)] += (reader.line_num - done) * (len(cells) > 1)
            done = reader.line_num
    return widths


def _has_stray_quote(line: str, cells: list[str]) -> bool:
    return any(cell.endswith('"') and cell.replace('"', '""') not in line for cell in cells)


def _merge_split_cell(line: str, matches: list[re.Match[str]], width: int) -> list[tuple[str, str]]:
    """Rejoin a quoted cell that was split at an unescaped quote followed by the delimiter.

    Returns each cell as (quoted content, unquoted content).
    """
    cells = [(match[1] or "", match[2] or "") for match in matches]
    for surplus in range(len(cells) - width, 0, -1):
        for first, last in enumerate(range(surplus, len(cells))):
            end = matches[last].end() - 1
            is_split = cells[last][1] or '"' in cells[first][0]
            if cells[first][0] and is_split and line[end] == '"':
                merged = line[matches[first].start(1) : end]
                return [*cells[:first], (merged, ""), *cells[last + 1 :]]
        if any(cells[width + surplus - 1]) or len(cells) - width - surplus >= MAX_TRAILING_CELLS:
            break  # only empty cells may remain beyond the width
    return cells


class _Parser:
    def __init__(self, name: str, dialect: _Dialect) -> None:
        self._name = name
        self._dialect = dialect
        self._first_line = dialect.skipped_lines + 1  # line number of the first buffered line
        mark = re.escape(dialect.delimiter)
        self._loose_cell = re.compile(f'(?:^|{mark})(?:"(.{{0,4096}}?)"(?={mark}|$)|([^{mark}]*))')

    def parse_blocks(self, line_blocks: Iterable[list[str]]) -> Iterator[list[Row | Rejected]]:
        lines: list[str] = []
        for block in line_blocks:
            lines += block
            yield self._consume_rows(lines, final=False)
        yield self._consume_rows(lines, final=True)

    def _consume_rows(self, lines: list[str], final: bool) -> list[Row | Rejected]:
        """Parse and remove complete rows from `lines`. A row with an open quote remains."""
        rows: list[Row | Rejected] = []
        done = 0
        while done < len(lines):
            done, is_open = self._parse_well_formed_rows(lines, done, rows)
            if is_open and not final and sum(map(len, lines[done:])) < MAX_ROW_SIZE:
                break
            if done < len(lines):
                rows += self._parse_malformed_row(lines[done], self._first_line + done, is_open)
                done += 1
        del lines[:done]
        self._first_line += done
        return rows

    def _parse_well_formed_rows(
        self, lines: list[str], start: int, rows: list[Row | Rejected]
    ) -> tuple[int, bool]:
        """Append to `rows`. Return the first unparsed line's index, and if its quote is open."""
        dialect, first_line = self._dialect, self._first_line
        width, delimiter = dialect.width, dialect.delimiter
        reader = csv.reader(
            map(lines.__getitem__, range(start, len(lines))),
            delimiter=delimiter,
            skipinitialspace=dialect.skip_initial_space,
            strict=True,
        )
        done = start
        try:
            for cells in reader:
                end = start + reader.line_num
                if len(cells) != width:
                    if any(cells[width:]) or not lines[end - 1].endswith("\n"):
                        break
                    if len(cells) < width and end - done > 1:
                        break
                    if (
                        len(cells) > width
                        and end - done == 1
                        and _has_stray_quote(lines[done], cells)
                    ):
                        break
                    cells = (cells + [""] * width)[:width]
                elif end - done > 1 and self._are_separate_rows(lines[done:end], cells):
                    break
                rows.append((first_line + done, cells))
                done = end
        except csv.Error as error:
            return done, "end of data" in str(error)
        return done, False

    def _are_separate_rows(self, lines: list[str], joined: list[str]) -> bool:
        """Return whether two stray quotes have joined lines that are each a whole row.

        A paragraph can have as many commas as a row, but not its numbers in the same columns.
        """
        delimiter, width = self._dialect.delimiter, self._dialect.width
        if not all(line.count(delimiter) >= width - 1 and line.count('"') <= 1 for line in lines):
            return False
        quoted = next(index for index, cell in enumerate(joined) if "\n" in cell)
        # The quoted cell may hold delimiters, so the columns after it are counted from the end.
        column_indexes = [*range(quoted), *range(quoted + 1 - width, 0)]
        numbers = [
            column_index for column_index in column_indexes if joined[column_index][:1].isdigit()
        ]
        if not numbers:
            return delimiter == "\t" and width > 1
        rows = [line.split(delimiter) for line in lines]
        return all(row[column_index][:1].isdigit() for row in rows for column_index in numbers)

    def _parse_malformed_row(self, line: str, number: int, is_open: bool) -> list[Row | Rejected]:
        """Parse one line whose quotes are unescaped or literal."""
        width, where = self._dialect.width, f"{self._name}, line {number}"
        if len(line) >= MAX_ROW_SIZE or len(line.encode()) >= MAX_ROW_SIZE:
            return [Rejected(where, f"the row is over {MAX_ROW_SIZE >> 20} MB")]
        if not line.strip(f"{self._dialect.delimiter} \r\n\x1a"):
            return []
        content = line.rstrip("\r\n")
        matches = list(self._loose_cell.finditer(content))
        cells = [
            plain or re.sub(r'[\\"]"', '"', quoted)
            for quoted, plain in _merge_split_cell(content, matches, width)
        ]
        if not line.endswith("\n") and (is_open or len(cells) < width):
            return [Rejected(where, "the row is cut off")]
        if len(cells) < width or any(cells[width:]):
            return [
                Rejected(where, f"the row has {len(cells)} cells, not {width}; check its quotes")
            ]
        return [(number, cells[:width])]
