"""Loads texts that are labeled by their path: a directory per class, or files like positive.txt."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path, PurePath

from hubbub.errors import InvalidInputError
from hubbub.fileio.discovery import CORRUPT_FILE_ERRORS, InputFile, find_files, reject_corrupt_file
from hubbub.fileio.encoding import read_utf8_blocks
from hubbub.models.base import NoteCallback
from hubbub.models.datasets import label_mapping
from hubbub.models.datasets.table_loader import DatasetSource
from hubbub.posts import Rejected

_CLASS_NUMBERS = {str(number) for number in range(-2, 6)}
_IGNORED_FILE_NAMES = ("Thumbs.db", "desktop.ini")
_TABLE_SUFFIXES = {".csv", ".tsv", ".json", ".jsonl"}


def read_directory_source(
    path: Path, custom_labels: Collection[str], encoding: str | None, notify: NoteCallback
) -> DatasetSource | None:
    """Read one text per file or, from a class's only file in a directory, one text per line."""
    if not path.is_dir() and not path.is_file():  # a pipe can be read only once
        return None
    known = {*label_mapping.WORD_LABELS, *_CLASS_NUMBERS, *custom_labels}
    contents: dict[tuple[PurePath, str], list[str]] = defaultdict(list)
    unlabeled_paths = []
    for file in find_files(path):
        if isinstance(file, Rejected):
            raise InvalidInputError(f"{file.where}: {file.reason}. Check the file.")
        if (file_path := PurePath(file.name)).name in _IGNORED_FILE_NAMES:
            continue
        relative_path = file_path.relative_to(path.parent if path.is_dir() else path)
        if file.kind == "text" and (label := _get_path_label(file_path, relative_path, known)):
            contents[file_path.parent, label].append(_read_text(file, encoding))
        else:
            unlabeled_paths.append(relative_path)
    if not contents:
        return None
    if unlabeled_paths:
        notify(
            f"{path}: skipped files that are in no class: {len(unlabeled_paths):,}, "
            f"such as {unlabeled_paths[0]}."
        )
    pairs = [
        (text, label)
        for (_, label), file_texts in contents.items()
        for text in (
            file_texts
            if len(file_texts) > 1
            else filter(str.strip, re.split(r"[\r\n]", file_texts[0]))
        )
    ]
    return DatasetSource(str(path), [text for text, _ in pairs], [label for _, label in pairs])


def _get_path_label(
    file_path: PurePath, relative_path: PurePath, known: Collection[str]
) -> str | None:
    # A table has its own label column.
    if _TABLE_SUFFIXES.intersection(map(str.lower, file_path.suffixes)):
        return None
    names = [
        label_mapping.normalize_label(directory)
        for directory in reversed(relative_path.parent.parts)
    ]
    # A numeric file name, such as 1.txt, is a sequence number and not a class.
    stem = label_mapping.normalize_label(file_path.stem)
    if file_path.suffix.lower() == ".txt" and not label_mapping.is_number(stem):
        names.append(stem)
    return next((name for name in names if name in known), None)


def _read_text(file: InputFile, encoding: str | None) -> str:
    try:
        return b"".join(read_utf8_blocks(file.stream, encoding)).decode(errors="replace")
    except CORRUPT_FILE_ERRORS as error:
        raise InvalidInputError(
            f"{file.name}: {reject_corrupt_file(file.name, error).reason}."
        ) from None
