"""Classification metrics with bootstrap confidence intervals."""

from collections.abc import Sequence

import numpy as np

from hubbub.models.serialization import Predictions
from hubbub.posts import SENTIMENTS

_BOOTSTRAP_SAMPLES = 2000


def compute_confusion_matrix(predictions: Predictions) -> np.ndarray:
    """Return counts with one row per true sentiment and one column per predicted sentiment."""
    return np.bincount(_get_cell_indexes(predictions), minlength=9).reshape(3, 3)


def compute_metrics(predictions: Predictions) -> dict[str, float | None]:
    """Return metrics by name. A class absent from `y_true` has no F1 and is not in the means."""
    matrix = compute_confusion_matrix(predictions)
    present, f1 = matrix.sum(axis=1) > 0, _compute_f1(matrix)
    low, high = _compute_interval(_compute_macro_f1(_bootstrap_matrices([predictions])[0], present))
    accuracy_low, accuracy_high = _compute_interval(
        _compute_accuracy(_bootstrap_matrices([predictions])[0])
    )
    net_weights = np.array([-1, 0, 1]) / matrix.sum()
    metrics = {
        "accuracy": _compute_accuracy(matrix),
        "accuracy_low": accuracy_low,
        "accuracy_high": accuracy_high,
        "macro_f1": _compute_macro_f1(matrix, present),
        "macro_f1_low": low,
        "macro_f1_high": high,
        **{f"f1_{name}": f1[n] if present[n] else None for n, name in enumerate(SENTIMENTS)},
        "f1_pos_neg": f1[[0, 2]].mean() if present[[0, 2]].all() else None,
        "macro_recall": (matrix.diagonal()[present] / matrix.sum(axis=1)[present]).mean(),
        "net_error": (matrix.sum(axis=0) - matrix.sum(axis=1)) @ net_weights,
    }
    return {
        name: None if value is None else round(float(value), 4) for name, value in metrics.items()
    }


def is_significantly_worse(predictions: Predictions, best: Predictions) -> bool:
    """Return whether a paired bootstrap puts the macro-F1 below that of `best` at 95%."""
    present = compute_confusion_matrix(best).sum(axis=1) > 0
    candidate_f1, other = (
        _compute_macro_f1(matrices, present)
        for matrices in _bootstrap_matrices([predictions, best])
    )
    return _compute_interval(other - candidate_f1)[0] > 0


def _get_cell_indexes(predictions: Predictions) -> np.ndarray:
    return np.asarray(3 * predictions.y_true.astype(np.int64) + predictions.y_pred)


def _bootstrap_matrices(prediction_sets: Sequence[Predictions]) -> list[np.ndarray]:
    """Return confusion matrices for each set of predictions, over the same resamples.

    Texts in the same cells are interchangeable, so sampling the cell counts is equivalent to
    sampling texts, and its cost does not depend on the number of texts.
    """
    cell_combinations, counts = np.unique(
        np.stack([*map(_get_cell_indexes, prediction_sets)]), axis=1, return_counts=True
    )
    draws = np.random.default_rng(0).multinomial(
        counts.sum(), counts / counts.sum(), _BOOTSTRAP_SAMPLES
    )
    return [(draws @ np.eye(9)[cells]).reshape(-1, 3, 3) for cells in cell_combinations]


def _get_true_positives(matrices: np.ndarray) -> np.ndarray:
    return matrices.diagonal(axis1=-2, axis2=-1)


def _compute_accuracy(matrices: np.ndarray) -> np.ndarray:
    return np.asarray(_get_true_positives(matrices).sum(axis=-1) / matrices.sum(axis=(-2, -1)))


def _compute_f1(matrices: np.ndarray) -> np.ndarray:
    true_and_predicted = matrices.sum(axis=-1) + matrices.sum(axis=-2)
    return np.asarray(2 * _get_true_positives(matrices) / np.maximum(true_and_predicted, 1))


def _compute_macro_f1(matrices: np.ndarray, present: np.ndarray) -> np.ndarray:
    return np.asarray(_compute_f1(matrices)[..., present].mean(axis=-1))


def _compute_interval(values: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(values, [0.025, 0.975])
    return float(low), float(high)
