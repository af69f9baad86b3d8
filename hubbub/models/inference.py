"""Routes masked texts to models, and returns the columns that are stored."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hubbub.models.base import NO_EMOTION, Model, get_model_id
from hubbub.models.language_detection import resolve_languages
from hubbub.polars_compat import pl
from hubbub.posts import EMOTIONS, SENTIMENTS, Exclusion


def score_texts(
    texts: Sequence[str], tags: Sequence[str | None], models: Sequence[Model]
) -> pl.DataFrame:
    """Return one row per text, scored by the first of `models` that covers its language.

    `tags` are unvalidated language tags. A row that no model covers has null scores.
    """
    if len(set(texts)) == len(texts):
        return _score_distinct_texts(texts, tags, models)
    distinct: dict[tuple[str, str | None], int] = {}
    rows = [distinct.setdefault(pair, len(distinct)) for pair in zip(texts, tags, strict=True)]
    scores = _score_distinct_texts(
        [text for text, _ in distinct], [tag for _, tag in distinct], models
    )
    return scores[np.array(rows)]


def _score_distinct_texts(
    texts: Sequence[str], tags: Sequence[str | None], models: Sequence[Model]
) -> pl.DataFrame:
    langs = resolve_languages(texts, tags)
    lang_column = pl.Series(langs, dtype=pl.String)
    labels, model_indexes = np.full((2, len(texts)), -1)
    emotions, exclusions = np.full(len(texts), NO_EMOTION), np.zeros(len(texts), np.int16)
    probabilities = np.full((len(texts), len(SENTIMENTS)), np.nan, np.float32)
    for index, model in enumerate(models):
        is_covered = lang_column.is_in(list(model.languages)).to_numpy()
        rows = np.flatnonzero(is_covered & (model_indexes < 0))
        if len(rows):
            scores = model.score(_select_rows(texts, rows), _select_rows(langs, rows))
            labels[rows], probabilities[rows] = scores.labels, scores.probabilities
            model_indexes[rows] = index
            if scores.emotions is not None:
                emotions[rows] = scores.emotions
            if scores.is_irrelevant is not None:
                exclusions[rows[scores.is_irrelevant]] = Exclusion.PREDICTED_IRRELEVANT
    return pl.DataFrame(
        {
            "lang": lang_column,
            "sentiment": _decode_indexes(labels, SENTIMENTS),
            **{
                f"p_{sentiment}": pl.Series(column.copy(), nan_to_null=True)
                for sentiment, column in zip(SENTIMENTS, probabilities.T, strict=True)
            },
            "model": _decode_indexes(model_indexes, [str(get_model_id(m)) for m in models]),
            "emotion": _decode_indexes(emotions, EMOTIONS),
            "exclusions": exclusions,
        }
    )


def _select_rows(values: Sequence[str], rows: NDArray[np.intp]) -> Sequence[str]:
    """`rows` must be ascending and distinct."""
    return values if len(rows) == len(values) else [values[row] for row in rows.tolist()]


def _decode_indexes(indexes: NDArray[np.int64], names: Sequence[str]) -> pl.Series:
    """Index -1 decodes to null."""
    return pl.Series([*names, None], dtype=pl.String).gather(indexes)
