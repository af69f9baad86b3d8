"""A keyword's fitted adapter, and the model that applies it."""

import hashlib
from collections.abc import Sequence
from typing import Self, cast

import numpy as np
from msgspec import Struct

from hubbub.model_id import ModelId
from hubbub.models.base import Scores
from hubbub.models.ngram.weights import softmax
from hubbub.models.pretrained import DEFAULT_MODEL, load_pretrained
from hubbub.models.pretrained.balanced import BalancedModel
from hubbub.models.serialization import pack_value, unpack_value
from hubbub.models.tuning.features import Features

VERSION_SEPARATOR = "+"


class CrossFittedLayer(Struct, eq=False):
    """One linear layer per cross-validation fold, then one fitted to all examples.

    A training text is scored by the layer of the fold that held it out. Stored scores are
    therefore never in-sample, which keeps the bias-corrected intervals valid.
    """

    weights: np.ndarray  # [layer, input, output]
    biases: np.ndarray  # [layer, output]
    fingerprints: np.ndarray  # of the training texts, sorted
    folds: np.ndarray  # the fold of each fingerprint

    def compute_outputs(self, inputs: np.ndarray, fingerprints: np.ndarray) -> np.ndarray:
        positions = np.searchsorted(self.fingerprints, fingerprints)
        is_seen = self.fingerprints.take(positions, mode="clip") == fingerprints
        layers = np.where(is_seen, self.folds.take(positions, mode="clip"), -1)
        outputs = np.empty((len(inputs), self.biases.shape[1]))
        for layer in np.unique(layers):
            rows = layers == layer
            outputs[rows] = (
                inputs[rows].astype(np.float64) @ self.weights[layer] + self.biases[layer]
            )
        return outputs


class SentimentAdapter(Struct, eq=False):
    layer: CrossFittedLayer  # its outputs are added to the model's logits
    offsets: np.ndarray  # per class; they make the predicted class shares unbiased

    def compute_logits(self, features: Features) -> np.ndarray:
        shifts = self.layer.compute_outputs(features.get_sentiment_inputs(), features.fingerprints)
        return np.asarray(features.logits + shifts + self.offsets)


class RelevanceFilter(Struct, eq=False):
    layer: CrossFittedLayer  # its outputs are the logits of relevant and irrelevant
    threshold: float
    # Fingerprints of the texts whose relevance the user has decided.
    relevant: np.ndarray
    irrelevant: np.ndarray

    def compute_log_odds(self, features: Features) -> np.ndarray:
        logits = self.layer.compute_outputs(features.get_relevance_inputs(), features.fingerprints)
        return np.asarray(logits[:, 1] - logits[:, 0])

    def predict_irrelevant(self, features: Features) -> np.ndarray:
        predicted = self.compute_log_odds(features) > self.threshold
        predicted |= np.isin(features.fingerprints, self.irrelevant)
        return np.asarray(predicted & ~np.isin(features.fingerprints, self.relevant))


class Adapter(Struct, eq=False):
    """Persisted by field name. A part that did not pass cross-validation is None."""

    sentiment: SentimentAdapter | None
    relevance: RelevanceFilter | None

    def to_bytes(self) -> bytes:
        return pack_value(self)

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        return unpack_value(content, cls, "The stored adapter")


def load_base_model() -> BalancedModel:
    return cast("BalancedModel", load_pretrained(DEFAULT_MODEL))


def is_current_version(model_id: ModelId) -> bool:
    """Return whether `model_id` is a tuned model of the installed base model."""
    return (model_id.version or "").startswith(load_base_model().version + VERSION_SEPARATOR)


class TunedModel:
    """`base` with an adapter. Its version is the base version, "+", and a hash of the adapter."""

    def __init__(self, base: BalancedModel, adapter: Adapter) -> None:
        self._base, self._adapter = base, adapter
        self.name, self.languages = base.name, base.languages
        digest = hashlib.sha256(adapter.to_bytes()).hexdigest()[:8]
        self.version = f"{base.version}{VERSION_SEPARATOR}{digest}"

    def score(self, texts: Sequence[str], langs: Sequence[str]) -> Scores:
        encoding = self._base.encode(texts, langs)
        features = Features.from_encoding(texts, encoding)
        sentiment, relevance = self._adapter.sentiment, self._adapter.relevance
        probabilities = softmax(
            sentiment.compute_logits(features) if sentiment else features.logits
        )
        return Scores(
            labels=probabilities.argmax(axis=1).astype(np.int8),
            probabilities=probabilities,
            emotions=encoding.emotions,
            is_irrelevant=relevance.predict_irrelevant(features) if relevance else None,
        )
