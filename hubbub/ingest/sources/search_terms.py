"""Reduces a query to terms for a search service that has no OR. Results are matched locally."""

from hubbub.ingest.sources.base import build_remote_query
from hubbub.posts import Keyword
from hubbub.text.query_parser import And, From, Or, Phrase, Query, Tag

type SearchTerm = Phrase | Tag | From


def get_search_terms(keyword: Keyword) -> list[SearchTerm]:
    """Return terms of which every match of `keyword` contains one. Empty if there are none."""
    return list(dict.fromkeys(_find_required_terms(build_remote_query(keyword))))


def _find_required_terms(query: Query | None) -> list[SearchTerm]:
    match query:
        case Phrase() | Tag() | From():
            return [query]
        case Or(parts):
            alternatives = [_find_required_terms(part) for part in parts]
            return [term for terms in alternatives for term in terms] if all(alternatives) else []
        case And(parts):
            # The first part is usually the name, and the others are common context words.
            return next(filter(None, map(_find_required_terms, parts)), [])
    return []
