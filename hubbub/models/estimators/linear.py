"""A linear layer, and logistic regression to fit one."""

import warnings
from typing import Any

import numpy as np
from msgspec import Struct, field

from hubbub.models.estimators.base import create_array_field


class LinearLayer(Struct, eq=False):
    weights: np.ndarray = create_array_field()  # one row per feature, one column per class
    bias: np.ndarray = create_array_field()

    def __call__(self, features: Any) -> np.ndarray:
        return np.asarray(features @ self.weights + self.bias)


def create_linear_field() -> Any:
    return field(default_factory=LinearLayer)


def fit_logistic(
    features: Any, columns: np.ndarray, c: float, balanced: bool = False
) -> LinearLayer:
    from sklearn.linear_model import LogisticRegression

    regression = LogisticRegression(
        C=c, solver="newton-cg", tol=1e-5, class_weight="balanced" if balanced else None
    )
    with warnings.catch_warnings(action="ignore"):  # line search warnings near the optimum
        regression.fit(features, columns)
    weights, bias = regression.coef_.T, regression.intercept_
    if len(bias) == 1:  # two classes share one column
        weights, bias = np.hstack([-weights, weights]) / 2, np.r_[-bias, bias] / 2
    return LinearLayer(np.ascontiguousarray(weights, np.float32), bias.astype(np.float32))
