"""Evaluates many queries against many posts in one pass."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hubbub.posts import Span
from hubbub.text.normalization import split_words
from hubbub.text.proximity import find_nearby_spans
from hubbub.text.query_parser import And, From, IsRepost, Lang, Near, Not, Or, Query, Term
from hubbub.text.targets import find_alias_terms, list_name_terms, list_positive_terms
from hubbub.text.term_finder import TagSubstring, TermFinder

_MIN_SUGGESTION_NAME_LENGTH = 3


class Matchable(Protocol):
    text: str
    author: str | None
    lang: str | None
    is_repost: bool


type _Hits = dict[int, list[Span]]  # by term index
# Returns the spans to report, or None if the query is not satisfied.
type _Predicate = Callable[[_Hits, Matchable], list[Span] | None]
type _Match = tuple[int, int, list[Span]]
type UnmatchedTagCallback = Callable[[int, str], None]


class QuerySet:
    """Evaluates a query only on the posts that contain one of its terms."""

    def __init__(
        self,
        queries: Sequence[Query],
        names: Sequence[str] | None = None,
        on_unmatched_tag: UnmatchedTagCallback | None = None,
    ) -> None:
        """With one name per query, matches report target spans; without, every matched term.

        `on_unmatched_tag(query_index, tag)` is called once per post for each hashtag or handle
        that contains the query's name, in posts that the query does not match.
        """
        self.uses_language = False
        self._on_unmatched_tag = on_unmatched_tag
        self._term_indexes: dict[Term | TagSubstring, int] = {}
        self._terms: list[Term | TagSubstring] = []
        self._predicates: list[_Predicate] = []
        # True where any one term satisfies the query and is reported: no predicate is needed.
        self._is_simple: list[bool] = []
        self._queries_by_author: dict[str, list[int]] = defaultdict(list)
        self._queries_by_tag_term: dict[int, list[int]] = defaultdict(list)
        self._unconditional_queries: list[int] = []
        queries_by_term: dict[int, dict[int, None]] = defaultdict(dict)
        for index, query in enumerate(queries):
            self._add_query(index, query, names[index] if names else None)
            triggers = _find_triggers(query)
            if triggers is None:
                self._unconditional_queries.append(index)
            for trigger in triggers or ():
                if isinstance(trigger, From):
                    self._queries_by_author[trigger.author.casefold()].append(index)
                else:
                    queries_by_term[self._register_term(trigger)][index] = None
        self._queries_by_term = [list(queries_by_term[term]) for term in range(len(self._terms))]
        self._tag_terms = frozenset(self._queries_by_tag_term)
        self._needs_term = not (self._queries_by_author or self._unconditional_queries)
        self._sole_queries = np.array(list(map(self._get_sole_query, range(len(self._terms)))), int)
        self._finder = TermFinder(self._terms)

    def find_matches(self, posts: Sequence[Matchable]) -> list[_Match]:
        """Return (post index, query index, spans) for each match, in post order."""
        found = self._finder.find_terms([post.text for post in posts])
        # Most posts have one occurrence, which decides their match without any predicate.
        queries = self._sole_queries[found[:, 1]]
        is_decided = (queries >= 0) & (np.bincount(found[:, 0])[found[:, 0]] == 1)
        indexes, _, starts, ends = found[is_decided].T.tolist()
        spans = [[span] for span in zip(starts, ends, strict=True)]
        matches = list(zip(indexes, queries[is_decided].tolist(), spans, strict=True))
        matches += self._evaluate_predicates(posts, found[~is_decided])
        matches.sort(key=itemgetter(0))
        return matches

    def _get_sole_query(self, term: int) -> int:
        """Return the only query that a post with only `term` matches, or -1 if it may vary."""
        queries = self._queries_by_term[term]
        is_sole = self._needs_term and len(queries) == 1 and term not in self._tag_terms
        return queries[0] if is_sole and self._is_simple[queries[0]] else -1

    def _evaluate_predicates(
        self, posts: Sequence[Matchable], found: NDArray[np.int64]
    ) -> Iterator[_Match]:
        """Yield the matches of `posts`, given the rows `found` of `TermFinder.find_terms`."""
        hits_by_post: dict[int, _Hits] = {}
        for index, term, start, end in zip(*found.T.tolist(), strict=True):
            if (hits := hits_by_post.get(index)) is None:
                hits_by_post[index] = {term: [(start, end)]}
            else:
                hits.setdefault(term, []).append((start, end))

        predicates, is_simple = self._predicates, self._is_simple
        queries_by_term, tag_terms = self._queries_by_term, self._tag_terms
        needs_term = self._needs_term
        for index in hits_by_post if needs_term else range(len(posts)):
            hits, post = hits_by_post.get(index) or {}, posts[index]
            if needs_term and len(hits) == 1:
                ((term, only_spans),) = hits.items()
                candidates, has_tag = queries_by_term[term], term in tag_terms
            else:
                only_spans, candidates = None, self._find_candidates(hits, post)
                has_tag = not tag_terms.isdisjoint(hits)
            for query in candidates:
                use_only_spans = only_spans and is_simple[query]
                spans = only_spans if use_only_spans else predicates[query](hits, post)
                if spans is not None:
                    yield index, query, spans if len(spans) < 2 else merge_spans(spans)
            if has_tag:
                self._report_unmatched_tags(hits, post)

    def _find_candidates(self, hits: _Hits, post: Matchable) -> list[int]:
        queries = set(self._unconditional_queries)
        if self._queries_by_author:
            queries.update(self._queries_by_author.get(_fold_author(post), ()))
        for term in hits:
            queries.update(self._queries_by_term[term])
        return sorted(queries)

    def _report_unmatched_tags(self, hits: _Hits, post: Matchable) -> None:
        assert self._on_unmatched_tag
        tags: dict[tuple[int, str], str] = {}
        for term, spans in hits.items():
            for query in self._queries_by_tag_term.get(term, ()):
                if self._predicates[query](hits, post) is None:
                    for start, end in spans:
                        tags.setdefault((query, post.text[start:end].lower()), post.text[start:end])
        for (query, _), tag in tags.items():
            self._on_unmatched_tag(query, tag)

    def _register_term(self, term: Term | TagSubstring) -> int:
        """Return the index of `term`, shared by terms that differ only in case."""
        index = self._term_indexes.setdefault(
            replace(term, text=term.text.lower()), len(self._terms)
        )
        if index == len(self._terms):
            self._terms.append(term)
        return index

    def _add_query(self, index: int, query: Query, name: str | None) -> None:
        if name is None:
            reported = set(list_positive_terms(query))
            self._predicates.append(self._compile_query(query, reported))
        else:
            reported = find_alias_terms(name, query)
            name_terms = sorted({self._register_term(term) for term in list_name_terms(name)})
            aliases = {term for term in reported if self._register_term(term) not in name_terms}
            self._predicates.append(_add_spans(self._compile_query(query, aliases), name_terms))
            if self._on_unmatched_tag:
                for term in _list_tag_substrings(name):
                    self._queries_by_tag_term[self._register_term(term)].append(index)
        self._is_simple.append(_is_disjunction_of(query, reported))

    def _compile_query(self, query: Query, reported: Collection[Term]) -> _Predicate:
        match query:
            case From(author):
                author = author.casefold()
                return lambda hits, post: [] if _fold_author(post) == author else None
            case Lang(code):
                self.uses_language = True
                language = _get_base_language(code)
                return lambda hits, post: [] if _get_base_language(post.lang) == language else None
            case IsRepost():
                return lambda hits, post: [] if post.is_repost else None
            case Not(part):
                operand = self._compile_query(part, ())
                return lambda hits, post: [] if operand(hits, post) is None else None
            case And(parts):
                return _require_all([self._compile_query(part, reported) for part in parts])
            case Or(parts):
                return _require_any([self._compile_query(part, reported) for part in parts])
            case Near():
                # The operands' own spans are reported; proximity is a further condition.
                locate = self._compile_locator(query)
                operands = self._compile_query(_strip_proximity(query), reported)
                return lambda hits, post: operands(hits, post) if locate(hits, post) else None
        term = self._register_term(query)
        if query in reported:
            return lambda hits, post: hits.get(term)
        return lambda hits, post: [] if term in hits else None

    def _compile_locator(self, query: Query) -> _Predicate:
        """Compile a NEAR/n operand into a predicate that returns all of its occurrences."""
        match query:
            case Or(parts):
                return _require_any([self._compile_locator(part) for part in parts])
            case Near(parts, distance):
                left, right = map(self._compile_locator, parts)
                return _require_proximity(left, right, distance)
        return self._compile_query(query, list_positive_terms(query))


def merge_spans(spans: Sequence[Span]) -> list[Span]:
    """Return the union of `spans`, sorted and without overlaps."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _require_all(operands: list[_Predicate]) -> _Predicate:
    def evaluate(hits: _Hits, post: Matchable) -> list[Span] | None:
        spans = []
        for operand in operands:
            if (found := operand(hits, post)) is None:
                return None
            spans += found
        return spans

    return evaluate


