"""Word embeddings and convolutions. JAX trains the network; NumPy scores with it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta, field

from hubbub.models.base import ProgressCallback
from hubbub.models.estimators.base import (
    Count,
    Estimator,
    PositiveFloat,
    require_ngrams,
    select_validation_rows,
)
from hubbub.models.features.preprocessing import Tokens, get_min_token_count
from hubbub.models.features.skipgrams import find_frequent_ngrams

Weights = dict[str, np.ndarray]
Size = Annotated[int, Meta(ge=4, le=1024)]

_WIDTHS = (1, 2, 3)
_DROPOUT = 0.5
_WORD_DROPOUT = 0.2
_EARLY_STOPPING_EPOCHS = 2


def _run_forward_pass(xp: Any, weights: Weights, ids: Any, dropout_mask: Any = 1) -> Any:
    """Return logits. `xp` is numpy or jax.numpy. Token id 0 is padding."""
    words = weights["embeddings"][ids] * (ids > 0)[:, :, None]
    pooled = []
    for width in _WIDTHS:
        indexes = ids.shape[1] - width + 1
        windows = xp.concatenate([words[:, n : n + indexes] for n in range(width)], axis=2)
        filters = weights[f"filters{width}"]
        responses = windows.reshape(-1, filters.shape[0]) @ filters
        pooled.append(responses.reshape(len(ids), indexes, filters.shape[1]).max(axis=1))
    hidden = xp.maximum(xp.concatenate(pooled, axis=1) + weights["filter_bias"], 0)
    return (hidden * dropout_mask) @ weights["output"] + weights["output_bias"]


class Cnn(Estimator, kw_only=True):
    required_modules: ClassVar[dict[str, str]] = {"jax": "cnn", "optax": "cnn"}
    is_slow_to_fit: ClassVar[bool] = True

    length: Size = 23
    features: Count = 30_000
    dimensions: Size = 48
    filters: Size = 64
    epochs: Count = 20
    rate: PositiveFloat = 0.002

    words_: list[str] = field(default_factory=list)
    weights_: Weights = field(default_factory=dict)

    def _fit(self, texts: Sequence[str], columns: np.ndarray, progress: ProgressCallback) -> None:
        import jax
        import optax

        docs = self.tokenize_texts(texts, progress)
        min_count = get_min_token_count(self.lang)
        self.words_ = require_ngrams(
            find_frequent_ngrams(docs, n=1, limit=self.features, min_count=min_count)
        )
        ids, is_validation = self._encode_documents(docs), select_validation_rows(len(docs))
        generator = np.random.default_rng(0)
        optimizer = optax.adam(self.rate)
        cross_entropy = optax.softmax_cross_entropy_with_integer_labels

        def compute_loss(weights: Weights, ids: Any, columns: Any, dropout_mask: Any) -> Any:
            return cross_entropy(
                _run_forward_pass(jax.numpy, weights, ids, dropout_mask), columns
            ).mean()

        def run_step(weights: Weights, state: Any, *batch: Any) -> Any:
            updates, state = optimizer.update(jax.grad(compute_loss)(weights, *batch), state)
            return optax.apply_updates(weights, updates), state

        compiled_step = jax.jit(run_step, donate_argnums=(0, 1))
        weights = jax.device_put(self._initialize_weights(generator))
        state = optimizer.init(weights)
        best_loss, best_epoch = np.inf, 0
        for epoch in range(self.epochs):
            batches = _create_batches(np.flatnonzero(~is_validation), generator)
            for done, rows in enumerate(batches):
                progress(f"Epoch {epoch + 1}", done, len(batches))
                batch_ids = ids[rows] * (generator.random(ids[rows].shape) >= _WORD_DROPOUT)
                dropout_mask = (
                    generator.random((len(rows), len(_WIDTHS) * self.filters)) >= _DROPOUT
                )
                batch = batch_ids, columns[rows], dropout_mask / np.float32(1 - _DROPOUT)
                weights, state = compiled_step(weights, state, *batch)
            epoch_weights = {name: np.array(array) for name, array in weights.items()}
            # With no validation rows, the last epoch is kept.
            new_loss = -float(epoch)
            if is_validation.any():
                new_loss = float(
                    cross_entropy(
                        _compute_logits(epoch_weights, ids[is_validation]), columns[is_validation]
                    ).mean()
                )
            if new_loss < best_loss or not epoch:
                best_loss, best_epoch, self.weights_ = new_loss, epoch, epoch_weights
            elif epoch - best_epoch >= _EARLY_STOPPING_EPOCHS:
                break

    def _initialize_weights(self, generator: np.random.Generator) -> Weights:
        hidden = len(_WIDTHS) * self.filters
        weights = {
            "embeddings": generator.normal(0, 0.05, (len(self.words_) + 1, self.dimensions)),
            "filter_bias": np.zeros(hidden),
            "output": generator.normal(0, hidden**-0.5, (hidden, len(self.classes_))),
            "output_bias": np.zeros(len(self.classes_)),
        }
        for width in _WIDTHS:
            inputs = width * self.dimensions
            weights[f"filters{width}"] = generator.normal(0, inputs**-0.5, (inputs, self.filters))
        return {name: array.astype(np.float32) for name, array in weights.items()}

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        return {word: n for n, word in enumerate(self.words_, start=1)}

    def _encode_documents(self, docs: Sequence[Tokens]) -> np.ndarray:
        ids = np.zeros((len(docs), self.length), np.int32)
        for row, doc in zip(ids, docs, strict=True):
            known = list(filter(None, map(self._word_ids.get, doc)))[: self.length]
            row[: len(known)] = known
        return ids

    def decision_function(self, texts: Sequence[str]) -> np.ndarray:
        return _compute_logits(self.weights_, self._encode_documents(self.tokenize_texts(texts)))

    def get_ngram_weights(self) -> tuple[list[str], np.ndarray]:
        probe_ids = self._encode_documents([[], *([word] for word in self.words_)])
        logits = _compute_logits(self.weights_, probe_ids)
        return self.words_, logits[1:] - logits[0]


def _create_batches(rows: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Shuffle `rows` into batches of equal size, because JAX recompiles for each size."""
    size = int(np.clip(len(rows) // 100, 16, 256))
    return np.resize(generator.permutation(rows), (max(10, -(-len(rows) // size)), size))


def _compute_logits(weights: Weights, ids: np.ndarray) -> np.ndarray:
    parts = np.array_split(ids, len(ids) // 256 + 1)
    return np.vstack([_run_forward_pass(np, weights, part) for part in parts])
