"""Polls every feed on its own schedule, so that a dead or slow one delays no other."""

import asyncio
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise

from hubbub.coverage import DEFAULT_COVERAGE_LAG, CoverageInterval, CoverageState
from hubbub.errors import DatabaseUnavailableError
from hubbub.ingest.sources.base import (
    KeywordSnapshot,
    Source,
    SourceContext,
)
from hubbub.ingest.sources.rss.addresses import is_public_address
from hubbub.ingest.sources.rss.entries import compute_digest
from hubbub.ingest.sources.rss.fetcher import FeedFetcher, open_fetcher
from hubbub.ingest.sources.rss.poller import FeedPoller
from hubbub.ingest.sources.rss.settings import RssSettings
from hubbub.ingest.sources.rss.state import decode_feed_state
from hubbub.ingest.sources.state_store import SourceStateStore
from hubbub.time_parsing import from_microseconds, to_microseconds

# Spreads the requests of a round. Polls that wait for a server are not limited.
MAX_POLLS_PER_TICK = 5
# No poll starts while this many responses are being parsed or stored, which bounds memory.
MAX_PENDING_RESPONSES = 8
# For DNS lookups and parsing. A lookup that hangs occupies one.
THREAD_COUNT = 64
SUBSCRIPTION_RELOAD_SECONDS = 2
CURSOR_NAME = "covered until"  # in microseconds


class RssSource(Source[RssSettings]):
    settings_class = RssSettings

    def __init__(self, context: SourceContext, settings: RssSettings) -> None:
        super().__init__(context, settings)
        self._pollers: dict[str, FeedPoller] = {}
        self._covered_until = datetime.now(UTC)

    @classmethod
    def is_configured(cls, settings: RssSettings, state_store: SourceStateStore) -> bool:
        return bool(settings.feeds or state_store.get_subscriptions())

    def listen(self) -> None:
        context = self.context
        if saved := context.state_store.get_cursors().get(CURSOR_NAME):
            self._covered_until = from_microseconds(int(saved))
        else:
            context.deliver(cursors={CURSOR_NAME: str(to_microseconds(self._covered_until))})
        asyncio.run(self._run_scheduler())

    async def _run_scheduler(self) -> None:
        context = self.context
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREAD_COUNT, "rss"))
        tasks: dict[str, asyncio.Task[None]] = {}
        reload_at, keywords, digest = 0.0, None, ""
        async with open_fetcher(context.timing.timeout_scale, is_public_address) as fetcher:
            while not context.is_stopping:
                if time.monotonic() >= reload_at:
                    await asyncio.to_thread(self._reload_feeds)
                    reload_at = time.monotonic() + SUBSCRIPTION_RELOAD_SECONDS
                if keywords is not context.keywords:
                    keywords = context.keywords
                    digest = compute_digest(repr(keywords.keywords))
                tasks = {url: task for url, task in tasks.items() if not task.done()}
                self._start_polls(fetcher, tasks, keywords, digest)
                await asyncio.to_thread(self._report_progress, keywords)
                await asyncio.sleep(context.timing.tick_seconds)
            for task in tasks.values():
                task.cancel()

    def _start_polls(
        self,
        fetcher: FeedFetcher,
        tasks: dict[str, asyncio.Task[None]],
        keywords: KeywordSnapshot,
        digest: str,
    ) -> None:
        pending_count = sum(poller.has_pending_response for poller in self._pollers.values())
        if not keywords.names or pending_count >= MAX_PENDING_RESPONSES:
            return
        due = (p for p in self._pollers.values() if p.url not in tasks and p.is_due(digest))
        for poller in list(islice(due, MAX_POLLS_PER_TICK)):
            # Moved to the end, so that each feed gets its turn even if all are always due.
            self._pollers[poller.url] = self._pollers.pop(poller.url)
            tasks[poller.url] = asyncio.create_task(poller.poll(fetcher, keywords, digest))

    def _reload_feeds(self) -> None:
        store = self.context.state_store
        try:
            feeds = store.get_subscriptions() | dict.fromkeys(self.settings.feeds, True)
            values = store.get_values() if feeds.keys() - self._pollers.keys() else {}
        except DatabaseUnavailableError:
            return
        self._pollers = {url: poller for url, poller in self._pollers.items() if url in feeds}
        for url, is_trusted in feeds.items():
            if url not in self._pollers:
                state = decode_feed_state(values.get(url))
                self._pollers[url] = FeedPoller(
                    self.context, url, is_trusted, state, self.settings.poll_seconds
                )
            self._pollers[url].is_trusted = is_trusted

    def _report_progress(self, keywords: KeywordSnapshot) -> None:
        context, pollers = self.context, list(self._pollers.values())
        if not pollers:
            self._covered_until = datetime.now(UTC)
            context.set_state("unused", "There is no feed. Add one with 'hubbub feeds add URL'.")
            return
        self._extend_coverage(pollers, keywords)
        max_interval = max(poller.interval_seconds for poller in pollers)
        context.coverage_lag = DEFAULT_COVERAGE_LAG + timedelta(seconds=2 * max_interval)
        failing = [poller for poller in pollers if poller.state.error]
        if len(failing) == len(pollers):
            context.set_state("retrying", "Every feed is failing. 'hubbub feeds' shows why.")
        elif any(poller.state.polled_at and not poller.state.error for poller in pollers):
            detail = f"{len(failing):,} of {len(pollers):,} feeds are failing."
            context.set_state("connected", detail if failing else "")

    def _extend_coverage(self, pollers: Sequence[FeedPoller], keywords: KeywordSnapshot) -> None:
        """Cover the time up to which every available feed has been read."""
        start = self._covered_until
        polled_times = [
            poller.state.polled_at or start for poller in pollers if poller.is_available
        ]
        if (end := min(polled_times, default=start)) <= start:
            return
        gaps = [gap for poller in pollers if poller.is_available for gap in poller.gaps]
        coverage = []
        edges = {start, end, *(edge for gap in gaps for edge in gap if start < edge < end)}
        for first, last in pairwise(sorted(edges)):
            missing_count = sum(a <= first and last <= b for a, b in gaps)
            if share := (len(polled_times) - missing_count) / len(pollers):
                state: CoverageState = "connected" if share == 1 else "partial"
                coverage.append(CoverageInterval(keywords.names, first, last, state, share))
        for poller in pollers:
            for gap in [gap for gap in poller.gaps if gap[1] <= end]:
                poller.gaps.remove(gap)
        self._covered_until = end
        self.context.deliver(cursors={CURSOR_NAME: str(to_microseconds(end))}, coverage=coverage)
