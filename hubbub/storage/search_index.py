"""The word index. It is built in the background, so that writing a post does not pay for it.

A block indexes one keyword's posts in a run of whole hours. It is valid while its fingerprint, the
row versions of those hours' totals, is unchanged. Posts outside valid blocks are scanned instead.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import batched
from typing import Any

import msgspec
import numpy as np
from sqlalchemy import Connection, text

from hubbub.posts import SENTIMENTS
from hubbub.storage.database import Database
from hubbub.storage.rollups import HOUR
from hubbub.text.postings import SHARD_COUNT, build_shards

# Increment when the page layout or the definition of a word changes.
FORMAT_VERSION = 1
MIN_BLOCK_POSTS = 1_000  # fewer are scanned within milliseconds
TARGET_BLOCK_POSTS = 8_000
MAX_BLOCK_BYTES = 30_000_000  # of text; bounds the builder's memory

# Pages below SHARD_COUNT hold postings; the others hold the identities of this many posts each.
IDENTITIES_PER_PAGE = 64
# A post's id in a block is its position, followed by these bits: is_repost, and its sentiment.
ATTRIBUTE_BITS = 3
REPOST_FLAG = 4
SENTIMENT_CODES = (*SENTIMENTS, None)

FINGERPRINT = f"""(
    SELECT concat_ws(' ', {FORMAT_VERSION}, count(*), sum(posts), sum(t.xmin::text::bigint))
    FROM totals_by_hour t
    WHERE t.keyword_id = b.keyword_id AND bucket >= b.since AND bucket < b.until)"""


@dataclass(frozen=True)
class TimeRange:
    keyword_id: int
    since: datetime
    until: datetime


@dataclass(frozen=True)
class Block(TimeRange):
    id: int
    languages: list[str]
    platforms: list[str]


MIN_TIME, MAX_TIME = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
# Joins `mention_rows` to the ranges given by `get_range_parameters`.
ROWS_IN_RANGES = """
    unnest(CAST(:keyword_ids AS integer[]), CAST(:starts AS timestamptz[]),
        CAST(:ends AS timestamptz[])) ranges (id, since, until),
    LATERAL (SELECT * FROM mention_rows
        WHERE keyword_id = id AND posted_at >= since AND posted_at < until OFFSET 0) posts"""


def get_range_parameters(ranges: Sequence[TimeRange]) -> dict[str, Any]:
    return {
        "keyword_ids": [time_range.keyword_id for time_range in ranges],
        "starts": [time_range.since for time_range in ranges],
        "ends": [time_range.until for time_range in ranges],
    }


def list_valid_blocks(
    connection: Connection,
    keyword_ids: Sequence[int],
    since: datetime = MIN_TIME,
    until: datetime = MAX_TIME,
) -> list[Block]:
    """Return the blocks that overlap the period, in time order."""
    query = text(f"""
        SELECT keyword_id, since, until, id, languages, platforms FROM search_blocks b
        WHERE keyword_id = ANY(:keyword_ids) AND b.since < :until AND b.until > :since
            AND platforms IS NOT NULL AND fingerprint = {FINGERPRINT}
        ORDER BY since""")
    parameters = {"keyword_ids": list(keyword_ids), "since": since, "until": until}
    return [Block(*row) for row in connection.execute(query, parameters)]


def list_uncovered_ranges(
    blocks: Sequence[Block],
    keyword_ids: Sequence[int],
    since: datetime = MIN_TIME,
    until: datetime = MAX_TIME,
) -> list[TimeRange]:
    """Return the parts of the period that none of `blocks`, which are in time order, covers."""
    starts = dict.fromkeys(keyword_ids, since)
    ranges = []
    for block in blocks:
        ranges.append(TimeRange(block.keyword_id, starts[block.keyword_id], block.since))
        starts[block.keyword_id] = block.until
    ranges += [TimeRange(keyword_id, start, until) for keyword_id, start in starts.items()]
    return [time_range for time_range in ranges if time_range.since < time_range.until]


def fetch_pages(
    connection: Connection, keys: Collection[tuple[int, int]]
) -> dict[tuple[int, int], bytes]:
    """Return pages by (block id, page number). Those of a block deleted meanwhile are missing."""
    query = text("""
        SELECT block_id, page, data
        FROM unnest(CAST(:block_ids AS bigint[]), CAST(:pages AS integer[])) keys (block_id, page)
        JOIN search_pages USING (block_id, page)""")
    parameters = {"block_ids": [key[0] for key in keys], "pages": [key[1] for key in keys]}
    rows = connection.execute(query, parameters) if keys else ()
    return {(block_id, page): bytes(data) for block_id, page, data in rows}


def count_posts_by_keyword(database: Database) -> dict[int, int]:
    """Return the post counts of the keywords that are large enough to index."""
    query = text("""
        SELECT keyword_id, sum(posts)::bigint FROM totals_by_day
        GROUP BY keyword_id HAVING sum(posts) >= :min_posts""")
    with database.transaction() as connection:
        return {row[0]: row[1] for row in connection.execute(query, {"min_posts": MIN_BLOCK_POSTS})}


def build_next_block(database: Database, keyword_id: int) -> bool:
    """Index the newest run of unindexed hours. Return False if there was nothing to do."""
    with database.transaction() as connection:
        lock = text("SELECT pg_try_advisory_xact_lock(hashtext('hubbub search index'), :id)")
        if not connection.scalar(lock, {"id": keyword_id}):
            return False
        time_range = next(_iter_unindexed_ranges(connection, keyword_id), None)
        if time_range:
            _insert_block(connection, time_range)
        return time_range is not None


def _iter_unindexed_ranges(connection: Connection, keyword_id: int) -> Iterator[TimeRange]:
    """Yield runs of past hours, newest first, with up to about `TARGET_BLOCK_POSTS` posts each."""
    query = text(f"""
        WITH valid AS MATERIALIZED (
            SELECT range_agg(tstzrange(since, until)) AS ranges FROM search_blocks b
            WHERE keyword_id = :id AND fingerprint = {FINGERPRINT})
        SELECT bucket, sum(posts)::bigint, bucket <@ (SELECT ranges FROM valid) FROM totals_by_hour
        WHERE keyword_id = :id AND bucket <= now() - interval '1 hour'
        GROUP BY bucket ORDER BY bucket DESC""")
    hours: list[datetime] = []
    total = 0
    for hour, post_count, is_indexed in connection.execute(query, {"id": keyword_id}).all():
        if is_indexed or total >= TARGET_BLOCK_POSTS:
            if total >= MIN_BLOCK_POSTS:
                yield TimeRange(keyword_id, hours[-1], hours[0] + HOUR)
            hours, total = [], 0
        if not is_indexed:
            hours.append(hour)
            total += post_count
    if total >= MIN_BLOCK_POSTS:
        yield TimeRange(keyword_id, hours[-1], hours[0] + HOUR)


def _insert_block(connection: Connection, time_range: TimeRange) -> None:
    # The fingerprint is read before the posts, so a write in between leaves the block invalid.
    insert_block = text(f"""
        WITH replaced AS (
            DELETE FROM search_blocks
            WHERE keyword_id = :keyword_id AND since < :until AND until > :since)
        INSERT INTO search_blocks (keyword_id, since, until, fingerprint)
        SELECT *, {FINGERPRINT}
        FROM (VALUES (:keyword_id, :since, :until)) b (keyword_id, since, until)
        RETURNING id""")
    block_id = connection.scalar(insert_block, vars(time_range))
    parameters = get_range_parameters([time_range]) | {"block_id": block_id}
    size = connection.scalar(
        text(f"SELECT sum(octet_length(text)) FROM {ROWS_IN_RANGES}"), parameters
    )
    if (size or 0) > MAX_BLOCK_BYTES:
        return  # searches skip a block without pages, and the builder does not retry it
    select_posts = text(
        f"SELECT platform, post_id, text, lang, sentiment, is_repost FROM {ROWS_IN_RANGES}"
    )
    posts = connection.execute(select_posts, parameters).all()
    attributes = [
        REPOST_FLAG * post.is_repost | SENTIMENT_CODES.index(post.sentiment) for post in posts
    ]
    ids = np.arange(len(posts), dtype=np.int64) << ATTRIBUTE_BITS | np.array(attributes, np.int64)
    identities = batched((post[:2] for post in posts), IDENTITIES_PER_PAGE, strict=False)
    pages = [
        *build_shards([post.text for post in posts], ids),
        *map(msgspec.msgpack.encode, identities),
    ]
    insert_pages = text("""
        WITH described AS (
            UPDATE search_blocks SET languages = :languages, platforms = :platforms
            WHERE id = :block_id)
        INSERT INTO search_pages (block_id, page, data)
        SELECT :block_id, ordinal - 1, data
        FROM unnest(:pages) WITH ORDINALITY pages (data, ordinal)""")
    languages = list({post.lang for post in posts if post.lang})
    platforms = list({post.platform for post in posts})
    connection.execute(
        insert_pages, parameters | {"pages": pages, "languages": languages, "platforms": platforms}
    )


def get_identity_location(post_number: int) -> tuple[int, int]:
    """Return the page that holds a post's (platform, post_id), and its index in that page."""
    page, index = divmod(post_number, IDENTITIES_PER_PAGE)
    return SHARD_COUNT + page, index
