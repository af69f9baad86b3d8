"""Tunes the default model to one keyword's labels and corrections."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import msgspec
import numpy as np

from hubbub.errors import InvalidInputError
from hubbub.models.base import ProgressCallback, get_model_id, ignore_progress
from hubbub.models.tuning import fitting
from hubbub.models.tuning.adapter import (
    Adapter,
    RelevanceFilter,
    TunedModel,
    is_current_version,
    load_base_model,
)
from hubbub.models.tuning.features import Features
from hubbub.posts import SENTIMENTS
from hubbub.services.context import Context
from hubbub.services.models import reclassify_mentions
from hubbub.storage import adapters
from hubbub.storage.adapters import TuningMention
from hubbub.storage.keywords import get_keyword, get_keyword_id
from hubbub.storage.mention_filter import MentionFilter
from hubbub.text.masking import mask_spans

__all__ = [
    "StoredTuning",
    "TuningResult",
    "get_stored_tuning",
    "reset_tuning",
    "tune_keyword",
]

# Both bound the time of a fit, which is mostly spent encoding texts.
MAX_EXAMPLES, POPULATION_SAMPLE_SIZE = 3000, 1000


@dataclass(frozen=True)
class TuningResult:
    """Counts are of distinct texts. A rate is cross-validated, or None with too few examples."""

    keyword: str
    labels: int
    corrections: int
    irrelevant: int
    untuned_accuracy: float | None = None
    tuned_accuracy: float | None = None
    sentiment_tuned: bool = False
    irrelevant_removed: float | None = None
    relevant_kept: float | None = None
    filter_enabled: bool = False
    rescored: int = 0


@dataclass(frozen=True)
class StoredTuning:
    result: TuningResult
    tuned_at: datetime
    is_current: bool  # False if it was fitted to another version of the model, and is not applied


def tune_keyword(
    context: Context, keyword: str, progress: ProgressCallback = ignore_progress
) -> TuningResult:
    """Fit the keyword's adapter and relevance filter, and rescore its stored mentions."""
    progress("Fitting", 0, 1)
    result, needs_rescoring = _fit_keyword(context, keyword)
    if not needs_rescoring:
        return result
    return replace(result, rescored=_rescore_keyword(context, keyword, progress))


def reset_tuning(
    context: Context, keyword: str, progress: ProgressCallback = ignore_progress
) -> int | None:
    """Undo `tune_keyword`. Return the number of mentions rescored, or None if it was not tuned."""
    return (
        _rescore_keyword(context, keyword, progress) if _delete_adapter(context, keyword) else None
    )


def get_stored_tuning(context: Context, keyword: str) -> StoredTuning | None:
    with context.database.transaction() as connection:
        record = adapters.get_adapter_record(connection, get_keyword_id(connection, keyword))
    if record is None:
        return None
    result = msgspec.convert(record.summary, TuningResult)
    return StoredTuning(result, record.tuned_at, is_current_version(record.model_id))


def _fit_keyword(context: Context, keyword: str) -> tuple[TuningResult, bool]:
    """Replace the keyword's adapter with the parts of a new fit that pass cross-validation.

    Returns the result, and whether the keyword had or has an adapter.
    """
    base = load_base_model()
    with context.database.transaction() as connection:
        keyword_id, name = (
            get_keyword_id(connection, keyword),
            get_keyword(connection, keyword).name,
        )
        examples = adapters.fetch_examples(connection, keyword_id, base.languages, MAX_EXAMPLES)
        population = adapters.sample_population(
            connection, keyword_id, base.languages, POPULATION_SAMPLE_SIZE
        )
    adapter, result = _fit_adapter(name, examples, population)
    if not (adapter.sentiment or adapter.relevance):
        return result, _delete_adapter(context, keyword)
    model_id, summary = get_model_id(TunedModel(base, adapter)), msgspec.json.encode(result)
    with context.database.transaction() as connection:
        keyword_id = get_keyword_id(connection, keyword)  # it may have been purged meanwhile
        adapters.store_adapter(
            connection, keyword_id, model_id, adapter.to_bytes(), summary.decode()
        )
    return result, True


def _delete_adapter(context: Context, keyword: str) -> bool:
    with context.database.transaction() as connection:
        return adapters.delete_adapter(connection, get_keyword_id(connection, keyword))


def _rescore_keyword(
    context: Context, keyword: str, progress: ProgressCallback = ignore_progress
) -> int:
    # The second pass covers the batches that workers were scoring when the adapter changed.
    mention_filter = MentionFilter([keyword])
    return sum(reclassify_mentions(context, mention_filter, None, progress) for _ in range(2))


def _fit_adapter(
    keyword: str, examples: Sequence[TuningMention], population: Sequence[TuningMention]
) -> tuple[Adapter, TuningResult]:
    features = _encode_mentions(examples)
    rows = np.unique(features.fingerprints, return_index=True)[1]
    features, examples = features.select_rows(rows), [examples[row] for row in rows.tolist()]
    labels = [example.label for example in examples]
    is_sampled = np.array([example.is_sampled for example in examples], bool)
    is_irrelevant = np.array([label == "irrelevant" for label in labels], bool)
    has_sentiment = np.array([label in SENTIMENTS for label in labels], bool)
    result = TuningResult(
        keyword,
        labels=int(np.sum(has_sentiment & is_sampled)),
        corrections=int(np.sum(has_sentiment & ~is_sampled)),
        irrelevant=int(is_irrelevant.sum()),
    )
    adapter, relevant_count = Adapter(None, None), len(rows) - result.irrelevant
    if relevant_count < fitting.MIN_EXAMPLES:
        raise InvalidInputError(
            f"Tuning needs {fitting.MIN_EXAMPLES} labeled or corrected relevant posts, and "
            f"{keyword} has {relevant_count}. Label more posts first; 200 are typical."
        )
    if result.irrelevant >= fitting.MIN_IRRELEVANT_EXAMPLES:
        relevance = fitting.fit_relevance(features, is_irrelevant)
        adapter.relevance = relevance.filter
        result = replace(
            result,
            irrelevant_removed=round(relevance.irrelevant_removed, 4),
            relevant_kept=round(relevance.relevant_kept, 4),
            filter_enabled=relevance.filter is not None,
        )
    if has_sentiment.sum() >= fitting.MIN_EXAMPLES:
        included = _apply_filter(_encode_mentions(population), adapter.relevance)
        indexes = np.array([SENTIMENTS.index(label) for label in labels if label in SENTIMENTS])
        sentiment = fitting.fit_sentiment(
            features.select_rows(has_sentiment), indexes, is_sampled[has_sentiment], included
        )
        adapter.sentiment = sentiment.adapter
        result = replace(
            result,
            untuned_accuracy=round(sentiment.untuned_accuracy, 4),
            tuned_accuracy=round(sentiment.tuned_accuracy, 4),
            sentiment_tuned=sentiment.adapter is not None,
        )
    return adapter, result


def _apply_filter(population: Features, relevance: RelevanceFilter | None) -> Features:
    """Return the part of `population` that remains included, unless that would be empty."""
    if relevance is None or (is_excluded := relevance.predict_irrelevant(population)).all():
        return population
    return population.select_rows(~is_excluded)


def _encode_mentions(mentions: Sequence[TuningMention]) -> Features:
    texts = [mask_spans(mention.text, mention.spans) for mention in mentions]
    encoding = load_base_model().encode(texts, [mention.lang for mention in mentions])
    return Features.from_encoding(texts, encoding)
