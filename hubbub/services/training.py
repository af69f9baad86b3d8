"""Trains, adds and compares models. These functions use files only and open no database."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hubbub.errors import InvalidInputError
from hubbub.models import registry
from hubbub.models.base import NoteCallback, ProgressCallback, ignore_note, ignore_progress
from hubbub.models.datasets.lexicon_loader import read_lexicon
from hubbub.models.datasets.loader import DatasetOptions, load_dataset, warn_on_language_mismatch
from hubbub.models.estimators.huggingface import create_huggingface_model
from hubbub.models.evaluation import comparison, evaluator, trainer
from hubbub.models.evaluation.evaluator import Evaluation
from hubbub.models.language_tags import validate_language_tag
from hubbub.models.trained_model import TrainedModel
from hubbub.services.evaluation import resolve_common_language
from hubbub.settings import Settings

__all__ = [
    "Comparison",
    "ComparisonRequest",
    "DatasetOptions",
    "LabeledData",
    "SavedModel",
    "TrainingRequest",
    "add_huggingface_model",
    "compare_models",
    "train_model",
]


@dataclass(frozen=True)
class LabeledData:
    files: Sequence[Path] = ()
    options: DatasetOptions = field(default_factory=DatasetOptions)
    test_share: float = 0.2
    seed: int = 0


@dataclass(frozen=True)
class TrainingRequest:
    name: str
    method: str
    lang: str
    options: Mapping[str, object] = field(default_factory=dict)
    lexicon_files: Sequence[Path] = ()
    thresholds: Sequence[str] = ()


@dataclass(frozen=True)
class ComparisonRequest:
    models: Sequence[str] = ()  # names of models to evaluate as they are
    methods: Sequence[str] = ()  # to train, once per combination of the values in `sweep`
    sweep: Mapping[str, Sequence[str]] = field(default_factory=dict)
    lang: str | None = None
    lexicon_files: Sequence[Path] = ()
    thresholds: Sequence[str] = ()
    name: str | None = None  # saves a winning method under this name
    use_best: bool = False  # the winner is to be selected, so a winning method is saved


@dataclass(frozen=True)
class SavedModel:
    name: str
    version: str
    languages: list[str]
    class_count: int
    backup_path: Path | None  # of the model that had this name


@dataclass(frozen=True)
class Comparison:
    evaluations: list[Evaluation]  # best first
    lang: str
    winner: str
    saved: SavedModel | None


def train_model(
    settings: Settings,
    request: TrainingRequest,
    data: LabeledData,
    notify: NoteCallback = ignore_note,
    progress: ProgressCallback = ignore_progress,
) -> tuple[SavedModel, Evaluation | None]:
    """Train and save a model. Return it, and its evaluation if any texts were held out."""
    registry.validate_model_name(request.name)
    lang, lexicon = validate_language_tag(request.lang), read_lexicon(request.lexicon_files)
    config = trainer.TrainingConfig(
        request.method, lang, request.options, lexicon, request.thresholds
    )
    config.create_estimator()  # fails on invalid options before the files are read
    progress("Reading", 0, 1)
    dataset = load_dataset(data.files, data.options, notify)
    train_set, test_set = dataset.split(data.test_share, data.seed)
    if data.files:
        trainer.validate_split(train_set, test_set, notify)
        warn_on_language_mismatch(train_set.texts, lang, notify)
    model = trainer.train_model(request.name, config, train_set, test_set, notify, progress)
    if model.file.training:
        model.file.training.out_of_fold = trainer.predict_out_of_fold(config, train_set, progress)
    saved = _save_model(settings, model)
    return saved, evaluator.evaluate_model(model, None, lang, (), notify) if len(test_set) else None


def compare_models(
    settings: Settings,
    request: ComparisonRequest,
    data: LabeledData,
    notify: NoteCallback = ignore_note,
    progress: ProgressCallback = ignore_progress,
) -> Comparison:
    """Rank saved models and newly trained methods by macro-F1 on one test set."""
    _validate_comparison(request)
    models = [registry.load_model(name, settings.home) for name in request.models]
    train_set = test_set = load_dataset(data.files, data.options, notify)
    lang = resolve_common_language(models, request.lang, test_set.texts)
    lexicon = read_lexicon(request.lexicon_files)
    if configs := comparison.expand_parameter_grid(request.methods, lang, request.sweep, lexicon):
        train_set, test_set = test_set.split(data.test_share, data.seed)
        trainer.validate_split(train_set, test_set, notify)
        warn_on_language_mismatch(train_set.texts, lang, notify)
    ranked = comparison.compare_models(
        models, configs, train_set, test_set, lang, request.thresholds, notify, progress
    )
    winner, saved = ranked[0].model, None
    if (request.use_best or request.name) and winner not in models:
        assert isinstance(winner, TrainedModel)
        winner = TrainedModel(request.name or f"best-{lang}", winner.file)
        saved = _save_model(settings, winner)
    return Comparison(ranked, lang, winner.name, saved)


def add_huggingface_model(
    settings: Settings,
    source: str,
    name: str | None = None,
    languages: Sequence[str] = (),
    labels: Mapping[str, str] | None = None,
) -> SavedModel:
    """Register the classifier at `source`: "hf:OWNER/NAME", or a directory."""
    name = name or Path(source.removeprefix("hf:")).resolve().name[:64]
    registry.validate_model_name(name)
    codes = list(map(validate_language_tag, languages))
    return _save_model(settings, create_huggingface_model(name, source, labels or {}, codes))


def _validate_comparison(request: ComparisonRequest) -> None:
    if not request.models and not request.methods:
        raise InvalidInputError("There is nothing to compare. Specify a `model` or a `method`.")
    if request.name is not None:
        registry.validate_model_name(request.name)
    if request.use_best and request.thresholds and request.models:
        raise InvalidInputError(
            "`threshold` does not change a saved model, so `use_best` could select a model other "
            "than the one tested. Omit one of them, or compare methods only."
        )


def _save_model(settings: Settings, model: TrainedModel) -> SavedModel:
    backup_path = registry.save_model(model, settings.home)
    class_count = len(model.file.classes)
    return SavedModel(model.name, model.version, model.file.languages, class_count, backup_path)
