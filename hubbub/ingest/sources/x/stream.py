"""One connection to X's filtered stream, which tweepy reads in a thread of its own."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from queue import Empty, Queue, ShutDown
from typing import Any, NamedTuple

import requests
import tweepy

from hubbub.ingest.sources.backoff import RetryableSourceError
from hubbub.ingest.sources.http import build_network_error, decode_json
from hubbub.ingest.sources.x.budget import Budget
from hubbub.ingest.sources.x.client import PLACEHOLDER_TOKEN, XClient
from hubbub.ingest.sources.x.responses import PostsResponse

MAX_QUEUED_LINES = 5000
# A repost's own text is truncated, so the stream expands the referenced posts.
STREAM_PARAMETERS = {
    "expansions": "author_id,referenced_tweets.id",
    "tweet_fields": "author_id,created_at,edit_history_tweet_ids,lang,note_tweet,"
    "public_metrics,referenced_tweets",
    "user_fields": "public_metrics,username",
}


class StreamLine(NamedTuple):
    """The connection's start and each keep-alive are lines with empty `content`."""

    received_at: datetime
    content: bytes
    billed_count: int


class FilteredStream(tweepy.StreamingClient):  # type: ignore[misc]
    """Never reconnects: tweepy's backoff cannot be interrupted, and does not report the gap."""

    def __init__(self, client: XClient, budget: Budget) -> None:
        super().__init__(PLACEHOLDER_TOKEN, daemon=True)
        client.mount_adapter(self.session, self._accept_response)
        self._budget = budget
        self._lines: Queue[StreamLine] = Queue(MAX_QUEUED_LINES)
        self._response: requests.Response | None = None
        self.closed_event = threading.Event()
        self.error: Exception | None = None

    def drain_lines(self) -> list[StreamLine]:
        lines = []
        with suppress(Empty, ShutDown):
            for _ in range(self._lines.qsize()):
                lines.append(self._lines.get_nowait())
        return lines

    def close_connection(self) -> None:
        self._lines.shutdown()
        self.disconnect()
        if self._response is not None:
            with suppress(OSError, ValueError, RuntimeError):  # already closed
                self._response.raw.shutdown()
            self.closed_event.wait(1)

    def _accept_response(self, response: requests.Response) -> None:
        if self._response is not None:  # tweepy is trying to reconnect
            response.close()
            raise RetryableSourceError("X closed the connection")
        self._response = response

    def _enqueue_line(self, content: bytes = b"") -> None:
        # Reserved in this thread, so that reading stops at the very line that exhausts the budget.
        billed_count = _count_billed_posts(content)
        self._budget.reserve(billed_count)
        try:
            self._lines.put(StreamLine(datetime.now(UTC), content, billed_count))
        except ShutDown:
            self._budget.commit(billed_count, reserved_count=billed_count)
            self.disconnect()
        if content and not self._budget.get_remaining():
            self.disconnect()

    def _fail(self, error: Exception) -> None:
        if self.running:
            self.error = error
        self.disconnect()

    def on_connect(self) -> None:
        self._enqueue_line()

    def on_keep_alive(self) -> None:
        self._enqueue_line()

    def on_data(self, raw_data: bytes) -> None:
        self._enqueue_line(raw_data.strip())

    def on_closed(self, response: Any) -> None:
        self._fail(RetryableSourceError("X closed the connection"))

    def on_connection_error(self) -> None:
        self._fail(build_network_error(sys.exception() or ConnectionError()))

    def on_exception(self, exception: Exception) -> None:
        self._fail(exception)

    def on_disconnect(self) -> None:
        self.closed_event.set()


@contextmanager
def open_stream(client: XClient, budget: Budget) -> Iterator[FilteredStream]:
    """The stream closes without an error when `budget` is exhausted."""
    stream = FilteredStream(client, budget)
    stream.filter(threaded=True, **STREAM_PARAMETERS)
    try:
        yield stream
    finally:
        stream.close_connection()


def _count_billed_posts(content: bytes) -> int:
    try:
        return decode_json(content, PostsResponse).count_billed_posts() if content else 0
    except ValueError:
        return 1  # an unreadable line may have been a post
