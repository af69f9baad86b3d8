"""Exact counts and example posts by theme."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Connection, text

from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.themes import SELECT_ASSIGNMENT

ASSIGNED_MENTIONS = f"""
FROM mention_rows LEFT JOIN LATERAL ({SELECT_ASSIGNMENT} OFFSET 0) assignment ON true
WHERE {{condition}}"""

# Equal texts have equal scores, so grouping by score removes reposts.
SELECT_EXAMPLES = f"""
SELECT theme_id, (
    SELECT text FROM (
        SELECT platform, keyword_id, text FROM stored_mentions WHERE post_id = identity[1] OFFSET 0
    ) m WHERE (m.platform, m.keyword_id) = (identity[2], ranked.keyword_id))
FROM (
    SELECT theme_id, keyword_id, min(ARRAY[post_id, platform]) AS identity,
        row_number() OVER (PARTITION BY theme_id ORDER BY score DESC) AS rank
    FROM (SELECT keyword_id, post_id, platform, unnest(theme_ids) AS theme_id,
            unnest(scores) AS score {ASSIGNED_MENTIONS}) members
    GROUP BY theme_id, keyword_id, score) ranked
WHERE rank <= :example_count ORDER BY theme_id, rank"""


@dataclass
class ThemeCounts:
    total_count: int = 0  # every mention in the filter
    pending_count: int = 0  # of those, the ones that have no assignment yet
    # By theme id, the mentions by sentiment. None counts the unscored ones.
    by_theme: dict[int, Counter[str | None]] = field(default_factory=lambda: defaultdict(Counter))


def count_theme_mentions(connection: Connection, mention_filter: MentionFilter) -> ThemeCounts:
    bound = mention_filter.bind(connection)
    source = ASSIGNED_MENTIONS.format(condition=bound.condition)
    query = text(f"SELECT theme_ids, sentiment, count(*) {source} GROUP BY 1, 2")
    counts = ThemeCounts()
    for theme_ids, sentiment, count in connection.execute(query, bound.parameters):
        counts.total_count += count
        counts.pending_count += count if theme_ids is None else 0
        for theme_id in theme_ids or ():
            counts.by_theme[theme_id][sentiment] += count
    return counts


def fetch_theme_examples(
    connection: Connection, mention_filter: MentionFilter, count: int
) -> dict[int, list[str]]:
    """Return up to `count` distinct texts by theme id, the most representative first."""
    bound = mention_filter.bind(connection)
    query = text(SELECT_EXAMPLES.format(condition=bound.condition))
    examples = defaultdict(list)
    parameters = bound.parameters | {"example_count": count}
    for theme_id, example in connection.execute(query, parameters):
        examples[theme_id].append(example)
    return examples


def get_posted_range(connection: Connection, keyword_id: int) -> tuple[datetime, datetime] | None:
    """Return the times of a keyword's first and last mention."""
    query = text("SELECT min(posted_at), max(posted_at) FROM mention_rows WHERE keyword_id = :id")
    first, last = connection.execute(query, {"id": keyword_id}).one()
    return (first, last) if first else None
