"""Adapts a fitted estimator to the Model interface."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from hubbub.errors import ConfigurationError
from hubbub.models.base import Model, Scores
from hubbub.models.serialization import ModelFile, TrainingRecord, pack_value, unpack_value
from hubbub.posts import SENTIMENTS

if TYPE_CHECKING:
    from hubbub.models.estimators.base import Estimator


class TrainedModel:
    def __init__(self, name: str, file: ModelFile) -> None:
        self.name, self.file = name, file
        self.version, self.languages = file.version, frozenset(file.languages)

    @classmethod
    def from_estimator(
        cls,
        name: str,
        method: str,
        estimator: Estimator,
        thresholds: Mapping[str, float] | None = None,
        languages: Sequence[str] = (),
    ) -> Self:
        file = ModelFile(
            method=method,
            languages=sorted(languages or [estimator.lang]),
            classes=estimator.classes_,
            thresholds=dict(thresholds or {}),
            state=pack_value(estimator),
        )
        file.version = file.compute_version()
        return cls(name, file)

    @cached_property
    def estimator(self) -> Estimator:
        from hubbub.models.estimators.registry import find_serialized_class

        if (estimator_class := find_serialized_class(self.file.method)) is None:
            raise ConfigurationError(f"Model {self.name} requires a newer Hubbub. Upgrade Hubbub.")
        return unpack_value(self.file.state, estimator_class, f"Model {self.name}")

    def predict_with_scores(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the labels, and a score per sentiment: a probability or a lexicon sum."""
        scores = np.zeros((len(texts), len(SENTIMENTS)), np.float32)
        if not len(texts):
            return np.zeros(0, np.int8), scores
        class_scores = self.estimator.predict_scores(self.estimator.prepare_texts(texts))
        scores[:, self.file.classes] = class_scores
        labels = self.estimator.select_labels(class_scores)
        return apply_thresholds(labels, scores, self.file.classes, self.file.thresholds), scores

    def score(self, texts: Sequence[str], langs: Sequence[str]) -> Scores:
        labels, scores = self.predict_with_scores(texts)
        if not self.estimator.has_probabilities:
            scores.fill(np.nan)
        return Scores(labels, scores)


def predict_with_scores(
    model: Model, texts: Sequence[str], lang: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return labels and a score per sentiment, even from a model that has no probabilities."""
    if isinstance(model, TrainedModel):
        return model.predict_with_scores(texts)
    scores = model.score(texts, [lang] * len(texts))
    return scores.labels, scores.probabilities


def has_probabilities(model: Model) -> bool:
    return not isinstance(model, TrainedModel) or model.estimator.has_probabilities


def get_classes(model: Model) -> list[int]:
    return model.file.classes if isinstance(model, TrainedModel) else [0, 1, 2]


def get_training_record(model: Model) -> TrainingRecord | None:
    return model.file.training if isinstance(model, TrainedModel) else None


def apply_thresholds(
    labels: np.ndarray, scores: np.ndarray, classes: Sequence[int], thresholds: Mapping[str, float]
) -> np.ndarray:
    """Assign a class that has a threshold if and only if its score reaches the threshold.

    A row that reaches none gets the highest-scoring class with no threshold, if there is one.
    """
    if not thresholds:
        return labels
    limits = np.array([thresholds.get(sentiment, np.nan) for sentiment in SENTIMENTS], np.float32)
    # Neutral is listed first, so that it wins ties.
    unconstrained = np.array([n for n in (1, 0, 2) if n in classes and np.isnan(limits[n])])
    if len(unconstrained):
        fallback = unconstrained[scores[:, unconstrained].argmax(axis=1)]
        labels = np.where(np.isin(labels, unconstrained), labels, fallback)
    reached = (scores >= limits) & np.isin(range(len(SENTIMENTS)), classes)
    best_reached = np.where(reached, scores, -np.inf).argmax(axis=1)
    return np.where(reached.any(axis=1), best_reached, labels).astype(np.int8)
