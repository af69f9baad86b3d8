"""Conditional requests for feeds, bounded in time and size."""

import asyncio
import re
import socket
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urljoin

import aiohttp

from hubbub.errors import HubbubError, InvalidInputError
from hubbub.ingest.sources.backoff import RetryableSourceError
from hubbub.ingest.sources.http import USER_AGENT, build_http_error, build_network_error
from hubbub.ingest.sources.rss.addresses import validate_feed_url

FETCH_TIMEOUT_SECONDS = 30
MAX_FEED_BYTES = 10 << 20  # after decompression
MAX_REDIRECTS = 5
ACCEPTED_TYPES = "application/atom+xml, application/rss+xml, application/xml;q=0.9, */*;q=0.1"


class FeedGoneError(HubbubError):
    """HTTP 410: the publisher has withdrawn the feed."""


@dataclass(frozen=True)
class FeedResponse:
    url: str  # after redirects
    permanent_url: str  # after the leading permanent redirects
    headers: Mapping[str, str]
    body: bytes | None  # None if the feed is unchanged

    @property
    def max_age_seconds(self) -> int:
        match = re.search(r"\bmax-age=([0-9]{1,9})", self.headers.get("Cache-Control", ""))
        return int(match[1]) if match else 0

    def get_validator(self, name: str) -> str | None:
        """Return the header `name` if it can be stored and sent back unchanged."""
        value = self.headers.get(name, "")
        return value if re.fullmatch(r"[ -~]{1,1000}", value) else None


@dataclass(frozen=True)
class FeedFetcher:
    _trusted_session: aiohttp.ClientSession
    _guarded_session: aiohttp.ClientSession
    _timeout_seconds: float

    async def fetch_feed(
        self, url: str, is_trusted: bool, headers: Mapping[str, str]
    ) -> FeedResponse:
        """Only `url` itself may be a private address, and only if `is_trusted`."""
        try:
            async with asyncio.timeout(self._timeout_seconds):
                return await self._follow_redirects(url, is_trusted, headers)
        except TimeoutError:
            message = f"No complete response within {self._timeout_seconds:g} s"
            raise RetryableSourceError(message) from None
        except (aiohttp.ClientError, OSError) as error:
            raise build_network_error(error) from None

    async def _follow_redirects(
        self, url: str, is_trusted: bool, headers: Mapping[str, str]
    ) -> FeedResponse:
        session = self._trusted_session if is_trusted else self._guarded_session
        permanent_url = url
        for _ in range(MAX_REDIRECTS + 1):
            async with session.get(url, headers=headers, allow_redirects=False) as response:
                status = response.status
                if status in (200, 304):
                    body = await _read_body(response) if status == 200 else None
                    return FeedResponse(url, permanent_url, response.headers, body)
                if status == 410:
                    raise FeedGoneError("The feed no longer exists (HTTP 410). Remove it")
                if status not in (301, 302, 303, 307, 308) or "Location" not in response.headers:
                    raise build_http_error(status, response.headers)
                target = validate_feed_url(urljoin(url, response.headers["Location"]))
            if status in (301, 308) and url == permanent_url:
                permanent_url = target
            url, session = target, self._guarded_session
        raise InvalidInputError(f"The feed redirects over {MAX_REDIRECTS} times")


@asynccontextmanager
async def open_fetcher(
    timeout_scale: float, is_allowed_address: Callable[[str], bool]
) -> AsyncIterator[FeedFetcher]:
    def create_guarded_socket(address_info: tuple[Any, ...]) -> socket.socket:
        # Checked for each connection, after DNS: a name can resolve differently each time.
        family, socket_type, protocol, _, (address, *_) = address_info
        if not is_allowed_address(address):
            raise PermissionError("the host is a private or loopback address")
        return socket.socket(family, socket_type, protocol)

    create_connector = partial(aiohttp.TCPConnector, limit=0, force_close=True)
    create_session = partial(
        aiohttp.ClientSession,
        headers={"User-Agent": USER_AGENT, "Accept": ACCEPTED_TYPES},
        cookie_jar=aiohttp.DummyCookieJar(),
    )
    async with (
        create_session(connector=create_connector(), trust_env=True) as trusted,
        # No proxy, which would connect to the host without this check.
        create_session(connector=create_connector(socket_factory=create_guarded_socket)) as guarded,
    ):
        yield FeedFetcher(trusted, guarded, FETCH_TIMEOUT_SECONDS * timeout_scale)


async def _read_body(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for chunk in response.content.iter_chunked(1 << 16):
        body += chunk
        if len(body) > MAX_FEED_BYTES:
            raise InvalidInputError(f"The feed is larger than {MAX_FEED_BYTES >> 20} MB")
    return bytes(body)
