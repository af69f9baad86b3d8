"""The REST API of one Mastodon server."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import msgspec

from hubbub.errors import ConfigurationError
from hubbub.ingest.sources.http import (
    REQUEST_TIMEOUT_SECONDS,
    build_http_error,
    create_session,
    parse_response,
    translate_network_errors,
)
from hubbub.ingest.sources.mastodon.settings import MastodonSettings
from hubbub.ingest.sources.mastodon.timelines import PUBLIC_TIMELINE, TimelineAccess
from hubbub.ingest.sources.timing import Timing

DEFAULT_URL = "https://mastodon.social"
PAGE_SIZE = 40
STATUS_BATCH_SIZE = 20


class _Urls(msgspec.Struct):
    streaming: str | None = None


class _FeedAccess(msgspec.Struct):
    """Each is "public", "authenticated" or "disabled". Servers before 4.5 omit them."""

    local: str = "public"
    remote: str = "public"


class _TimelinesAccess(msgspec.Struct):
    hashtag_feeds: _FeedAccess = msgspec.field(default_factory=_FeedAccess)
    live_feeds: _FeedAccess = msgspec.field(default_factory=_FeedAccess)


class _Configuration(msgspec.Struct):
    urls: _Urls = msgspec.field(default_factory=_Urls)
    timelines_access: _TimelinesAccess = msgspec.field(default_factory=_TimelinesAccess)


class _Instance(msgspec.Struct):
    configuration: _Configuration = msgspec.field(default_factory=_Configuration)


@dataclass(frozen=True)
class ServerInfo:
    streaming_url: str
    access: TimelineAccess


class MastodonClient:
    def __init__(self, settings: MastodonSettings, timing: Timing) -> None:
        if settings.token and not settings.url:
            raise ConfigurationError(
                "HUBBUB_MASTODON_TOKEN is set, but not its server. "
                "Set HUBBUB_MASTODON_URL to the server that issued the token."
            )
        self.url, self.token = settings.url or DEFAULT_URL, settings.token
        self.server_name = self.url.rpartition("@")[2].rpartition("//")[2].lower()
        self._timeout_seconds = REQUEST_TIMEOUT_SECONDS * timing.timeout_scale
        self._session = create_session()
        if self.token:
            self._session.headers["Authorization"] = f"Bearer {self.token}"

    def fetch_server_info(self) -> ServerInfo:
        """Read which timelines are enabled: a disabled one responds like an empty one."""
        instance = self._get("/api/v2/instance", {}, _Instance)
        if instance is None:
            raise ConfigurationError(
                "HUBBUB_MASTODON_URL is not a server with Mastodon 4 or later. "
                f"Set it to a URL such as {DEFAULT_URL}."
            )
        feeds = instance.configuration.timelines_access
        access = TimelineAccess(
            hashtag_origins=self._get_readable_origins(feeds.hashtag_feeds),
            public_origins=self._get_readable_origins(feeds.live_feeds) if self.token else set(),
            has_token=bool(self.token),
        )
        if not (access.hashtag_origins or access.public_origins):
            raise ConfigurationError(
                "This server hides its hashtag timelines. Set HUBBUB_MASTODON_URL to another, "
                "or HUBBUB_MASTODON_TOKEN to the token of an account that may read them."
            )
        default_url = "ws" + self.url.removeprefix("http")
        streaming_url = instance.configuration.urls.streaming or default_url
        if default_url.startswith("wss:") and not streaming_url.startswith("wss:"):
            streaming_url = default_url  # the token must not be sent unencrypted
        return ServerInfo(streaming_url.rstrip("/") + "/api/v1/streaming", access)

    def _get_readable_origins(self, access: _FeedAccess) -> set[str]:
        readable = ("public", "authenticated") if self.token else ("public",)
        levels = msgspec.structs.asdict(access)
        return {origin for origin, level in levels.items() if level in readable}

    def fetch_page(self, timeline: str, min_id: str | None = None) -> list[bytes]:
        """Return the statuses that directly follow `min_id` or, without it, the newest."""
        name = timeline if timeline == PUBLIC_TIMELINE else f"tag/{quote(timeline[1:], safe='')}"
        parameters = {"limit": PAGE_SIZE, "min_id": min_id}
        page = self._get(f"/api/v1/timelines/{name}", parameters, list[msgspec.Raw])
        if page is None:  # from a proxy: Mastodon returns an empty page for an unused hashtag
            raise build_http_error(404, {}, f"no timeline {timeline}")
        return list(map(bytes, page))

    def fetch_statuses(self, local_ids: Sequence[str]) -> list[bytes] | None:
        """Return the visible statuses among `local_ids`, or None on servers before 4.3."""
        statuses = self._get("/api/v1/statuses", {"id[]": local_ids}, list[msgspec.Raw])
        return None if statuses is None else list(map(bytes, statuses))

    def is_status_deleted(self, local_id: str) -> bool:
        """`fetch_statuses` also omits the posts of muted and limited accounts. This does not."""
        return self._get(f"/api/v1/statuses/{quote(local_id, safe='')}", {}, msgspec.Raw) is None

    def has_account_filters(self) -> bool:
        """Whether the token's account mutes or blocks anyone. False if the token cannot tell."""
        try:
            return any(
                self._get(f"/api/v1/{name}", {"limit": 1}, list[msgspec.Raw])
                for name in ("mutes", "blocks", "domain_blocks")
            )
        except ConfigurationError:
            return False

    def build_error(self, status: int, headers: Mapping[str, Any]) -> Exception:
        if status not in (401, 402, 403, 422):
            return build_http_error(status, headers)
        if self.token:
            return ConfigurationError(
                f"Mastodon refused the token (HTTP {status}). Set HUBBUB_MASTODON_TOKEN to a user "
                "token with the read scope, from Preferences > Development on that server."
            )
        return ConfigurationError(
            f"This server shows posts only to its users (HTTP {status}). "
            "Set HUBBUB_MASTODON_TOKEN, or set HUBBUB_MASTODON_URL to another server."
        )

    def _get[T](self, path: str, parameters: dict[str, Any], response_type: type[T]) -> T | None:
        """Return None for HTTP 404 and 410."""
        with translate_network_errors():
            response = self._session.get(
                self.url + path, params=parameters, timeout=self._timeout_seconds
            )
        if response.status_code in (404, 410):
            return None
        if response.status_code != 200:
            raise self.build_error(response.status_code, response.headers)
        return parse_response(response.content, response_type)
