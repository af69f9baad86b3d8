"""Generates the files in saved/: small models, and their scores at the time of saving.

    python -m tests.models.saved_models METHOD...

Run it for a new method. Never regenerate a released file: if one fails, fix the code.
"""

import json
import sys
from pathlib import Path
from unittest import mock

import numpy as np

from hubbub.models import serialization
from hubbub.models.datasets.dataset import Dataset
from hubbub.models.estimators.fast import FastAdaptedEstimator
from hubbub.models.trained_model import TrainedModel
from tests.models.factories import generate_examples, train_test_model

SAVED_DIRECTORY = Path(__file__).parent / "saved"

# Together these exercise every preprocessing step of each language.
NOISY_TEXTS = {
    "en": [
        "It doesn’t work :-( @fan https://t.co/a",
        "LOVED the actors!!! 😍 #fun 10/10",
        "not good",
    ],
    "de": ["RT @fan: Die #Filme sind nicht toll.... http://t.co/a", "3 Karten für 4K <3", "Grüße"],
    "ru": ["Мне НЕ понравились 2 фильма, https://t.co/a", "@fan Актёры хороши 😍", "не плохой"],
}
SMALL_MODEL_OPTIONS = {
    "cnn": {"dimensions": 8, "filters": 8, "rate": 0.01},
    "xgboost": {"rounds": 10},
}
LEXICON = {"awful": -3, "doesn't work": -2, "not good": -2, "good": 2, "great": 3, ":)": 1}


def record_scores(model, texts):
    labels, scores = model.predict_with_scores(texts)
    return labels.tolist(), scores.astype(float).round(6).tolist()


def train_small_model(method, lang) -> TrainedModel:
    classes = (0, 2) if lang == "ru" else (0, 1, 2)
    clean = generate_examples(150, lang, classes)
    noisy = [f"{text} {n}" for n in "abcde" for text in NOISY_TEXTS[lang]]
    examples = Dataset([*clean.texts, *noisy], np.r_[clean.labels, [0, 2, classes[-2]] * 5])
    config = {
        "options": SMALL_MODEL_OPTIONS.get(method, {}),
        "thresholds": ["negative=0.3"] * (lang == "de"),
    }
    if lang == "en" and method in ("plusminus", "lexicon-logreg"):
        config["lexicon"] = LEXICON
    # An adapted model stores its initial weights, so small ones keep the file small.
    initial_weights = train_test_model(
        method="fast", examples=generate_examples(30, lang), lang=lang
    ).estimator._weights
    with mock.patch.object(
        FastAdaptedEstimator, "_get_initial_weights", return_value=initial_weights
    ):
        return train_test_model(method=method, examples=examples, lang=lang, **config)


def save_fixture(method, lang):
    model = train_small_model(method, lang)
    texts = [
        *generate_examples(3, lang, seed=1).texts,
        *NOISY_TEXTS[lang],
        "",
        " ".join(NOISY_TEXTS[lang] * 9),
    ]
    labels, scores = record_scores(model, texts)
    record = {"version": model.version, "texts": texts, "labels": labels, "strengths": scores}
    path = SAVED_DIRECTORY / f"{method}-{lang}-format{serialization.FORMAT_VERSION}.hubbub"
    path.write_bytes(serialization.encode_model_file(model.file))
    path.with_suffix(".json").write_text(json.dumps(record, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    for method in sys.argv[1:]:
        for lang in NOISY_TEXTS if method in ("logreg", "fast") else ["en"]:
            save_fixture(method, lang)
