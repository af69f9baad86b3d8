"""The labeled sets of the tuning benchmark. Each stands for one keyword's mentions.

relevance_labels.csv is model-labelled. It identifies posts of the unlabeled corpus by fingerprint,
and marks those about Apple the company, Target the retailer and Fox the broadcaster.
"""

import csv
import gzip
import html
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from hubbub.models.datasets.dataset import compute_fingerprint
from hubbub.posts import SENTIMENTS, TARGET_MARKER
from hubbub.text.masking import mask_names, mask_spans

AIRLINE_HANDLES = ("united", "USAirways", "AmericanAir", "SouthwestAir", "JetBlue", "VirginAmerica")
RAILWAY_NAMES = ("Deutsche Bahn", "Deutschen Bahn", "DB_Bahn", "Bahn", "DB")
MAX_VALIDATION_TEXTS = 1200


class LabeledSet(NamedTuple):
    name: str
    lang: str
    texts: list[str]  # masked
    labels: np.ndarray


def create_set(name: str, lang: str, rows: list[tuple[str, int]], keywords=()) -> LabeledSet:
    texts = mask_names([html.unescape(text) for text, _ in rows], keywords)
    return LabeledSet(name, lang, texts, np.array([label for _, label in rows]))


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        return list(csv.DictReader(file))


def read_lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").strip("\n").split("\n")


def read_test_sets(data: Path) -> Iterator[LabeledSet]:
    """Yield the six airlines, Sanders's four brands and GermEval."""
    airlines, brands = defaultdict(list), defaultdict(list)
    # The file's airline column calls JetBlue "Delta".
    handles = dict(zip(("Un", "US", "Am", "So", "De", "Vi"), AIRLINE_HANDLES, strict=True))
    for row in read_csv(data / "labelled/en/us_airline/Tweets.csv"):
        label = SENTIMENTS.index(row["airline_sentiment"])
        airlines[handles[row["airline"][:2]]].append((row["text"], label))
    for row in read_csv(data / "labelled/en/sanders/full-corpus.csv"):
        if row["Sentiment"] in SENTIMENTS:
            brands[row["Topic"]].append((row["TweetText"], SENTIMENTS.index(row["Sentiment"])))
    for name, rows in (airlines | brands).items():
        yield create_set(name, "en", rows, [name])
    lines = (
        line.split("\t") for line in read_lines(data / "labelled/de/germeval2017/dev_v1.4.tsv")
    )
    rows = [(fields[1], SENTIMENTS.index(fields[3])) for fields in lines if len(fields) > 3]
    yield create_set("Deutsche Bahn", "de", rows, RAILWAY_NAMES)


def read_validation_sets(data: Path) -> Iterator[LabeledSet]:
    """Yield the held-out parts of three targeted corpora, and SemEval's topics of 2017."""
    directory = data / "labelled/en"
    lines = read_lines(directory / "dong2014/test.raw")
    dong = [
        (text.replace("$T$", TARGET_MARKER), int(label) + 1)
        for text, label in zip(lines[::3], lines[2::3], strict=True)
    ]
    mams = [
        (mask_spans(sentence[0].text, [(int(term.get("from")), int(term.get("to")))]), label)
        for sentence in ElementTree.parse(directory / "mams/test.xml").getroot()
        for term in sentence[1]
        for label in [SENTIMENTS.index(term.get("polarity"))]
    ]
    news = [
        (mask_spans(row["sentence"], [(row["from"], row["to"])]), row["polarity"] + 1)
        for row in map(json.loads, read_lines(directory / "newsmtsc/test.jsonl"))
    ]
    path = directory / "semeval_topic5/SemEval2017-task4-test.subtask-CE.english.txt"
    topics = [
        (mask_names([fields[3]], [fields[1]])[0], np.sign(int(fields[2])) + 1)
        for fields in (line.split("\t") for line in read_lines(path)[:MAX_VALIDATION_TEXTS])
    ]
    for name, rows in {"Dong": dong, "MAMS": mams, "NewsMTSC": news, "SemEval": topics}.items():
        texts, labels = zip(*rows[:MAX_VALIDATION_TEXTS], strict=True)
        yield LabeledSet(name, "en", list(texts), np.array(labels))


def read_relevance_sets(data: Path, is_validation: bool) -> Iterator[LabeledSet]:
    """Yield sets whose label is 1 for an irrelevant post."""
    labels = defaultdict(dict)
    for row in read_csv(Path(__file__).with_name("relevance_labels.csv")):
        labels[row["name"]][int(row["fingerprint"])] = 1 - int(row["is_relevant"])
    with gzip.open(data / "unlabelled/en.txt.gz", "rt", encoding="utf-8") as file:
        texts = file.read().splitlines()
    with gzip.open(data / "unlabelled/transfer.tsv.gz", "rt", encoding="utf-8") as file:
        texts += [line.split("\t", 2)[-1].rstrip("\n") for line in file if "<mask>" not in line]
    for name in ["united"] if is_validation else labels:
        pattern = re.compile(rf"\b{name}\b", re.IGNORECASE)
        matches = (text for text in texts if name in text.lower() and pattern.search(text))
        posts = {compute_fingerprint(text): text for text in matches}
        if is_validation:  # labeled by rule: only the United States are relevant
            rows = [(text, "united states" not in text.lower()) for text in posts.values()]
        else:
            rows = [(posts[key], label) for key, label in labels[name].items() if key in posts]
        yield create_set(name, "en", rows, [name])
