"""Terminal output of the `model` commands."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hubbub.models.evaluation import metrics
from hubbub.models.evaluation.comparison import build_ranking_rows
from hubbub.models.evaluation.evaluator import Evaluation
from hubbub.models.evaluation.explanation import WeightedTerms
from hubbub.models.trained_model import get_training_record
from hubbub.posts import SENTIMENTS, Sentiment
from hubbub.rendering.terminal import OutputFormat, print_rows, print_stderr
from hubbub.services.training import SavedModel

METRIC_TITLES = {
    "accuracy": "accuracy",
    "macro_f1": "macro-F1",
    "f1_negative": "F1 negative",
    "f1_neutral": "F1 neutral",
    "f1_positive": "F1 positive",
    "f1_pos_neg": "mean F1 of positive and negative",
    "macro_recall": "macro recall",
    "net_error": "error in net sentiment",
}


class NoteLog(list[str]):
    """A note callback that prints each distinct note once, and retains it for the HTML page."""

    def __call__(self, note: str) -> None:
        if note not in self:
            self.append(note)
            print_stderr(note)


def print_saved_model(saved: SavedModel) -> None:
    backup = f" The previous model is kept as {saved.backup_path}." if saved.backup_path else ""
    print_stderr(f"Saved {saved.name}, version {saved.version}.{backup}")


def print_evaluation(evaluation: Evaluation, output_format: OutputFormat) -> None:
    if output_format is not OutputFormat.table:
        print_rows([evaluation.to_row()], output_format)
        return
    training, predictions = get_training_record(evaluation.model), evaluation.predictions
    test = metrics.compute_metrics(predictions)
    train = metrics.compute_metrics(training.on_train) if training else None
    metric_rows = (
        {"measure": title}
        | ({"train": train[key]} if train else {})
        | {"test": test[key], "95% interval": _format_interval(test, key)}
        for key, title in METRIC_TITLES.items()
        if test[key] is not None
    )
    print_rows(metric_rows, output_format)
    print()
    matrix = metrics.compute_confusion_matrix(predictions).tolist()
    matrix_rows = (
        {"true \\ predicted": true_class} | dict(zip(SENTIMENTS, counts, strict=True))
        for true_class, counts in zip(SENTIMENTS, matrix, strict=True)
        if any(counts)
    )
    print_rows(matrix_rows, output_format)
    text_count, speed = len(predictions.y_true), predictions.posts_per_second
    print(f"\nTested on {text_count:,} texts, at {speed:,.0f} posts/s.")
    if training:
        print(f"Trained on {training.text_count:,} texts in {training.seconds:.1f} s.")


def print_ranking(evaluations: Sequence[Evaluation], output_format: OutputFormat) -> None:
    rows = build_ranking_rows(evaluations)
    if output_format is not OutputFormat.table:
        print_rows(rows, output_format)
        return
    summary_rows = (
        {
            "model": row["model"],
            "macro-F1": row["macro_f1"],
            "95% interval": _format_interval(row, "macro_f1"),
            "in training": row["train_macro_f1"],
            "accuracy": row["accuracy"],
            "F1 pos/neg": row["f1_pos_neg"],
            "train s": row["train_seconds"],
            "posts/s": row["posts_per_second"],
            "clearly worse": row["clearly_worse"],
        }
        for row in rows
    )
    print_rows(summary_rows, output_format)
    print()
    class_rows = (
        {"model": row["model"], "true class": true_class, "F1": row[f"f1_{true_class}"]}
        | {f"predicted {name}": row[f"{true_class}_as_{name}"] for name in SENTIMENTS}
        for row in rows
        for true_class in SENTIMENTS
        if row[f"f1_{true_class}"] is not None
    )
    print_rows(class_rows, output_format)


def print_weighted_terms(
    terms: Mapping[Sentiment, WeightedTerms], column: str, output_format: OutputFormat
) -> None:
    rows = (
        {"sentiment": sentiment, column: term, "weight": weight}
        for sentiment, weighted_terms in terms.items()
        for term, weight in weighted_terms
    )
    print_rows(rows, output_format)


def write_evaluation_page(
    path: Path | None, evaluations: Sequence[Evaluation], notes: Sequence[str]
) -> None:
    if path:
        from hubbub.rendering.html.evaluation import render_evaluation_page

        path.write_text(render_evaluation_page(evaluations, notes), encoding="utf-8")
        print_stderr(f"Wrote {path}.")


def _format_interval(values: Mapping[str, Any], key: str) -> str:
    if f"{key}_low" not in values:
        return ""
    return f"{values[f'{key}_low']:.3f} to {values[f'{key}_high']:.3f}"
