"""Replaces the target with a marker, so that models score toward it and ignore its words."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from hubbub.posts import TARGET_MARKER, Span
from hubbub.text.matcher import merge_spans
from hubbub.text.targets import list_name_terms
from hubbub.text.term_finder import TermFinder


def mask_spans(text: str, spans: Iterable[Sequence[int]]) -> str:
    """Replace each span with TARGET_MARKER. `spans` must be sorted and disjoint."""
    text = text.replace(TARGET_MARKER, " ")  # a post must not be able to mark its own target
    masked, position = "", 0
    for start, end in spans:
        masked += text[position:start] + TARGET_MARKER
        position = end
    return masked + text[position:]


def mask_name(texts: Sequence[str], name: str) -> list[str]:
    return mask_names(texts, [name])


def mask_names(texts: Sequence[str], names: Iterable[str]) -> list[str]:
    return list(map(mask_spans, texts, find_name_spans(texts, *names), strict=True))


def find_name_spans(texts: Sequence[str], *names: str) -> list[list[Span]]:
    """Return, for each text, the spans where a name occurs as a phrase, hashtag or handle."""
    spans_by_text: list[list[Span]] = [[] for _ in texts]
    indexes, _, starts, ends = _build_name_finder(names).find_terms(texts).T.tolist()
    for index, start, end in zip(indexes, starts, ends, strict=True):
        spans_by_text[index].append((start, end))
    return [spans if len(spans) < 2 else merge_spans(spans) for spans in spans_by_text]


@lru_cache(maxsize=16)
def _build_name_finder(names: tuple[str, ...]) -> TermFinder:
    return TermFinder([term for name in names for term in list_name_terms(name)])
