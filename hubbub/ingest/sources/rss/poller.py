"""The schedule, state and coverage of one feed."""

import asyncio
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from hubbub.coverage import CoverageInterval
from hubbub.ingest.sources.backoff import FailureKind, RetryableSourceError, classify_error
from hubbub.ingest.sources.base import KeywordSnapshot, SourceContext
from hubbub.ingest.sources.rss.entries import parse_feed
from hubbub.ingest.sources.rss.excerpts import shorten_mention
from hubbub.ingest.sources.rss.fetcher import FeedFetcher, FeedGoneError, FeedResponse
from hubbub.ingest.sources.rss.state import EntryState, FeedState, encode_feed_state
from hubbub.posts import Batch, Event

# Failures of one kind that are retried with a backoff. Later ones wait for the poll interval.
MAX_QUICK_RETRIES = 3
# Caps what a server may request through ttl, max-age or Retry-After.
MAX_DELAY_SECONDS = 24 * 3600
# After a keyword changes, a feed is read again this long after its previous poll.
REMATCH_DELAY_SECONDS = 60


class FeedPoller:
    def __init__(
        self, context: SourceContext, url: str, is_trusted: bool, state: FeedState, interval: int
    ) -> None:
        self._context, self._default_interval = context, interval
        self.url, self.is_trusted, self.state = url, is_trusted, state
        self.interval_seconds = interval
        # Ranges in which entries were missed, because the whole window changed between two polls.
        self.gaps: list[tuple[datetime, datetime]] = []
        self.has_pending_response = False
        self._failure_counts: Counter[FailureKind] = Counter()
        self._due_at = state.retry_at.timestamp() if state.retry_at else 0.0
        self._rematch_at = self._due_at
        # False while the feed keeps failing, so that it does not hold back the source's coverage.
        self.is_available = self._due_at <= time.time()

    def is_due(self, keywords_digest: str) -> bool:
        is_outdated = keywords_digest != self.state.keywords_digest
        return time.time() >= (min(self._due_at, self._rematch_at) if is_outdated else self._due_at)

    async def poll(self, fetcher: FeedFetcher, keywords: KeywordSnapshot, digest: str) -> None:
        state, started_at = self.state, datetime.now(UTC)
        validators = {"If-None-Match": state.etag, "If-Modified-Since": state.last_modified}
        headers = {k: v for k, v in validators.items() if v and digest == state.keywords_digest}
        try:
            response = await fetcher.fetch_feed(
                state.location or self.url, self.is_trusted and not state.location, headers
            )
            self.has_pending_response = True
            # Parsing is slow and delivery can block, so neither may run in the event loop.
            await asyncio.to_thread(self._deliver_feed, response, keywords, digest, started_at)
        except Exception as error:
            await asyncio.to_thread(self._record_failure, error)
            return
        finally:
            self.has_pending_response = False
        requested_seconds = min(
            max(response.max_age_seconds, self.state.ttl_seconds), MAX_DELAY_SECONDS
        )
        self.interval_seconds = max(self._default_interval, requested_seconds)
        self._due_at = started_at.timestamp() + self._context.scale_interval(self.interval_seconds)
        self._rematch_at = time.time() + self._context.scale_interval(REMATCH_DELAY_SECONDS)
        self._failure_counts.clear()
        self.is_available = True

    def _deliver_feed(
        self, response: FeedResponse, keywords: KeywordSnapshot, digest: str, started_at: datetime
    ) -> None:
        location = None if response.permanent_url == self.url else response.permanent_url
        state = replace(
            self.state, location=location, polled_at=started_at, retry_at=None, error=None
        )
        batch = Batch()
        if response.body is not None:
            feed = parse_feed(self.url, response)
            entries: dict[str, EntryState] = {}
            timestamps: list[datetime] = []
            is_rematch, now = digest != state.keywords_digest, datetime.now(UTC)

            def decode_changed(entry: object) -> list[Event]:
                post, entry_state = feed.decode_entry(entry, state.entries, now)
                if post.id in entries:  # the first, which is the newest, wins
                    return []
                entries[post.id] = entry_state
                timestamps.append(post.posted_at)
                return [post] if is_rematch or state.entries.get(post.id) != entry_state else []

            batch = keywords.match_events(
                self._context.decode_records(feed.entries, decode_changed)
            )
            batch.mentions = list(map(shorten_mention, batch.mentions))
            if is_rematch:
                self._mark_history(batch, now)
            if (
                self.state.polled_at
                and state.entries
                and entries
                and not entries.keys() & state.entries
            ):
                self.gaps.append((self.state.polled_at, min(timestamps)))
            state = replace(
                state,
                etag=response.get_validator("ETag"),
                last_modified=response.get_validator("Last-Modified"),
                title=feed.title,
                ttl_seconds=feed.ttl_seconds,
                keywords_digest=digest,
                entries=entries or state.entries,
            )
        # The validators are saved after the entries. Otherwise a crash would hide them behind 304.
        self._context.deliver(batch, values={self.url: encode_feed_state(state)})
        self.state = state

    def _mark_history(self, batch: Batch, now: datetime) -> None:
        """Keep the window's earlier entries from raising alerts, for a new feed or keyword."""
        if batch.mentions:
            names = tuple(sorted({mention.keyword for mention in batch.mentions}))
            start = min(mention.post.posted_at for mention in batch.mentions)
            self._context.deliver(coverage=[CoverageInterval(names, start, now, "history", 0)])
            self._context.flush_checkpoint()

    def _record_failure(self, cause: Exception) -> None:
        context, error = self._context, classify_error(cause)
        delay, retry_at = context.scale_interval(self._default_interval), None
        is_retried_soon = False
        if isinstance(error, RetryableSourceError):
            failure_count = self._failure_counts[error.kind]
            self._failure_counts[error.kind] += 1
            if is_retried_soon := failure_count < MAX_QUICK_RETRIES:
                delay = context.timing.compute_backoff(error, failure_count)
            if error.retry_after:
                server_delay = context.scale_interval(min(error.retry_after, MAX_DELAY_SECONDS))
                delay, retry_at = (
                    max(delay, server_delay),
                    datetime.now(UTC) + timedelta(seconds=server_delay),
                )
        self._due_at = self._rematch_at = (
            float("inf") if isinstance(error, FeedGoneError) else time.time() + delay
        )
        self.is_available = self.is_available and is_retried_soon and delay < self._default_interval
        message = context.sanitize_message(f"{str(error).rstrip('.')}.")
        if message != self.state.error:
            context.log_message(f"{self.url}: {message}")
        self.state = replace(self.state, error=message, retry_at=retry_at)
        context.deliver(values={self.url: encode_feed_state(self.state)})
