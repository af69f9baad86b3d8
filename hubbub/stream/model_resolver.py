"""Resolves which models score a batch. Postgres holds the selection, so no restart is needed."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cachetools import LRUCache, cached

from hubbub.errors import NotFoundError
from hubbub.model_id import ModelId
from hubbub.models.base import Model, Scores, get_model_id
from hubbub.models.pretrained import DEFAULT_MODEL
from hubbub.models.registry import BUILTIN_MODEL_NAMES, deserialize_model, load_model
from hubbub.models.serialization import encode_model_file
from hubbub.models.trained_model import TrainedModel
from hubbub.posts import SENTIMENTS
from hubbub.storage import adapters, model_store
from hubbub.storage.database import Database
from hubbub.stream.scorer import MentionScorer

# A version is a hash of the content, so the database is not part of either cache's key.
MODEL_CACHE_SIZE, ADAPTER_CACHE_SIZE = 16, 1000


@dataclass(frozen=True)
class _RestrictedModel:
    """A model that is selected for only some of its languages."""

    model: Model
    languages: frozenset[str]

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def version(self) -> str:
        return self.model.version

    def score(self, texts: Sequence[str], langs: Sequence[str]) -> Scores:
        return self.model.score(texts, langs)


class ModelResolver:
    """All methods are idempotent, and raise DatabaseUnavailableError during an outage."""

    def __init__(self, database: Database, home: Path) -> None:
        self._database, self._home = database, home

    def resolve_models(self, override: str | None = None) -> list[Model]:
        """Return the model with id `override`, or else the selected models and the default."""
        if override:
            return [self.load(ModelId.parse(override))]
        selected: list[Model] = [
            _RestrictedModel(self.load(model_id), languages)
            for model_id, languages in self.get_selection().items()
        ]
        return [*selected, self.load(ModelId(DEFAULT_MODEL))]

    def get_selection(self) -> dict[ModelId, frozenset[str]]:
        """Map each selected model to the languages that it is selected for."""
        return model_store.get_selected_models(self._database)

    def resolve_scorer(self, override: str | None = None) -> MentionScorer:
        """Tuned keywords use their adapters, unless `override` names a non-default model."""
        models = self.resolve_models(override)
        if override not in (None, DEFAULT_MODEL):
            return MentionScorer(models)
        with self._database.transaction() as connection:
            model_ids = adapters.get_tuned_model_ids(connection)
        tuned = {name: self._find_tuned_model(model_id) for name, model_id in model_ids.items()}
        return MentionScorer(models, {name: model for name, model in tuned.items() if model})

    def publish_model(self, name: str) -> str:
        """Copy model `name` to Postgres for all workers. Return its id, for use as an override."""
        model = load_model(name, self._home)
        if name in BUILTIN_MODEL_NAMES or not isinstance(model, TrainedModel):
            return str(ModelId(name))
        # A model that cannot score must fail here and not in every worker.
        model.predict_with_scores(["test"])
        model_id, classes = get_model_id(model), [SENTIMENTS[n] for n in model.file.classes]
        model_store.store_model(self._database, model_id, classes, encode_model_file(model.file))
        return str(model_id)

    def load(self, model_id: ModelId) -> Model:
        """Return a published or tuned model, or the installed version of a built-in one."""
        if model_id.version and model_id.name == DEFAULT_MODEL:
            return self._find_tuned_model(model_id) or self.load(ModelId(DEFAULT_MODEL))
        if model_id.name in BUILTIN_MODEL_NAMES:
            return load_model(model_id.name, self._home)
        return _load_published_model(self._database, model_id)

    def _find_tuned_model(self, model_id: ModelId) -> Model | None:
        """Return None if the adapter was replaced, or was fitted to another base version."""
        try:
            return _load_tuned_model(self._database, model_id)
        except NotFoundError:
            return None


@cached(LRUCache(ADAPTER_CACHE_SIZE), key=lambda _, model_id: model_id, lock=threading.Lock())
def _load_tuned_model(database: Database, model_id: ModelId) -> Model | None:
    from hubbub.models.tuning import adapter  # most installations have no tuned keyword

    if not adapter.is_current_version(model_id):
        return None
    with database.transaction() as connection:
        content = adapters.get_adapter_content(connection, model_id)
    if content is None:  # raised and not cached, because the same adapter may be fitted again
        raise NotFoundError(f"The adapter {model_id} was replaced or removed.")
    return adapter.TunedModel(adapter.load_base_model(), adapter.Adapter.from_bytes(content))


@cached(LRUCache(MODEL_CACHE_SIZE), key=lambda _, model_id: model_id, lock=threading.Lock())
def _load_published_model(database: Database, model_id: ModelId) -> TrainedModel:
    with database.transaction() as connection:
        content = model_store.get_model_content(connection, model_id)
    if content is None:
        raise NotFoundError(
            f"Model {model_id} is not in this database. "
            "Give every Hubbub process the same HUBBUB_DATABASE_URL."
        )
    return deserialize_model(model_id.name, content, f"The stored model {model_id}")
