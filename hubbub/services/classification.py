"""Scores texts that are not stored. Nothing here opens a database."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from os import PathLike
from pathlib import Path

from hubbub.errors import InvalidInputError
from hubbub.fileio.encoding import read_line_blocks
from hubbub.models.inference import score_texts
from hubbub.models.language_tags import validate_language_tag
from hubbub.models.pretrained import DEFAULT_MODEL
from hubbub.models.registry import load_model
from hubbub.polars_compat import pl
from hubbub.posts import Emotion, Sentiment
from hubbub.settings import Settings
from hubbub.text.masking import mask_names

__all__ = ["Classification", "classify_file", "classify_texts"]

# Batches of a file start small, so that a slow model's first results appear promptly.
INITIAL_BATCH_SIZE, MAX_BATCH_SIZE = 64, 8192


@dataclass(frozen=True, slots=True)
class Classification:
    """The result for one text. If the model does not cover `lang`, all other fields are None."""

    sentiment: Sentiment | None
    lang: str
    p_negative: float | None
    p_neutral: float | None
    p_positive: float | None
    emotion: Emotion | None


def classify_texts(
    texts: Iterable[str],
    keyword: str | Sequence[str] | None = None,
    *,
    lang: str | None = None,
    model: str | None = None,
    home: str | PathLike[str] | None = None,
) -> list[Classification]:
    """Score each text's sentiment toward `keyword`, or its tone if `keyword` does not occur in it.

    Several keywords are treated as names of one target. `lang` overrides language detection.
    `model` names a built-in model or one that is saved under `home` (default: HUBBUB_HOME).
    """
    if isinstance(texts, str | bytes):
        raise InvalidInputError(
            "texts must be an iterable of strings. Put a single text in a list."
        )
    keywords = [keyword] if isinstance(keyword, str) else keyword or ()
    classifier = _TextClassifier(keywords, lang, model, home)
    cleaned = (_clean_text(index, text) for index, text in enumerate(texts))
    return [
        Classification(*row)
        for batch in batched(cleaned, MAX_BATCH_SIZE, strict=False)
        for row in classifier.score_batch(batch).iter_rows()
    ]


def classify_file(
    path: str,
    keywords: Sequence[str] = (),
    *,
    lang: str | None = None,
    model: str | None = None,
    encoding: str | None = None,
) -> Iterator[pl.DataFrame]:
    """Score each line of `path` ("-" is standard input) as it arrives.

    Yields frames with the fields of Classification, in input order.
    """
    classifier = _TextClassifier(keywords, lang, model, None)
    batch_size = INITIAL_BATCH_SIZE
    for lines in read_line_blocks(path, encoding):
        while texts := lines[:batch_size]:
            del lines[:batch_size]
            yield classifier.score_batch(texts)
            batch_size = min(2 * batch_size, MAX_BATCH_SIZE)


class _TextClassifier:
    def __init__(
        self,
        keywords: Sequence[str],
        lang: str | None,
        model: str | None,
        home: str | PathLike[str] | None,
    ) -> None:
        self._keywords = keywords
        self._lang = None if lang is None else validate_language_tag(lang)
        home = Path(home).expanduser() if home else Settings().home
        self._model = load_model(model or DEFAULT_MODEL, home)

    def score_batch(self, texts: Sequence[str]) -> pl.DataFrame:
        masked = mask_names(texts, self._keywords)
        scores = score_texts(masked, [self._lang] * len(texts), [self._model])
        probabilities = pl.col("^p_.*$").cast(pl.Float64).round(6)
        return scores.select("sentiment", "lang", probabilities, "emotion")


def _clean_text(index: int, text: object) -> str:
    """Replace unpaired surrogates, which cannot be encoded."""
    if not isinstance(text, str):
        raise InvalidInputError(
            f"texts[{index}] is {type(text).__name__}, not str. Drop or fill missing values first."
        )
    return text.encode(errors="replace").decode()
