"""Separates a query's aliases of the tracked name from its context words."""

from hubbub.text.normalization import split_words
from hubbub.text.query_parser import (
    And,
    From,
    Near,
    Or,
    Phrase,
    Query,
    Term,
    build_name_query,
)

# How closely a term resembles the name.
_UNRELATED, _PART_OF_NAME, _CONTAINS_NAME = range(3)


def list_name_terms(name: str) -> list[Term]:
    """Return the phrase, hashtags and handles that spell `name`. Empty if it has no word."""
    return list_positive_terms(build_name_query(name)) if split_words(name) else []


def list_positive_terms(query: Query) -> list[Term]:
    """Return the terms of `query` that are not under a negation."""
    if isinstance(query, And | Or | Near):
        return [term for part in query.parts for term in list_positive_terms(part)]
    return [query] if isinstance(query, Term) else []


def find_alias_terms(name: str, query: Query) -> set[Term]:
    """Return the terms of `query` that stand for `name`.

    Every alternative of an OR is an alias. In a conjunction, the operand that resembles `name`
    most is the alias and the others are context; with no resemblance, the operand with the fewest
    terms is. A longer phrase around the name ("love dune") is not an alias: the name within it is.
    """
    name_words = split_words(name)

    def rank_term(term: Term) -> int:
        term_words = split_words(term.text)
        if name_words and "".join(name_words) in "".join(term_words).replace("_", ""):
            return _CONTAINS_NAME
        is_part = " ".join(name_words).startswith(" ".join(term_words))
        return _PART_OF_NAME if is_part or set(term_words) <= set(name_words) else _UNRELATED

    def collect_aliases(node: Query) -> set[Term]:
        if isinstance(node, Or):
            return set().union(*map(collect_aliases, node.parts))
        if not isinstance(node, And | Near):
            return set(list_positive_terms(node))
        operands = [aliases for part in node.parts if (aliases := collect_aliases(part))]
        if not operands:
            return set()
        primary = min(operands, key=lambda aliases: (-max(map(rank_term, aliases)), len(aliases)))
        best_rank = max(map(rank_term, primary))
        if best_rank == _UNRELATED:
            return set() if any(map(_selects_author, node.parts)) else primary
        return primary | {
            term for aliases in operands for term in aliases if rank_term(term) == best_rank
        }

    return {term for term in collect_aliases(query) if not _surrounds_name(term, name_words)}


def _selects_author(query: Query) -> bool:
    if isinstance(query, Or):
        return all(map(_selects_author, query.parts))
    return isinstance(query, From)


def _surrounds_name(term: Term, name_words: list[str]) -> bool:
    term_words = split_words(term.text)
    return (
        isinstance(term, Phrase)
        and len(term_words) > len(name_words) > 0
        and f" {' '.join(name_words)} " in f" {' '.join(term_words)} "
    )
