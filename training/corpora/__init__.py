"""Readers for the corpora in the data directory."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from training.corpora.emotion import read_emotion_corpora
from training.corpora.model_labelled import read_model_labelled
from training.corpora.rows import Row
from training.corpora.targeted import read_targeted_corpora
from training.corpora.tone import read_tone_corpora
from training.corpora.unlabelled import read_unlabelled


def read_labelled_rows(data_directory: Path) -> Iterator[Row]:
    yield from read_tone_corpora(data_directory / "labelled")
    yield from read_targeted_corpora(data_directory / "labelled")
    yield from read_emotion_corpora(data_directory / "labelled")
    yield from read_model_labelled(data_directory / "model_labelled")


def read_all_rows(data_directory: Path) -> list[Row]:
    return [*read_labelled_rows(data_directory), *read_unlabelled(data_directory)]


def read_test_sets(data_directory: Path) -> dict[str, list[Row]]:
    """Return the test rows by corpus."""
    test_sets = defaultdict(list)
    for row in read_labelled_rows(data_directory):
        if row.split == "test":
            test_sets[row.corpus].append(row)
    return dict(test_sets)
