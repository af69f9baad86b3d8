"""A table of text cells, independent of its file format."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from hubbub.posts import Rejected

PREVIEW_ROW_COUNT = 30  # leading rows that are searched for the header

Row = tuple[int, list[str]]  # line number and cells
ColumnNames = frozenset[str]  # normalized names that identify a header row


def normalize_column_name(name: str) -> str:
    """Map "Tweet ID", "tweet_id" and "tweetId" to the same name."""
    return re.sub(r"[\W_]+", "", name).casefold()


def find_header(rows: Sequence[Sequence[str]], known_names: ColumnNames) -> tuple[int | None, int]:
    """Return the index of the leading row with the most known names, and their count."""
    counts = [
        len(known_names.intersection(map(normalize_column_name, row)))
        for row in rows[:PREVIEW_ROW_COUNT]
    ]
    best = max(counts, default=0)
    return counts.index(best) if best else None, best


@dataclass
class Table:
    """Rows can be iterated once. All have the same width, and an empty cell is ""."""

    name: str
    header: list[str] | None  # None if no leading row contains a known name
    source: Iterator[list[Row | Rejected]]
    unit: str = "line"

    def find_column(self, *names: str) -> int | None:
        """Return the index of the first of `names` that is in the header."""
        header = [normalize_column_name(name) for name in self.header or []]
        return next(
            (header.index(n) for n in map(normalize_column_name, names) if n in header), None
        )

    def format_location(self, line: int) -> str:
        return f"{self.name}, {self.unit} {line}"

    def peek_rows(self, max_count: int = PREVIEW_ROW_COUNT) -> list[list[str]]:
        """Return rows from the first non-empty block without consuming them."""
        peeked: list[Row | Rejected] = []
        for block in self.iter_blocks():
            peeked += block
            if peeked:
                break
        self.source = chain([peeked], self.source)
        return [row[1] for row in peeked if isinstance(row, tuple)][:max_count]

    def iter_blocks(self) -> Iterator[list[Row | Rejected]]:
        """Yield blocks of rows, without blank rows and the headers of concatenated files."""
        header = self.header
        for block in self.source:
            yield [
                row
                for row in block
                if not isinstance(row, tuple)
                or (row[1] != header and (row[1][0].strip() or any(map(str.strip, row[1]))))
            ]

    def iter_rows(self) -> Iterator[Row | Rejected]:
        return chain.from_iterable(self.iter_blocks())
