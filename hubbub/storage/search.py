"""Text search. It has the syntax of a keyword's query, and is decided by the same matcher."""

import threading
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import msgspec
import numpy as np
from cachetools import LRUCache
from sqlalchemy import Connection, Engine, Row, text

from hubbub.storage.search_index import (
    ATTRIBUTE_BITS,
    FINGERPRINT,
    MAX_TIME,
    MIN_TIME,
    REPOST_FLAG,
    ROWS_IN_RANGES,
    SENTIMENT_CODES,
    Block,
    fetch_pages,
    get_identity_location,
    get_range_parameters,
    list_uncovered_ranges,
    list_valid_blocks,
)
from hubbub.text import postings
from hubbub.text.matcher import QuerySet
from hubbub.text.postings import NO_IDS, Candidates, Ids
from hubbub.text.query_parser import Query, parse_search

type MentionKey = tuple[int, str, str]  # keyword id, platform and post id

SCAN_BATCH_SIZE = 500
MAX_CACHED_CHARACTERS = 32_000_000
MATCH_COLUMNS = "keyword_id, platform, post_id, sentiment, is_repost, lang, author, text"
# Postgres hashes a constant array, or probes the primary key with it. A join on a subquery would
# be quadratic on a table that has no statistics yet.
KEY_CONDITION = """post_id = ANY(CAST(:search_post_ids AS text[]))
    AND keyword_id || ' ' || platform || ' ' || post_id = ANY(CAST(:search_keys AS text[]))"""

# A report runs several queries with one search. Entries are keyed by the data's fingerprint.
_result_caches: WeakKeyDictionary[Engine, LRUCache[tuple[Any, ...], dict[str, str]]] = (
    WeakKeyDictionary()
)
_cache_lock = threading.Lock()


class _BlockDeletedError(Exception):
    """The builder replaced a block while a search was reading it."""


@dataclass
class _Matches:
    indexed: Ids = field(default_factory=lambda: NO_IDS)  # decided by the index alone
    # The others, each with its sentiment and whether it is a repost.
    verified: dict[MentionKey, tuple[str | None, bool]] = field(default_factory=dict)


def build_search_condition(
    connection: Connection,
    keyword_ids: Sequence[int],
    search: str,
    since: datetime | None,
    until: datetime | None,
) -> tuple[str, dict[str, Any]]:
    """Return SQL and parameters that select the rows of `mention_rows` that match `search`."""
    query = parse_search(search)
    fingerprint = text(f"""
        SELECT array_agg({FINGERPRINT}) FROM (
            SELECT unnest(CAST(:ids AS integer[])) AS keyword_id,
                CAST(:since AS timestamptz) - interval '1 hour' AS since,
                CAST(:until AS timestamptz) AS until) b""")
    parameters = {
        "ids": list(keyword_ids),
        "since": since or "-infinity",
        "until": until or "infinity",
    }
    cache_key = (
        query,
        since,
        until,
        *keyword_ids,
        *(connection.scalar(fingerprint, parameters) or ()),
    )
    with _cache_lock:
        empty_cache = LRUCache[Any, dict[str, str]](MAX_CACHED_CHARACTERS, _count_characters)
        results = _result_caches.setdefault(connection.engine, empty_cache)
        keys = results.get(cache_key)
    if keys is None:
        keys = _encode_keys(_Search(connection, keyword_ids, since, until).find_keys(query))
        if _count_characters(keys) <= MAX_CACHED_CHARACTERS:
            with _cache_lock:
                results[cache_key] = keys
    return KEY_CONDITION, keys


def count_matches(
    connection: Connection,
    keyword_ids: Sequence[int],
    searches: Sequence[str],
    since: datetime | None,
    until: datetime | None,
    reposts: bool = True,
) -> list[Counter[str | None]]:
    """Count the matches of each search by sentiment, in one pass and mostly from the index."""
    if not searches:
        return []
    search = _Search(connection, keyword_ids, since, until)
    counters = []
    for matches in search.find_matches([parse_search(source) for source in searches]):
        counter = Counter(
            sentiment
            for sentiment, is_repost in matches.verified.values()
            if reposts or not is_repost
        )
        counts = np.bincount(matches.indexed % 2**ATTRIBUTE_BITS, minlength=2**ATTRIBUTE_BITS)
        for code, sentiment in enumerate(SENTIMENT_CODES):
            counter[sentiment] += int(counts[code] + reposts * counts[code | REPOST_FLAG])
        counters.append(+counter)
    return counters


def filter_posts[T: Any](posts: Sequence[T], search: str) -> list[T]:
    """Return the `posts` that match `search`, without reading the database."""
    return [posts[index] for index, _, _ in QuerySet([parse_search(search)]).find_matches(posts)]


