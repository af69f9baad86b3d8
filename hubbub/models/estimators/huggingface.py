"""A Hugging Face classifier. Its model file stores the location of the weights only."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from hubbub.errors import InvalidInputError
from hubbub.models.estimators.base import Estimator
from hubbub.models.estimators.huggingface_classifier import (
    HuggingFaceClassifier,
    HuggingFaceSpec,
    inspect_source,
)
from hubbub.models.trained_model import TrainedModel
from hubbub.posts import SENTIMENTS


class HuggingFaceEstimator(Estimator, kw_only=True):
    spec: HuggingFaceSpec

    @cached_property
    def _classifier(self) -> HuggingFaceClassifier:
        return HuggingFaceClassifier(self.spec)

    def predict_scores(self, texts: Sequence[str]) -> np.ndarray:
        return self._classifier.predict_probabilities(texts)[:, self.classes_]

    def get_ngram_weights(self) -> tuple[list[str], np.ndarray]:
        return [], np.zeros((0, len(self.classes_)))


def create_huggingface_model(
    name: str, source: str, labels: Mapping[str, str], languages: Sequence[str]
) -> TrainedModel:
    spec, card_languages = inspect_source(source, labels)
    if not (covered := sorted(set(languages or card_languages))):
        raise InvalidInputError(
            f"The model card of {source} lists no language. Set `lang`, for example to en."
        )
    classes = sorted({SENTIMENTS.index(label) for label in spec.labels})
    estimator = HuggingFaceEstimator(lang=covered[0], classes_=classes, spec=spec)
    model = TrainedModel.from_estimator(name, "huggingface", estimator, languages=covered)
    model.predict_with_scores(["test"])  # fails before the model is saved
    return model
