"""Lists a keyword's themes, and saves, renames and removes them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, fields
from itertools import count
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from hubbub.analytics.themes.refresh import refresh_themes
from hubbub.analytics.themes.summary import (
    ThemeReport,
    ThemeSummary,
    get_single_keyword,
    summarize_themes,
)
from hubbub.errors import ConflictError, InvalidInputError, NotFoundError
from hubbub.services.context import Context
from hubbub.storage import themes as theme_storage
from hubbub.storage.keywords import get_keyword_id, list_keywords
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.theme_assignments import reset_assignments
from hubbub.storage.themes import Theme
from hubbub.text.query_parser import parse_query

if TYPE_CHECKING:
    from hubbub.polars_compat import pl

__all__ = [
    "THEME_COLUMNS",
    "ThemeReport",
    "ThemeSummary",
    "get_theme_report",
    "get_themes_frame",
    "list_themes",
    "refresh_all_themes",
    "refresh_filtered_themes",
    "remove_theme",
    "rename_theme",
    "save_theme",
]

THEME_COLUMNS = tuple(field.name for field in fields(ThemeSummary))
MAX_SAVED_THEMES = 50  # per keyword
MAX_EXAMPLES, MAX_EXAMPLE_LENGTH = 20, 1000


def get_theme_report(
    context: Context,
    mention_filter: MentionFilter,
    example_count: int = 3,
    time_budget_seconds: float | None = None,
) -> ThemeReport:
    """Refresh and count the themes of the filter's one keyword.

    With `time_budget_seconds`, some mentions may stay pending; a later call continues.
    """
    refresh_themes(context.database, get_single_keyword(mention_filter), time_budget_seconds)
    return summarize_themes(context.database, mention_filter, example_count)


def list_themes(
    context: Context, mention_filter: MentionFilter, example_count: int = 3
) -> list[ThemeSummary]:
    """Return the up-to-date themes of the filter's one keyword, most posts first."""
    return get_theme_report(context, mention_filter, example_count).themes


def get_themes_frame(context: Context, mention_filter: MentionFilter) -> pl.DataFrame:
    """Return the rows of `list_themes`, with typed columns even if there are none."""
    from hubbub.polars_compat import pl

    types = (str, str, int, float, int, int, int, float, float, pl.List(pl.String))
    rows = [astuple(summary) for summary in list_themes(context, mention_filter)]
    return pl.DataFrame(rows, schema=dict(zip(THEME_COLUMNS, types, strict=True)), orient="row")


def refresh_filtered_themes(context: Context, mention_filter: MentionFilter) -> None:
    """Refresh the keywords whose mentions `mention_filter.theme` selects, if it is set."""
    if mention_filter.theme is None:
        return
    with context.database.transaction() as connection:
        keyword_ids = mention_filter.get_sql_parameters(connection)["keyword_ids"]
        keywords = theme_storage.list_keywords_with_themes(connection, keyword_ids)
    for keyword in mention_filter.keywords or keywords:
        refresh_themes(context.database, keyword)


def refresh_all_themes(context: Context) -> None:
    for summary in list_keywords(context.database):
        if summary.posts:
            refresh_themes(context.database, summary.keyword)


def save_theme(
    context: Context,
    keyword: str,
    name: str,
    query: str | None = None,
    examples: Sequence[str] = (),
) -> None:
    """Define theme `name` by `query` or by `examples`. A saved theme of that name is replaced."""
    _validate_definition(keyword, query, examples)
    with _lock_themes(context, keyword) as (connection, keyword_id):
        existing = theme_storage.find_theme(connection, keyword_id, name)
        if existing and existing.kind == "saved":
            theme_storage.delete_theme(connection, existing.id)
        themes = theme_storage.list_themes(connection, keyword_id)
        if sum(theme.kind == "saved" for theme in themes) >= MAX_SAVED_THEMES:
            raise ConflictError(f"{keyword!r} has {MAX_SAVED_THEMES} saved themes. Remove one.")
        if existing and existing.kind == "discovered":
            used_names = {theme.name.casefold() for theme in themes}
            names = (f"{existing.name[:150]} ({number})" for number in count(2))
            free_name = next(name for name in names if name.casefold() not in used_names)
            theme_storage.rename_theme(connection, existing.id, free_name)
        theme_storage.insert_theme(connection, keyword_id, name, query=query, examples=examples)
        reset_assignments(connection, keyword_id)


def rename_theme(context: Context, keyword: str, name: str, new_name: str) -> None:
    """Rename a saved or a discovered theme."""
    with _lock_themes(context, keyword) as (connection, keyword_id):
        theme = _get_theme(connection, keyword_id, keyword, name)
        other = theme_storage.find_theme(connection, keyword_id, new_name)
        if other and other.id != theme.id:
            raise ConflictError(f"Keyword {keyword!r} already has a theme {other.name!r}.")
        theme_storage.rename_theme(connection, theme.id, new_name)


def remove_theme(context: Context, keyword: str, name: str) -> None:
    """Remove a saved theme. Its mentions are not affected."""
    with _lock_themes(context, keyword) as (connection, keyword_id):
        theme = _get_theme(connection, keyword_id, keyword, name)
        if theme.kind != "saved":
            raise InvalidInputError(
                f"Theme {theme.name!r} was discovered. Only a saved theme can be removed."
            )
        theme_storage.delete_theme(connection, theme.id)


@contextmanager
def _lock_themes(context: Context, keyword: str) -> Iterator[tuple[Connection, int]]:
    with context.database.transaction() as connection:
        theme_storage.lock_themes(connection, get_keyword_id(connection, keyword))
        yield connection, get_keyword_id(connection, keyword)  # raises if it was purged meanwhile


def _get_theme(connection: Connection, keyword_id: int, keyword: str, name: str) -> Theme:
    if theme := theme_storage.find_theme(connection, keyword_id, name):
        return theme
    raise NotFoundError(f"Keyword {keyword!r} has no theme {name!r}.")


def _validate_definition(keyword: str, query: str | None, examples: Sequence[str]) -> None:
    from hubbub.analytics.themes.words import extract_words, list_name_words

    if isinstance(examples, str) or (query is None) == (not examples):
        raise InvalidInputError("A saved theme needs either a query or a list of example posts.")
    if any(
        "\0" in text or text != text.encode(errors="ignore").decode()
        for text in [query or "", *examples]
    ):
        raise InvalidInputError("A theme's query or example contains a NUL or invalid Unicode.")
    if query is not None:
        parse_query(query)
    elif len(examples) > MAX_EXAMPLES or max(map(len, examples)) > MAX_EXAMPLE_LENGTH:
        raise InvalidInputError(
            f"A theme takes up to {MAX_EXAMPLES} examples of {MAX_EXAMPLE_LENGTH:,} characters."
        )
    elif not any(extract_words(text, "en", list_name_words(keyword)) for text in examples):
        raise InvalidInputError("The examples contain no subject word. Give longer posts.")
