"""Polls Mastodon timelines. With a token, the stream takes over once polling has caught up."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

from hubbub.coverage import DEFAULT_COVERAGE_LAG, CoverageInterval
from hubbub.ingest.sources.backoff import RetryableSourceError
from hubbub.ingest.sources.base import Source, SourceContext, get_cursor_sort_key
from hubbub.ingest.sources.mastodon.client import MastodonClient
from hubbub.ingest.sources.mastodon.settings import MastodonSettings
from hubbub.ingest.sources.mastodon.statuses import StatusHandler, get_local_id
from hubbub.ingest.sources.mastodon.stream import TimelineStream
from hubbub.ingest.sources.mastodon.timelines import TimelineAccess
from hubbub.ingest.sources.rate_limit import RateLimiter
from hubbub.ingest.sources.state_store import SourceStateStore
from hubbub.ingest.sources.websocket import open_websocket

# A server allows 300 requests in 5 minutes. These values make at most 293.
REQUEST_INTERVAL_SECONDS, REQUEST_BURST_SIZE = 1.1, 20
# Requests with min_id also count toward 300 in 15 minutes. These values make at most 298.
PAGING_INTERVAL_SECONDS, PAGING_BURST_SIZE = 3.5, 40
# Keeps one busy timeline from delaying the others.
MAX_PAGES_PER_ROUND = 10
CATCH_UP_POLL_SECONDS = 1


class MastodonSource(Source[MastodonSettings]):
    settings_class = MastodonSettings

    def __init__(self, context: SourceContext, settings: MastodonSettings) -> None:
        super().__init__(context, settings)
        self._client = MastodonClient(settings, context.timing)
        context.secrets.update(filter(None, [settings.token]))
        self._handler = StatusHandler(context, self._client)
        self._requests = RateLimiter(
            context.scale_interval(REQUEST_INTERVAL_SECONDS), REQUEST_BURST_SIZE
        )
        self._paging_requests = RateLimiter(
            context.scale_interval(PAGING_INTERVAL_SECONDS), PAGING_BURST_SIZE
        )
        # "<server> <timeline>" is the last id read; "<server> heard <keyword>" ends its coverage.
        self._cursors: dict[str, str] = {}
        self._stream: TimelineStream | None = None
        # The ids of the newest page of each timeline that paging has not reached yet.
        self._newest_pages: dict[str, list[str]] = {}
        self._paged_at: dict[str, float] = defaultdict(float)
        self._has_checked_account = False

    @classmethod
    def is_configured(cls, settings: MastodonSettings, state_store: SourceStateStore) -> bool:
        return bool(settings.url or settings.token)

    def listen(self) -> None:
        context, client = self.context, self._client
        self._cursors = self._cursors or context.state_store.get_cursors()
        self._stream, self._newest_pages = None, {}
        server = client.fetch_server_info()
        with ExitStack() as stack:
            if client.token:
                self._warn_of_account_filters()
                try:
                    socket = stack.enter_context(
                        open_websocket(
                            server.streaming_url, context.timing, client.build_error, client.token
                        )
                    )
                except RetryableSourceError:
                    self._poll_timelines(server.access)  # the streaming server can be down alone
                    raise
                self._stream = TimelineStream(context, socket, self._handler)
            while not context.is_stopping:
                keywords, started_at = context.keywords, time.monotonic()
                is_complete = self._poll_timelines(server.access)
                interval = self.settings.poll_seconds if is_complete else CATCH_UP_POLL_SECONDS
                due_at = started_at + context.scale_interval(interval)
                context.wait_for_next_poll(keywords, due_at, self._wait_idle_tick)

    def _warn_of_account_filters(self) -> None:
        if not self._has_checked_account and self._client.has_account_filters():
            self.context.log_message(
                "The account of HUBBUB_MASTODON_TOKEN has mutes or blocks, and the server omits "
                "those posts. Use a dedicated account with no mutes, blocks or language filter."
            )
        self._has_checked_account = True

    def _poll_timelines(self, access: TimelineAccess) -> bool:
        """Poll each timeline that the stream does not cover. Returns whether all are caught up."""
        context, started_at = self.context, datetime.now(UTC)
        by_keyword = {k.name: access.get_timelines(k) for k in context.keywords.keywords}
        timelines = set().union(*by_keyword.values())
        # A timeline that is dropped and added again has not been streamed in between.
        self._newest_pages = {t: ids for t, ids in self._newest_pages.items() if t in timelines}
        if self._stream:
            self._stream.set_subscriptions(timelines)
            timelines = timelines - self._stream.caught_up
        round_seconds = self.settings.poll_seconds + len(timelines) * REQUEST_INTERVAL_SECONDS
        context.coverage_lag = DEFAULT_COVERAGE_LAG + timedelta(seconds=2 * round_seconds)
        in_turn = sorted(sorted(timelines), key=self._paged_at.__getitem__)
        behind = {timeline for timeline in in_turn if not self._poll_timeline(timeline)}
        if context.is_stopping:
            return False
        if self._stream:
            self._advance_cursors(self._stream.pop_cursors())
        shares = {
            name: access.get_share(needed)
            for name, needed in by_keyword.items()
            if needed and not needed & behind
        }
        self._extend_coverage(shares, started_at)
        notes = [access.describe_restrictions(), "Catching up." if behind else ""]
        if uncovered := [name for name, needed in by_keyword.items() if not needed]:
            notes.append(f"No hashtag to poll for: {', '.join(uncovered)}.")
        context.set_state("connected", " ".join(filter(None, notes)))
        return not behind

    def _poll_timeline(self, timeline: str) -> bool:
        """Read the newest page, then the pages between the cursor and it. Returns whether done.

        The newest page is exempt from the paging limit. It also holds the remote posts that the
        server fetched late, whose ids are below the cursor.
        """
        stream = self._stream if self._stream and self._stream.is_reliable else None
        if not (stream and timeline in self._newest_pages):
            if not self._acquire_request():
                return False
            page = self._client.fetch_page(timeline)
            ids = self._newest_pages[timeline] = _sort_ids(map(get_local_id, page))
            if not self._get_cursor(timeline):
                # An empty timeline is read from its start, however many posts then arrive.
                self._advance_cursors({timeline: ids[0] if ids else "0"})
                self.context.flush_checkpoint()
            self._handler.deliver_statuses(page)
        if ids := self._newest_pages[timeline]:
            if not self._page_forward(timeline, ids[0]):
                return False
            self._advance_cursors({timeline: ids[-1]})
        del self._newest_pages[timeline]
        if stream and stream.is_reliable:
            stream.caught_up.add(timeline)
        return True

    def _page_forward(self, timeline: str, target_id: str) -> bool:
        """Advance the cursor to `target_id`. Returns False if the paging limit is reached first."""
        for _ in range(MAX_PAGES_PER_ROUND):
            cursor = self._get_cursor(timeline)
            if get_cursor_sort_key(cursor) >= get_cursor_sort_key(target_id):
                return True
            if not (self._paging_requests.try_acquire() and self._acquire_request()):
                return False
            self._paged_at[timeline] = time.monotonic()
            page = self._client.fetch_page(timeline, min_id=cursor)
            self._handler.deliver_statuses(page)
            # A short page need not be the last: some servers filter a page after limiting it.
            newest_id = _sort_ids([cursor, *map(get_local_id, page)])[-1]
            if newest_id == cursor:
                return True
            self._advance_cursors({timeline: newest_id})
        return False

    def _get_cursor(self, name: str) -> str:
        return self._cursors.get(f"{self._client.server_name} {name}", "")

    def _advance_cursors(
        self, positions: Mapping[str, str], coverage: Sequence[CoverageInterval] = ()
    ) -> None:
        advanced = {
            f"{self._client.server_name} {name}": position
            for name, position in positions.items()
            if get_cursor_sort_key(position) > get_cursor_sort_key(self._get_cursor(name))
        }
        self._cursors |= advanced
        self.context.deliver(cursors=advanced, coverage=coverage)

    def _extend_coverage(self, shares: Mapping[str, float], end: datetime) -> None:
        position = end.isoformat(timespec="microseconds")
        groups = defaultdict(list)
        for name, share in shares.items():
            groups[min(self._get_cursor(f"heard {name}") or position, position), share].append(name)
        coverage = [
            CoverageInterval(
                tuple(names),
                datetime.fromisoformat(start),
                end,
                "connected" if share == 1 else "partial",
                share,
            )
            for (start, share), names in groups.items()
        ]
        self._advance_cursors({f"heard {name}": position for name in shares}, coverage)

    def _acquire_request(self) -> bool:
        return self.context.acquire_request(self._requests, self._wait_tick)

    def _wait_idle_tick(self) -> bool:
        # Rechecks use only the requests that polling leaves.
        if self._handler.can_recheck and self._requests.is_idle and self._acquire_request():
            self._handler.recheck_stored_posts(self._acquire_request)
        return self._wait_tick()

    def _wait_tick(self) -> bool:
        if not self._stream:
            return self.context.wait_tick()
        self._stream.read_chunk()
        return not self.context.is_stopping


def _sort_ids(local_ids: Iterable[str]) -> list[str]:
    return sorted(filter(None, local_ids), key=get_cursor_sort_key)
