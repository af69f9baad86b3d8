"""Evaluates a model on labeled texts that it was not trained on."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hubbub.errors import InvalidInputError
from hubbub.models.base import Model, NoteCallback
from hubbub.models.datasets.dataset import Dataset
from hubbub.models.evaluation import metrics
from hubbub.models.pretrained import PRETRAINED_MODEL_NAMES
from hubbub.models.serialization import Predictions
from hubbub.models.trained_model import (
    apply_thresholds,
    get_classes,
    get_training_record,
    has_probabilities,
    predict_with_scores,
)
from hubbub.posts import SENTIMENTS

_PREDICTION_BATCH_SIZE = 5000


@dataclass(frozen=True)
class Evaluation:
    title: str
    model: Model
    predictions: Predictions

    def to_row(self) -> dict[str, Any]:
        training = get_training_record(self.model)
        on_train = metrics.compute_metrics(training.on_train) if training else {}
        matrix = metrics.compute_confusion_matrix(self.predictions)
        return {
            "model": self.title,
            "test_texts": len(self.predictions.y_true),
            **metrics.compute_metrics(self.predictions),
            "train_texts": training.text_count if training else None,
            "train_accuracy": on_train.get("accuracy"),
            "train_macro_f1": on_train.get("macro_f1"),
            "train_seconds": round(training.seconds, 2) if training else None,
            "posts_per_second": round(self.predictions.posts_per_second),
            **{
                f"{true_class}_as_{predicted_class}": int(matrix[row, column])
                for row, true_class in enumerate(SENTIMENTS)
                for column, predicted_class in enumerate(SENTIMENTS)
            },
        }


def predict_dataset(model: Model, dataset: Dataset, lang: str) -> Predictions:
    predict_with_scores(model, ["test"], lang)  # excludes loading from the timing
    started = time.perf_counter()
    parts = [
        predict_with_scores(model, dataset.texts[start : start + _PREDICTION_BATCH_SIZE], lang)
        for start in range(0, len(dataset), _PREDICTION_BATCH_SIZE)
    ]
    speed = len(dataset) / (time.perf_counter() - started)
    y_pred, scores = map(np.concatenate, zip(*parts, strict=True))
    return Predictions(dataset.labels, y_pred, scores, speed)


def evaluate_model(
    model: Model,
    dataset: Dataset | None,
    lang: str,
    thresholds: Sequence[str],
    notify: NoteCallback,
) -> Evaluation:
    """Evaluate `model` on `dataset` or, if that is None, on its held-out test set."""
    if dataset is not None:
        predictions = predict_dataset(model, dataset, lang)
    elif (training := get_training_record(model)) and training.on_test:
        predictions = training.on_test
    else:
        raise InvalidInputError(f"{model.name} has no held-out test set. Provide a labeled file.")
    classes, present_classes = get_classes(model), np.unique(predictions.y_true).tolist()
    y_pred = predictions.y_pred
    if present_classes == [0, 2] and len(classes) == 3:
        notify(f"The texts have no neutrals, so {model.name} is limited to the other two classes.")
        classes = present_classes
        polar_labels = np.where(predictions.scores[:, 0] > predictions.scores[:, 2], 0, 2)
        y_pred = np.where(y_pred == 1, polar_labels, y_pred)
    if missing_classes := [SENTIMENTS[n] for n in present_classes if n not in classes]:
        notify(
            f"{model.name} has two classes, so every {missing_classes[0]} text counts as its error."
        )
    limits = parse_thresholds(thresholds, classes, has_probabilities(model))
    y_pred = apply_thresholds(y_pred, predictions.scores, classes, limits)
    adjusted = Predictions(
        predictions.y_true, y_pred, predictions.scores, predictions.posts_per_second
    )
    return Evaluation(model.name, model, adjusted)


def exclude_training_texts(
    models: Sequence[Model], dataset: Dataset, notify: NoteCallback
) -> Dataset:
    for model in models:
        if (training := get_training_record(model)) is None:
            if model.name in PRETRAINED_MODEL_NAMES:
                notify(
                    "If these texts are public, pretrained models may have been trained on them."
                )
            continue
        seen = np.isin(dataset.fingerprints, training.fingerprints)
        if seen.all():
            raise InvalidInputError(
                f"{model.name} was trained on all of these texts, so they cannot test it. "
                "Provide other texts, or none to use its held-out test set."
            )
        if seen.any():
            notify(f"Excluded {seen.sum():,} texts that {model.name} was trained on.")
            dataset = dataset.select_rows(~seen)
    return dataset


def parse_thresholds(
    arguments: Sequence[str], classes: Sequence[int], are_probabilities: bool
) -> Mapping[str, float]:
    """Parse "negative=0.4". A bare number sets the outer classes, or the last of two."""
    names = [SENTIMENTS[n] for n in classes]
    thresholds: dict[str, float] = {}
    for item in arguments:
        name, _, number = item.rpartition("=")
        try:
            value = float(number)
        except ValueError:
            value = np.nan
        if not np.isfinite(value) or name not in ("", *names):
            raise InvalidInputError(
                f"Invalid threshold {item!r}. Use the form {names[0]}=0.4, "
                f"for one of: {', '.join(names)}."
            )
        if are_probabilities and not 0 <= value <= 1:
            raise InvalidInputError(f"The threshold {item} must be a probability from 0 to 1.")
        outer_classes = [names[0], names[-1]] if len(names) == 3 else names[-1:]
        thresholds |= dict.fromkeys([name] if name else outer_classes, value)
    return thresholds
