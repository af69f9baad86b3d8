"""Posts labelled for their sentiment toward a name."""

import ast
import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from hubbub.posts import TARGET_MARKER
from training.corpora.rows import (
    LABELS,
    Row,
    Split,
    clean_text,
    convert_polarity,
    mark_pattern,
    mark_span,
    read_csv,
    read_lines,
    read_tsv,
)

BANK_PATTERNS = {
    "sberbank": r"сбер\w*|sberbank\w*",
    "vtb": r"втб(?: ?24)?|vtb\w*",
    "gazprom": r"газпромбанк\w*",
    "alfabank": r"альфа[- ]?банк\w*|alfa_?bank\w*",
    "bankmoskvy": r"банк\w* москвы",
    "raiffeisen": r"райф+айзен\w*|raiffeisen\w*",
    "uralsib": r"уралсиб\w*",
    "rshb": r"россельхоз\w*",
}
AIRLINE_PATTERNS = {
    "Virgin America": "virgin ?america",
    "United": "united",
    "Southwest": "southwest(?:air)?",
    "Delta": "jetblue",  # the corpus files its JetBlue posts under Delta
    "US Airways": "us ?airways",
    "American": "americanair",
}
DEUTSCHE_BAHN_PATTERN = r"deutschen? ?bahn|db_\w+|db|bahn"
_SPLITS: tuple[Split, ...] = ("train", "test")


def read_targeted_corpora(directory: Path) -> Iterator[Row]:
    yield from _read_semeval_topics(directory / "en/semeval_topic5")
    for split in _SPLITS:
        yield from _read_dong(directory / f"en/dong2014/{split}.raw", split)
        yield from _read_newsmtsc(directory / f"en/newsmtsc/{split}.jsonl", split)
        yield from _read_mams(directory / f"en/mams/{split}.xml", split)
    yield from _read_sentfin(directory / "en/sentfin/SEntFiN.csv")
    yield from _read_complaints(directory / "en/complaints/complaints-data.csv")
    yield from _read_banks(directory / "ru/sentirueval_banks/bank_train.csv", "train")
    yield from _read_banks(directory / "ru/sentirueval_banks/bank_etalon.csv", "test")
    yield from _read_rusentne(directory / "ru/rusentne_news")
    yield from _read_brand_test_sets(directory)


def _read_semeval_topics(directory: Path) -> Iterator[Row]:
    for path in sorted(directory.iterdir()):
        split: Split = "train"
        if "2017" in path.name or "devtest" in path.name:
            split = "test" if "2017" in path.name else "validation"
        for fields in read_tsv(path):
            if len(fields) > 3 and fields[3] != "Not Available":
                _, topic, polarity, text = fields[:4]
                pattern = r"[\s_-]?".join(map(re.escape, topic.lstrip("#@").split()))
                text = mark_pattern(clean_text(text), pattern)
                labels = convert_polarity(int(polarity))
                yield Row("semeval-topic", split, "en", text, labels, group=topic)


def _read_dong(path: Path, split: Split) -> Iterator[Row]:
    lines = read_lines(path)
    for text, polarity in zip(lines[::3], lines[2::3], strict=True):
        text = text.replace("-LRB-", "(").replace("-RRB-", ")").replace(" ` ", "'")
        text = re.sub(r" ([,.!?:;]|n't|'\w+)", r"\1", text).replace("$T$", TARGET_MARKER)
        yield Row("dong", split, "en", text, convert_polarity(int(polarity)))


def _read_newsmtsc(path: Path, split: Split) -> Iterator[Row]:
    for row in map(json.loads, read_lines(path)):
        text = mark_span(row["sentence"], row["from"], row["to"])
        yield Row("newsmtsc", split, "en", text, convert_polarity(row["polarity"]))


def _read_mams(path: Path, split: Split) -> Iterator[Row]:
    for sentence in ElementTree.parse(path).getroot():
        for term in (element.attrib for element in sentence.iter("aspectTerm")):
            text = mark_span(sentence.findtext("text", ""), int(term["from"]), int(term["to"]))
            yield Row("mams", split, "en", text, LABELS[term["polarity"]])


def _read_sentfin(path: Path) -> Iterator[Row]:
    for row in read_csv(path):
        try:
            decisions = ast.literal_eval(row["Decisions"])
        except SyntaxError:  # a name with an unescaped quote
            continue
        for name, sentiment in decisions.items():
            if name in row["Title"] and sentiment in LABELS:
                text = row["Title"].replace(name, TARGET_MARKER)
                yield Row("sentfin", "train", "en", text, LABELS[sentiment])


def _read_complaints(path: Path) -> Iterator[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        for _, text, is_complaint, domain in csv.reader(file):
            if not domain.startswith("random") and (handle := re.search(r"@(\w+)", text)):
                text = mark_pattern(clean_text(text), handle[1])
                labels = (0,) if is_complaint == "1" else (1, 2)
                yield Row("complaints", "train", "en", text, labels)


def _read_banks(path: Path, split: Split) -> Iterator[Row]:
    for row in read_csv(path):
        for bank, pattern in BANK_PATTERNS.items():
            if row[bank] and row[bank] != "NULL":
                text = mark_pattern(clean_text(row["text"]), pattern)
                labels = convert_polarity(float(row[bank]))
                yield Row("banks", split, "ru", text, labels, group=bank)


def _read_rusentne(directory: Path) -> Iterator[Row]:
    for path in sorted(directory.glob("*.csv")):
        for row in read_csv(path, "\t"):
            if row["entity"] in row["sentence"]:
                text = row["sentence"].replace(row["entity"], TARGET_MARKER, 1)
                yield Row("rusentne", "train", "ru", text, convert_polarity(int(row["label"])))


def _read_brand_test_sets(directory: Path) -> Iterator[Row]:
    for row in read_csv(directory / "en/sanders/full-corpus.csv"):
        if labels := LABELS.get(row["Sentiment"]):
            text = mark_pattern(clean_text(row["TweetText"]), row["Topic"])
            yield Row("sanders", "test", "en", text, labels, group=row["Topic"])
    for row in read_csv(directory / "en/us_airline/Tweets.csv"):
        text = mark_pattern(clean_text(row["text"]), AIRLINE_PATTERNS[row["airline"]])
        labels = LABELS[row["airline_sentiment"]]
        yield Row("airline", "test", "en", text, labels, group=row["airline"])
    for fields in read_tsv(directory / "de/germeval2017/dev_v1.4.tsv"):
        if len(fields) > 3 and fields[3] in LABELS:
            text = mark_pattern(clean_text(fields[1]), DEUTSCHE_BAHN_PATTERN)
            yield Row("germeval", "test", "de", text, LABELS[fields[3]])
