"""TF-IDF and logistic regression."""

from collections.abc import Sequence

import numpy as np

from hubbub.models.base import ProgressCallback
from hubbub.models.estimators.base import PositiveFloat
from hubbub.models.estimators.linear import LinearLayer, create_linear_field, fit_logistic
from hubbub.models.estimators.tfidf import TfidfEstimator


class LogReg(TfidfEstimator, kw_only=True):
    c: PositiveFloat = 4.0
    balanced: bool = False

    linear_: LinearLayer = create_linear_field()

    def _fit(self, texts: Sequence[str], columns: np.ndarray, progress: ProgressCallback) -> None:
        features = self._fit_features(texts, progress)
        self.linear_ = fit_logistic(features, columns, self.c, self.balanced)

    def decision_function(self, texts: Sequence[str]) -> np.ndarray:
        return self.linear_(self._transform_texts(texts))

    def get_ngram_weights(self) -> tuple[list[str], np.ndarray]:
        return self.grams_, self.linear_.weights
