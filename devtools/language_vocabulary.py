"""Rebuilds the word table of the language detector from training and unlabeled corpora.

python -m devtools.language_vocabulary DATA_DIRECTORY
"""

import csv
import gzip
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from hubbub.models.language_vocabulary import VOCABULARY_PATH, build_vocabulary

UMSAB_DIRECTORIES = {
    "en": "english", "de": "german", "es": "spanish", "fr": "french",
    "pt": "portuguese", "it": "italian", "ar": "arabic",
}  # fmt: skip
BRIGHTER_FILES = {"arq": "ar", "ary": "ar", "deu": "de", "esp": "es", "ptbr": "pt", "rus": "ru"}


def iterate_texts(data: Path) -> Iterator[tuple[str, str]]:
    """Yield (language, text) pairs. No validation or test split is read."""
    for lang in ("en", "de", "ru"):
        with gzip.open(data / f"unlabelled/{lang}.txt.gz", "rt", encoding="utf-8") as file:
            yield from ((lang, line) for line in file)
    with gzip.open(data / "unlabelled/transfer.tsv.gz", "rt", encoding="utf-8") as file:
        for line in file:
            _, lang, text = line.split("\t", 2)
            yield lang, text
    for lang, directory in UMSAB_DIRECTORIES.items():
        with (data / "labelled/umsab" / directory / "train_text.txt").open(
            encoding="utf-8"
        ) as file:
            yield from ((lang, line) for line in file)
    for name, lang in BRIGHTER_FILES.items():
        with (data / f"labelled/brighter/train/{name}.csv").open(encoding="utf-8") as file:
            yield from ((lang, row["text"]) for row in csv.DictReader(file))
    for path in data.glob("model_labelled/written/*.tsv"):
        for line in path.read_text(encoding="utf-8").splitlines():
            lang, _, text = line.split("\t", 2)
            yield lang, re.sub(r"\[\[.*?\]\]", " ", text)


def main() -> None:
    corpora = defaultdict(list)
    for lang, text in iterate_texts(Path(sys.argv[1])):
        corpora[lang].append(text)
    table = build_vocabulary(corpora)
    table.write_parquet(VOCABULARY_PATH, compression_level=19, statistics=False)
    print(f"Wrote {len(table):,} words to {VOCABULARY_PATH}.")


if __name__ == "__main__":
    main()
