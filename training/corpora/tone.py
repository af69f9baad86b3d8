"""Posts labelled for their overall tone. They have no target."""

import re
from collections.abc import Iterator
from pathlib import Path

from training.corpora.rows import LABELS, Row, Split, clean_text, read_csv, read_lines, read_tsv

UMSAB_DIRECTORIES = {
    "en": "english",
    "de": "german",
    "es": "spanish",
    "fr": "french",
    "pt": "portuguese",
    "it": "italian",
    "ar": "arabic",
}
_FILE_PREFIXES: dict[Split, str] = {"train": "train", "validation": "val", "test": "test"}
_ARSARCASM_LABELS = {"NEG": (0,), "NEU": (1,), "POS": (2,)}


def read_tone_corpora(directory: Path) -> Iterator[Row]:
    yield from _read_english(directory / "en")
    yield from _read_german(directory / "de")
    for lang, name in UMSAB_DIRECTORIES.items():
        for split in _FILE_PREFIXES:
            if lang != "en" or split == "test":  # the other English splits are inside SemEval
                yield from _read_parallel(f"umsab-{lang}", split, lang, directory / "umsab" / name)
    for split in ("train", "test"):
        for row in read_csv(directory / f"ru/rusentitweet/rusentitweet_{split}.csv"):
            if labels := LABELS.get(row["label"]):
                yield Row("rusentitweet", split, "ru", clean_text(row["text"]), labels)
    for row in read_csv(directory / "ar/arsarcasm2/training_data.csv"):
        labels = _ARSARCASM_LABELS[row["sentiment"]]
        yield Row("arsarcasm", "train", "ar", clean_text(row["tweet"]), labels)


def _read_parallel(corpus: str, split: Split, lang: str, directory: Path) -> Iterator[Row]:
    texts = read_lines(directory / f"{_FILE_PREFIXES[split]}_text.txt")
    labels = read_lines(directory / f"{_FILE_PREFIXES[split]}_labels.txt")
    for text, label in zip(texts, labels, strict=True):
        yield Row(corpus, split, lang, clean_text(text), (int(label),))


def _read_id_label_text(corpus: str, lang: str, path: Path) -> Iterator[Row]:
    for fields in read_tsv(path):
        if len(fields) > 2 and fields[1] in LABELS:
            yield Row(corpus, "train", lang, clean_text(fields[2]), LABELS[fields[1]])


def _read_english(directory: Path) -> Iterator[Row]:
    for path in sorted(directory.glob("semeval/twitter-*")):
        yield from _read_id_label_text("semeval", "en", path)
    for split in ("validation", "test"):
        yield from _read_parallel("tweeteval", split, "en", directory / "tweeteval")
    for path in sorted(directory.glob("kaggle_tse/*.csv")):
        for row in read_csv(path):
            if labels := LABELS.get(row["sentiment"]):
                yield Row("tse", "train", "en", clean_text(row["text"]).replace("`", "'"), labels)


def _read_german(directory: Path) -> Iterator[Row]:
    yield from _read_id_label_text("sb10k", "de", directory / "sb10k/corpus_v1.0.cgsa.tsv")
    for fields in read_tsv(directory / "potts/corpus_label_text.tsv"):
        if labels := LABELS.get(fields[0]):
            detokenized = re.sub(r" ([,.!?]|:(?= ))", r"\1", fields[1])
            yield Row("potts", "train", "de", clean_text(detokenized), labels)
