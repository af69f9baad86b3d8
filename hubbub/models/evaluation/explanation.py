"""Feature attributions: the words and n-grams that determine a model's labels."""

import re
from collections.abc import Sequence

import numpy as np

from hubbub.models.base import Model
from hubbub.models.trained_model import (
    TrainedModel,
    get_classes,
    has_probabilities,
    predict_with_scores,
)
from hubbub.posts import HANDLE_PLACEHOLDER, SENTIMENTS, TARGET_MARKER, Sentiment

WeightedTerms = list[tuple[str, float]]

_MAX_SEGMENTS, _MIN_SEGMENTS = 80, 4
_MAX_SCORED_CHARACTERS = 60_000  # the text is scored once per omitted segment


def compute_word_attributions(model: Model, text: str, lang: str, limit: int = 10) -> WeightedTerms:
    """Return the `limit` words of masked `text` with the largest leave-one-out effect.

    A weight is the decrease in the label's log-odds (or lexicon sum) when the word is omitted, so
    a negative weight is evidence against the label. A long text is split into segments of several
    words, which bounds the time.
    """
    words = list(re.finditer(r"\S+", text))
    segment_count = int(
        np.clip(_MAX_SCORED_CHARACTERS // (len(text) + 1), _MIN_SEGMENTS, _MAX_SEGMENTS)
    )
    segment_length = len(words) // segment_count + 1
    spans = [
        (words[n].start(), words[min(n + segment_length, len(words)) - 1].end())
        for n in range(0, len(words), segment_length)
    ]
    spans = [(start, end) for start, end in spans if text[start:end] != TARGET_MARKER]
    shortened = [f"{text[:start].rstrip()} {text[end:].lstrip()}".strip() for start, end in spans]
    labels, scores = predict_with_scores(model, [text, *shortened], lang)
    log_odds = _compute_log_odds(model, scores)[:, labels[0]]
    weighted = [
        (text[start:end].replace(TARGET_MARKER, HANDLE_PLACEHOLDER), round(float(decrease), 3))
        for (start, end), decrease in zip(spans, log_odds[0] - log_odds[1:], strict=True)
    ]
    return sorted((pair for pair in weighted if pair[1]), key=lambda pair: -abs(pair[1]))[:limit]


def get_top_ngrams(model: Model, limit: int = 20) -> dict[Sentiment, WeightedTerms] | None:
    """Return the `limit` preprocessed n-grams with the largest weight for each class.

    Returns None for a model that has no n-gram list.
    """
    if not isinstance(model, TrainedModel):
        return None
    terms, weights = model.estimator.get_ngram_weights()
    if model.estimator.has_probabilities:  # only differences between classes are meaningful
        weights = weights - weights.mean(axis=1, keepdims=True)
    return _select_top_terms(terms, weights, model.file.classes, limit) if terms else None


def rank_phrases(
    model: Model, phrases: Sequence[str], lang: str, limit: int = 20
) -> dict[Sentiment, WeightedTerms]:
    """Score each of `phrases` alone, and return the `limit` highest-scoring for each class."""
    classes = get_classes(model)
    log_odds = _compute_log_odds(model, predict_with_scores(model, phrases, lang)[1])
    return _select_top_terms(phrases, log_odds[:, classes], classes, limit)


def _compute_log_odds(model: Model, scores: np.ndarray) -> np.ndarray:
    log_odds = scores.astype(np.float64)
    if has_probabilities(model):
        return np.asarray(np.log((log_odds + 1e-6) / (1 - log_odds + 1e-6)))
    return log_odds


def _select_top_terms(
    terms: Sequence[str], weights: np.ndarray, classes: Sequence[int], limit: int
) -> dict[Sentiment, WeightedTerms]:
    return {
        SENTIMENTS[sentiment]: [
            (terms[n], round(float(class_weights[n]), 3))
            for n in np.argsort(-class_weights, kind="stable")[:limit]
            if class_weights[n] > 0
        ]
        for sentiment, class_weights in zip(classes, weights.T, strict=True)
    }
