"""Assigns validation rows, and removes held-out texts from the training data."""

import random
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from hubbub.models.pretrained.encoder.normalization import normalize_text
from hubbub.posts import TARGET_MARKER
from training.corpora.rows import Row, mark_span

# One row in this many is held out from each corpus that has no validation split of its own.
VALIDATION_INTERVALS = {
    "banks": 12,
    "rusentitweet": 10,
    "sb10k": 12,
    "complaints": 12,
    "written": 14,
    "relabelled": 8,
}
# Acceptance examples of the model card. They must not be in the training data.
REGRESSION_POSTS = (
    "Great, another three hour delay. Thanks a lot",
    "I hate the idiots who spoil",
    "is so much better than that awful sequel",
    "where is my bag?",
    "is sick, absolutely killed it",
    "had me crying 😭",
    "A killer stalks a small town in, a tale of grief and revenge",
)
_AFFIX_LENGTH = 40
_NON_LETTERS = re.compile(r"http\S*|@\w+|^RT\b|[\W_]")
_NAME_CANDIDATE = re.compile(r"[@#]\w+|(?<=[^.!?] )[A-ZÄÖÜА-Я][\w'’]{2,}(?: [A-ZА-Я]\w+){0,2}")
_CORPORA_WITH_TARGETS = ("reviews", "brand")


def compute_dedup_keys(text: str) -> set[str]:
    """Return the letters of `text`, and their prefix and suffix, which match a truncated copy."""
    letters = _NON_LETTERS.sub("", text).lower()
    if len(letters) < _AFFIX_LENGTH:
        return {letters}
    return {letters, "<" + letters[:_AFFIX_LENGTH], ">" + letters[-_AFFIX_LENGTH:]}


def build_training_rows(rows: Iterable[Row]) -> list[Row]:
    """Return the training, validation and unlabelled rows. No text of a test row is among them."""
    keyed_rows = [(row, compute_dedup_keys(row.text)) for row in rows if row.text]
    test_keys = {key for row, keys in keyed_rows if row.split == "test" for key in keys}
    test_keys.update(*map(compute_dedup_keys, REGRESSION_POSTS))
    keyed_rows = [
        (_assign_split(row, keys), keys) for row, keys in keyed_rows if keys.isdisjoint(test_keys)
    ]
    validation_rows = [row for row, _ in keyed_rows if row.split == "validation"]
    validation_keys = {key for row, keys in keyed_rows if row.split == "validation" for key in keys}
    other_rows = [row for row, keys in keyed_rows if keys.isdisjoint(validation_keys)]
    other_rows += list(_derive_targeted_rows(other_rows))

    distinct_rows: dict[tuple[str, str], Row] = {}
    for row in other_rows:
        corpus = "" if row.split == "unlabelled" else row.corpus
        distinct_rows.setdefault((corpus, normalize_text(row.text)), row)
    return validation_rows + [row for (_, text), row in distinct_rows.items() if text]


def save_rows(rows: list[Row], work_directory: Path) -> None:
    (work_directory / "rows.json").write_bytes(msgspec.json.encode(rows))


def load_rows(work_directory: Path) -> list[Row]:
    """Return the rows in the order of the dataset."""
    return msgspec.json.decode((work_directory / "rows.json").read_bytes(), type=list[Row])


def _assign_split(row: Row, keys: set[str]) -> Row:
    interval = VALIDATION_INTERVALS.get(row.corpus)
    if interval and zlib.crc32(min(keys).encode()) % interval == 0:
        return row._replace(split="validation")
    return row


def _derive_targeted_rows(rows: list[Row]) -> Iterator[Row]:
    """Yield unlabelled copies in which a handle, hashtag or capitalized phrase is the target."""
    generator = random.Random(0)
    for row in rows:
        if TARGET_MARKER in row.text or row.corpus in _CORPORA_WITH_TARGETS:
            continue
        if spans := [match.span() for match in _NAME_CANDIDATE.finditer(row.text)]:
            text = mark_span(row.text, *generator.choice(spans))
            yield Row("derived", "unlabelled", row.lang, text)
