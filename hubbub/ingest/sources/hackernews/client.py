"""Algolia's Hacker News search, and the official item API."""

import math
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec

from hubbub.errors import ConfigurationError
from hubbub.ingest.sources.base import SourceContext
from hubbub.ingest.sources.hackernews.settings import HackerNewsSettings
from hubbub.ingest.sources.http import (
    REQUEST_TIMEOUT_SECONDS,
    build_http_error,
    create_session,
    parse_response,
    translate_network_errors,
)
from hubbub.ingest.sources.rate_limit import RateLimiter
from hubbub.ingest.sources.search_terms import SearchTerm
from hubbub.text.query_parser import From

DEFAULT_URL = "https://hn.algolia.com"
DEFAULT_ITEMS_URL = "https://hacker-news.firebaseio.com"
# Algolia allows 10,000 requests an hour. These values make at most 7,220.
REQUEST_INTERVAL_SECONDS, REQUEST_BURST_SIZE = 0.5, 20
# Also the most that one query returns: a second page would be empty, like the real end.
PAGE_SIZE = 1000
SEARCH_PARAMETERS = {
    "hitsPerPage": str(PAGE_SIZE),
    # By default, author names, URLs, prefixes and near misses match too.
    "restrictSearchableAttributes": "title,story_text,comment_text",
    "typoTolerance": "false",
    "queryType": "prefixNone",
}


class _SearchResponse(msgspec.Struct, rename="camel"):
    hits: list[Any]
    nb_hits: int = 0


class InvalidSearchError(Exception):
    """HTTP 400: the service rejects this term, but may accept the others."""


class HackerNewsClient:
    def __init__(self, context: SourceContext, settings: HackerNewsSettings) -> None:
        self._context = context
        base_url = (settings.url or DEFAULT_URL).removesuffix("/api/v1")
        self._search_url = f"{base_url}/api/v1/search_by_date"
        # With a proxy or a test server, no request goes to the public host.
        self._items_url = settings.items_url or (base_url if settings.url else DEFAULT_ITEMS_URL)
        self._session = create_session()
        self._limiter = RateLimiter(
            context.scale_interval(REQUEST_INTERVAL_SECONDS), REQUEST_BURST_SIZE
        )

    def search_hits(
        self, term: SearchTerm, since: datetime, until: datetime | None = None
    ) -> Iterator[tuple[list[Any], datetime | None]]:
        """Yield pages, newest first, each with its oldest time if more follow. Pages overlap."""
        tags = (
            f"(story,comment),author_{term.author}" if isinstance(term, From) else "(story,comment)"
        )
        parameters = SEARCH_PARAMETERS | {"query": "" if isinstance(term, From) else term.text}
        min_seconds = int(since.timestamp())
        max_seconds = math.ceil(until.timestamp()) if until else None
        while self._context.acquire_request(self._limiter):
            filters = [f"created_at_i>={min_seconds}"]
            filters += [f"created_at_i<={max_seconds}"] if max_seconds else []
            page = self._fetch_page(
                parameters | {"tags": tags, "numericFilters": ",".join(filters)}
            )
            times = _list_valid_times(page.hits, min_seconds, max_seconds)
            if not times or (len(page.hits) < PAGE_SIZE and page.nb_hits <= len(page.hits)):
                yield page.hits, None
                return
            # Inclusive, because more hits may share that second.
            max_seconds = times[-1] - 1 if times[-1] == max_seconds else times[-1]
            yield page.hits, datetime.fromtimestamp(max_seconds + 1, UTC)

    def fetch_item(self, item_id: str) -> Any:
        """Return the item, or None if the server does not have it. That is not a delete."""
        status, headers, body = self._get(f"{self._items_url}/v0/item/{item_id}.json", {})
        if status not in (200, 404):
            raise build_http_error(status, headers)
        return parse_response(body, object) if status == 200 else None

    def _fetch_page(self, parameters: dict[str, str]) -> _SearchResponse:
        status, headers, body = self._get(self._search_url, parameters)
        if status == 400:
            raise InvalidSearchError(f"HTTP 400: {body[:200].decode(errors='replace')}")
        if status in (401, 402):
            raise ConfigurationError(
                f"The Hacker News search refused the request (HTTP {status}). It needs no account, "
                "so check any proxy, and HUBBUB_HACKERNEWS_URL."
            )
        if status != 200:  # the status for an exceeded limit is not documented
            raise build_http_error(status, headers, is_rate_limit=status == 403)
        return parse_response(body, _SearchResponse)

    def _get(self, url: str, parameters: dict[str, str]) -> tuple[int, Any, bytes]:
        timeout = REQUEST_TIMEOUT_SECONDS * self._context.timing.timeout_scale
        with translate_network_errors():
            response = self._session.get(url, params=parameters, timeout=timeout)
        return response.status_code, response.headers, response.content


def _list_valid_times(hits: list[Any], min_seconds: int, max_seconds: int | None) -> list[int]:
    """Omit times outside the requested range, which would make paging skip or repeat."""
    values = (hit.get("created_at_i") for hit in hits if isinstance(hit, dict))
    upper_limit = max_seconds or time.time() + 3600
    return [value for value in values if type(value) is int and min_seconds <= value <= upper_limit]
