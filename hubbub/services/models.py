"""Lists, selects and removes models, rescores stored mentions and explains their scores."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from hubbub.errors import ConflictError, HubbubError, InvalidInputError, NotFoundError
from hubbub.model_id import ModelId
from hubbub.models import registry
from hubbub.models.base import (
    NoteCallback,
    ProgressCallback,
    get_model_id,
    ignore_note,
    ignore_progress,
)
from hubbub.models.evaluation.explanation import compute_word_attributions
from hubbub.models.language_tags import DIALECTS, validate_language_tag
from hubbub.models.pretrained import DEFAULT_MODEL
from hubbub.models.registry import ModelSummary
from hubbub.posts import SENTIMENTS, Sentiment
from hubbub.services.alerts import refresh_alerts
from hubbub.services.context import Context
from hubbub.storage import model_store
from hubbub.storage.mention_filter import MentionFilter
from hubbub.stream.model_resolver import ModelResolver
from hubbub.stream.rescoring import Reclassification
from hubbub.text.masking import mask_spans

__all__ = [
    "DEFAULT_MODEL",
    "Explanation",
    "ModelSummary",
    "SelectedModel",
    "WordWeight",
    "explain_post",
    "list_models",
    "list_selected_models",
    "reclassify_mentions",
    "remove_model",
    "select_model",
]


@dataclass(frozen=True)
class WordWeight:
    word: str
    weight: float  # positive if the word supports the label


@dataclass(frozen=True)
class Explanation:
    model: str
    sentiment: Sentiment  # the model's label, regardless of any correction
    words: list[WordWeight]


@dataclass(frozen=True)
class SelectedModel:
    name: str
    version: str | None
    languages: list[str]


def list_selected_models(context: Context) -> list[SelectedModel]:
    """Return the stored selection without loading any model."""
    selection = _create_resolver(context).get_selection()
    return [SelectedModel(*model, sorted(languages)) for model, languages in selection.items()]


def list_models(context: Context, notify: NoteCallback = ignore_note) -> list[ModelSummary]:
    """Return the local models, then any selected ones that only the database holds.

    `notify` receives the error of each file that cannot be read.
    """
    home, resolver = context.settings.home, _create_resolver(context)
    models = []
    for name in (*registry.BUILTIN_MODEL_NAMES, *registry.list_trained_names(home)):
        try:
            models.append(registry.load_model(name, home))
        except HubbubError as error:
            notify(str(error))
    models += map(resolver.load, resolver.get_selection())
    in_use = resolver.resolve_scorer().get_model_ids()
    return [
        registry.describe_model(model, [lang for lang in in_use if in_use[lang] == model_id])
        for model_id, model in {str(get_model_id(model)): model for model in models}.items()
    ]


def select_model(context: Context, name: str, languages: Collection[str] = ()) -> list[str]:
    """Score new posts in `languages` (default: all that it covers) with model `name`.

    Returns the languages.
    """
    codes = set(map(validate_language_tag, languages))
    covered = registry.load_model(name, context.settings.home).languages
    if missing := codes - covered:
        raise InvalidInputError(
            f"{name} does not cover {', '.join(sorted(missing))}. "
            f"It covers {', '.join(sorted(covered))}."
        )
    model_id = ModelId.parse(_create_resolver(context).publish_model(name))
    model_store.select_model(context.database, model_id, codes or covered)
    return sorted(codes or covered)


def remove_model(context: Context, name: str) -> list[str]:
    """Delete and deselect model `name`. Return the languages that revert to the default model."""
    had_file = registry.delete_model(name, context.settings.home)
    languages = model_store.deselect_model(context.database, name)
    if not had_file and not languages:
        raise NotFoundError(f"There is no model named {name!r}. List the models to see the names.")
    return languages


def reclassify_mentions(
    context: Context,
    mention_filter: MentionFilter,
    model: str | None = None,
    progress: ProgressCallback = ignore_progress,
) -> int:
    """Rescore stored mentions with `model` or the selected models. Return the number rescored.

    Mentions that already have the right model's scores are skipped.
    """
    resolver = _create_resolver(context)
    scorer = resolver.resolve_scorer(None if model is None else resolver.publish_model(model))
    reclassification = Reclassification(context.database, scorer, mention_filter)
    rescored_count, total = 0, reclassification.count_remaining()
    for page_count in reclassification.rescore_pages() if total else ():
        rescored_count += page_count
        progress("Rescoring", rescored_count, total)
    progress("Updating alerts", 0, 1)
    refresh_alerts(context)
    return rescored_count


def explain_post(context: Context, post: Mapping[str, Any]) -> Explanation:
    """Return the words that determined a stored mention's score.

    `post` has the mention's `model`, `text`, `spans` and `lang`.
    """
    if post["model"] is None:
        raise InvalidInputError("No model covers this post's language. You can label it manually.")
    model_id = ModelId.parse(post["model"])
    model = _create_resolver(context).load(model_id)
    if get_model_id(model) != model_id:
        raise ConflictError(
            f"An earlier version of {model.name} scored this post. Rescore its keyword first."
        )
    masked, lang = mask_spans(post["text"], post["spans"]), DIALECTS.get(post["lang"], post["lang"])
    sentiment = SENTIMENTS[model.score([masked], [lang]).labels[0]]
    words = [WordWeight(*pair) for pair in compute_word_attributions(model, masked, lang)]
    return Explanation(post["model"], sentiment, words)


def _create_resolver(context: Context) -> ModelResolver:
    return ModelResolver(context.database, context.settings.home)