def _require_any(operands: list[_Predicate]) -> _Predicate:
    def evaluate(hits: _Hits, post: Matchable) -> list[Span] | None:
        spans = None
        for operand in operands:
            if (found := operand(hits, post)) is not None:
                spans = found if spans is None else spans + found
        return spans

    return evaluate


def _require_proximity(left: _Predicate, right: _Predicate, distance: int) -> _Predicate:
    def evaluate(hits: _Hits, post: Matchable) -> list[Span] | None:
        if not (left_spans := left(hits, post)) or not (right_spans := right(hits, post)):
            return None
        return find_nearby_spans(post.text, left_spans, right_spans, distance) or None

    return evaluate


def _add_spans(predicate: _Predicate, terms: list[int]) -> _Predicate:
    """Extend the spans of a satisfied `predicate` with the occurrences of `terms`."""

    def evaluate(hits: _Hits, post: Matchable) -> list[Span] | None:
        if (spans := predicate(hits, post)) is None:
            return None
        for term in terms:
            if term in hits:
                spans = spans + hits[term]
        return spans

    return evaluate


def _strip_proximity(query: Query) -> Query:
    if isinstance(query, Or | Near):
        parts = tuple(map(_strip_proximity, query.parts))
        return Or(parts) if isinstance(query, Or) else And(parts)
    return query


def _is_disjunction_of(query: Query, terms: Collection[Term]) -> bool:
    if isinstance(query, Or):
        return all(_is_disjunction_of(part, terms) for part in query.parts)
    return query in terms


def _find_triggers(query: Query) -> set[Term | From] | None:
    """Return terms and authors of which every match has at least one, or None if none exist."""
    match query:
        case And(parts) | Near(parts):
            return min(filter(None, map(_find_triggers, parts)), key=len, default=None)
        case Or(parts):
            trigger_sets = [triggers for part in parts if (triggers := _find_triggers(part))]
            return set().union(*trigger_sets) if len(trigger_sets) == len(parts) else None
    return {query} if isinstance(query, Term | From) else None


def _list_tag_substrings(name: str) -> list[TagSubstring]:
    words = split_words(name)
    return [
        TagSubstring(text)
        for text in dict.fromkeys(("".join(words), "_".join(words)))
        if len(text) >= _MIN_SUGGESTION_NAME_LENGTH and len(split_words(text)) == 1
    ]


def _fold_author(post: Matchable) -> str:
    return (post.author or "").casefold()


def _get_base_language(tag: str | None) -> str:
    return (tag or "").replace("_", "-").partition("-")[0].lower()
