"""Decomposes the change in a keyword's net between two periods, by segment and by theme."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from sqlalchemy import Connection

from hubbub.posts import SENTIMENTS
from hubbub.storage.database import Database
from hubbub.storage.keywords import get_keyword_id
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.reports import aggregate_totals, set_repeatable_read
from hubbub.storage.score_totals import get_model_usage
from hubbub.storage.theme_counts import count_theme_mentions
from hubbub.storage.themes import list_themes

type SentimentCounts = Counter[str | None]  # None counts unscored posts
Breakdown = Literal["segment", "theme"]

NO_THEME = "(no theme)"


@dataclass(frozen=True)
class ComparedPeriods:
    """The previous period is `previous_since` to `since`; the current one, `since` to `until`."""

    previous_since: datetime
    since: datetime
    until: datetime
    is_split: bool  # the two are the halves of a range with no start


@dataclass(frozen=True)
class GroupChange:
    name: str
    previous_posts: int
    posts: int
    previous_net: float | None
    net: float | None
    # The group's part of the keyword's change in net. None if either period has no scored post.
    contribution: float | None


@dataclass(frozen=True)
class NetChange:
    keyword: str
    periods: ComparedPeriods
    total: GroupChange  # its contribution is the change in net
    breakdowns: dict[Breakdown, list[GroupChange]]  # largest effect first
    spans_models: bool  # the change may come from the model


def compute_net_change(
    database: Database, keyword_filter: MentionFilter, periods: ComparedPeriods
) -> NetChange:
    """The contributions of each breakdown add up to the total's."""
    [keyword] = keyword_filter.keywords
    both = replace(keyword_filter, since=periods.previous_since, until=periods.until, by=None)
    filters = replace(both, until=periods.since), replace(both, since=periods.since)
    with database.transaction() as connection:
        set_repeatable_read(connection)
        segments = [_count_by_segment(connection, period) for period in filters]
        keyword_themes = list_themes(connection, get_keyword_id(connection, keyword))
        discovered = {
            theme.id: theme.name for theme in keyword_themes if theme.kind == "discovered"
        }
        theme_counts = [count_theme_mentions(connection, period).by_theme for period in filters]
        model_count = sum(map(len, get_model_usage(connection, both).values()))
    totals = [sum(groups.values(), Counter()) for groups in segments]
    [total] = _decompose_change(*({"all": counts} for counts in totals))
    breakdowns: dict[Breakdown, list[GroupChange]] = {"segment": _decompose_change(*segments)}
    if discovered:
        # Discovered themes are disjoint, unlike saved ones, so with NO_THEME they partition posts.
        themes = [
            {name: counts[theme_id] for theme_id, name in discovered.items()}
            for counts in theme_counts
        ]
        for groups, period_total in zip(themes, totals, strict=True):
            groups[NO_THEME] = period_total - sum(groups.values(), Counter())
        changes = _decompose_change(*themes)
        breakdowns["theme"] = [
            change for change in changes if change.previous_posts or change.posts
        ]
    return NetChange(keyword, periods, total, breakdowns, model_count > 1)


def _count_by_segment(
    connection: Connection, mention_filter: MentionFilter
) -> dict[str, SentimentCounts]:
    return {
        row["segment"]: Counter({name: row[name or "unscored"] for name in (*SENTIMENTS, None)})
        for row in aggregate_totals(connection, mention_filter)
        if row["segment"] != "all"
    }


def _decompose_change(
    previous: Mapping[str, SentimentCounts], current: Mapping[str, SentimentCounts]
) -> list[GroupChange]:
    """Attribute to each group the change in its share times its distance from the previous net.

    A group therefore lowers net if it turned more negative, or if it grew while below the average.
    """
    totals = [sum(groups.values(), Counter()) for groups in (previous, current)]
    previous_net, net = map(_compute_net, totals)
    changes = []
    for name in sorted(previous.keys() | current.keys()):
        before, after = (groups.get(name, Counter()) for groups in (previous, current))
        contribution = None
        if previous_net is not None and net is not None:
            old_effect, new_effect = (
                (counts["positive"] - counts["negative"] - previous_net * _count_scored(counts))
                / _count_scored(total)
                for counts, total in zip((before, after), totals, strict=True)
            )
            contribution = new_effect - old_effect
        changes.append(
            GroupChange(
                name,
                before.total(),
                after.total(),
                _compute_net(before),
                _compute_net(after),
                contribution,
            )
        )
    return sorted(changes, key=lambda change: -abs(change.contribution or 0))


def _count_scored(counts: SentimentCounts) -> int:
    return counts.total() - counts[None]


def _compute_net(counts: SentimentCounts) -> float | None:
    scored_count = _count_scored(counts)
    return (counts["positive"] - counts["negative"]) / scored_count if scored_count else None
