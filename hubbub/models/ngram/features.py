"""Splits many texts at once into hashed tokens and features, with no Python step for each word.

The hashes depend only on integer arithmetic and on the fixed definitions in `formats`.
"""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubbub.models.ngram.formats import FORMATS, LETTER, SPACE, SYMBOL, build_character_tables
from hubbub.polars_compat import pl
from hubbub.posts import TARGET_MARKER

Hashes = NDArray[np.uint64]
Indexes = NDArray[np.intp]

SLOT_BITS = 20
MAX_CHARACTER_NGRAM = 5
MAX_TOKEN_LENGTH = 32
NEGATION_SCOPE = 3  # tokens
NEGATED_WEIGHT = -0.1  # the factor on a negated word's own weight
TARGET_SCOPE = 4  # tokens on each side

_BASE = 0x9E3779B97F4A7C15  # odd, so that it has an inverse modulo 2**64
_HASH_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)
_BIGRAM_MULTIPLIER = np.uint64(0xA0761D6478BD642F)
_CHARACTER_MULTIPLIER = np.uint64(0xE7037ED1A0B428DB)
_NEGATED_SALT = np.uint64(0x8EBC6AF1)
_TARGETED_SALT, _BEFORE_SALT, _AFTER_SALT = np.array(
    [0x589965CC75374CC3, 0x1D8E4E27C47D124F, 0x2D358DCCAA6C78A5], np.uint64
)
_TARGET_HASH = np.uint64(ord(TARGET_MARKER))  # a token of one character hashes to its code point
_NEGATION_BITS = 14
_CHUNK_CHARACTERS = 1 << 16  # keeps a chunk's arrays in the CPU cache
_IGNORED_PATTERN = r"s?://\S+|@[A-Za-z0-9_.@-]*[A-Za-z0-9_]"  # handles, and URLs after "http"


def _compute_powers(base: int, count: int) -> Hashes:
    return np.full(count, base, np.uint64).cumprod(dtype=np.uint64)


_POWERS = _compute_powers(_BASE, 2 * _CHUNK_CHARACTERS)
_INVERSE_POWERS = _compute_powers(pow(_BASE, -1, 2**64), 2 * _CHUNK_CHARACTERS)


def compute_slots(hashes: Hashes, bits: int = SLOT_BITS) -> Indexes:
    return ((hashes * _HASH_MULTIPLIER) >> np.uint64(64 - bits)).view(np.intp)


def normalize_nfc(texts: Sequence[str]) -> pl.Series:
    """Normalize only the texts that have a combining accent, which is five times faster."""
    series = pl.Series(texts, dtype=pl.String)
    if len(accented := series.str.contains("[\u0300-\u036f]").arg_true()):
        series.scatter(accented, series.gather(accented).str.normalize("NFC"))
    return series


