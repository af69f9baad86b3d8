"""A naive Bayes classifier over the words of posts in the eight supported languages."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hubbub.polars_compat import pl

LANGUAGES = ("en", "de", "ru", "es", "fr", "pt", "it", "ar")
VOCABULARY_PATH = Path(__file__).with_name("language_vocabulary.parquet")

_MAX_CHARACTERS = 200
# Links, handles, hashtags, placeholders and emoticons that contain letters.
_IGNORED = (
    r"(?:https?:|www\.|pic\.twitter\.com|[@#])\S*|<[a-z]+>|https?|^RT |[:;=xX]-?[DPp]+(?:\s|$)"
)
# These scripts have long runs with no space, so each character counts as a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Hangul}"
_WORD = rf"[\p{{L}}--{_UNSPACED}][\p{{L}}\p{{M}}--{_UNSPACED}\x{{fe0f}}]*|[{_UNSPACED}]"

_UNSEEN_PROBABILITY = 5e-7
_COUNT_DISCOUNT = 0.5
_MIN_COUNT, _MIN_RARE_FREQUENCY = 3, 3e-6  # a word needs either; the second serves small corpora
_WEIGHT_SCALE = 8  # stored weights are log-likelihood ratios in units of 1/8
_NATIVE_MARGIN = 3  # a word is native to every language within this log-ratio of its best one


class WordScores(NamedTuple):
    """One row per text, and one column per entry of LANGUAGES."""

    log_likelihoods: NDArray[np.float64]  # relative to a text of unseen words
    native_counts: NDArray[np.uint16]
    word_counts: NDArray[np.intp]


def extract_words(texts: pl.Series) -> pl.Series:
    """Return the list of lower-case words at the start of each text."""
    stripped = texts.str.head(_MAX_CHARACTERS).str.replace_all(_IGNORED, " ")
    return stripped.str.to_lowercase().str.extract_all(_WORD)


def build_vocabulary(corpora: Mapping[str, Sequence[str]]) -> pl.DataFrame:
    """Return a `word` column and a weight column per language, from texts keyed by language."""
    occurrences = pl.concat(
        extract_words(pl.Series("word", corpora[lang]).unique())
        .list.unique()
        .explode()
        .drop_nulls()
        .to_frame()
        .with_columns(lang=pl.lit(lang))
        for lang in LANGUAGES
    )
    table = occurrences.group_by("word").agg(
        (pl.col("lang") == x).sum().alias(x) for x in LANGUAGES
    )
    counts = table.select(LANGUAGES).to_numpy().astype(np.float64)
    totals = counts.sum(axis=0)
    probabilities = np.maximum(counts - _COUNT_DISCOUNT, 0) / totals
    weights = np.round(_WEIGHT_SCALE * np.log1p(probabilities / _UNSEEN_PROBABILITY))
    keep = (counts.sum(axis=1) >= _MIN_COUNT) | (counts / totals > _MIN_RARE_FREQUENCY).any(axis=1)
    columns = pl.DataFrame(weights.astype(np.uint8), schema=list(LANGUAGES), orient="row")
    return table.select("word").hstack(columns).filter(keep).sort("word")


class Vocabulary:
    def __init__(self, table: pl.DataFrame) -> None:
        hashes = table["word"].hash().to_numpy()
        order = hashes.argsort()
        self._hashes = hashes[order]
        weights = table.select(LANGUAGES).to_numpy()[order].astype(np.int16)
        floor = np.maximum(weights.max(axis=1, keepdims=True) - _NATIVE_MARGIN * _WEIGHT_SCALE, 0)
        # The last row is for unknown words. Viewed as uint64, one addition sums four columns.
        rows = np.zeros((len(table) + 1, 2 * len(LANGUAGES)), np.uint16)
        rows[:-1] = np.hstack([weights, weights > floor])
        self._rows = rows.view(np.uint64)

    @classmethod
    def load(cls) -> Self:
        with VOCABULARY_PATH.open("rb") as file:
            return cls(pl.read_parquet(file))

    def score_words(self, words: pl.Series) -> WordScores:
        """Score the word lists that `extract_words` returns."""
        word_counts = words.list.len().to_numpy().astype(np.intp)
        has_words = word_counts > 0
        hashes = words.filter(has_words).explode().hash().to_numpy()
        indexes = np.searchsorted(self._hashes, hashes)
        indexes[self._hashes.take(indexes, mode="clip") != hashes] = -1
        sums = np.zeros((len(words), self._rows.shape[1]), np.uint64)
        starts = (word_counts.cumsum() - word_counts)[has_words]
        sums[has_words] = np.add.reduceat(self._rows.take(indexes, axis=0), starts)
        weights, native_counts = np.hsplit(sums.view(np.uint16), 2)
        return WordScores(weights / _WEIGHT_SCALE, native_counts, word_counts)
