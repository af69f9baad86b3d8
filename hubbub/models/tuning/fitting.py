"""Fits a keyword's sentiment adapter and relevance filter, and cross-validates each."""

from dataclasses import dataclass

import numpy as np

from hubbub.models.ngram.weights import softmax
from hubbub.models.tuning.adapter import RelevanceFilter, SentimentAdapter
from hubbub.models.tuning.features import CONTEXT_DIMENSIONS, Features
from hubbub.models.tuning.regression import fit_cross_fitted_layer

MIN_EXAMPLES = 20
MIN_IRRELEVANT_EXAMPLES = 5

# Prior standard deviations, chosen on the validation sets of benchmarks/tuning.py.
LOGIT_PRIOR_SCALE, EMBEDDING_PRIOR_SCALE = 0.15, 0.5
RELEVANCE_EMBEDDING_PRIOR_SCALE, RELEVANCE_CONTEXT_PRIOR_SCALE = 3.0, 1.0

# Corrections are all errors of the model. Each is paired with this many uncorrected mentions that
# keep the model's own scores, or the adapter would learn that the model is always wrong.
ANCHORS_PER_CORRECTION = 2

MAX_RELEVANT_LOSS = 0.04  # the expected share of relevant mentions that the filter excludes
MIN_IRRELEVANT_RECALL = 0.25


@dataclass(frozen=True)
class SentimentFit:
    adapter: SentimentAdapter | None  # None if cross-validation shows no gain
    untuned_accuracy: float
    tuned_accuracy: float


@dataclass(frozen=True)
class RelevanceFit:
    filter: RelevanceFilter | None  # None if it would remove too few irrelevant mentions
    irrelevant_removed: float  # cross-validated shares
    relevant_kept: float


def fit_sentiment(
    examples: Features, labels: np.ndarray, is_sampled: np.ndarray, population: Features
) -> SentimentFit:
    """Fit an adapter to `examples`, whose fingerprints are distinct.

    `is_sampled` marks the answers from a random sample; the other examples are corrections.
    `population` is a random sample of the keyword's mentions, labeled or not.
    """
    anchors = _select_anchors(population, examples, ANCHORS_PER_CORRECTION * np.sum(~is_sampled))
    train_set = Features._make(map(np.concatenate, zip(examples, anchors, strict=True)))
    targets = np.vstack([np.eye(3)[labels], softmax(anchors.logits)])
    prior_scales = np.repeat(
        [LOGIT_PRIOR_SCALE, EMBEDDING_PRIOR_SCALE / _measure_spread(examples.embeddings)],
        [3, examples.embeddings.shape[1]],
    )
    inputs = train_set.get_sentiment_inputs()
    layer = fit_cross_fitted_layer(
        inputs, train_set.logits, targets, prior_scales, train_set.fingerprints
    )
    adapter = SentimentAdapter(layer, np.zeros(3))
    adapter.offsets = _match_class_shares(adapter.compute_logits(population))

    # Only a random sample measures accuracy. Without one, the anchors count as correct.
    has_sample = is_sampled.sum() >= MIN_EXAMPLES
    rows = np.flatnonzero(is_sampled) if has_sample else np.arange(len(targets))
    test_set, y_true = train_set.select_rows(rows), targets[rows].argmax(axis=1)
    logits = adapter.compute_logits(test_set)
    untuned, tuned = (float(np.mean(x.argmax(axis=1) == y_true)) for x in (test_set.logits, logits))
    has_gain = tuned > untuned and _is_informative(logits - adapter.offsets, y_true)
    return SentimentFit(adapter if has_gain else None, untuned, tuned)


def fit_relevance(examples: Features, is_irrelevant: np.ndarray) -> RelevanceFit:
    """Fit a filter to `examples`, whose fingerprints are distinct."""
    prior_scales = np.repeat(
        [
            RELEVANCE_EMBEDDING_PRIOR_SCALE / _measure_spread(examples.embeddings),
            RELEVANCE_CONTEXT_PRIOR_SCALE,
        ],
        [examples.embeddings.shape[1], CONTEXT_DIMENSIONS],
    )
    targets, fingerprints = np.eye(2)[is_irrelevant.astype(int)], examples.fingerprints
    layer = fit_cross_fitted_layer(
        examples.get_relevance_inputs(), np.zeros_like(targets), targets, prior_scales, fingerprints
    )
    relevance = RelevanceFilter(layer, 0, fingerprints[~is_irrelevant], fingerprints[is_irrelevant])
    log_odds = relevance.compute_log_odds(examples)
    # With this method, a new relevant mention exceeds the quantile at the stated rate on average.
    quantile = np.quantile(log_odds[~is_irrelevant], 1 - MAX_RELEVANT_LOSS, method="weibull")
    relevance.threshold = float(quantile)
    is_removed = log_odds > relevance.threshold
    recall, loss = float(is_removed[is_irrelevant].mean()), float(is_removed[~is_irrelevant].mean())
    return RelevanceFit(relevance if recall >= MIN_IRRELEVANT_RECALL else None, recall, 1 - loss)


def _is_informative(logits: np.ndarray, y_true: np.ndarray) -> bool:
    """Return whether `logits` have a lower log loss than the class shares alone.

    On arbitrary labels, accuracy rises by chance half of the time.
    """
    predicted = softmax(logits)[np.arange(len(y_true)), y_true]
    class_shares = np.bincount(y_true)[y_true] / len(y_true)
    return bool(np.log(predicted / class_shares + 1e-12).mean() > 0)


def _measure_spread(embeddings: np.ndarray) -> float:
    """Return the RMS distance from the mean, which is small for a narrow subject."""
    return max(float(np.sqrt(embeddings.var(axis=0).sum())), 0.1)


def _select_anchors(population: Features, examples: Features, count: int) -> Features:
    rows = np.sort(np.unique(population.fingerprints, return_index=True)[1])
    is_unlabeled = ~np.isin(population.fingerprints[rows], examples.fingerprints)
    return population.select_rows(rows[is_unlabeled][:count])


def _match_class_shares(logits: np.ndarray) -> np.ndarray:
    """Return offsets with which the shares of the predicted classes equal the mean probabilities.

    The fit makes the mean probabilities agree with the sample. A plain argmax would overcount the
    majority class.
    """
    expected_shares, offsets = softmax(logits).mean(axis=0), np.zeros(3)
    for _ in range(10):
        for label, share in enumerate(expected_shares):
            rivals = np.delete(logits + offsets, label, axis=1).max(axis=1)
            offsets[label] = np.quantile(rivals - logits[:, label], share)
    return np.asarray(offsets - offsets.mean())
