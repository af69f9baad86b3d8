"""TF-IDF and XGBoost. The trees are saved as arrays, so scoring does not need XGBoost."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from msgspec import Meta
from scipy import sparse

from hubbub.models.base import ProgressCallback
from hubbub.models.estimators.base import (
    Count,
    PositiveFloat,
    create_array_field,
    select_validation_rows,
)
from hubbub.models.estimators.tfidf import TfidfEstimator

_PREDICTION_BATCH_SIZE = 128


class BoostedTrees(TfidfEstimator, kw_only=True):
    required_modules: ClassVar[dict[str, str]] = {"xgboost": "xgboost"}
    is_slow_to_fit: ClassVar[bool] = True

    features: Count = 5000
    rounds: Count = 400
    depth: Annotated[int, Meta(ge=1, le=16)] = 6
    rate: PositiveFloat = 0.3

    roots_: np.ndarray = create_array_field()  # [round, class]; one column for two classes
    # The nodes of all trees. A leaf is its own child, and its `values_` entry is its output.
    splits_: np.ndarray = create_array_field()  # the feature that a node tests
    values_: np.ndarray = create_array_field()
    children_: np.ndarray = create_array_field()  # the child if below, not below, or absent

    def _fit(self, texts: Sequence[str], columns: np.ndarray, progress: ProgressCallback) -> None:
        self._export_trees(
            self._train_booster(self._fit_features(texts, progress), columns, progress)
        )

    def _train_booster(self, features: Any, columns: np.ndarray, progress: ProgressCallback) -> Any:
        import xgboost

        rounds = self.rounds

        class ProgressReporter(xgboost.callback.TrainingCallback):
            def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
                progress("Boosting", epoch + 1, rounds)
                return False

        objective: dict[str, object] = {"objective": "binary:logistic"}
        if len(self.classes_) > 2:
            objective = {"objective": "multi:softprob", "num_class": len(self.classes_)}
        is_validation = select_validation_rows(len(columns))
        validation = xgboost.DMatrix(features[is_validation], columns[is_validation], nthread=1)
        booster = xgboost.train(
            {
                **objective,
                "base_score": 0.5,  # a logit of zero, so the trees are the whole model
                "eta": self.rate,
                "max_depth": self.depth,
                "min_child_weight": 0.3,
                # Time is proportional to the bin count, and presence carries most of the signal.
                "max_bin": 4,
                # XGBoost's threads busy-wait, so more of them are much slower under load.
                "nthread": 1,
            },
            xgboost.DMatrix(features[~is_validation], columns[~is_validation], nthread=1),
            self.rounds,
            evals=[(validation, "validation")] if is_validation.any() else [],
            early_stopping_rounds=20 if is_validation.any() else None,
            verbose_eval=False,
            callbacks=[ProgressReporter()],
        )
        return booster[: booster.best_iteration + 1] if is_validation.any() else booster

    def _export_trees(self, booster: Any) -> None:
        model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
        sizes = [len(tree["left_children"]) for tree in model["trees"]]
        roots = np.cumsum([0, *sizes[:-1]])

        def concatenate_field(field: str) -> np.ndarray:
            return np.concatenate([tree[field] for tree in model["trees"]])

        is_leaf = concatenate_field("left_children") < 0
        below, above = (
            np.where(
                is_leaf, np.arange(len(is_leaf)), concatenate_field(side) + np.repeat(roots, sizes)
            )
            for side in ("left_children", "right_children")
        )
        absent = np.where(concatenate_field("default_left"), below, above)
        self.roots_ = roots.reshape(-1, max(model["tree_info"]) + 1).astype(np.int32)
        self.splits_ = np.where(is_leaf, 0, concatenate_field("split_indices")).astype(np.int32)
        self.values_ = concatenate_field("split_conditions").astype(np.float32)
        self.children_ = np.column_stack([below, above, absent]).astype(np.int32)

    def _compute_logits(self, features: Any) -> np.ndarray:
        starts = range(0, max(features.shape[0], 1), _PREDICTION_BATCH_SIZE)
        logits = np.vstack(
            [
                self._traverse_trees(features[n : n + _PREDICTION_BATCH_SIZE].toarray())
                for n in starts
            ]
        )
        return np.hstack([-logits, logits]) / 2 if logits.shape[1] == 1 else logits

    def _traverse_trees(self, features: np.ndarray) -> np.ndarray:
        nodes = np.broadcast_to(self.roots_, (len(features), *self.roots_.shape))
        row_starts = (np.arange(len(features)) * features.shape[1])[:, None, None]
        for _ in range(self.depth):
            feature_values = features.take(row_starts + self.splits_.take(nodes))
            branch = np.where(feature_values == 0, 2, feature_values >= self.values_.take(nodes))
            nodes = self.children_.take(3 * nodes + branch)
        return np.asarray(self.values_.take(nodes).sum(axis=1, dtype=np.float64))

    def decision_function(self, texts: Sequence[str]) -> np.ndarray:
        return self._compute_logits(self._transform_texts(texts))

    def get_ngram_weights(self) -> tuple[list[str], np.ndarray]:
        size = len(self.grams_)
        probe_logits = self._compute_logits(sparse.eye(size + 1, size, format="csr", dtype="f4"))
        return self.grams_, probe_logits[:-1] - probe_logits[-1]
