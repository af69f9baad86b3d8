"""Tracks, lists and removes keywords."""

from dataclasses import dataclass

from hubbub.posts import Keyword
from hubbub.services.context import Context
from hubbub.services.rematch import RematchResult, preview_rematch, rematch_keyword
from hubbub.storage import keywords, projects
from hubbub.storage.keywords import KeywordSummary, normalize_keyword_name
from hubbub.text.query_parser import validate_keyword_query

__all__ = [
    "KeywordSummary",
    "RematchResult",
    "TrackResult",
    "list_keywords",
    "preview_rematch",
    "purge_keyword",
    "track_keyword",
    "untrack_keyword",
    "validate_keyword",
]


@dataclass(frozen=True)
class TrackResult:
    keyword: Keyword  # as stored
    excluded_count: int = 0
    restored_count: int = 0


def validate_keyword(name: str, query: str | None = None) -> Keyword:
    """Return the normalized keyword. Raise InvalidInputError if nothing could match it."""
    keyword = Keyword(normalize_keyword_name(name), query and query.strip())
    validate_keyword_query(keyword.name, keyword.query or None)
    return keyword


def track_keyword(
    context: Context,
    name: str,
    query: str | None = None,
    *,
    project: str | None = None,
    rematch: bool = False,
    expected_query: str | None = None,
    create_only: bool = False,
) -> TrackResult:
    """Track a keyword or change its query. A `query` of None keeps the stored one; '' removes it.

    Mentions that an earlier query excluded are restored if they match the new one. With `rematch`,
    stored mentions that do not match it are excluded.

    Raise ConflictError if the stored query is not `expected_query` ('' for none), or if
    `create_only` is set and the keyword is already tracked.
    """
    keyword = validate_keyword(name, query)
    if project is not None:
        normalize_keyword_name(project, "project")
    keyword = keywords.track_keyword(context.database, keyword, expected_query, create_only)
    if project is not None:
        with context.database.transaction() as connection:
            projects.add_to_project(connection, project, keyword.name)
    if query is None and not rematch:
        return TrackResult(keyword)
    changes = rematch_keyword(context, keyword.name, restore_only=not rematch)
    return TrackResult(keyword, changes.excluded_count, changes.restored_count)


def untrack_keyword(context: Context, name: str) -> None:
    """Stop collecting posts for a keyword. Its stored mentions are kept."""
    keywords.untrack_keyword(context.database, name)


def purge_keyword(context: Context, name: str) -> int:
    """Delete a keyword and its mentions, excluded ones included. Return the mention count."""
    keywords.untrack_keyword(context.database, name)
    return keywords.purge_keyword(context.database, name)


def list_keywords(
    context: Context, include_untracked: bool = False, project: str | None = None
) -> list[KeywordSummary]:
    summaries = [
        s for s in keywords.list_keywords(context.database) if include_untracked or s.tracked
    ]
    if project is None:
        return summaries
    with context.database.transaction() as connection:
        members = {keyword.name for keyword in projects.get_project_keywords(connection, project)}
    return [summary for summary in summaries if summary.keyword in members]
