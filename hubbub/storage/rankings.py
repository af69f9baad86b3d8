"""Exact rankings and counts over mention rows: authors, posts, reposts and copied texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from sqlalchemy import Connection, text

from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.post_sampling import POST_COLUMNS, SampledPost

RankingOrder = Literal["reach", "engagement", "posts"]

# Null where the source gave no count. A repost carries its original's counts, so it has none.
ENGAGEMENT = """CASE WHEN NOT is_repost AND coalesce(likes, reposts, replies) IS NOT NULL
    THEN coalesce(likes, 0)::bigint + coalesce(reposts, 0) + coalesce(replies, 0) END"""
# Floats are exact at these magnitudes, and are summed faster than numerics.
AUTHOR_SORT_KEYS = {
    "reach": "sum(followers::float8) DESC NULLS LAST, count(*) DESC",
    "engagement": f"sum(({ENGAGEMENT})::float8) DESC NULLS LAST, count(*) DESC",
    "posts": "count(*) DESC",
}

# Two scans, so that the figures are aggregated for the top authors only. Handles are compared
# without case, as MentionFilter.author compares them.
SELECT_TOP_AUTHORS = """
SELECT platform, lower(author) FROM mention_rows WHERE {condition} AND author IS NOT NULL
GROUP BY 2, 1 ORDER BY {sort_key}, 2, 1 LIMIT :count"""
AGGREGATE_AUTHORS = f"""
SELECT lower(author), platform, min(author), max(followers), segment_of(max(followers)), count(*),
    coalesce(sum(followers), 0)::bigint,
    net_of(count(*) FILTER (WHERE sentiment = 'negative'),
           count(*) FILTER (WHERE sentiment = 'neutral'),
           count(*) FILTER (WHERE sentiment = 'positive')),
    sum({ENGAGEMENT})::bigint
FROM mention_rows WHERE {{condition}} AND lower(author) = ANY(:handles) GROUP BY 1, 2"""


@dataclass(frozen=True)
class Author:
    platform: str
    author: str
    followers: int | None  # None if unknown, in which case `reach` is 0
    segment: str
    posts: int
    reach: int
    net: float | None
    engagement: int | None  # likes, reposts and replies of their original posts


class CopyCounts(NamedTuple):
    accounts: int  # of original posts
    posts: int
    reposts: int
    first_at: datetime  # of any match; the epoch if there is none
    last_at: datetime
    sentiment: str | None  # the most frequent


def rank_authors(
    connection: Connection, mention_filter: MentionFilter, order: RankingOrder, count: int
) -> list[Author]:
    """Rank over every mention. Call this in a repeatable-read transaction."""
    bound = mention_filter.bind(connection)
    query = SELECT_TOP_AUTHORS.format(condition=bound.condition, sort_key=AUTHOR_SORT_KEYS[order])
    connection.execute(text("SET LOCAL work_mem = '128MB'"))
    top = connection.execute(text(query), bound.parameters | {"count": count}).all()
    parameters = bound.parameters | {"handles": [handle for _, handle in top]}
    rows = connection.execute(text(AGGREGATE_AUTHORS.format(condition=bound.condition)), parameters)
    authors = {(row.platform, row[0]): Author(*row[1:]) for row in rows}
    return [authors[platform, handle] for platform, handle in top]


def rank_posts(
    connection: Connection, mention_filter: MentionFilter, count: int
) -> list[SampledPost]:
    """Return original posts by engagement, then by followers, then newest first."""
    bound = mention_filter.bind(connection)
    query = text(f"""
        SELECT {POST_COLUMNS} FROM mention_rows WHERE {bound.condition} AND NOT is_repost
        ORDER BY {ENGAGEMENT} DESC NULLS LAST, followers DESC NULLS LAST, posted_at DESC, post_id
        LIMIT :count""")
    rows = connection.execute(query, bound.parameters | {"count": count})
    return [SampledPost(*row) for row in rows]


def count_reposts(
    connection: Connection, mention_filter: MentionFilter, texts: Sequence[str]
) -> dict[str, int]:
    """Count by text, because not every source identifies the original of a repost."""
    bound = mention_filter.bind(connection)
    query = text(f"""
        SELECT text, count(*) FROM mention_rows
        WHERE {bound.condition} AND is_repost AND text = ANY(:texts) GROUP BY text""")
    rows = connection.execute(query, bound.parameters | {"texts": list(texts)})
    return dict.fromkeys(texts, 0) | {row[0]: row[1] for row in rows}


def count_copies(connection: Connection, mention_filter: MentionFilter) -> CopyCounts:
    bound = mention_filter.bind(connection)
    query = text(f"""
        SELECT count(DISTINCT platform || ' ' || author) FILTER (WHERE NOT is_repost),
            count(*) FILTER (WHERE NOT is_repost), count(*) FILTER (WHERE is_repost),
            coalesce(min(posted_at), 'epoch'), coalesce(max(posted_at), 'epoch'),
            mode() WITHIN GROUP (ORDER BY sentiment)
        FROM mention_rows WHERE {bound.condition}""")
    return CopyCounts(*connection.execute(query, bound.parameters).one())


def get_sentiments_by_mention(
    connection: Connection, mention_filter: MentionFilter
) -> dict[tuple[int, str, str], str | None]:
    """Key each sentiment by keyword id, platform and post id, so that results can be merged."""
    bound = mention_filter.bind(connection)
    query = text(f"""
        SELECT keyword_id, platform, post_id, sentiment FROM mention_rows
        WHERE {bound.condition}""")
    return {(row[0], row[1], row[2]): row[3] for row in connection.execute(query, bound.parameters)}
