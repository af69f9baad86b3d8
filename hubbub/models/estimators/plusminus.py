"""The sum of a text's lexicon scores, against a threshold."""

from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from typing import ClassVar

import numpy as np
from msgspec import field

from hubbub.models.base import ProgressCallback
from hubbub.models.estimators.lexical import LexiconEstimator
from hubbub.models.features.preprocessing import Tokens

_DEFAULT_CUTS = [-1e-6, 1e-6]


class PlusMinus(LexiconEstimator, kw_only=True):
    has_probabilities: ClassVar[bool] = False
    needs_labels: ClassVar[bool] = False

    equal: bool = False  # count every entry as 1 or -1

    cuts_: list[float] = field(default_factory=list)  # the sums that separate the classes

    def _fit(self, texts: Sequence[str], columns: np.ndarray, progress: ProgressCallback) -> None:
        docs = self.tokenize_texts(texts, progress)
        self._fit_entries(docs, columns)
        if docs:
            self.cuts_ = _find_best_cuts(self._sum_scores(docs), columns, len(self.classes_))
        else:
            self.classes_, self.cuts_ = [0, 1, 2], _DEFAULT_CUTS

    @cached_property
    def _entry_scores(self) -> np.ndarray:
        scores = np.array(list(self.entries_.values()))
        return np.sign(scores) if self.equal else scores

    def _sum_scores(self, docs: list[Tokens]) -> np.ndarray:
        return np.asarray(self._count_entries(docs) @ self._entry_scores).round(5)

    def _expand_to_classes(self, sums: np.ndarray) -> np.ndarray:
        middle = [-np.abs(sums)] * (len(self.classes_) - 2)
        return np.column_stack([-sums, *middle, sums])

    def decision_function(self, texts: Sequence[str]) -> np.ndarray:
        return self._expand_to_classes(self._sum_scores(self.tokenize_texts(texts)))

    def predict_scores(self, texts: Sequence[str]) -> np.ndarray:
        return self.decision_function(texts)

    def select_labels(self, scores: np.ndarray) -> np.ndarray:
        return np.array(self.classes_, np.int8)[np.searchsorted(self.cuts_, scores[:, -1])]

    def get_ngram_weights(self) -> tuple[list[str], np.ndarray]:
        return list(self.entries_), self._expand_to_classes(self._entry_scores)


def _find_best_cuts(sums: np.ndarray, columns: np.ndarray, classes: int) -> list[float]:
    """Return the cut points with the best macro-F1 on the training texts."""
    values = np.unique(np.quantile(sums, np.linspace(0, 1, 101), method="nearest"))
    candidates = np.r_[_DEFAULT_CUTS, (values[1:] + values[:-1]) / 2]
    by_class = [np.sort(sums[columns == column]) for column in range(classes)]
    sizes = np.bincount(columns)

    def compute_macro_f1(cuts: tuple[float, ...]) -> float:
        confusion = np.diff(
            [np.searchsorted(class_sums, [-np.inf, *cuts, np.inf]) for class_sums in by_class]
        )
        return float(np.mean(2 * confusion.diagonal() / (sizes + confusion.sum(axis=0))))

    return list(max(combinations(sorted(candidates.tolist()), classes - 1), key=compute_macro_f1))
