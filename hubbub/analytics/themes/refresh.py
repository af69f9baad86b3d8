"""Brings a keyword's themes up to date with its mentions, incrementally and resumably."""

import random
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from math import inf

from sqlalchemy import Connection

from hubbub.errors import NotFoundError
from hubbub.storage import theme_assignments as assignments
from hubbub.storage import themes as theme_storage
from hubbub.storage.database import Database
from hubbub.storage.keywords import get_keyword_id
from hubbub.storage.theme_assignments import DAY, ChangedDay, ThemeMention

PAGE_SIZE = 20_000
MAX_GAP = 30 * DAY  # a page also scans the unchanged days between its changed ones
MAX_TRANSACTION_SECONDS = 20


def refresh_themes(
    database: Database, keyword: str, time_budget_seconds: float | None = None
) -> bool:
    """Discover new themes, and assign the new and edited mentions. Return whether all are done.

    With `time_budget_seconds`, no page is begun after that long, and the call returns at once if
    another is refreshing the keyword. Two small queries suffice if nothing has changed.
    """
    while True:
        deadline = time.monotonic() + min(time_budget_seconds or inf, MAX_TRANSACTION_SECONDS)
        with database.transaction() as connection:
            keyword_id = get_keyword_id(connection, keyword)
            if not assignments.list_changed_days(connection, keyword_id):
                return True
            is_complete = theme_storage.lock_themes(
                connection, keyword_id, wait=time_budget_seconds is None
            ) and _process_changes(connection, keyword, keyword_id, deadline)
        if is_complete or time_budget_seconds is not None:
            return is_complete


def refresh_existing_themes(database: Database, time_budget_seconds: float) -> None:
    """Refresh the keywords that have themes, until the budget is spent."""
    deadline = time.monotonic() + time_budget_seconds
    with database.transaction() as connection:
        keywords = theme_storage.list_keywords_with_themes(connection)
    for keyword in random.sample(keywords, len(keywords)):  # so that none is starved
        if (remaining := deadline - time.monotonic()) <= 0:
            return
        with suppress(NotFoundError):  # purged meanwhile
            refresh_themes(database, keyword, remaining)


def _process_changes(
    connection: Connection, keyword: str, keyword_id: int, deadline: float
) -> bool:
    # Imported late: SciPy and the embedding model are slow to load, and most calls find no change.
    from hubbub.analytics.themes.adoption import update_discovered_themes
    from hubbub.analytics.themes.assignment import ThemeAssigner

    if not (days := assignments.list_changed_days(connection, keyword_id)):
        return True
    sample = update_discovered_themes(connection, keyword, keyword_id, days)

    @cache
    def load_assigner() -> ThemeAssigner:
        themes = theme_storage.list_themes(connection, keyword_id)
        vocabulary = theme_storage.get_vocabulary(connection, keyword_id)
        return ThemeAssigner(keyword, themes, vocabulary.word_weights)

    def assign_page(mentions: Sequence[ThemeMention]) -> None:
        if mentions:
            scores = load_assigner().assign_mentions(mentions)
            assignments.save_assignments(connection, keyword_id, mentions, scores)

    assign_page(sample)
    groups = list(_group_days(assignments.list_changed_days(connection, keyword_id)))
    for index, group in enumerate(groups, 1):
        newest = None
        while True:
            page = assignments.fetch_pending_page(connection, keyword_id, group, newest, PAGE_SIZE)
            assign_page(page)
            if len(page) < PAGE_SIZE:
                break
            if time.monotonic() > deadline:
                return False
            newest = page[-1].posted_at
        assignments.mark_days_assigned(connection, keyword_id, group)
        if index < len(groups) and time.monotonic() > deadline:
            return False
    return True


def _group_days(days: Sequence[ChangedDay]) -> Iterator[list[ChangedDay]]:
    """Group consecutive `days`, which are newest first, into runs of about one page."""
    group: list[ChangedDay] = []
    mention_count = 0
    for day in days:
        if group and (mention_count >= PAGE_SIZE or group[-1].start - day.start > MAX_GAP):
            yield group
            group, mention_count = [], 0
        group.append(day)
        mention_count += day.mention_count
    if group:
        yield group
