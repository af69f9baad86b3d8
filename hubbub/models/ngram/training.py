"""Fits n-gram weights by logistic regression, from zero or from initial weights."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special

from hubbub.models.ngram import features
from hubbub.models.ngram.formats import CURRENT_FORMAT
from hubbub.models.ngram.weights import QUANTIZATION_STEP, NgramWeights
from hubbub.models.windowing import split_target_windows

type Floats = NDArray[np.float64]

_SLOT_COUNT = 1 << features.SLOT_BITS
_MAX_WINDOWS_FOR_SINGLETONS = 10_000  # with more windows, a feature that occurs once is noise


class _FeatureMatrix(NamedTuple):
    """The matrix `words @ word_features + context_features`, a tenth as large in this form."""

    words: sparse.csr_array  # by window and distinct word
    word_features: sparse.csr_array  # by distinct word and slot
    context_features: sparse.csr_array  # by window and slot

    def multiply(self, weights: NDArray[np.float32]) -> Any:
        return self.words @ (self.word_features @ weights) + self.context_features @ weights

    def multiply_transposed(self, errors: NDArray[np.float32]) -> Any:
        return self.word_features.T @ (self.words.T @ errors) + self.context_features.T @ errors

    def count_occurrences(self) -> NDArray[np.float64]:
        word_counts = np.bincount(self.words.indices, minlength=self.words.shape[1])
        counts: Floats = self.word_features.sign().T @ word_counts
        return counts + np.bincount(self.context_features.indices, minlength=_SLOT_COUNT)

    def select_slots(self, slots: features.Indexes) -> _FeatureMatrix:
        return _FeatureMatrix(
            self.words, self.word_features[:, slots], self.context_features[:, slots]
        )


def _build_sparse_matrix(
    values: Any, rows: Any, columns: Any, shape: tuple[int, int]
) -> sparse.csr_array:
    return sparse.csr_array((np.float32(values), (np.int32(rows), np.int32(columns))), shape)


def _build_feature_matrix(windows: Sequence[str]) -> _FeatureMatrix:
    """Return the matrix that `NgramWeights.compute_logits` multiplies the weights by."""
    word_ids: dict[int, int] = {}
    word_blocks, word_feature_blocks, context_blocks = [], [], []
    for tokens in features.tokenize_in_chunks(windows, CURRENT_FORMAT):
        rows = np.repeat(np.arange(len(tokens.counts)), tokens.counts)
        norms = tokens.compute_length_norms()[rows]
        negated = tokens.find_negated_tokens()
        bigrams = features.TokenFeatures(np.arange(len(rows)), tokens.compute_bigram_slots())
        indexes, slots = np.hstack([bigrams, negated, *tokens.find_target_features()])
        shape = (len(tokens.counts), _SLOT_COUNT)
        context_blocks.append(_build_sparse_matrix(norms[indexes], rows[indexes], slots, shape))

        known_count = len(word_ids)
        hashes, first_indexes, inverse = np.unique(tokens.hashes, True, True)
        ids = np.array([word_ids.setdefault(key, len(word_ids)) for key in hashes.tolist()], int)
        new_words, slots, values = tokens.compute_word_features(first_indexes[ids >= known_count])
        shape = (len(word_ids) - known_count, _SLOT_COUNT)
        word_feature_blocks.append(_build_sparse_matrix(values, new_words, slots, shape))
        norms[negated.token_indexes] *= features.NEGATED_WEIGHT
        shape = (len(tokens.counts), len(word_ids))
        word_blocks.append(_build_sparse_matrix(norms, rows, ids[inverse], shape))
    for block in word_blocks:
        block.resize((block.shape[0], len(word_ids)))
    all_blocks = (word_blocks, word_feature_blocks, context_blocks)
    return _FeatureMatrix(*(sparse.vstack(blocks, format="csr") for blocks in all_blocks))


def train_ngram_weights(
    texts: Sequence[str],
    targets: NDArray[Any],
    initial_weights: NgramWeights | None = None,
    sample_weights: Floats | None = None,
    penalty: float = 1.0,
    max_iterations: int = 80,
) -> NgramWeights:
    """Fit to `targets`: for each text, an index into SENTIMENTS or three probabilities.

    The L2 `penalty` applies to the distance from `initial_weights`, or from zero if there are none.
    """
    windows, counts = split_target_windows(texts)
    expected = np.repeat(np.eye(3)[targets] if targets.ndim == 1 else targets, counts, axis=0)
    text_weights = (1 if sample_weights is None else sample_weights) / counts
    window_weights = np.repeat(text_weights, counts)[:, None]
    offsets = initial_weights.compute_logits(windows) if initial_weights else 0

    matrix = _build_feature_matrix(windows)
    occurrences = matrix.count_occurrences().clip(max=len(windows))
    slots = np.flatnonzero(occurrences > (len(windows) > _MAX_WINDOWS_FOR_SINGLETONS))
    # Rare features are scaled up, as in TF-IDF. The stored weights include the factor.
    idf = (np.log((len(windows) + 1) / occurrences[slots]) / 5 + 0.2)[:, None]
    matrix = matrix.select_slots(slots)

    def compute_loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        weights, bias = parameters[:-3].reshape(-1, 3), parameters[-3:]
        logits = matrix.multiply((weights * idf).astype(np.float32)) + bias + offsets
        log_probabilities = special.log_softmax(logits, axis=1)
        errors = (np.exp(log_probabilities) - expected) * window_weights
        gradient = matrix.multiply_transposed(errors.astype(np.float32)) * idf + penalty * weights
        cross_entropy = -(expected * log_probabilities * window_weights).sum()
        loss = cross_entropy + penalty / 2 * (weights**2).sum()
        return loss, np.append(gradient, errors.sum(axis=0))

    parameters = optimize.minimize(
        compute_loss_and_gradient,
        np.zeros(3 * len(slots) + 3),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": max_iterations, "maxcor": 6, "ftol": 2e-5},
    ).x
    weights = parameters[:-3].reshape(-1, 3) * idf
    table, bias = np.zeros((_SLOT_COUNT, 2)), parameters[-3:]
    table[slots] = (weights[:, ::2] - weights[:, 1:2]) / QUANTIZATION_STEP
    if initial_weights:
        table, bias = table + initial_weights.table, bias + initial_weights.bias
    return NgramWeights(table.round().clip(-32767, 32767).astype(np.int16), bias.astype(np.float32))
