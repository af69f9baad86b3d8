"""TF-IDF and a linear support-vector machine, calibrated to give probabilities."""

from collections.abc import Sequence

import numpy as np

from hubbub.models.base import ProgressCallback
from hubbub.models.estimators.base import PositiveFloat
from hubbub.models.estimators.linear import LinearLayer, fit_logistic
from hubbub.models.estimators.logreg import LogReg


class Svm(LogReg, kw_only=True):
    c: PositiveFloat = 0.3

    def _fit(self, texts: Sequence[str], columns: np.ndarray, progress: ProgressCallback) -> None:
        from sklearn.model_selection import StratifiedKFold, cross_val_predict
        from sklearn.svm import LinearSVC

        features = self._fit_features(texts, progress)
        classifier = LinearSVC(C=self.c, class_weight="balanced", max_iter=10_000, random_state=0)
        # In-sample margins are overconfident, so calibration uses out-of-fold margins.
        folds = StratifiedKFold(min(5, np.bincount(columns).min()), shuffle=True, random_state=0)
        margins = cross_val_predict(
            classifier, features, columns, cv=folds, method="decision_function"
        )
        progress("Calibrating", 0, 1)
        calibration = fit_logistic(margins.reshape(len(texts), -1), columns, 10, self.balanced)
        classifier.fit(features, columns)
        # The SVM and its calibration compose into one linear layer.
        self.linear_ = LinearLayer(
            (classifier.coef_.T @ calibration.weights).astype(np.float32),
            calibration(classifier.intercept_).astype(np.float32),
        )
