"""Texts that only the teacher labels."""

import re
from collections.abc import Iterator
from pathlib import Path

from training.corpora.rows import Row, clean_text, read_csv, read_lines, read_tsv

_EMOTICON = re.compile(r"[:;=]-?[DР*]+|[:;=]?-?[()]+")


def read_unlabelled(data_directory: Path) -> Iterator[Row]:
    for lang in ("en", "de", "ru"):
        for line in read_lines(data_directory / f"unlabelled/{lang}.txt.gz"):
            yield Row("text", "unlabelled", lang, clean_text(line))
    for corpus, lang, text in read_tsv(data_directory / "unlabelled/transfer.tsv.gz"):
        yield Row(corpus, "unlabelled", lang, clean_text(text))
    # This corpus's labels were derived from its emoticons, so they are not used.
    for row in read_csv(data_directory / "labelled/ru/rutweetcorp_subset/tweets.csv"):
        yield Row("text", "unlabelled", "ru", clean_text(_EMOTICON.sub(" ", row["text"])))
