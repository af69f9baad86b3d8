"""An inverted index over a block of texts, and the evaluation of a query against it.

The index separates texts that certainly match from those that only may. Running `QuerySet` on the
latter gives exactly the result of running it on all texts.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from hubbub.text.normalization import split_words
from hubbub.text.query_parser import And, Near, Not, Or, Phrase, Query, Tag
from hubbub.text.term_finder import build_patterns, may_contain_embedded_hit

type Ids = NDArray[np.int64]  # sorted and distinct

SHARD_COUNT = 256
# A word is identified by its shard and 48 more bits of its hash. The lowest bit of `value` is set
# if the word is outside links and contractions; the other bits hold the text's id.
POSTING = np.dtype([("hash_high", "<u2"), ("hash_low", "<u4"), ("value", "<u4")])
NO_IDS: Ids = np.empty(0, np.int64)


@dataclass(frozen=True)
class Candidates:
    possible: Ids | None  # None stands for every text
    certain: Ids  # a subset of `possible`


def hash_word(word: str) -> int:
    """Return 56 bits, of which the highest 8 are the shard."""
    return int.from_bytes(hashlib.blake2b(word.encode(), digest_size=7).digest())


def get_shard(word: str) -> int:
    return hash_word(word) >> 48


def build_shards(texts: Sequence[str], ids: Ids) -> list[bytes]:
    """Return `SHARD_COUNT` arrays of postings. `ids` has one value below 2**31 for each text."""
    codes_by_text = [set(chain.from_iterable(map(_encode_token, t.split(" ")))) for t in texts]
    codes = np.fromiter(chain.from_iterable(codes_by_text), np.int64)
    hashes = codes >> 1
    postings = np.empty(len(codes), POSTING)
    postings["hash_high"], postings["hash_low"] = hashes >> 32 & 0xFFFF, hashes & 0xFFFFFFFF
    postings["value"] = np.repeat(ids, list(map(len, codes_by_text))) << 1 | codes & 1
    shards = (hashes >> 48).astype(np.uint8)
    boundaries = np.cumsum(np.bincount(shards, minlength=SHARD_COUNT))[:-1]
    ordered = postings[np.argsort(shards, kind="stable")]
    return [shard.tobytes() for shard in np.split(ordered, boundaries)]


@lru_cache(maxsize=50_000)
def _encode_token(token: str) -> tuple[int, ...]:
    """Return each word's hash, followed by the bit that is set if it is certainly not embedded."""
    is_certain = not may_contain_embedded_hit(token)
    return tuple(hash_word(word) << 1 | is_certain for word in split_words(token))


def look_up_word(word: str, shards: Sequence[bytes]) -> Candidates:
    """Search the word's shard of several blocks. An id gets its block's index in bits 32 and up."""
    word_hash = hash_word(word)
    parts = [NO_IDS]
    for block_index, shard in enumerate(shards):
        postings = np.frombuffer(shard, POSTING)
        postings = postings[postings["hash_low"] == word_hash & 0xFFFFFFFF]
        values = postings["value"][postings["hash_high"] == word_hash >> 32 & 0xFFFF]
        parts.append(values.astype(np.int64) | block_index << 33)
    values = np.sort(np.concatenate(parts))
    return Candidates(_deduplicate_ids(values >> 1), values[values & 1 == 1] >> 1)


def iter_query_words(query: Query) -> Iterator[str]:
    """Yield every word that `evaluate_query` looks up."""
    match query:
        case Phrase() | Tag():
            yield from " ".join(build_patterns(query)).split()
        case Not(part):
            yield from iter_query_words(part)
        case And(parts) | Or(parts) | Near(parts):
            yield from chain.from_iterable(map(iter_query_words, parts))


def evaluate_query(query: Query, look_up: Callable[[str], Candidates]) -> Candidates:
    evaluate = partial(evaluate_query, look_up=look_up)
    match query:
        case Phrase() | Tag():
            return reduce(_unite_candidates, _iter_spelling_candidates(query, look_up))
        case Or(parts):
            return reduce(_unite_candidates, map(evaluate, parts))
        case Near(parts):
            return Candidates(evaluate(And(parts)).possible, NO_IDS)
        case And(parts) if required := [part for part in parts if not isinstance(part, Not)]:
            excluded = [evaluate(part.part) for part in parts if isinstance(part, Not)]
            return reduce(
                _subtract_candidates,
                excluded,
                reduce(_intersect_candidates, map(evaluate, required)),
            )
    return Candidates(None, NO_IDS)


def _iter_spelling_candidates(
    term: Phrase | Tag, look_up: Callable[[str], Candidates]
) -> Iterator[Candidates]:
    for pattern in build_patterns(term):
        words = pattern.split()
        candidates = reduce(_intersect_candidates, map(look_up, words))
        # Word order, a tag's sign and the ++ of C++ are not indexed.
        is_exact = len(words) == 1 and isinstance(term, Phrase) and term.text[-1] not in "+#"
        yield candidates if is_exact else Candidates(candidates.possible, NO_IDS)


def _unite_candidates(left: Candidates, right: Candidates) -> Candidates:
    def unite_ids(left: Ids, right: Ids) -> Ids:
        return _deduplicate_ids(np.sort(np.concatenate([left, right])))

    certain = unite_ids(left.certain, right.certain)
    if left.possible is None or right.possible is None:
        return Candidates(None, certain)
    return Candidates(unite_ids(left.possible, right.possible), certain)


def _intersect_candidates(left: Candidates, right: Candidates) -> Candidates:
    certain = np.intersect1d(left.certain, right.certain, assume_unique=True)
    if left.possible is None or right.possible is None:
        return Candidates(right.possible if left.possible is None else left.possible, certain)
    return Candidates(np.intersect1d(left.possible, right.possible, assume_unique=True), certain)


def _subtract_candidates(left: Candidates, right: Candidates) -> Candidates:
    return Candidates(
        None if left.possible is None else subtract_ids(left.possible, right.certain),
        NO_IDS if right.possible is None else subtract_ids(left.certain, right.possible),
    )


def subtract_ids(left: Ids, right: Ids) -> Ids:
    return np.setdiff1d(left, right, assume_unique=True)


def _deduplicate_ids(sorted_ids: Ids) -> Ids:
    return sorted_ids[np.diff(sorted_ids, prepend=-1) != 0]
