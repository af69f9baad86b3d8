"""Runs the live sources in this process, with short intervals, against fake servers."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta

import pytest

from devtools.support import execute_sql, wait_until
from hubbub.ingest.sources.backoff import compute_backoff_seconds
from hubbub.services.models import select_model
from hubbub.services.watch import Timing, WatchRequest, open_watch
from hubbub.storage.source_state import get_coverage
from tests.fakes.bluesky import BlueskyServer
from tests.fakes.bluesky_search import BlueskySearchServer
from tests.fakes.hackernews import HackerNewsServer
from tests.fakes.mastodon import MastodonServer, StreamingMastodonServer
from tests.fakes.rss import RssServer
from tests.fakes.x import XServer

FAST_TIMING = Timing(tick_seconds=0.03, interval_scale=0.004, shutdown_seconds=(1, 30, 30))


class RunningWatch:
    def __init__(self, context, request):
        self._database, self._stop_event = context.database, threading.Event()
        self._stack = ExitStack()
        self.session = self._stack.enter_context(open_watch(context, request, self._stop_event))
        self.future = self._stack.enter_context(ThreadPoolExecutor(1)).submit(self.session.run)

    @property
    def heartbeat(self):
        return self.session.get_heartbeats()[0]

    def wait_until(self, predicate, description=None):
        """Like `wait_until`, but fails at once if the watch has ended."""
        description = description or repr(getattr(predicate, "__code__", predicate))
        result = wait_until(lambda: self.future.done() or predicate(), 60, description)
        assert not self.future.done(), self.future.exception()
        return result

    def wait_for_state(self, state="connected"):
        self.wait_until(lambda: {h.state for h in self.session.get_heartbeats()} == {state}, state)
        return self

    def wait_for_posts(self, *post_ids, keyword="Nimbus"):
        expected = set(post_ids)
        self.wait_until(lambda: self.get_column(keyword=keyword).keys() >= expected, "stored posts")

    def get_column(self, column="text", keyword="Nimbus"):
        sql = f"SELECT post_id, {column} FROM mentions WHERE keyword = :keyword"
        return dict(execute_sql(self._database, sql, keyword=keyword))

    def get_coverage(self, keyword="Nimbus"):
        return [(p.state, p.share) for p in get_coverage(self._database, keyword=keyword)]

    def stop(self):
        self._stop_event.set()
        self._stack.close()


@pytest.fixture
def backoffs():
    """The delay that each retry would have had in production."""
    return []


@pytest.fixture
def start_watch(context, monkeypatch, caplog, backoffs):
    """`start_watch(server, ...)` tracks `keywords` and watches those servers only."""
    caplog.set_level(logging.DEBUG)
    select_model(context, "fast")
    watches = []

    def record_backoff(error, failure_count):
        backoffs.append(compute_backoff_seconds(error, failure_count))
        return 0.02

    def start(*servers, keywords=("Nimbus",), timing=FAST_TIMING, **request_fields):
        for server in servers:
            server.min_search_age = timedelta(seconds=-2)
            server.interval_scale = timing.interval_scale
            for name, value in server.env.items():
                monkeypatch.setenv(name, value)
        request_fields.setdefault("sources", [server.source for server in servers])
        timing = replace(timing, compute_backoff=record_backoff)
        request = WatchRequest(keywords=keywords, timing=timing, **request_fields)
        watches.append(RunningWatch(context, request))
        return watches[-1]

    yield start
    for watch in watches:
        watch.stop()


def _create_server_fixture(server_class):
    @pytest.fixture
    def run_server():
        with server_class() as server:
            yield server

    return run_server


x = _create_server_fixture(XServer)
bluesky = _create_server_fixture(BlueskyServer)
bluesky_search = _create_server_fixture(BlueskySearchServer)
hackernews = _create_server_fixture(HackerNewsServer)
rss = _create_server_fixture(RssServer)
mastodon = _create_server_fixture(MastodonServer)
mastodon_stream = _create_server_fixture(StreamingMastodonServer)
