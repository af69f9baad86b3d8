"""Reads a user's lexicon: a table of entries and scores, or a list of words of one polarity."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from unicodedata import normalize

from hubbub.errors import InvalidInputError
from hubbub.fileio.encoding import read_lines
from hubbub.fileio.table import Row, Table
from hubbub.fileio.table_reader import read_tables
from hubbub.models.datasets import label_mapping
from hubbub.models.features.lexicons import Lexicon
from hubbub.posts import Rejected

_COLUMN_NAMES = ("word", "term", "entry", "phrase", "score", "weight", "valence", "polarity")
_POLAR_NAME = re.compile(r"(?<![a-z])(neg|pos)(?:ativ|itiv)?e?(?![a-z])")
_COMMENT = re.compile(r"[;#][;#\s]|[;#]$")
_SCORED_LINE = re.compile(r".*[\t,;]\s*[-+]?\d")


def read_lexicon(paths: Sequence[Path]) -> Lexicon:
    """Merge the entries of `paths`. A repeated entry gets its mean score."""
    scores = defaultdict(list)
    for path in paths:
        if not (
            entries := _read_word_list(path) or list(_read_scored_entries(path, _COLUMN_NAMES))
        ):
            raise InvalidInputError(_format_no_entries_message(str(path)))
        for entry, score in entries:
            scores[" ".join(normalize("NFC", entry).lower().split())].append(score)
    return {entry: fmean(entry_scores) for entry, entry_scores in scores.items()}


def _read_word_list(path: Path) -> list[tuple[str, float]]:
    polarities = set(_POLAR_NAME.findall(path.name.lower()))
    if len(polarities) != 1:
        return []
    lines = [line for line in read_lines(path) if line.strip() and not _COMMENT.match(line)]
    if 2 * sum(bool(_SCORED_LINE.match(line)) for line in lines) > len(lines):
        return []
    return [(line.strip(' \t,"'), 1.0 if polarities == {"pos"} else -1.0) for line in lines]


def _read_scored_entries(path: Path, column_names: Sequence[str]) -> Iterator[tuple[str, float]]:
    for table in read_tables(path, column_names):
        if column_names and table.header and any(map(_is_score, table.header)):
            # The "header" is an entry, such as the word "score" with its score.
            yield from _read_scored_entries(path, ())
            return
        rows: list[Row] = []
        for row in table.iter_rows():
            if isinstance(row, Rejected):
                raise InvalidInputError(f"{row.where}: {row.reason}. Fix or remove the row.")
            rows.append(row)
        if rows:
            yield from _parse_entries(table, rows)


def _parse_entries(table: Table, rows: Sequence[Row]) -> Iterator[tuple[str, float]]:
    columns = list(zip(*(cells for _, cells in rows), strict=True))

    def get_match_share(column: int, pattern: re.Pattern[str]) -> float:
        return sum(bool(pattern.search(cell)) for cell in columns[column]) / len(rows)

    indexes = range(len(columns))
    score_columns = [n for n in indexes if 2 * sum(map(_is_score, columns[n])) > len(rows)]
    text_columns = [n for n in indexes if get_match_share(n, re.compile(r"[^\d\s.,+-]")) > 0.5]
    # A short list of entries such as "good" and "bad" can look like scores too.
    entry = next(
        (n for n in text_columns if n not in score_columns), text_columns[0] if text_columns else -1
    )
    # A number before the entry is more likely its rank than its score.
    score = min(set(score_columns) - {entry}, key=lambda n: (n < entry, n), default=None)
    # "good;1,5" split at its comma would be misread as the entry "good;1".
    if entry < 0 or score is None or get_match_share(entry, re.compile(r"[;\t]\s*-?\d+$")) > 0.5:
        raise InvalidInputError(_format_no_entries_message(table.name))
    started = bool(table.header)  # otherwise an unrecognized header may precede the entries
    for line, cells in rows:
        if not cells[entry].strip() or _COMMENT.match(cells[0]):
            continue
        if (value := _parse_score(cells[score])) is not None:
            started = True
            yield cells[entry], value
        elif started or any(map(str.isdigit, cells[score])):
            raise InvalidInputError(
                f"{table.format_location(line)}: {cells[score]!r} is not a numeric score."
            )


def _parse_score(cell: str) -> float | None:
    label = label_mapping.normalize_label(cell)
    if label in label_mapping.WORD_LABELS:
        return label_mapping.WORD_LABELS[label] - 1.0
    try:
        return value if math.isfinite(value := float(label)) else None
    except ValueError:
        return None


def _is_score(cell: str) -> bool:
    return _parse_score(cell) is not None


def _format_no_entries_message(name: str) -> str:
    return (
        f"Cannot read {name} as a lexicon. Provide columns named word and score, or one entry per "
        "line in a file with 'positive' or 'negative' in its name."
    )
