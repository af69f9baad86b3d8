"""Trains `fast` on the annotated labels and on an encoder's logits for other texts."""

import logging
import random
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np
from scipy.special import softmax

from hubbub.models.ngram.training import train_ngram_weights
from hubbub.models.ngram.weights import NgramWeights
from hubbub.models.pretrained.calibration import SENTIMENT_COLUMNS
from hubbub.models.pretrained.encoder.runtime import Encoder
from hubbub.models.pretrained.fast import LANGUAGES
from training.calibration import (
    TONE_CORPORA,
    TONE_PRIOR,
    Floats,
    compute_exit_logits,
    fit_biases,
    fit_logit_weights,
)
from training.corpora.rows import Row
from training.dataset import SOFT_LABELS_FILENAME, Dataset
from training.splits import load_rows

logger = logging.getLogger(__name__)

PENALTY = 0.4
MIN_STORED_WEIGHT = 3  # in quantization steps; smaller weights are not worth their bytes
# The weight of an annotated row in the loss. The default is 1.
CORPUS_WEIGHTS = {
    "relabelled": 2.5,
    "complaints": 2,
    "arsarcasm": 0.5,
    "tse": 0.4,
    "potts": 0.4,
    "semeval-topic": 0.3,
    **dict.fromkeys(("dong", "newsmtsc", "rusentne"), 0.2),
    **dict.fromkeys(("templates", "sentfin", "mams"), 0.15),
}
SOFT_LABEL_WEIGHT = 1.5
# The number of unlabelled texts that the student labels, by language and corpus.
SOFT_LABEL_COUNTS = {
    ("en", "brand"): 5000,
    ("en", "text"): 7000,
    ("de", "text"): 1000,
    ("ru", "text"): 1000,
    **{(lang, "reviews"): 800 for lang in ("es", "fr", "pt", "ar")},
}
MAX_SOFT_LABEL_LENGTH = 160  # characters
# The corpora have few emoji, so copies of neutral texts get one, and its label.
EMOJI_LABELS = {"😡": 0, "😢": 0, ":(": 0, "😍": 2, "😊": 2, "👍": 2, "❤": 2, ":)": 2}
EMOJI_TEXT_COUNT, EMOJI_WEIGHT = 1600, 3


def append_emoji(neutral_texts: Sequence[str]) -> tuple[list[str], list[int]]:
    generator = random.Random(0)
    symbols = generator.choices(list(EMOJI_LABELS), k=EMOJI_TEXT_COUNT)
    texts = [f"{generator.choice(neutral_texts)} {symbol}" for symbol in symbols]
    return texts, [EMOJI_LABELS[symbol] for symbol in symbols]


def label_with_student(work_directory: Path, output_directory: Path) -> None:
    """Write soft labels from the exported student, where there is no teacher."""
    rows, generator, indexes = load_rows(work_directory), random.Random(0), []
    for source, count in SOFT_LABEL_COUNTS.items():
        candidates = [
            index
            for index, row in enumerate(rows)
            if (row.lang, row.corpus) == source and len(row.text) <= MAX_SOFT_LABEL_LENGTH
        ]
        indexes += generator.sample(candidates, count)
    logits = compute_exit_logits(Encoder(output_directory), [rows[index].text for index in indexes])
    np.savez(work_directory / SOFT_LABELS_FILENAME, indexes=indexes, logits=logits[-1])


def train_fast_model(work_directory: Path, output_directory: Path) -> None:
    rows, dataset = load_rows(work_directory), Dataset.load(work_directory)
    targets = dataset.allowed_labels / dataset.allowed_labels.sum(1, keepdims=True)
    is_annotated = (dataset.splits == "train") & ~dataset.allowed_labels.all(1)
    row_weights = is_annotated * np.array([CORPUS_WEIGHTS.get(row.corpus, 1) for row in rows])
    row_weights *= (targets * np.exp(-dataset.compute_log_prior_ratios())).sum(1)
    with np.load(work_directory / SOFT_LABELS_FILENAME) as soft_labels:
        is_used = (~is_annotated & (dataset.splits != "validation"))[soft_labels["indexes"]]
        indexes, logits = soft_labels["indexes"][is_used], soft_labels["logits"][is_used]
    targets[indexes] = softmax(logits[:, SENTIMENT_COLUMNS].astype(np.float64), axis=1)
    row_weights[indexes] = SOFT_LABEL_WEIGHT

    for lang in sorted(LANGUAGES):
        indexes = np.flatnonzero((dataset.langs == lang) & (row_weights > 0))
        texts = [rows[index].text for index in indexes]
        emoji_texts, emoji_labels = append_emoji(list(compress(texts, targets[indexes, 1] > 0.7)))
        weights = train_ngram_weights(
            texts + emoji_texts,
            np.concatenate([targets[indexes], np.eye(3)[emoji_labels]]),
            sample_weights=np.append(row_weights[indexes], np.full(len(emoji_texts), EMOJI_WEIGHT)),
            penalty=PENALTY,
        )
        arrays = calibrate_weights(lang, rows, weights).to_arrays()
        np.savez_compressed(output_directory / f"ngrams-{lang}.npz", allow_pickle=False, **arrays)
        logger.info("trained the n-gram weights for %s on %d texts", lang, len(indexes))


def calibrate_weights(lang: str, rows: Sequence[Row], weights: NgramWeights) -> NgramWeights:
    rows = [row for row in rows if row.split == "validation" and row.corpus in TONE_CORPORA[lang]]
    logits: Floats = np.log(weights.predict_probabilities([row.text for row in rows]))
    labels = np.array([row.labels[0] for row in rows])
    [scale] = fit_logit_weights(logits[None], labels, np.array([row.corpus for row in rows]))
    table = (weights.table * scale).round().astype(np.int16)
    table[np.abs(table).max(axis=1) < MIN_STORED_WEIGHT] = 0
    bias = weights.bias * scale + fit_biases(logits * scale, labels, TONE_PRIOR)
    return NgramWeights(table, bias.astype(np.float32))
