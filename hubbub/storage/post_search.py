"""Reads stored posts: one page at a time, by identity, or all of them in batches."""

from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Connection, Row, text

from hubbub.posts import SEGMENTS, SENTIMENTS, Segment, Sentiment, Span
from hubbub.storage.database import Database
from hubbub.storage.keywords import get_keyword_id
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.rankings import ENGAGEMENT
from hubbub.storage.reports import count_sentiments
from hubbub.storage.search import count_matches, filter_posts
from hubbub.storage.search_index import (
    ROWS_IN_RANGES,
    get_range_parameters,
    list_uncovered_ranges,
    list_valid_blocks,
)

FETCH_SIZE = 200  # rows per round trip; small, because a text can have 100,000 characters
SEARCH_PRESCAN_SIZE = 600
MAX_BATCH_ROWS = 20_000
MAX_BATCH_CHARACTERS = 4_000_000

# The columns of the `mentions` view and of `StoredPost` that are not plain ones of `mention_rows`.
COMPUTED_COLUMNS = {
    "keyword": "(SELECT name FROM keywords WHERE id = keyword_id)",
    "segment": "segment_of(followers)",
    "url": "link_of(platform, post_id, url)",
    "is_corrected": "corrected",
    "engagement": ENGAGEMENT,
}

SortOrder = Literal["newest", "reach", "engagement"]


@dataclass(frozen=True)
class _SortPartition:
    """A subset of rows that is read with one query."""

    condition: str = "true"
    leading_key: tuple[str, str] | None = None  # sorted by before time: for a row, for the cursor
    is_indexed: bool = True
    segments: Sequence[Segment] = SEGMENTS


SORT_PARTITIONS: dict[SortOrder, list[_SortPartition]] = {
    "newest": [_SortPartition()],
    # Professional accounts have a partial index, and usually fill the page.
    "reach": [
        _SortPartition(
            "followers > 5000", ("followers", ":after_followers"), segments=["professional"]
        ),
        _SortPartition(
            "coalesce(followers, 0) <= 5000",
            ("coalesce(followers, -1)", "coalesce(:after_followers, -1)"),
            is_indexed=False,
            segments=["regular", "opinion_leader", "unknown"],
        ),
    ],
    "engagement": [
        _SortPartition(
            leading_key=(f"coalesce({ENGAGEMENT}, -1)", "coalesce(:after_engagement, -1)"),
            is_indexed=False,
        )
    ],
}

# A filter on an unindexed column may have to scan all of a keyword's rows to fill a page.
ENABLE_PARALLEL_SCAN = "SET LOCAL parallel_setup_cost = 0; SET LOCAL parallel_tuple_cost = 0"
UNINDEXED_FIELDS = ("author", "lang", "platform", "emotion", "corrected")


@dataclass(frozen=True)
class StoredPost:
    """A mention. `url` is http or https; `spans` are the keyword's code points in `text`."""

    keyword: str
    platform: str
    post_id: str
    posted_at: datetime
    author: str | None
    followers: int | None
    segment: Segment
    lang: str | None
    text: str
    url: str | None
    is_repost: bool
    sentiment: Sentiment | None
    p_negative: float | None
    p_neutral: float | None
    p_positive: float | None
    model: str | None
    spans: list[Span]
    corrected: bool
    emotion: str | None
    likes: int | None
    reposts: int | None
    replies: int | None
    engagement: int | None  # their sum; None if unknown, and for a repost


@dataclass(frozen=True)
class PageCursor:
    """The sort keys of the last post of a page."""

    followers: int | None
    posted_at: datetime
    post_id: str
    platform: str
    engagement: int | None = None


@dataclass(frozen=True)
class PostCounts:
    posts: int
    negative: int
    neutral: int
    positive: int
    unscored: int


@dataclass(frozen=True)
class Facets:
    languages: list[str]
    platforms: list[str]


def _build_select_list(columns: Sequence[str]) -> str:
    return ", ".join(f"{COMPUTED_COLUMNS.get(name, name)} AS {name}" for name in columns)


POST_COLUMNS = _build_select_list([field.name for field in fields(StoredPost)])


def find_posts(
    database: Database,
    mention_filter: MentionFilter,
    limit: int,
    order: SortOrder = "newest",
    after: PageCursor | None = None,
) -> list[StoredPost]:
    """Return up to `limit` posts of the filter's one keyword, in descending `order`."""
    if order == "newest" and (search := (mention_filter.search or "").strip()):
        # A common word fills the page from the next few posts, without finding all its matches.
        unsearched = replace(mention_filter, search=None)
        latest = find_posts(database, unsearched, SEARCH_PRESCAN_SIZE, order, after)
        matches = filter_posts(latest, search)
        if len(matches) >= limit or len(latest) < SEARCH_PRESCAN_SIZE:
            return matches[:limit]
    posts: list[StoredPost] = []
    with database.transaction() as connection:
        bound = mention_filter.bind(connection)
        [keyword_id] = bound.parameters["keyword_ids"]
        parameters = bound.parameters | {"keyword_id": keyword_id}
        # Only an equality on the keyword lets Postgres read the time index in order.
        conditions = ["keyword_id = :keyword_id", bound.condition]
        if mention_filter.sentiment or mention_filter.segment:
            conditions.append(_build_day_range_condition(mention_filter))
        if after:
            parameters |= {f"after_{name}": value for name, value in asdict(after).items()}
        for partition in SORT_PARTITIONS[order]:
            if len(posts) == limit or mention_filter.segment not in (None, *partition.segments):
                continue
            if not partition.is_indexed or any(
                getattr(mention_filter, f) for f in UNINDEXED_FIELDS
            ):
                connection.execute(text(ENABLE_PARALLEL_SCAN))
            # The planner underestimates the matches, and would sort them all despite the index.
            needs_sort = bool(mention_filter.search) or not partition.is_indexed
            connection.execute(text(f"SET LOCAL enable_sort = {needs_sort}"))
            query = _build_page_query(conditions, partition, has_cursor=after is not None)
            rows = connection.execute(text(query), parameters | {"limit": limit - len(posts)})
            posts += map(_convert_row, rows)
    return posts