def tokenize_in_chunks(windows: Sequence[str], format_version: int) -> Iterator[Tokens]:
    """Tokenize `windows` in order, several hundred at a time."""
    cleaned = (
        normalize_nfc(windows)
        .str.replace_all(_IGNORED_PATTERN, " ")
        .str.replace_many(list(FORMATS[format_version].deleted_characters), [""])
    )
    sizes = cleaned.str.len_chars().to_numpy().astype(np.intp) + 1
    starts = np.flatnonzero(np.diff(sizes.cumsum() // _CHUNK_CHARACTERS, prepend=-1)).tolist()
    for start, end in zip(starts, [*starts[1:], len(sizes)], strict=False):
        yield Tokens(cleaned[start:end].str.join(" ").item(), sizes[start:end], format_version)


class TokenFeatures(NamedTuple):
    """Features with the value 1. A token has at most one entry."""

    token_indexes: Indexes
    slots: Indexes


class WordFeatures(NamedTuple):
    """The features that do not depend on context: the word itself, and its character n-grams."""

    word_indexes: Indexes
    slots: Indexes
    values: NDArray[np.float64]


class Tokens:
    """The words, punctuation sequences and single emoji of consecutive texts."""

    def __init__(self, joined: str, sizes: Indexes, format_version: int) -> None:
        self._format_version = format_version
        folded, classes_by_code = build_character_tables(format_version)
        codes = np.frombuffer(f" {joined} ".encode("utf-32-le"), np.uint32).astype(np.intp)
        classes = classes_by_code.take(codes)
        is_boundary = (classes[1:] != classes[:-1]) | (classes[1:] == SYMBOL)
        is_visible = classes != SPACE
        self._starts = np.flatnonzero(is_boundary & is_visible[1:]) + 1
        self._ends = np.flatnonzero(is_boundary & is_visible[:-1]) + 1
        self._characters = folded.take(codes)
        self._is_word = classes.take(self._starts) == LETTER

        # With a polynomial hash, one cumulative sum gives the hash of any substring.
        sums = (self._characters * _POWERS[: len(codes)]).cumsum()
        span_hashes = sums.take(self._ends - 1) - sums.take(self._starts - 1)
        self.hashes: Hashes = span_hashes * _INVERSE_POWERS.take(self._starts)

        bounds = np.searchsorted(self._starts, np.append(0, sizes.cumsum()), "right")
        self.counts: Indexes = np.diff(bounds)
        self._start_indexes: Indexes = bounds[:-1]

    @cached_property
    def _is_text_start(self) -> NDArray[np.bool_]:
        is_start = np.zeros(len(self.hashes), np.bool_)
        is_start[self._start_indexes[self.counts > 0]] = True
        return is_start

    def sum_by_text(self, values: NDArray[Any]) -> NDArray[Any]:
        """Sum `values`, which has one entry for each token."""
        sums = np.zeros(len(self.counts), values.dtype)
        has_tokens = self.counts > 0
        sums[has_tokens] = np.add.reduceat(values, self._start_indexes[has_tokens])
        return sums

    def compute_length_norms(self) -> NDArray[np.float32]:
        """Return the factor on each text's sum, so that length alone is not evidence."""
        return (1 / np.sqrt(self.counts + 3)).astype(np.float32)

    def compute_bigram_slots(self) -> Indexes:
        """Return a feature for each token together with the previous one."""
        previous = np.roll(self.hashes, 1)
        previous[self._is_text_start] = 1
        mixed = (previous ^ (previous >> np.uint64(29))) * _BIGRAM_MULTIPLIER
        return compute_slots(mixed + self.hashes)

    def find_negated_tokens(self) -> TokenFeatures:
        """Return the words that closely follow a negation in its clause."""
        negations = _build_negation_table(self._format_version)
        is_negation = negations.take(compute_slots(self.hashes, _NEGATION_BITS)) == self.hashes
        continues_scope = np.append(self._is_word & ~self._is_text_start & ~is_negation, False)
        frontier, found = np.flatnonzero(is_negation), []
        for _ in range(NEGATION_SCOPE):
            frontier = frontier[continues_scope[frontier + 1]] + 1
            found.append(frontier)
        return self._salt_tokens(np.concatenate(found), _NEGATED_SALT)

    def find_target_features(self) -> list[TokenFeatures]:
        """Return the tokens of texts with a target, those just before it, and those just after."""
        is_target = self.hashes == _TARGET_HASH
        if not (FORMATS[self._format_version].has_target_features and is_target.any()):
            return []
        targeted = np.flatnonzero(np.repeat(self.sum_by_text(is_target), self.counts))
        features = [self._salt_tokens(targeted, _TARGETED_SALT)]
        # Index -1 and the index after the last token both read the appended entry.
        can_follow = np.append(~self._is_text_start & ~is_target, False)
        can_precede = np.append(~np.roll(self._is_text_start, -1) & ~is_target, False)
        for step, in_scope, salt in ((-1, can_precede, _BEFORE_SALT), (1, can_follow, _AFTER_SALT)):
            frontier, found = np.flatnonzero(is_target), []
            for _ in range(TARGET_SCOPE):
                frontier = frontier[in_scope[frontier + step]] + step
                found.append(frontier)
            features.append(self._salt_tokens(np.concatenate(found), salt))
        return features

    def _salt_tokens(self, token_indexes: Indexes, salt: np.uint64) -> TokenFeatures:
        return TokenFeatures(token_indexes, compute_slots(self.hashes[token_indexes] ^ salt))

    def compute_word_features(self, token_indexes: Indexes) -> WordFeatures:
        """Return the features of the given tokens. `word_indexes` indexes `token_indexes`."""
        starts = self._starts[token_indexes]
        lengths = np.minimum(self._ends[token_indexes] - starts, MAX_TOKEN_LENGTH) + 2
        words = np.repeat(np.arange(len(token_indexes)), lengths)
        offsets = np.arange(len(words)) - (lengths.cumsum() - lengths)[words]
        remaining = lengths[words] - offsets
        characters = self._characters[starts[words] + offsets - 1].astype(np.uint64)
        characters[(offsets == 0) | (remaining == 1)] = ord(" ")  # marks the word boundaries

        owners, hashes = [np.arange(len(token_indexes))], [self.hashes[token_indexes]]
        ngram_hashes = characters
        for length in range(2, MAX_CHARACTER_NGRAM + 1):
            ngram_hashes = ngram_hashes * _CHARACTER_MULTIPLIER + np.roll(characters, 1 - length)
            owners.append(words[remaining >= length])
            hashes.append(ngram_hashes[remaining >= length])
        word_indexes = np.concatenate(owners)
        values = (lengths**-0.5)[word_indexes]
        values[: len(token_indexes)] = 1
        return WordFeatures(word_indexes, compute_slots(np.concatenate(hashes)), values)


@cache
def _build_negation_table(format_version: int) -> Hashes:
    negations = FORMATS[format_version].negations
    hashes = Tokens(negations, np.array([len(negations) + 1]), format_version).hashes
    table = np.zeros(1 << _NEGATION_BITS, np.uint64)
    table[compute_slots(hashes, _NEGATION_BITS)] = hashes
    return table
