"""Reads every Bluesky post from Jetstream and matches it locally."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from itertools import dropwhile
from typing import Any

import msgspec

from hubbub.coverage import CoverageInterval
from hubbub.errors import ConfigurationError
from hubbub.ingest.decoders import jetstream
from hubbub.ingest.sources.backoff import RetryableSourceError
from hubbub.ingest.sources.base import Source, SourceContext
from hubbub.ingest.sources.bluesky.appview import AppViewClient
from hubbub.ingest.sources.bluesky.engagement import run_engagement_updates
from hubbub.ingest.sources.bluesky.profiles import ProfileLookup
from hubbub.ingest.sources.bluesky.search import SearchClient
from hubbub.ingest.sources.bluesky.settings import BlueskySettings
from hubbub.ingest.sources.history import HistoryLoader
from hubbub.ingest.sources.http import build_http_error
from hubbub.ingest.sources.websocket import WebSocket, open_websocket
from hubbub.time_parsing import from_microseconds, to_microseconds

# Jetstream's timestamps and cursors are in microseconds.
MICROSECONDS_PER_SECOND = 1_000_000
# Events can be reordered around a resume.
REWIND_MICROSECONDS = 5 * MICROSECONDS_PER_SECOND
# A first event this long after the cursor means that the server no longer has the earlier ones.
MAX_GAP_MICROSECONDS = 60 * MICROSECONDS_PER_SECOND
MAX_LAG_MICROSECONDS = 60 * MICROSECONDS_PER_SECOND
CURSOR_NAME = "time_us"
MAX_HISTORY_PAGES = 50


class _TimestampedEvent(msgspec.Struct):
    time_us: int


class BlueskySource(Source[BlueskySettings]):
    settings_class = BlueskySettings

    def __init__(self, context: SourceContext, settings: BlueskySettings) -> None:
        super().__init__(context, settings)
        self._urls = deque(settings.subscribe_urls)
        self._appview = AppViewClient(settings.api_url)
        self._profiles = ProfileLookup(context, self._appview)
        has_account = settings.handle or settings.app_password
        self._search = SearchClient(context, settings, self._profiles) if has_account else None
        self._cursor: int | None = None

    def get_background_tasks(self) -> Mapping[str, Callable[[], None]]:
        context = self.context
        tasks: dict[str, Callable[[], None]] = {
            "follower lookup": self._profiles.fill_stored_posts,
            "engagement update": partial(run_engagement_updates, context, self._appview),
        }
        if self._search:
            # Search omits moderated posts, so it finds an unknown fraction of what Jetstream does.
            tasks["history load"] = HistoryLoader(
                context,
                self._search.search_posts,
                MAX_HISTORY_PAGES,
                share=0,
                is_live=lambda _: context.state in ("connected", "retrying"),
            ).run
        return tasks

    def listen(self) -> None:
        self._cursor = self._cursor or self._get_initial_cursor()
        resume_at = self._cursor - REWIND_MICROSECONDS if self._cursor else 0
        url = f"{self._urls[0]}?wantedCollections={jetstream.POST_COLLECTION}"
        if resume_at:
            url += f"&cursor={resume_at}"
        initial_cursor = self._cursor
        try:
            with open_websocket(url, self.context.timing, self._build_handshake_error) as socket:
                self.context.set_state("connected")
                self._read_events(socket, resume_at)
        except RetryableSourceError:
            if self._cursor == initial_cursor:  # this host delivered nothing new
                self._urls.rotate(-1)
            raise

    def _get_initial_cursor(self) -> int | None:
        saved = self.context.state_store.get_cursors().get(CURSOR_NAME)
        candidates = [int(saved)] if saved else []
        if self.context.since:
            candidates.append(to_microseconds(self.context.since))
        return min(candidates, default=None)

    def _read_events(self, socket: WebSocket, resume_at: int) -> None:
        def is_replayed(message: bytes) -> bool:
            return (_find_timestamp([message]) or resume_at) < resume_at

        has_resumed = False
        while not self.context.is_stopping:
            messages = socket.receive_chunk()
            if not has_resumed:
                # Current hosts resume at the start of a segment, up to an hour before the cursor.
                messages = list(dropwhile(is_replayed, messages))
                if first_timestamp := _find_timestamp(messages):
                    self._begin_coverage(first_timestamp)
                    has_resumed = True
            if messages:
                self._deliver_messages(messages)

    def _begin_coverage(self, first_timestamp: int) -> None:
        if self._cursor is None or first_timestamp - self._cursor > MAX_GAP_MICROSECONDS:
            self._cursor = first_timestamp
            self.context.deliver(cursors={CURSOR_NAME: str(first_timestamp)})
            self.context.flush_checkpoint()

    def _deliver_messages(self, messages: list[bytes]) -> None:
        context, keywords = self.context, self.context.keywords
        batch = keywords.match_events(context.decode_records(messages, jetstream.DECODER.decode))
        apply_profiles = self._profiles.start_lookup([mention.post for mention in batch.mentions])
        last_timestamp = _find_timestamp(reversed(messages))
        if last_timestamp is None:
            context.deliver(batch, before_write=apply_profiles)
            return
        start = self._cursor or last_timestamp
        self._cursor = end = max(start, last_timestamp)
        covered = CoverageInterval(keywords.names, from_microseconds(start), from_microseconds(end))
        context.deliver(
            batch,
            cursors={CURSOR_NAME: str(end)},
            coverage=[covered],
            before_write=apply_profiles,
        )
        is_behind = time.time() * MICROSECONDS_PER_SECOND - last_timestamp > MAX_LAG_MICROSECONDS
        position = f"Catching up, at {from_microseconds(last_timestamp):%Y-%m-%d %H}:00 UTC."
        context.set_state("connected", position if is_behind else "")

    def _build_handshake_error(self, status: int, headers: Mapping[str, Any]) -> Exception:
        if status in (401, 402, 403) and len(self._urls) == 1:
            return ConfigurationError(
                f"Jetstream refused the connection (HTTP {status}). It needs no account, so check "
                "any proxy, or set HUBBUB_BLUESKY_URL to another Jetstream server."
            )
        return build_http_error(status, headers)


def _find_timestamp(messages: Iterable[bytes]) -> int | None:
    """Return the first valid `time_us`, capped at now because the cursor cannot move back."""
    for message in messages:
        with suppress(ValueError, RecursionError):
            if (timestamp := msgspec.json.decode(message, type=_TimestampedEvent).time_us) > 0:
                return min(timestamp, int(time.time() * MICROSECONDS_PER_SECOND))
    return None