def _build_page_query(
    conditions: Sequence[str], partition: _SortPartition, has_cursor: bool
) -> str:
    pairs = [(name, f":after_{name}") for name in ("posted_at", "post_id", "platform")]
    keys, cursor_keys = zip(*filter(None, (partition.leading_key, *pairs)), strict=True)
    is_after_cursor = f"({', '.join(keys)}) < ({', '.join(cursor_keys)})" if has_cursor else "true"
    order = f"{' DESC, '.join(keys)} DESC"
    # The subquery keeps Postgres from computing every row's columns before the sort.
    return f"""
        SELECT {POST_COLUMNS} FROM (
            SELECT * FROM mention_rows
            WHERE {" AND ".join(conditions)} AND {partition.condition} AND {is_after_cursor}
            ORDER BY {order} LIMIT :limit) page
        ORDER BY {order}"""


def _build_day_range_condition(mention_filter: MentionFilter) -> str:
    """Limit the scan to the days on which the rollups have the filter's sentiment and segment."""
    counts = {name: name for name in SENTIMENTS} | {
        "unscored": "posts - negative - neutral - positive"
    }
    days = f"""FROM totals_by_day
        WHERE keyword_id = :keyword_id AND {counts.get(mention_filter.sentiment or "", "posts")} > 0
            AND {"segment = :segment" if mention_filter.segment else "true"}"""
    return f"""posted_at >= (SELECT min(bucket) {days})
        AND posted_at < (SELECT max(bucket) + '24 hours' {days})"""


def _convert_row(row: Row[Any]) -> StoredPost:
    is_web_url = (row.url or "").lower().startswith(("http://", "https://"))
    converted: dict[str, Any] = {
        "url": row.url if is_web_url else None,
        "spans": list(map(tuple, row.spans)),
    }
    return StoredPost(**row._asdict() | converted)


def get_posts_by_id(
    database: Database, keyword: str, identities: Sequence[tuple[str, str]]
) -> list[StoredPost]:
    query = text(f"""
        SELECT {POST_COLUMNS} FROM mention_rows
        WHERE post_id = ANY(:post_ids) AND keyword_id = :keyword_id""")
    with database.transaction() as connection:
        post_ids = [post_id for _, post_id in identities]
        parameters = {"post_ids": post_ids, "keyword_id": get_keyword_id(connection, keyword)}
        rows = connection.execute(query, parameters).all()
    requested = set(identities)
    return [_convert_row(row) for row in rows if (row.platform, row.post_id) in requested]


def count_searches(
    connection: Connection, mention_filter: MentionFilter, searches: Sequence[str]
) -> list[Counter[str | None]]:
    """Count by sentiment the mentions that each of `searches` selects in place of the filter's."""
    bound = replace(mention_filter, search=None).bind(connection)
    if bound.row_conditions:  # the index knows no other attribute than those below
        return [count_sentiments(connection, replace(mention_filter, search=s)) for s in searches]
    period = (mention_filter.since, mention_filter.until)
    keyword_ids = bound.parameters["keyword_ids"]
    return count_matches(connection, keyword_ids, searches, *period, mention_filter.reposts)


def count_posts(database: Database, mention_filter: MentionFilter) -> PostCounts:
    with database.transaction() as connection:
        if search := (mention_filter.search or "").strip():
            [counts] = count_searches(connection, mention_filter, [search])
        else:
            counts = count_sentiments(connection, mention_filter)
    return PostCounts(counts.total(), *(counts[sentiment] for sentiment in (*SENTIMENTS, None)))


def get_facets(database: Database, keyword: str) -> Facets:
    """The search index lists the values of its blocks, so only the other posts are read."""
    with database.transaction() as connection:
        keyword_ids = [get_keyword_id(connection, keyword)]
        blocks = list_valid_blocks(connection, keyword_ids)
        parameters = get_range_parameters(list_uncovered_ranges(blocks, keyword_ids))
        query = text(f"SELECT DISTINCT lang, platform FROM {ROWS_IN_RANGES}")
        rows = connection.execute(query, parameters).all()
    languages = {row.lang for row in rows if row.lang}.union(*(b.languages for b in blocks))
    platforms = {row.platform for row in rows}.union(*(block.platforms for block in blocks))
    return Facets(sorted(languages), sorted(platforms))


def iter_post_batches(
    database: Database, mention_filter: MentionFilter, columns: Sequence[str]
) -> Generator[list[tuple[Any, ...]]]:
    """Yield `columns` of the `mentions` view from one snapshot, oldest first.

    Batches are bounded in rows and in characters. The last batch may be empty.
    """
    text_index = columns.index("text") if "text" in columns else None
    with database.transaction() as connection:
        bound = mention_filter.bind(connection)
        query = text(f"""
            SELECT {_build_select_list(columns)} FROM mention_rows WHERE {bound.condition}
            ORDER BY posted_at, post_id, platform, keyword_id""")
        result = connection.execute(query.execution_options(yield_per=FETCH_SIZE), bound.parameters)
        batch: list[tuple[Any, ...]] = []
        character_count = 0
        for row in result:
            batch.append(tuple(row))
            character_count += 0 if text_index is None else len(row[text_index])
            if len(batch) == MAX_BATCH_ROWS or character_count >= MAX_BATCH_CHARACTERS:
                yield batch
                batch, character_count = [], 0
        yield batch
