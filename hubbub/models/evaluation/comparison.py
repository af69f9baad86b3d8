"""Ranks saved and newly trained models on one test set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from hubbub.errors import InvalidInputError
from hubbub.models.base import Model, NoteCallback, ProgressCallback, ignore_progress
from hubbub.models.datasets.dataset import Dataset
from hubbub.models.estimators.registry import accepts_lexicon, get_option_names
from hubbub.models.evaluation import metrics
from hubbub.models.evaluation.evaluator import (
    Evaluation,
    evaluate_model,
    exclude_training_texts,
)
from hubbub.models.evaluation.trainer import TrainingConfig, train_model
from hubbub.models.features.lexicons import Lexicon

MAX_CONFIGS = 200


def expand_parameter_grid(
    methods: Sequence[str], lang: str, values: Mapping[str, Sequence[str]], lexicon: Lexicon
) -> list[TrainingConfig]:
    """Return a config for each method and each combination of the `values` of its options."""
    for option in values:
        if not any(option in get_option_names(method) for method in methods):
            raise InvalidInputError(
                f"None of the methods has an option {option!r}. Check its spelling."
            )
    if lexicon and not any(map(accepts_lexicon, methods)):
        raise InvalidInputError("None of the methods uses a lexicon. Omit `lexicon`.")
    configs = []
    for method in dict.fromkeys(methods):
        method_options = [option for option in values if option in get_option_names(method)]
        for combination in product(*(values[option] for option in method_options)):
            options = dict(zip(method_options, combination, strict=True))
            configs.append(
                TrainingConfig(method, lang, options, lexicon if accepts_lexicon(method) else {})
            )
            if len(configs) > MAX_CONFIGS:
                raise InvalidInputError(
                    f"The sweep exceeds {MAX_CONFIGS} models. Use fewer values."
                )
    for config in configs:
        config.create_estimator()  # fails early on an invalid value or a missing extra
    return configs


def compare_models(
    models: Sequence[Model],
    configs: Sequence[TrainingConfig],
    train_set: Dataset,
    test_set: Dataset,
    lang: str,
    thresholds: Sequence[str],
    notify: NoteCallback,
    progress: ProgressCallback = ignore_progress,
) -> list[Evaluation]:
    """Evaluate all on the part of `test_set` that none was trained on. Sort by macro-F1."""
    if not len(test_set):
        raise InvalidInputError("The test set is empty. Add texts, or increase `test_share`.")
    test_set = exclude_training_texts(models, test_set, notify)
    evaluations = []
    for model in models:
        progress(f"Testing {model.name}", 0, 1)
        evaluations.append(evaluate_model(model, test_set, lang, thresholds, notify))
    for config in configs:

        def report_progress(
            stage: str, completed: int, total: int, title: str = config.title
        ) -> None:
            progress(f"{title}: {stage}", completed, total)

        is_taken = any(model.name == config.title for model in models)
        name = f"{config.title} (trained here)" if is_taken else config.title
        trained = train_model(
            name,
            replace(config, thresholds=thresholds),
            train_set,
            test_set,
            notify,
            report_progress,
        )
        evaluations.append(evaluate_model(trained, None, lang, (), notify))
    if len(evaluations) > 2:
        notify("The best model was selected on this test set, so its score is slightly optimistic.")
    return sorted(
        evaluations,
        key=lambda evaluation: -(metrics.compute_metrics(evaluation.predictions)["macro_f1"] or 0),
    )


def build_ranking_rows(ranked: Sequence[Evaluation]) -> list[dict[str, Any]]:
    best = ranked[0].predictions
    return [
        evaluation.to_row()
        | {"clearly_worse": metrics.is_significantly_worse(evaluation.predictions, best)}
        for evaluation in ranked
    ]
