"""Finds the texts and the labels in a table, with or without a header."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from hubbub.errors import InvalidInputError
from hubbub.fileio.table import Table
from hubbub.fileio.table_reader import read_tables
from hubbub.models.base import NoteCallback
from hubbub.models.datasets import label_mapping
from hubbub.posts import Rejected

# In order of preference.
TEXT_COLUMN_NAMES = (
    "full_text", "text", "tweet_text", "sentiment_text", "tweet", "ttext", "sentence", "review",
    "content", "body", "message", "comment", "post", "текст",
)  # fmt: skip
LABEL_COLUMN_NAMES = (
    "sentiment", "label_text", "label", "labels", "polarity", "class", "target", "ttype",
    "stimmung", "тональность", "метка",
)  # fmt: skip

Columns = Sequence[Sequence[str]]


class DatasetSource(NamedTuple):
    name: str
    texts: Sequence[str]
    labels: Sequence[str]  # normalized, but not yet mapped


def read_table_sources(
    path: Path,
    text_column: str | None,
    label_column: str | None,
    encoding: str | None,
    notify: NoteCallback,
) -> Iterator[DatasetSource]:
    requested_names = [
        name for name in (text_column, label_column) if name and not name.isdecimal()
    ]
    for table in read_tables(
        path, [*TEXT_COLUMN_NAMES, *LABEL_COLUMN_NAMES, *requested_names], encoding
    ):
        rows, rejected = [], []
        for row in table.iter_rows():
            if isinstance(row, Rejected):
                rejected.append(row)
            else:
                rows.append(row[1])
        if rejected:
            first = f"{rejected[0].where}: {rejected[0].reason}"
            notify(f"Warning: unreadable rows: {len(rejected):,}. The first is {first}.")
        if not rows:
            continue
        columns = list(zip(*rows, strict=True))
        label_number = _find_requested_column(
            table, label_column, len(columns)
        ) or _find_named_column(table, LABEL_COLUMN_NAMES)
        label = (label_number or _infer_label_column(table, columns)) - 1
        text = (
            _find_requested_column(table, text_column, len(columns))
            or _find_named_column(table, TEXT_COLUMN_NAMES)
        ) - 1
        if not label_number or text < 0:
            text = text if text >= 0 else _infer_text_column(table, columns, label)
            notify(
                f"{table.name}: texts are from column {_format_column_name(table, text)}, "
                f"and labels from column {_format_column_name(table, label)}."
            )
        if text == label:
            raise InvalidInputError(
                f"{table.name}: column {_format_column_name(table, text)} cannot hold both "
                "the texts and the labels. Check `text_column` and `label_column`."
            )
        yield DatasetSource(
            table.name, columns[text], list(map(label_mapping.normalize_label, columns[label]))
        )


# The next three functions return a 1-based column number, or 0 if there is no such column.


def _find_requested_column(table: Table, name: str | None, width: int) -> int:
    if not name:
        return 0
    if name.isdecimal() and 1 <= int(name) <= width:
        return int(name)
    if found := _find_named_column(table, [name]):
        return found
    choices = ", ".join(table.header) if table.header else f"a number from 1 to {width}"
    raise InvalidInputError(f"{table.name} has no column {name!r}. Choose from: {choices}.")


def _find_named_column(table: Table, names: Sequence[str]) -> int:
    index = table.find_column(*names)
    return 0 if index is None else index + 1


def _infer_label_column(table: Table, columns: Columns) -> int:
    # The full RuTweetCorp has no header, and one class per file.
    if not table.header and len(columns) == 12 and set(columns[4]) <= {"1", "-1"}:
        return 5
    word_columns, numeric_columns = [], []
    for index, cells in enumerate(columns):
        labels = [label_mapping.normalize_label(cell) for cell in cells]
        numbers = [label for label in labels if label_mapping.is_number(label)]
        if 2 * sum(label in label_mapping.WORD_LABELS for label in labels) > len(labels):
            word_columns.append(index)
        elif 2 * len(numbers) > len(labels) and 2 <= len(set(numbers)) <= 5:
            numeric_columns.append(index)
    if len(found := word_columns or numeric_columns) == 1:
        return found[0] + 1
    candidates = " or ".join(_format_column_name(table, index) for index in found)
    raise InvalidInputError(
        f"Cannot tell which column of {table.name} holds the labels"
        f"{candidates and f' ({candidates})'}. Name it 'label', or set `label_column`."
    )


def _infer_text_column(table: Table, columns: Columns, label: int) -> int:
    def score_column(index: int) -> int:
        return sum(len(cell.split()) * sum(map(str.isalpha, cell)) for cell in columns[index][:500])

    candidates = [index for index in range(len(columns)) if index != label and score_column(index)]
    if not candidates:
        raise InvalidInputError(
            f"{table.name} has no column of texts. Each row needs a text and a label."
        )
    return max(candidates, key=score_column)


def _format_column_name(table: Table, index: int) -> str:
    return repr(table.header[index]) if table.header else str(index + 1)
