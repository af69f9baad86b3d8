"""Bluesky's post search, through the account's own server with an app password."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
import requests

from hubbub.errors import ConfigurationError
from hubbub.ingest.decoders import bluesky_api
from hubbub.ingest.sources.base import SourceContext
from hubbub.ingest.sources.bluesky.profiles import ProfileLookup
from hubbub.ingest.sources.bluesky.settings import BlueskySettings
from hubbub.ingest.sources.history import SearchPage
from hubbub.ingest.sources.http import (
    REQUEST_TIMEOUT_SECONDS,
    build_http_error,
    create_session,
    parse_response,
    translate_network_errors,
)
from hubbub.ingest.sources.search_terms import SearchTerm
from hubbub.posts import Post
from hubbub.text.query_parser import From, Tag

PAGE_SIZE = 100
# The limit is 3,000 requests in 5 minutes, but search is meant for light use.
REQUEST_INTERVAL_SECONDS = 0.5


class _Session(msgspec.Struct, rename="camel"):
    access_jwt: str
    refresh_jwt: str


class _Error(msgspec.Struct):
    error: str = ""


class _SearchResponse(msgspec.Struct):
    posts: list[Any]
    cursor: str | None = None


class SearchClient:
    def __init__(
        self, context: SourceContext, settings: BlueskySettings, profiles: ProfileLookup
    ) -> None:
        if not (settings.handle and settings.app_password):
            raise ConfigurationError(
                "Bluesky search needs both HUBBUB_BLUESKY_HANDLE and HUBBUB_BLUESKY_APP_PASSWORD. "
                "Set both or neither."
            )
        self._context, self._url, self._profiles = context, settings.pds_url, profiles
        self._credentials = {
            "identifier": settings.handle.removeprefix("@"),
            "password": settings.app_password,
        }
        context.secrets.add(settings.app_password)
        self._http = create_session()
        self._session: _Session | None = None

    def search_posts(
        self, term: SearchTerm, since: datetime, until: datetime
    ) -> Iterator[SearchPage]:
        parameters = {"q": _format_term(term), "sort": "latest", "limit": str(PAGE_SIZE)}
        parameters["since"] = _format_time(since)
        cursor: str | None = None
        oldest, seen_uris, has_new_posts = until, set[str](), False
        while self._context.sleep(REQUEST_INTERVAL_SECONDS):
            page = self._fetch_page(parameters | {"until": _format_time(until), "cursor": cursor})
            views = [
                v for v in page.posts if isinstance(v, dict) and str(v.get("uri")) not in seen_uris
            ]
            seen_uris.update(str(view.get("uri")) for view in views)
            has_new_posts = has_new_posts or bool(views)
            sort_times = [
                time for view in views if (time := _get_sort_time(view)) and time >= since
            ]
            oldest = min([oldest, *sort_times[-1:]])
            # A short page with a cursor is not the last, and the cursor can end before the results.
            cursor = page.cursor if page.cursor != cursor else None
            is_last = not cursor and not has_new_posts
            events = self._context.decode_records(views, bluesky_api.DECODER.convert)
            self._profiles.load_authors([event for event in events if isinstance(event, Post)])
            yield SearchPage(events, None if is_last else oldest)
            if is_last:
                return
            if not cursor:  # `until` is exclusive, and more posts may share the oldest time
                until, has_new_posts = oldest + timedelta(milliseconds=1), False

    def _fetch_page(self, parameters: dict[str, Any]) -> _SearchResponse:
        for is_renewed in (False, True):
            if self._session is None or is_renewed:
                self._session = self._open_session()
            token = self._session.access_jwt
            response = self._send("GET", "app.bsky.feed.searchPosts", token, params=parameters)
            # An expired token is reported with status 400.
            if response.status_code != 401 and "Token" not in _get_error_name(response):
                break
        if _get_error_name(response) == "BadQueryString":
            self._context.log_message(f"Bluesky search rejects {parameters['q']}.")
            return _SearchResponse([])
        return parse_response(_check_response(response), _SearchResponse)

    def _open_session(self) -> _Session:
        """Refresh the session if possible: logins are limited to 300 a day."""
        response = None
        if self._session:
            response = self._send(
                "POST", "com.atproto.server.refreshSession", self._session.refresh_jwt
            )
        if response is None or response.status_code in (400, 401):
            response = self._send(
                "POST", "com.atproto.server.createSession", json=self._credentials
            )
        session = parse_response(_check_response(response), _Session)
        self._context.secrets.update((session.access_jwt, session.refresh_jwt))
        return session

    def _send(
        self, method: str, name: str, token: str | None = None, **options: Any
    ) -> requests.Response:
        with translate_network_errors():
            return self._http.request(
                method,
                f"{self._url}/xrpc/{name}",
                headers={"Authorization": f"Bearer {token}"} if token else {},
                timeout=REQUEST_TIMEOUT_SECONDS * self._context.timing.timeout_scale,
                allow_redirects=False,  # a redirect would send the password on
                **options,
            )


def _check_response(response: requests.Response) -> bytes:
    status = response.status_code
    if status in (400, 401, 403):
        cause = f"HTTP {status} {_get_error_name(response)}".strip()
        raise ConfigurationError(
            f"Bluesky refused the request ({cause}). "
            "Check HUBBUB_BLUESKY_HANDLE, HUBBUB_BLUESKY_APP_PASSWORD and HUBBUB_BLUESKY_PDS_URL."
        )
    if status != 200:
        raise build_http_error(status, response.headers)
    return response.content


def _get_error_name(response: requests.Response) -> str:
    with suppress(ValueError):  # a proxy's 403 is HTML
        if not response.ok:
            return msgspec.json.decode(response.content, type=_Error).error
    return ""


def _get_sort_time(view: dict[str, Any]) -> datetime | None:
    """The server sorts by the earlier of the time it indexed a post and its author's claim."""
    record, times = view.get("record"), []
    for value in (view.get("indexedAt"), isinstance(record, dict) and record.get("createdAt")):
        with suppress(ValueError, TypeError, OverflowError):
            times.append(datetime.fromisoformat(value).astimezone(UTC))  # type: ignore[arg-type]
    return min(times, default=None)


def _format_term(term: SearchTerm) -> str:
    if isinstance(term, From):
        return f"from:{term.author}"
    if isinstance(term, Tag) and term.sign == "#":
        return f"#{term.text}"
    return term.text if term.text.isalnum() else f'"{term.text.replace('"', " ")}"'


def _format_time(timestamp: datetime) -> str:
    return timestamp.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
