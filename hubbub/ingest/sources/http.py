"""HTTP requests and JSON responses, with their failures mapped to `RetryableSourceError`."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from importlib.metadata import version
from typing import Any

import msgspec
import requests
import urllib3

from hubbub.errors import get_first_line
from hubbub.fileio.json_splitter import parse_json
from hubbub.ingest.sources.backoff import RetryableSourceError
from hubbub.retry import parse_retry_after

USER_AGENT = f"Hubbub/{version('hubbub')}"
REQUEST_TIMEOUT_SECONDS = 20


def create_session() -> requests.Session:
    session = requests.Session()
    session.headers["User-Agent"] = USER_AGENT
    return session


def decode_json[T](document: bytes, document_type: type[T]) -> T:
    """Decode `document`, or raise ValueError.

    Invalid JSON is repaired if possible, so that a lone surrogate in one post spares its page.
    """
    try:
        return msgspec.json.decode(document, type=document_type)
    except ValueError, RecursionError:
        return msgspec.json.decode(msgspec.json.encode(parse_json(document)), type=document_type)


def parse_response[T](body: bytes, response_type: type[T]) -> T:
    try:
        return decode_json(body, response_type)
    except ValueError as error:
        raise RetryableSourceError(f"Malformed response: {error}", "http") from None


@contextmanager
def translate_network_errors() -> Iterator[None]:
    try:
        yield
    except (requests.RequestException, urllib3.exceptions.HTTPError, OSError) as error:
        raise build_network_error(error) from None


def build_network_error(error: BaseException) -> RetryableSourceError:
    """Report the root cause of `error`. The layers above it add only URLs and class names."""
    while cause := error.__cause__ or (None if error.__suppress_context__ else error.__context__):
        error = cause
    if isinstance(error, OSError):
        return RetryableSourceError(f"The connection failed: {get_first_line(error)}")
    return RetryableSourceError("The connection closed before the response was complete")


def build_http_error(
    status: int, headers: Mapping[str, Any], detail: str = "", is_rate_limit: bool = False
) -> RetryableSourceError:
    reason = f"HTTP {status}: {detail}" if detail else f"HTTP {status}"
    if status == 429 or is_rate_limit:
        return RetryableSourceError(reason, "rate_limit", _get_rate_limit_delay(headers))
    return RetryableSourceError(reason, "http", parse_retry_after(headers))


def _get_rate_limit_delay(headers: Mapping[str, Any]) -> float | None:
    if (seconds := parse_retry_after(headers)) is not None:
        return seconds
    for name in ("X-Rate-Limit-Reset", "RateLimit-Reset"):  # X and Bluesky
        with suppress(KeyError, ValueError, OverflowError):
            return int(headers[name]) - time.time()
    with suppress(KeyError, ValueError):  # Mastodon
        return datetime.fromisoformat(headers["X-RateLimit-Reset"]).timestamp() - time.time()
    return None
