"""Loads labeled texts from tables, class directories or TweetEval's file pairs."""

import html
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

import numpy as np

from hubbub.errors import InvalidInputError
from hubbub.fileio.encoding import read_lines
from hubbub.models.base import NoteCallback
from hubbub.models.datasets import label_mapping
from hubbub.models.datasets.dataset import Dataset
from hubbub.models.datasets.directory_loader import read_directory_source
from hubbub.models.datasets.label_mapping import WORD_LABELS, LabelMapping
from hubbub.models.datasets.table_loader import DatasetSource, read_table_sources
from hubbub.models.features import emoticons
from hubbub.models.language_detection import detect_languages
from hubbub.text.masking import mask_names

# Emoticons leak the labels if this share of polar texts has one, and it nearly always agrees.
_LEAKAGE_COVERAGE, _LEAKAGE_ACCURACY, _MIN_LEAKAGE_COUNT = 0.7, 0.95, 20


@dataclass(frozen=True)
class DatasetOptions:
    text_column: str | None = None
    label_column: str | None = None
    labels: str | None = None  # such as "1=negative,2=positive"
    keywords: Sequence[str] | None = None
    keep_emoticons: bool = False
    encoding: str | None = None


def load_dataset(paths: Sequence[Path], options: DatasetOptions, notify: NoteCallback) -> Dataset:
    explicit_mapping = label_mapping.parse_label_mapping(options.labels) if options.labels else None
    sources: list[DatasetSource] = []
    for path in paths:
        if not (path_sources := list(_read_sources(path, options, explicit_mapping or {}, notify))):
            raise InvalidInputError(
                f"{path} holds no labeled texts. Each row needs a text and a label."
            )
        sources += path_sources
    mapping = {**WORD_LABELS, **(explicit_mapping or _infer_numeric_mapping(sources, notify))}
    texts: list[str] = []
    labels: list[int] = []
    for source in sources:
        source_texts, source_labels = _decode_rows(source, mapping, notify)
        if not options.keep_emoticons and _has_emoticon_leakage(source_texts, source_labels):
            notify(
                f"Emoticons alone predict the labels of {source.name}, so they were removed. "
                "Set `keep_emoticons` to retain them."
            )
            source_texts = list(map(emoticons.remove_emoticons, source_texts))
        texts += source_texts
        labels += source_labels
    return Dataset(mask_names(texts, options.keywords or ()), np.array(labels, np.int8))


def detect_majority_language(texts: Sequence[str]) -> str | None:
    """Return the language of over half of a sample of `texts`, or None."""
    sample = texts[:: len(texts) // 300 + 1]
    counts = Counter(detect_languages(sample))
    return next((lang for lang, count in counts.items() if 2 * count > len(sample)), None)


def warn_on_language_mismatch(texts: Sequence[str], lang: str, notify: NoteCallback) -> None:
    if (detected := detect_majority_language(texts)) not in (lang, None):
        notify(f"Warning: most texts were detected as {detected}, but `lang` is {lang}.")


def _read_sources(
    path: Path, options: DatasetOptions, explicit_mapping: LabelMapping, notify: NoteCallback
) -> Iterator[DatasetSource]:
    labels_path = path.parent / path.name.replace("_text.txt", "_labels.txt")
    if labels_path != path and labels_path.is_file():
        texts, labels = list(read_lines(path, options.encoding)), list(read_lines(labels_path))
        if len(texts) != len(labels):
            raise InvalidInputError(f"{path} and {labels_path} differ in length. Check the files.")
        yield DatasetSource(str(path), texts, list(map(label_mapping.normalize_label, labels)))
    elif directory_source := read_directory_source(
        path, explicit_mapping, options.encoding, notify
    ):
        yield directory_source
    else:
        columns = options.text_column, options.label_column
        yield from read_table_sources(path, *columns, options.encoding, notify)


def _infer_numeric_mapping(sources: Sequence[DatasetSource], notify: NoteCallback) -> LabelMapping:
    """Return the one known mapping that fits the numeric labels of every source, or raise."""
    hint = "Set `labels` to a mapping such as 1=negative,2=neutral,3=positive."
    numbers_by_source = {}
    for source in sources:
        numbers = list(filter(label_mapping.is_number, source.labels))
        if 2 * len(numbers) > sum(map(bool, source.labels)):
            numbers_by_source[source.name] = set(numbers)
            # Without its "(1)", a file of -1, 0 and 1 would be misread as one of 0 and 1.
            for label, count in Counter(source.labels).items():
                is_class = label and count > max(1, len(numbers) / 20)
                if is_class and not label_mapping.is_number(label):
                    raise InvalidInputError(
                        f"{source.name} has {label[:30]!r} among its numbers. {hint}"
                    )
    if not numbers_by_source:
        return {}
    used = set().union(*numbers_by_source.values())
    listed = ", ".join(sorted(used, key=float)[:8]) + (", ..." if len(used) > 8 else "")
    if (mapping := label_mapping.find_numeric_mapping(used)) is None:
        raise InvalidInputError(f"Cannot tell what the labels {listed} mean. {hint}")
    for name, source_numbers in numbers_by_source.items():
        if (
            not (label_mapping.find_numeric_mapping(source_numbers) or {}).items()
            <= mapping.items()
        ):
            raise InvalidInputError(f"{name} numbers its labels unlike the other files. {hint}")
    inferred = label_mapping.format_label_mapping(mapping)
    notify(f"Reading the labels as {inferred}. If that is wrong, set `labels`.")
    return mapping


def _decode_rows(
    source: DatasetSource, mapping: LabelMapping, notify: NoteCallback
) -> tuple[list[str], list[int]]:
    texts, labels, skipped = [], [], Counter[str]()
    for text, label in zip(source.texts, source.labels, strict=True):
        if label not in mapping:
            skipped[f"labeled {label[:30]!r}" if label else "with no label"] += 1
        elif not text.strip():
            skipped["with no text"] += 1
        else:
            texts.append(normalize("NFC", html.unescape(text.strip())))
            labels.append(mapping[label])
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in skipped.most_common(4))
    if not texts:
        raise InvalidInputError(
            f"{source.name} has no text labeled negative, neutral or positive "
            f"({reasons or 'it is empty'}). Set `label_column` or `labels`."
        )
    if skipped:
        rows = f"{skipped.total():,} of {len(source.texts):,} rows"
        notify(f"{source.name}: skipped {rows}: {reasons}.")
    return texts, labels


def _has_emoticon_leakage(texts: Sequence[str], labels: Sequence[int]) -> bool:
    polar = np.flatnonzero(np.array(labels) != 1)
    sample = np.random.default_rng(0).permutation(polar)[:2000].tolist()
    agreement = np.array([emoticons.get_polarity(texts[n]) * (labels[n] - 1) for n in sample])
    with_emoticon = agreement[agreement != 0]
    has_coverage = len(with_emoticon) >= max(_MIN_LEAKAGE_COUNT, _LEAKAGE_COVERAGE * len(sample))
    return has_coverage and bool(np.mean(with_emoticon > 0) >= _LEAKAGE_ACCURACY)
