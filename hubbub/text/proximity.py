"""Word distances, for the NEAR/n operator."""

import re
from bisect import bisect_left, bisect_right
from functools import lru_cache

from hubbub.posts import Span
from hubbub.text.normalization import WORD_PATTERN, fold_character

_INTERNAL_APOSTROPHE = re.compile(r"(?<=\w)['’](?=\w)")


def find_nearby_spans(text: str, left: list[Span], right: list[Span], distance: int) -> list[Span]:
    """Return the spans of either list that are at most `distance` words from one of the other."""
    word_starts = _find_word_starts(text)
    return [
        *_filter_nearby_spans(left, right, word_starts, distance),
        *_filter_nearby_spans(right, left, word_starts, distance),
    ]


def _filter_nearby_spans(
    spans: list[Span], others: list[Span], word_starts: list[int], distance: int
) -> list[Span]:
    """Return the `spans` with a disjoint span of `others` at most `distance` words away."""
    starts, ends = sorted(start for start, _ in others), sorted(end for _, end in others)

    def is_within_distance(gap_start: int, gap_end: int) -> bool:
        return bisect_left(word_starts, gap_end) - bisect_left(word_starts, gap_start) <= distance

    def has_neighbor(span: Span) -> bool:
        after, before = bisect_left(starts, span[1]), bisect_right(ends, span[0])
        return (after < len(starts) and is_within_distance(span[1], starts[after])) or (
            before > 0 and is_within_distance(ends[before - 1], span[0])
        )

    return list(filter(has_neighbor, spans))


@lru_cache(maxsize=1)  # the queries of one post are evaluated consecutively
def _find_word_starts(text: str) -> list[int]:
    # "_" keeps positions aligned, and keeps "don't" one word.
    characters = _INTERNAL_APOSTROPHE.sub("_", text)
    aligned = "".join(fold_character(character)[:1] or "_" for character in characters)
    return [word.start() for word in WORD_PATTERN.finditer(aligned) if word[0].strip("_")]
