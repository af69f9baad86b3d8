"""The method of the pretrained `fast` model, trained from zero or from the pretrained weights."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec import field

from hubbub.errors import InvalidInputError
from hubbub.models.base import ProgressCallback
from hubbub.models.estimators.base import (
    Estimator,
    PositiveFloat,
    create_array_field,
)
from hubbub.models.features.skipgrams import find_frequent_phrases
from hubbub.models.ngram.weights import NgramWeights
from hubbub.models.pretrained.fast import FastModel

_MAX_EXPLAINED_PHRASES = 20_000


class FastEstimator(Estimator, kw_only=True):
    penalty: PositiveFloat = 0.3

    # The weights' arrays, without the table's all-zero rows.
    arrays_: dict[str, np.ndarray] = field(default_factory=dict)
    kept_rows_: np.ndarray = create_array_field()  # a bit for each row
    phrases_: list[str] = field(default_factory=list)  # features are hashed, and so have no names

    def prepare_texts(self, texts: Sequence[str]) -> Sequence[str]:
        """Keep the target marker, for which the n-gram weights have features."""
        return texts

    def _get_initial_weights(self) -> NgramWeights | None:
        return None

    def _fit(self, texts: Sequence[str], columns: np.ndarray, progress: ProgressCallback) -> None:
        from hubbub.models.ngram.training import train_ngram_weights

        progress("Fitting", 0, 1)
        labels = np.array(self.classes_, np.int8)[columns]
        arrays = train_ngram_weights(
            texts, labels, initial_weights=self._get_initial_weights(), penalty=self.penalty
        ).to_arrays()
        kept = arrays["table"].any(axis=1)
        self.arrays_, self.kept_rows_ = arrays | {"table": arrays["table"][kept]}, np.packbits(kept)
        self.phrases_ = find_frequent_phrases(super().prepare_texts(texts), _MAX_EXPLAINED_PHRASES)

    @cached_property
    def _weights(self) -> NgramWeights:
        kept, rows = np.unpackbits(self.kept_rows_).astype(bool), self.arrays_["table"]
        table = np.zeros((len(kept), rows.shape[1]), rows.dtype)
        table[kept] = rows
        return NgramWeights.from_arrays(self.arrays_ | {"table": table})

    def decision_function(self, texts: Sequence[str]) -> np.ndarray:
        return np.asarray(
            np.log(self._weights.predict_probabilities(texts)[:, self.classes_] + 1e-30)
        )

    def get_ngram_weights(self) -> tuple[list[str], np.ndarray]:
        logits = self.decision_function(["", *self.phrases_])
        return self.phrases_, logits[1:] - logits[0]


class FastAdaptedEstimator(FastEstimator, kw_only=True):
    penalty: PositiveFloat = 1.0

    def _get_initial_weights(self) -> NgramWeights:
        if self.lang not in FastModel.languages:
            raise InvalidInputError(
                f"The pretrained fast model does not cover {self.lang}. Use the method fast."
            )
        return FastModel().load_weights(self.lang)
