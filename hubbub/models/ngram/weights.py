"""One language's n-gram weights: inference, and conversion to and from plain arrays."""

import threading
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hubbub.errors import ConfigurationError, InvalidInputError
from hubbub.models.ngram import features
from hubbub.models.ngram.formats import CURRENT_FORMAT, FORMATS
from hubbub.models.windowing import Probabilities, average_windows, split_target_windows
from hubbub.posts import HANDLE_PLACEHOLDER, TARGET_MARKER

QUANTIZATION_STEP = 1 / 64  # weights are integer multiples of this, so that they compress well
_CACHE_BITS = 18


def softmax(logits: NDArray[np.floating[Any]]) -> Probabilities:
    columns = np.ascontiguousarray(logits.T)  # NumPy is slow along a short axis
    odds = np.exp(columns - columns.max(axis=0))
    probabilities: Probabilities = (odds / odds.sum(axis=0)).T.astype(np.float32)
    return probabilities


class NgramWeights:
    """Each feature's negative and positive logit, relative to neutral.

    The two are handled as one complex number, so that one lookup and one sum serve both.
    """

    def __init__(
        self,
        table: NDArray[np.int16],
        bias: NDArray[np.float32],
        format_version: int = CURRENT_FORMAT,
    ) -> None:
        self.table = table  # one row for each slot, in units of QUANTIZATION_STEP
        self.bias = bias  # one logit for each sentiment
        self.format_version = format_version
        # A direct-mapped cache of the sum of each word's context-free features.
        self._cached_hashes = np.zeros(1 << _CACHE_BITS, np.uint64)
        self._cached_weights = np.zeros(1 << _CACHE_BITS, np.complex64)
        self._cache_lock = threading.Lock()

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {"format": np.array(self.format_version), "table": self.table, "bias": self.bias}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        if (format_version := int(arrays["format"])) not in FORMATS:
            raise ConfigurationError(
                f"N-gram weights of format {format_version} need a newer release. Upgrade Hubbub."
            )
        table, bias = arrays["table"], arrays["bias"]
        if table.shape != (1 << features.SLOT_BITS, 2) or bias.shape != (3,):
            raise InvalidInputError("The n-gram weights are damaged. Train the model again.")
        return cls(np.ascontiguousarray(table, np.int16), bias.astype(np.float32), format_version)

    def predict_probabilities(self, texts: Sequence[str]) -> Probabilities:
        if not FORMATS[self.format_version].has_target_features:
            texts = [text.replace(TARGET_MARKER, HANDLE_PLACEHOLDER) for text in texts]
        windows, window_counts = split_target_windows(texts)
        return average_windows(softmax(self.compute_logits(windows)), window_counts)

    def compute_logits(self, windows: Sequence[str]) -> NDArray[np.float32]:
        chunks = features.tokenize_in_chunks(windows, self.format_version)
        logits = np.zeros((len(windows), 3), np.float32)
        if sums := list(map(self._sum_weights, chunks)):
            logits[:, ::2] = np.concatenate(sums).view(np.float32).reshape(-1, 2)
        return logits * QUANTIZATION_STEP + self.bias

    def _gather_weights(self, slots: features.Indexes) -> NDArray[np.complex64]:
        rows = self.table.view(np.int32).ravel().take(slots)
        return rows.view(np.int16).astype(np.float32).view(np.complex64)

    def _sum_weights(self, tokens: features.Tokens) -> NDArray[np.complex64]:
        weights = self._get_word_weights(tokens)
        negated = tokens.find_negated_tokens()
        weights[negated.token_indexes] *= features.NEGATED_WEIGHT
        for token_indexes, slots in (negated, *tokens.find_target_features()):
            weights[token_indexes] += self._gather_weights(slots)
        weights += self._gather_weights(tokens.compute_bigram_slots())
        sums: NDArray[np.complex64] = tokens.sum_by_text(weights) * tokens.compute_length_norms()
        return sums

    def _get_word_weights(self, tokens: features.Tokens) -> NDArray[np.complex64]:
        indexes = features.compute_slots(tokens.hashes, _CACHE_BITS)
        with self._cache_lock:
            weights = self._cached_weights.take(indexes)
            missed = np.flatnonzero(self._cached_hashes.take(indexes) != tokens.hashes)
            if len(missed):
                words, slots, values = tokens.compute_word_features(missed)
                parts = self._gather_weights(slots)
                weights.real[missed] = np.bincount(words, parts.real * values)
                weights.imag[missed] = np.bincount(words, parts.imag * values)
                kept = missed[np.unique(indexes[missed], return_index=True)[1]]
                self._cached_hashes[indexes[kept]] = tokens.hashes[kept]
                self._cached_weights[indexes[kept]] = weights[kept]
        return weights
