"""Each theme's volume, sentiment, trend and examples within a filter."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Literal

from hubbub.errors import InvalidInputError
from hubbub.posts import SENTIMENTS
from hubbub.storage.database import Database
from hubbub.storage.keywords import get_keyword_id
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.reports import set_repeatable_read
from hubbub.storage.theme_counts import (
    ThemeCounts,
    count_theme_mentions,
    fetch_theme_examples,
    get_posted_range,
)
from hubbub.storage.themes import list_themes

MIN_TIMESTAMP = datetime(1, 1, 2, tzinfo=UTC)


@dataclass(frozen=True)
class ThemeSummary:
    theme: str
    kind: Literal["discovered", "saved"]
    posts: int
    share: float  # of the mentions in the filter
    negative: int
    neutral: int
    positive: int
    net: float | None
    change: float | None  # in share; None if either compared period has no mention
    examples: list[str]


@dataclass(frozen=True)
class ThemeReport:
    themes: list[ThemeSummary]  # most posts first; a discovered theme with none is omitted
    posts: int  # every mention in the filter
    pending_posts: int  # of those, the ones that are not assigned yet


def summarize_themes(
    database: Database, mention_filter: MentionFilter, example_count: int = 3
) -> ThemeReport:
    """Count the stored assignments. `mention_filter` must name one keyword.

    With `since`, `change` compares the period with the preceding one of equal length. Without, it
    compares the second half of the keyword's time range with the first.
    """
    with database.transaction() as connection:
        set_repeatable_read(connection)
        keyword_id = get_keyword_id(connection, get_single_keyword(mention_filter))
        themes = list_themes(connection, keyword_id)
        if (posted_range := get_posted_range(connection, keyword_id)) is None:
            earlier = later = ThemeCounts()
        else:
            earlier, later = (
                count_theme_mentions(connection, period)
                for period in _build_compared_periods(mention_filter, *posted_range)
            )
        examples = {}
        if example_count and themes:
            examples = fetch_theme_examples(connection, mention_filter, example_count)
    counted = [later] if mention_filter.since else [earlier, later]
    total_count = sum(counts.total_count for counts in counted)
    summaries = []
    for theme in themes:
        sentiments = sum((counts.by_theme[theme.id] for counts in counted), Counter[str | None]())
        post_count = sentiments.total()
        negative, neutral, positive = (sentiments[sentiment] for sentiment in SENTIMENTS)
        scored_count = negative + neutral + positive
        if post_count or theme.kind == "saved":
            summaries.append(
                ThemeSummary(
                    theme=theme.name,
                    kind=theme.kind,
                    posts=post_count,
                    share=post_count / (total_count or 1),
                    negative=negative,
                    neutral=neutral,
                    positive=positive,
                    net=(positive - negative) / scored_count if scored_count else None,
                    change=_compute_share_change(theme.id, earlier, later),
                    examples=examples.get(theme.id, []),
                )
            )
    summaries.sort(key=lambda summary: (-summary.posts, summary.theme))
    return ThemeReport(summaries, total_count, sum(counts.pending_count for counts in counted))


def get_single_keyword(mention_filter: MentionFilter) -> str:
    if len(mention_filter.keywords) != 1:
        raise InvalidInputError(
            f"Themes belong to one keyword, and {len(mention_filter.keywords)} were given."
        )
    return mention_filter.keywords[0]


def _build_compared_periods(
    mention_filter: MentionFilter, first: datetime, last: datetime
) -> tuple[MentionFilter, MentionFilter]:
    if since := mention_filter.since:
        length = max(mention_filter.until or datetime.now(UTC), since) - since
        start = since - min(length, since - MIN_TIMESTAMP)
        return replace(mention_filter, since=start, until=since), mention_filter
    end = min(last, mention_filter.until or last)
    middle = min(first + (end - first) / 2, end)
    return replace(mention_filter, until=middle), replace(mention_filter, since=middle)


def _compute_share_change(theme_id: int, earlier: ThemeCounts, later: ThemeCounts) -> float | None:
    if not (earlier.total_count and later.total_count):
        return None
    before, after = (c.by_theme[theme_id].total() / c.total_count for c in (earlier, later))
    return after - before
