"""Looks up, saves and deletes models by name. Trained models are files in HUBBUB_HOME/models."""

import re
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path

import numpy as np

from hubbub.errors import ConfigurationError, InvalidInputError, NotFoundError
from hubbub.models import serialization
from hubbub.models.base import Model
from hubbub.models.evaluation import metrics
from hubbub.models.pretrained import PRETRAINED_MODEL_NAMES, load_pretrained
from hubbub.models.trained_model import TrainedModel, get_classes, get_training_record

MODEL_FILE_SUFFIX = ".hubbub"
BUILTIN_MODEL_NAMES = (*PRETRAINED_MODEL_NAMES, "plusminus")

_NAME_PATTERN = re.compile(r"\w[\w.+-]{0,63}")


@dataclass(frozen=True)
class ModelSummary:
    name: str
    version: str
    method: str
    languages: list[str]
    classes: int
    trained: date | None
    macro_f1: float | None  # on the held-out test set
    in_use_for: list[str]  # the languages that it is selected for


def load_model(name: str, home: Path) -> Model:
    if name in PRETRAINED_MODEL_NAMES:
        return load_pretrained(name)
    if name == "plusminus":
        return _load_plusminus()
    if name not in list_trained_names(home):
        known = ", ".join([*BUILTIN_MODEL_NAMES, *list_trained_names(home)])
        raise NotFoundError(f"There is no model named {name!r}. Choose from {known}.")
    path = _get_model_path(name, home)
    try:
        return deserialize_model(name, path.read_bytes(), str(path))
    except OSError as error:
        raise ConfigurationError(f"Cannot read {path}: {error.strerror}.") from None


def deserialize_model(name: str, content: bytes, source: str) -> TrainedModel:
    return TrainedModel(name, serialization.decode_model_file(content, source))


def list_trained_names(home: Path) -> list[str]:
    names = (path.stem for path in (home / "models").glob(f"*{MODEL_FILE_SUFFIX}"))
    return sorted(
        name for name in names if _NAME_PATTERN.fullmatch(name) and name not in BUILTIN_MODEL_NAMES
    )


def describe_model(model: Model, in_use_for: Iterable[str] = ()) -> ModelSummary:
    training = get_training_record(model)
    test = metrics.compute_metrics(training.on_test) if training and training.on_test else {}
    return ModelSummary(
        name=model.name,
        version=model.version,
        method=model.file.method if isinstance(model, TrainedModel) else "shipped",
        languages=sorted(model.languages),
        classes=len(get_classes(model)),
        trained=training.trained_at.date() if training else None,
        macro_f1=test.get("macro_f1"),
        in_use_for=sorted(in_use_for),
    )


def validate_model_name(name: str) -> None:
    if name in BUILTIN_MODEL_NAMES:
        raise InvalidInputError(f"{name} is the name of a built-in model. Choose another name.")
    if not _NAME_PATTERN.fullmatch(name):
        raise InvalidInputError(
            f"{name!r} is not a valid model name. Use up to 64 letters, digits, dots and hyphens."
        )


def save_model(model: TrainedModel, home: Path) -> Path | None:
    """Write `model` atomically. Return the backup path of the model that it replaces, if any."""
    validate_model_name(model.name)
    path, content = _get_model_path(model.name, home), serialization.encode_model_file(model.file)
    partial, backup_path = path.with_suffix(f".{uuid.uuid4().hex}.partial"), None
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        partial.write_bytes(content)
        if path.exists():
            backup_path = path.with_suffix(".previous")
            backup_path.write_bytes(path.read_bytes())
        partial.replace(path)
    except OSError as error:
        raise ConfigurationError(
            f"Cannot save {path}: {error.strerror}. Check HUBBUB_HOME and the free space."
        ) from None
    return backup_path


def delete_model(name: str, home: Path) -> bool:
    """Delete the file of model `name` and its backup. Return whether it existed."""
    if name in BUILTIN_MODEL_NAMES:
        raise InvalidInputError(
            f"{name} is built in and cannot be removed. Select another model to stop using it."
        )
    if name not in list_trained_names(home):
        return False
    _get_model_path(name, home).unlink()
    _get_model_path(name, home).with_suffix(".previous").unlink(missing_ok=True)
    return True


def _get_model_path(name: str, home: Path) -> Path:
    return home / "models" / f"{name}{MODEL_FILE_SUFFIX}"


@cache
def _load_plusminus() -> TrainedModel:
    from hubbub.models.estimators.plusminus import PlusMinus

    return TrainedModel.from_estimator(
        "plusminus", "plusminus", PlusMinus(lang="en").fit([], np.zeros(0))
    )
