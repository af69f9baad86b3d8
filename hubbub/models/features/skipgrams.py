"""Vectorized counting of n-grams and skip-grams.

An n-gram is its tokens joined by spaces. The n-grams of each length are stored as sorted integer
keys that combine a prefix with one more word. Only matches are extended, so the thousands of
possible skip-grams of a text are never enumerated.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hubbub.models.features.preprocessing import Tokens

_TOKEN_BATCH_SIZE = 50_000


class _Chunk(NamedTuple):
    word_ids: np.ndarray  # the tokens of several texts, concatenated; -1 if unknown
    text_indexes: np.ndarray  # the index of each token's text
    text_count: int


class _Matches(NamedTuple):
    positions: np.ndarray  # one row per match, one column per word
    keys: np.ndarray


def _iterate_chunks(docs: Sequence[Tokens], word_ids: dict[str, int]) -> Iterator[_Chunk]:
    lengths = np.fromiter(map(len, docs), np.int64, len(docs))
    cuts = np.flatnonzero(np.diff(lengths.cumsum() // _TOKEN_BATCH_SIZE)) + 1
    for start, stop in zip([0, *cuts], [*cuts, len(docs)], strict=True):
        tokens = chain.from_iterable(docs[start:stop])
        words = np.fromiter(map(word_ids.get, tokens, repeat(-1)), np.int64)
        yield _Chunk(words, np.repeat(np.arange(stop - start), lengths[start:stop]), stop - start)


class NgramIndex:
    """A fixed list of n-grams. A match may skip up to `skips` words in total."""

    def __init__(self, ngrams: Sequence[str], skips: int = 0) -> None:
        self._size, self._skips = len(ngrams), skips
        split = [ngram.split(" ") for ngram in ngrams]
        self._word_ids = {word: n for n, word in enumerate(dict.fromkeys(chain(*split)))}
        self._keys: list[np.ndarray] = []
        self._columns: list[np.ndarray] = []  # per key, its n-gram; -1 for a mere prefix
        lengths = np.array([len(words) for words in split])
        prefixes = np.zeros(len(ngrams), np.int64)
        for depth in range(max(lengths, default=0)):
            rows = np.flatnonzero(lengths > depth)
            words = np.array([self._word_ids[split[row][depth]] for row in rows])
            keys, prefixes[rows] = np.unique(
                self._compute_keys(prefixes[rows], words), return_inverse=True
            )
            complete_rows = np.flatnonzero(lengths == depth + 1)
            columns = np.full(len(keys), -1)
            columns[prefixes[complete_rows]] = complete_rows
            self._keys.append(keys)
            self._columns.append(columns)

    def count(self, docs: Sequence[Tokens], longest_only: bool = False) -> sparse.csr_matrix:
        """Return counts with one row per document and one column per n-gram.

        With `longest_only`, "not good" consumes its words, so "good" is not counted as well.
        """
        blocks = [
            self._count_chunk(chunk, longest_only)
            for chunk in _iterate_chunks(docs, self._word_ids)
        ]
        return sparse.vstack(blocks, format="csr")

    def count_extensions(self, docs: Sequence[Tokens], limit: int, min_count: int) -> Counter[str]:
        """Count the most frequent extensions of the longest indexed n-grams by one known word."""
        keys, counts = np.zeros(0, np.int64), np.zeros(0)
        pending_keys: list[np.ndarray] = []
        for chunk in _iterate_chunks(docs, self._word_ids):
            pending_keys.append(self._extend_matches(chunk, self._find_matches(chunk)[-1]).keys)
            if sum(map(len, pending_keys)) > len(keys):  # amortizes the merges
                keys, counts = _merge_counts(keys, counts, pending_keys)
                pending_keys = []
        keys, counts = _merge_counts(keys, counts, pending_keys)
        best = np.argsort(-counts, kind="stable")[:limit]
        best = best[counts[best] >= min_count]
        return Counter(
            dict(zip(self._decode_keys(keys[best]), map(int, counts[best]), strict=True))
        )

    def _compute_keys(self, prefixes: np.ndarray, words: np.ndarray) -> np.ndarray:
        return np.asarray(prefixes * len(self._word_ids) + words)

    def _decode_keys(self, longer_keys: np.ndarray) -> list[str]:
        words = np.array(list(self._word_ids), dtype=object)
        prefixes, last = np.divmod(longer_keys, len(words))
        reversed_words = [words[last]]
        for keys in reversed(self._keys):
            prefixes, last = np.divmod(keys[prefixes], len(words))
            reversed_words.append(words[last])
        return [" ".join(ngram) for ngram in zip(*reversed(reversed_words), strict=True)]

    def _find_matches(self, chunk: _Chunk) -> list[_Matches]:
        """Return the matches of each length, with keys as indexes into that length's keys."""
        known = np.flatnonzero(chunk.word_ids >= 0)
        found: list[_Matches] = []
        for keys in self._keys:
            candidates = (
                self._extend_matches(chunk, found[-1])
                if found
                else _Matches(known[:, None], chunk.word_ids[known])
            )
            indexes = np.searchsorted(keys, candidates.keys).clip(max=len(keys) - 1)
            hit = keys[indexes] == candidates.keys
            found.append(_Matches(candidates.positions[hit], indexes[hit]))
        return found

    def _extend_matches(self, chunk: _Chunk, matches: _Matches) -> _Matches:
        first, last = matches.positions[:, 0], matches.positions[:, -1]
        max_positions = np.minimum(
            first + matches.positions.shape[1] + self._skips, len(chunk.word_ids) - 1
        )
        following = last[:, None] + np.arange(1, self._skips + 2)
        rows, steps = np.nonzero(following <= max_positions[:, None])
        after = following[rows, steps]
        usable = (chunk.word_ids[after] >= 0) & (
            chunk.text_indexes[after] == chunk.text_indexes[last[rows]]
        )
        rows, after = rows[usable], after[usable]
        return _Matches(
            np.column_stack([matches.positions[rows], after]),
            self._compute_keys(matches.keys[rows], chunk.word_ids[after]),
        )

    def _count_chunk(self, chunk: _Chunk, longest_only: bool) -> sparse.csr_matrix:
        used = np.zeros(len(chunk.word_ids), bool)
        rows, columns = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for matches, columns_by_key in zip(
            self._find_matches(chunk)[::-1], self._columns[::-1], strict=True
        ):
            counted = columns_by_key[matches.keys] >= 0
            if longest_only:
                counted &= ~used[matches.positions].any(axis=1)
                used[matches.positions[counted]] = True
            rows.append(chunk.text_indexes[matches.positions[counted, 0]])
            columns.append(columns_by_key[matches.keys[counted]])
        where = np.concatenate(rows), np.concatenate(columns)
        ones = np.ones(len(where[0]), np.float32)
        return sparse.csr_matrix((ones, where), shape=(chunk.text_count, self._size))


