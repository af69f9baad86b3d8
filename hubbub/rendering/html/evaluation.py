"""A self-contained HTML page of model evaluations, with no scripts or external resources."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.metrics import auc, average_precision_score, precision_recall_curve, roc_curve

from hubbub.models.evaluation.evaluator import Evaluation
from hubbub.models.evaluation.metrics import compute_confusion_matrix
from hubbub.posts import SENTIMENTS
from hubbub.rendering.html.environment import render_template

# A color-blind-safe palette. Curves are drawn for at most this many models.
COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#888888")
MAX_CURVE_POINTS = 300
PLOT_SIZE = 260
COLUMN_TITLES = {
    "model": "Model",
    "macro_f1": "Macro-F1",
    "macro_f1_low": "95%: from",
    "macro_f1_high": "to",
    "train_macro_f1": "Macro-F1 on training texts",
    "accuracy": "Accuracy",
    "train_accuracy": "Accuracy on training texts",
    **{f"f1_{name}": f"F1 {name}" for name in SENTIMENTS},
    "f1_pos_neg": "Mean F1 of positive and negative",
    "net_error": "Error in net",
    "train_seconds": "Training, s",
    "posts_per_second": "Posts/s",
}


class Curve(NamedTuple):
    summary: str
    points: str  # in SVG coordinates


def render_evaluation_page(evaluations: Sequence[Evaluation], notes: Sequence[str] = ()) -> str:
    rows = map(Evaluation.to_row, evaluations)
    return render_template(
        "evaluation.html",
        text_count=len(evaluations[0].predictions.y_true),
        notes=notes,
        columns=COLUMN_TITLES.values(),
        rows=[[row[name] for name in COLUMN_TITLES] for row in rows],
        titles=[evaluation.title for evaluation in evaluations],
        matrices=[compute_confusion_matrix(each.predictions).tolist() for each in evaluations],
        roc_curves=_compute_curves(evaluations, _compute_roc_curve),
        precision_recall_curves=_compute_curves(evaluations, _compute_precision_recall_curve),
        sentiments=SENTIMENTS,
        colors=COLORS,
        size=PLOT_SIZE,
    )


def _compute_curves(
    evaluations: Sequence[Evaluation], compute: Callable[[np.ndarray, np.ndarray], Curve]
) -> dict[str, list[Curve]]:
    """Return the one-versus-rest curve of each model, by sentiment."""
    classes = np.unique(evaluations[0].predictions.y_true).tolist()
    drawn = [evaluation.predictions for evaluation in evaluations[: len(COLORS)]]
    return {
        SENTIMENTS[label]: [compute(each.y_true == label, each.scores[:, label]) for each in drawn]
        for label in (classes if len(classes) > 1 else ())
    }


def _compute_roc_curve(y_true: np.ndarray, scores: np.ndarray) -> Curve:
    false_positive_rates, true_positive_rates, _ = roc_curve(y_true, scores)
    area = auc(false_positive_rates, true_positive_rates)
    return Curve(f"AUC {area:.3f}", _format_points(false_positive_rates, true_positive_rates))


def _compute_precision_recall_curve(y_true: np.ndarray, scores: np.ndarray) -> Curve:
    precision, recall, _ = precision_recall_curve(y_true, scores)
    average = average_precision_score(y_true, scores)
    # The last point, precision 1 at recall 0, is a convention and not a measurement.
    return Curve(f"average {average:.3f}", _format_points(recall[:-1], precision[:-1]))


def _format_points(xs: np.ndarray, ys: np.ndarray) -> str:
    indexes = np.unique(np.linspace(0, len(xs) - 1, MAX_CURVE_POINTS).round().astype(int))
    return " ".join(f"{PLOT_SIZE * xs[i]:.1f},{PLOT_SIZE * (1 - ys[i]):.1f}" for i in indexes)
