"""Fits an estimator to labeled texts, and records its train and test results."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from hubbub.errors import InvalidInputError
from hubbub.models.base import NoteCallback, ProgressCallback, ignore_progress
from hubbub.models.datasets.dataset import Dataset
from hubbub.models.estimators.base import Estimator
from hubbub.models.estimators.registry import create_estimator
from hubbub.models.evaluation.evaluator import parse_thresholds, predict_dataset
from hubbub.models.features.lexicons import Lexicon
from hubbub.models.serialization import TrainingRecord
from hubbub.models.trained_model import TrainedModel

_TRAIN_SAMPLE_SIZE = 5000
_IMBALANCE_RATIO = 3  # the largest class over the smallest
_MIN_TEST_SIZE = 100
_FOLD_COUNT = 5
_MAX_CROSS_VALIDATED_TEXTS = 2000


@dataclass(frozen=True)
class TrainingConfig:
    method: str
    lang: str
    options: Mapping[str, object] = field(default_factory=dict)
    lexicon: Lexicon = field(default_factory=dict)
    thresholds: Sequence[str] = ()

    @property
    def title(self) -> str:
        return " ".join([self.method, *(f"{name}={value}" for name, value in self.options.items())])

    def create_estimator(self) -> Estimator:
        return create_estimator(self.method, self.lang, self.options, self.lexicon)


def validate_split(train_set: Dataset, test_set: Dataset, notify: NoteCallback) -> None:
    counts = train_set.count_classes()
    listed = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    if len(counts) < 2 or min(counts.values()) < 2:
        raise InvalidInputError(
            f"Training needs two or three classes with at least two texts each, and there are: "
            f"{listed or 'none'}. Add texts, or check `label_column`."
        )
    notify(
        f"Training on {len(train_set):,} texts ({listed}), "
        f"with {len(test_set):,} held out for testing."
    )
    if len(counts) == 2:
        notify(f"With two classes, the model labels every post {' or '.join(counts)}.")
    if max(counts.values()) >= _IMBALANCE_RATIO * min(counts.values()):
        notify(
            f"Warning: the classes are imbalanced, so accuracy overrates a model that misses "
            f"{min(counts, key=counts.__getitem__)} texts. Use macro-F1."
        )
    if len(test_set) < _MIN_TEST_SIZE:
        notify("Warning: the test set is too small for a reliable accuracy estimate.")


def train_model(
    name: str,
    config: TrainingConfig,
    train_set: Dataset,
    test_set: Dataset,
    notify: NoteCallback,
    progress: ProgressCallback = ignore_progress,
) -> TrainedModel:
    estimator = config.create_estimator()
    classes = np.unique(train_set.labels).tolist() or [0, 1, 2]
    thresholds = parse_thresholds(config.thresholds, classes, estimator.has_probabilities)
    if not len(train_set) and estimator.needs_labels:
        raise InvalidInputError(f"{config.method} requires labeled texts. Provide a file of them.")
    started = time.perf_counter()
    estimator.fit(train_set.texts, train_set.labels, progress)
    seconds = time.perf_counter() - started
    model = TrainedModel.from_estimator(name, config.method, estimator, thresholds)
    if len(train_set):
        for warning in estimator.get_warnings(len(train_set)):
            notify(warning)
        progress("Testing", 0, 1)
        model.file.training = TrainingRecord(
            trained_at=datetime.now(UTC),
            seconds=seconds,
            text_count=len(train_set),
            fingerprints=np.unique(train_set.fingerprints),
            on_test=predict_dataset(model, test_set, config.lang) if len(test_set) else None,
            on_train=predict_dataset(model, train_set.sample(_TRAIN_SAMPLE_SIZE), config.lang),
        )
    return model


def predict_out_of_fold(
    config: TrainingConfig, train_set: Dataset, progress: ProgressCallback = ignore_progress
) -> np.ndarray | None:
    """Return cross-validated probabilities for each distinct fingerprint, in sorted order.

    Returns None if the refits would be slow, or if a fold is too small to fit.
    """
    estimator = config.create_estimator()
    if estimator.is_slow_to_fit or len(train_set) > _MAX_CROSS_VALIDATED_TEXTS:
        return None
    _, first_rows, groups = np.unique(
        train_set.fingerprints, return_index=True, return_inverse=True
    )
    folds = train_set.labels[first_rows].argsort(kind="stable").argsort() % _FOLD_COUNT
    probabilities = np.empty((len(first_rows), 3), np.float32)
    for fold in np.unique(folds):
        progress("Cross-validating", fold, _FOLD_COUNT)
        fold_set = train_set.select_rows(folds[groups] != fold)
        if np.bincount(fold_set.labels, minlength=3)[np.unique(train_set.labels)].min() < 2:
            return None
        try:
            estimator.fit(fold_set.texts, fold_set.labels)
        except InvalidInputError:  # no word occurs often enough
            return None
        model = TrainedModel.from_estimator("fold", config.method, estimator)
        texts = [train_set.texts[row] for row in first_rows[folds == fold]]
        labels, scores = model.predict_with_scores(texts)
        probabilities[folds == fold] = scores if estimator.has_probabilities else np.eye(3)[labels]
    return probabilities