def _merge_counts(
    keys: np.ndarray, counts: np.ndarray, new_keys: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    merged, indexes = np.unique(np.concatenate([keys, *new_keys]), return_inverse=True)
    return merged, np.bincount(indexes, np.r_[counts, np.ones(len(indexes) - len(keys))])


def find_frequent_ngrams(
    docs: Sequence[Tokens], *, n: int, skips: int = 0, limit: int, min_count: int
) -> list[str]:
    """Return the `limit` most frequent n-grams of 1 to `n` words with at least `min_count`."""
    words = Counter(chain.from_iterable(docs)).most_common(limit)
    counts = Counter({word: count for word, count in words if count >= min_count})
    for _ in range(n - 1):
        if not counts or not (
            longer := NgramIndex(list(counts), skips).count_extensions(docs, limit, min_count)
        ):
            break
        counts.update(longer)
    return [ngram for ngram, _ in counts.most_common(limit)]


def find_frequent_phrases(texts: Sequence[str], limit: int) -> list[str]:
    """Return the most frequent lowercase words and word pairs, with no other preprocessing."""
    docs = [text.lower().split() for text in texts[:: len(texts) // 50_000 + 1]]
    return find_frequent_ngrams(docs, n=2, limit=limit, min_count=3 if len(docs) > 100 else 1)
