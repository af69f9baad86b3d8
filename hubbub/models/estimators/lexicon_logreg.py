"""Logistic regression on the presence of lexicon entries."""

from collections.abc import Sequence

import numpy as np

from hubbub.models.base import ProgressCallback
from hubbub.models.estimators.base import PositiveFloat, get_sample_size_warnings
from hubbub.models.estimators.lexical import LexiconEstimator
from hubbub.models.estimators.linear import LinearLayer, create_linear_field, fit_logistic


class LexiconLogReg(LexiconEstimator, kw_only=True):
    c: PositiveFloat = 1.0
    balanced: bool = False

    linear_: LinearLayer = create_linear_field()

    def _fit(self, texts: Sequence[str], columns: np.ndarray, progress: ProgressCallback) -> None:
        docs = self.tokenize_texts(texts, progress)
        self._fit_entries(docs, columns)
        progress("Fitting", 0, 1)
        self.linear_ = fit_logistic(
            self._count_entries(docs).sign(), columns, self.c, self.balanced
        )

    def get_warnings(self, text_count: int) -> list[str]:
        return super().get_warnings(text_count) + get_sample_size_warnings(
            text_count, len(self.entries_)
        )

    def decision_function(self, texts: Sequence[str]) -> np.ndarray:
        return self.linear_(self._count_entries(self.tokenize_texts(texts)).sign())

    def get_ngram_weights(self) -> tuple[list[str], np.ndarray]:
        return list(self.entries_), self.linear_.weights
