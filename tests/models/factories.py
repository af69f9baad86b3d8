"""Synthetic labeled texts, in each of which one word carries the sentiment."""

import csv
import random

import numpy as np

from hubbub.models.base import ignore_note
from hubbub.models.datasets.dataset import Dataset
from hubbub.models.evaluation.trainer import TrainingConfig, train_model
from hubbub.posts import SENTIMENTS

ID_OFFSET = 10**18  # a short id is taken for a row number and replaced
SELECT_LABELS = "SELECT sentiment, split_part(model, ' ', 1) FROM mentions ORDER BY post_id"

SENTIMENT_WORDS = {
    "en": ("awful boring terrible worst", "scheduled listed announced", "great lovely superb fun"),
    "de": (
        "furchtbar langweilig mies öde",
        "geplant gelistet angekündigt",
        "toll schön super prima",
    ),
    "ru": ("ужасный скучный плохой", "запланирован объявлен", "отличный чудесный замечательный"),
}
FILLER_WORDS = {
    "en": "film trailer cinema ticket actor ending music sequel poster evening queue seat row town",
    "de": "Film Trailer Kino Karte Held Ende Musik Plakat Abend Schlange Sitz Reihe Stadt Bahn",
    "ru": "фильм трейлер кино билет актёр финал музыка афиша вечер очередь кресло ряд город поезд",
}


def generate_examples(size=300, lang="en", classes=(0, 1, 2), seed=0):
    generator, texts = random.Random(seed), []
    labels = [classes[n % len(classes)] for n in range(size)]
    for label in labels:
        words = [
            *generator.sample(FILLER_WORDS[lang].split(), 4),
            generator.choice(SENTIMENT_WORDS[lang][label].split()),
        ]
        generator.shuffle(words)
        texts.append(" ".join(words))
    return Dataset(texts, np.array(labels, np.int8))


def write_table(path, rows, delimiter=","):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    return path


def write_examples(path, examples):
    names = [SENTIMENTS[label] for label in examples.labels]
    return write_table(path, [("text", "label"), *zip(examples.texts, names, strict=True)])


def train_test_model(name="mine", method="logreg", examples=None, lang="en", **config):
    train_set, test_set = (examples or generate_examples(lang=lang)).split(0.2)
    return train_model(
        name, TrainingConfig(method, lang, **config), train_set, test_set, ignore_note
    )


def predict_sentiments(model, *texts):
    lang = min(model.languages)
    return [SENTIMENTS[label] for label in model.score(texts, [lang] * len(texts)).labels]


def write_archive(directory, texts, first_id=100, lang="en"):
    """Post ids are ID_OFFSET plus consecutive numbers, so that they sort in the order given."""
    rows = [
        (ID_OFFSET + n, "2026-03-06T12:00:00Z", lang, text)
        for n, text in enumerate(texts, first_id)
    ]
    return write_table(directory / f"{first_id}.csv", [("id", "created_at", "lang", "text"), *rows])


def get_expected_rows(examples, model_name):
    """Return the result of SELECT_LABELS if the model labels every example correctly."""
    return [(SENTIMENTS[label], model_name) for label in examples.labels]