class _Search:
    """Searches one period: valid blocks through their postings, and the rest by a scan."""

    def __init__(
        self,
        connection: Connection,
        keyword_ids: Sequence[int],
        since: datetime | None,
        until: datetime | None,
    ) -> None:
        self._connection = connection
        self._keyword_ids = keyword_ids
        self._since, self._until = since or MIN_TIME, until or MAX_TIME
        self._blocks: list[Block] = list_valid_blocks(
            connection, keyword_ids, self._since, self._until
        )

    def find_keys(self, query: Query) -> list[MentionKey]:
        [matches] = self.find_matches([query])
        try:
            return [*matches.verified, *self._resolve_ids(matches.indexed)]
        except _BlockDeletedError:
            self._blocks = []
            return self.find_keys(query)

    def find_matches(self, queries: Sequence[Query]) -> list[_Matches]:
        try:
            results, uncertain_keys = self._search_index(queries)
        except _BlockDeletedError:
            self._blocks = []
            return self.find_matches(queries)
        matcher = QuerySet(queries)
        ranges = list_uncovered_ranges(self._blocks, self._keyword_ids, self._since, self._until)
        for query_index, row in self._match_rows(
            matcher, ROWS_IN_RANGES, get_range_parameters(ranges)
        ):
            results[query_index].verified[_get_key(row)] = row.sentiment, row.is_repost
        if all_keys := set().union(*uncertain_keys):
            source = (
                f"mention_rows WHERE {KEY_CONDITION} AND posted_at >= :since AND posted_at < :until"
            )
            parameters = _encode_keys(all_keys) | {"since": self._since, "until": self._until}
            for query_index, row in self._match_rows(matcher, source, parameters):
                if _get_key(row) in uncertain_keys[query_index]:
                    results[query_index].verified[_get_key(row)] = row.sentiment, row.is_repost
        return results

    def _search_index(
        self, queries: Sequence[Query]
    ) -> tuple[list[_Matches], list[set[MentionKey]]]:
        """Return each query's certain matches, and the keys of the posts that must be verified."""
        shards = {
            postings.get_shard(word)
            for query in queries
            for word in postings.iter_query_words(query)
        }
        pages = self._fetch_pages({(block.id, shard) for block in self._blocks for shard in shards})

        @cache
        def look_up_word(word: str) -> Candidates:
            shard = postings.get_shard(word)
            return postings.look_up_word(word, [pages[block.id, shard] for block in self._blocks])

        # Postings hold no times, so a block that is only partly in the period must be verified.
        is_inside = np.array(
            [self._since <= block.since and block.until <= self._until for block in self._blocks],
            bool,
        )
        results, uncertain_ids = [], []
        for query in queries:
            candidates = postings.evaluate_query(query, look_up_word)
            if candidates.possible is None:
                self._blocks = []
                return [_Matches() for _ in queries], [set() for _ in queries]
            certain = candidates.certain[is_inside[candidates.certain >> 32]]
            results.append(_Matches(certain))
            uncertain_ids.append(postings.subtract_ids(candidates.possible, certain))
        keys = iter(self._resolve_ids(np.concatenate(uncertain_ids)))
        return results, [{next(keys) for _ in range(len(ids))} for ids in uncertain_ids]

    def _resolve_ids(self, ids: Ids) -> list[MentionKey]:
        blocks = [self._blocks[index] for index in (ids >> 32).tolist()]
        locations = list(map(get_identity_location, (ids % 2**32 >> ATTRIBUTE_BITS).tolist()))
        page_keys = [(block.id, page) for block, (page, _) in zip(blocks, locations, strict=True)]
        decoder = msgspec.msgpack.Decoder(list[tuple[str, str]])
        pages = {
            key: decoder.decode(data) for key, data in self._fetch_pages(set(page_keys)).items()
        }
        return [
            (block.keyword_id, *pages[block.id, page][index])
            for block, (page, index) in zip(blocks, locations, strict=True)
        ]

    def _fetch_pages(self, keys: set[tuple[int, int]]) -> dict[tuple[int, int], bytes]:
        pages = fetch_pages(self._connection, keys)
        if len(pages) < len(keys):
            raise _BlockDeletedError
        return pages

    def _match_rows(
        self, matcher: QuerySet, source: str, parameters: dict[str, Any]
    ) -> Iterable[tuple[int, Row[Any]]]:
        query = text(f"SELECT {MATCH_COLUMNS} FROM {source}").execution_options(
            yield_per=SCAN_BATCH_SIZE
        )
        for rows in self._connection.execute(query, parameters).partitions(SCAN_BATCH_SIZE):
            posts: Sequence[Any] = rows
            for row_index, query_index, _ in matcher.find_matches(posts):
                yield query_index, rows[row_index]


def _get_key(row: Row[Any]) -> MentionKey:
    return row.keyword_id, row.platform, row.post_id


def _encode_keys(keys: Collection[MentionKey]) -> dict[str, str]:
    """Return the parameters of `KEY_CONDITION`."""
    return {
        "search_post_ids": _encode_array(post_id for _, _, post_id in keys),
        "search_keys": _encode_array("{} {} {}".format(*key) for key in keys),
    }


def _encode_array(values: Iterable[str]) -> str:
    """An array literal is several times faster to send and parse than psycopg2's ARRAY[...]."""
    escaped = (value.replace("\\", "\\\\").replace('"', '\\"') for value in values)
    return "{" + ",".join(f'"{value}"' for value in escaped) + "}"


def _count_characters(parameters: dict[str, str]) -> int:
    return sum(map(len, parameters.values()))
