"""Fits each exit's blend, biases and margins on validation data."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy import optimize
from scipy.special import log_softmax, softmax

from hubbub.models.pretrained.calibration import (
    EMOTION_COLUMNS,
    EXITS_FILENAME,
    SENTIMENT_COLUMNS,
    Blend,
    EarlyExit,
    Logits,
    compute_margins,
    select_emotions,
)
from hubbub.models.pretrained.encoder.runtime import Encoder
from hubbub.models.pretrained.fast import LANGUAGES, FastModel
from hubbub.models.windowing import MAX_UNSPLIT_LENGTH
from hubbub.posts import EMOTIONS, TARGET_MARKER
from training.corpora.rows import UNKNOWN, Row
from training.splits import load_rows

type Floats = NDArray[np.floating[Any]]

TONE_CORPORA = {
    "en": ("tweeteval",),
    "de": ("umsab-de", "sb10k"),
    "ru": ("rusentitweet",),
    **{lang: (f"umsab-{lang}",) for lang in ("es", "fr", "pt", "it", "ar")},
}
# Real mentions of names. A language without such a corpus takes the English biases.
TARGET_CORPORA = {"en": ("relabelled",), "ru": ("banks",)}
# A tone corpus's class shares reflect how it was sampled, so it is reweighted to these.
TONE_PRIOR = np.array([0.32, 0.36, 0.32])
# Nearly all validation texts have an emotion, so unpenalized biases would never predict none.
EMOTION_BIAS_PENALTY = 0.02
SHRINKAGE_ROW_COUNT = 200  # a bias fitted to this many rows is halved
# The share of all texts whose result one early exit may change from that of the last layer.
SENTIMENT_CHANGE_RATE, EMOTION_CHANGE_RATE = 0.01, 0.03


def fit_logit_weights(sources: Floats, labels: NDArray[np.intp], groups: NDArray[Any]) -> Floats:
    """Return a weight for each source of logits. Each group of rows has its own free biases."""
    group_ids = np.unique(groups, return_inverse=True)[1]

    def compute_loss(parameters: Floats) -> float:
        weights, biases = parameters[: len(sources)], parameters[len(sources) :].reshape(-1, 3)
        logits = np.tensordot(weights, sources, 1) + biases[group_ids]
        return float(-log_softmax(logits, axis=1)[np.arange(len(labels)), labels].mean())

    initial = np.zeros(len(sources) + 3 * (group_ids.max() + 1))
    parameters: Floats = optimize.minimize(compute_loss, initial, method="L-BFGS-B").x
    return parameters[: len(sources)]


def fit_biases(logits: Floats, labels: NDArray[np.intp], prior: Floats | None) -> Floats:
    """Return the biases with which the predicted labels have the shares of the true labels.

    With `prior`, the rows are first reweighted so that the true labels have those shares.
    """
    shares = np.bincount(labels) / len(labels)
    prior = shares if prior is None else prior
    row_weights = (prior / shares)[labels] / len(labels)
    biases = np.zeros(len(shares))
    for _ in range(200):  # a sharp softmax stands in for argmax, which has no gradient
        biases += 0.5 * np.log(prior / (row_weights @ softmax(6 * (logits + biases), axis=1)))
    shrunk: Floats = (biases - biases.mean()) * len(labels) / (len(labels) + SHRINKAGE_ROW_COUNT)
    return shrunk


def fit_emotion_biases(logits: Floats, emotions: NDArray[np.int8]) -> Floats:
    """Maximize the macro-F1 of the leading emotion, through a differentiable estimate of it."""
    is_known = emotions >= 0

    def compute_loss(biases: Floats) -> float:
        with_none = np.pad(logits + biases, ((0, 0), (0, 1)))
        predicted = softmax(2 * with_none, axis=1)[:, :-1] * is_known
        expected = emotions > 0
        f1_scores = 2 * (predicted * expected).sum(0) / (predicted.sum(0) + expected.sum(0))
        return float(EMOTION_BIAS_PENALTY * (biases**2).mean() - f1_scores.mean())

    biases: Floats = optimize.minimize(compute_loss, np.zeros(logits.shape[1])).x
    return biases


def fit_margin(margins: Floats, is_changed: NDArray[np.bool_], allowed_count: int) -> float:
    """Return the smallest margin that at most `allowed_count` changed rows exceed."""
    descending = np.sort(margins[is_changed])[::-1]
    return round(float(descending[allowed_count]), 3) if len(descending) > allowed_count else 0.0


def fit_exit_margins(early_exit: EarlyExit, logits: Logits, final_logits: Logits) -> None:
    sentiment_margins, emotion_margins = compute_margins(logits)
    sentiments = [each[:, SENTIMENT_COLUMNS].argmax(1) for each in (logits, final_logits)]
    early_exit.sentiment_margin = fit_margin(
        sentiment_margins, np.not_equal(*sentiments), int(SENTIMENT_CHANGE_RATE * len(logits))
    )
    emotions = [select_emotions(each[:, EMOTION_COLUMNS]) for each in (logits, final_logits)]
    is_changed = np.not_equal(*emotions) & (sentiment_margins >= early_exit.sentiment_margin)
    early_exit.emotion_margin = fit_margin(
        emotion_margins, is_changed, int(EMOTION_CHANGE_RATE * len(logits))
    )


def fit_blend(
    rows: Sequence[Row],
    sources: Floats,
    corpora_by_language: Mapping[str, tuple[str, ...]],
    prior: Floats | None,
    extra_corpora: tuple[str, ...] = (),
) -> Blend:
    """`sources` are the encoder's and the n-gram model's sentiment logits for `rows`.

    `extra_corpora` count toward the two weights, but not toward the biases.
    """
    corpora = np.array([row.corpus for row in rows])
    labels = np.array([row.labels[0] if row.labels else UNKNOWN for row in rows])
    is_used = np.isin(corpora, sum(corpora_by_language.values(), extra_corpora))
    weights = fit_logit_weights(sources[:, is_used], labels[is_used], corpora[is_used])
    logits, biases = np.tensordot(weights, sources, 1), {}
    for lang in sorted(LANGUAGES):
        is_used = np.isin(corpora, corpora_by_language.get(lang, corpora_by_language["en"]))
        biases[lang] = fit_biases(logits[is_used], labels[is_used], prior).round(3).tolist()
    encoder_weight, ngram_weight = weights.round(3).tolist()
    return Blend(encoder_weight, ngram_weight, biases)


def compute_exit_logits(encoder: Encoder, texts: Sequence[str]) -> Logits:
    """Return the logits by exit, text and output."""
    logits = []
    for text in texts:
        states = encoder.tokenize_text(text)
        for stage in range(encoder.stage_count):
            states, _, stage_logits = encoder.run_stage(stage, states)
            logits.append(stage_logits)
    return np.reshape(logits, (len(texts), encoder.stage_count, -1)).swapaxes(0, 1)


def fit_exits(rows: Sequence[Row], exit_logits: Logits, ngram_logits: Logits) -> list[EarlyExit]:
    emotions = np.array([row.emotions or [UNKNOWN] * len(EMOTIONS) for row in rows], np.int8)
    langs, has_target = [row.lang for row in rows], [TARGET_MARKER in row.text for row in rows]
    exits, calibrated = [], []
    for logits in exit_logits:
        sources = np.stack([logits[:, SENTIMENT_COLUMNS], ngram_logits], dtype=np.float64)
        early_exit = EarlyExit(
            tone=fit_blend(rows, sources, TONE_CORPORA, TONE_PRIOR),
            target=fit_blend(rows, sources, TARGET_CORPORA, None, ("written",)),
            emotion_biases=[0.0] * len(EMOTIONS),
        )
        unbiased = early_exit.calibrate_logits(logits, ngram_logits, langs, has_target)
        emotion_biases = fit_emotion_biases(unbiased[:, EMOTION_COLUMNS], emotions)
        early_exit.emotion_biases = emotion_biases.round(3).tolist()
        exits.append(early_exit)
        calibrated.append(early_exit.calibrate_logits(logits, ngram_logits, langs, has_target))
    for early_exit, logits in zip(exits, calibrated, strict=True):
        fit_exit_margins(early_exit, logits, calibrated[-1])
    return exits


def calibrate_exits(work_directory: Path, output_directory: Path) -> None:
    """Write the exits for the encoder and the n-gram weights in `output_directory`."""
    rows = [row for row in load_rows(work_directory) if row.split == "validation"]
    texts = [row.text[:MAX_UNSPLIT_LENGTH] for row in rows]
    ngram_logits = FastModel(output_directory).compute_logits(texts, [row.lang for row in rows])
    exits = fit_exits(rows, compute_exit_logits(Encoder(output_directory), texts), ngram_logits)
    (output_directory / EXITS_FILENAME).write_bytes(msgspec.json.encode(exits) + b"\n")
