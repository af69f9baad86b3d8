import io
import threading
from contextlib import nullcontext
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
from aiohttp import web
from rich.console import Console

from devtools.support import assert_totals_match_rows, execute_sql
from hubbub.errors import ConfigurationError, InvalidInputError, UnavailableError
from hubbub.ingest.sources.backoff import RetryableSourceError, compute_backoff_seconds
from hubbub.ingest.sources.http import build_http_error
from hubbub.posts import Keyword
from hubbub.rendering.watch import show_progress
from hubbub.services.models import select_model
from hubbub.services.watch import WatchRequest, open_watch
from hubbub.storage.keywords import get_tracked_keywords, track_keyword
from hubbub.storage.source_state import get_source_statuses
from tests.fakes.base import FakeServer
from tests.ingest.sources.conftest import FAST_TIMING


def get_states(database):
    return {row["source"]: row["state"] for row in get_source_statuses(database)}


def list_started_sources(context, **request_fields):
    with open_watch(context, WatchRequest(**request_fields), threading.Event()) as session:
        return [heartbeat.source for heartbeat in session.get_heartbeats()]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("network", [0, 0.25, 0.5, 16]),
        ("http", [5, 10, 20, 320]),
        ("rate_limit", [60, 120, 240, 960]),
        ("billing", [900] * 4),
    ],
)
def test_backoff_follows_the_schedule_of_x(kind, expected):
    error = RetryableSourceError("", kind)
    assert [compute_backoff_seconds(error, count) for count in (0, 1, 2, 1000)] == expected


def test_retry_after_may_be_a_date():
    date = format_datetime(datetime.now(UTC) + timedelta(minutes=10), usegmt=True)
    assert build_http_error(503, {"Retry-After": date}).retry_after == pytest.approx(600, abs=30)


def test_the_default_sources_are_bluesky_and_those_configured(context, monkeypatch):
    select_model(context, "fast")
    assert list_started_sources(context) == ["bluesky"]
    monkeypatch.setenv("HUBBUB_X_BEARER_TOKEN", "abc")
    assert list_started_sources(context) == ["x", "bluesky"]


def test_an_invalid_request_tracks_nothing(context):
    for fields, message in [
        ({"sources": ["twitter"]}, "Choose from x, bluesky, mastodon"),
        ({"feeds": ["news.example"]}, "is not a feed URL"),
        ({"since": "8d"}, "within the last 7 days"),
        ({"keywords": ["Nimbus", "!!!"]}, "!!!"),
    ]:
        with pytest.raises(InvalidInputError, match=message):
            list_started_sources(context, **{"keywords": ["Nimbus"]} | fields)
    assert not get_tracked_keywords(context.database)


def test_an_invalid_setting_is_named_but_not_quoted(context, monkeypatch):
    for name, value, advice in [
        ("HUBBUB_X_BEARER_TOKEN", "", "X needs a token"),
        ("HUBBUB_X_BEARER_TOKEN", "Bearer hush", "Copy the token alone"),
        ("HUBBUB_X_URL", "hush:9", "Expected a server URL"),
        ("HUBBUB_BLUESKY_URL", "ws://127.0.0.1:9,hush", "Expected a server URL"),
    ]:
        with monkeypatch.context() as patch, pytest.raises(ConfigurationError) as error:
            patch.setenv(name, value)
            list_started_sources(context, sources=["bluesky", "x"])
        assert name in str(error.value)
        assert advice in str(error.value)
        assert "hush" not in str(error.value)


def test_a_failed_source_stops_no_other_and_is_unused_once_left_out(
    x, bluesky, start_watch, database
):
    x.queue_error(401)
    watch = start_watch(x, bluesky)
    watch.wait_until(lambda: get_states(database) == {"bluesky": "connected", "x": "failed"})
    watch.wait_for_posts(bluesky.create_post("Nimbus"))
    watch.stop()
    assert watch.future.result() is None

    watch = start_watch(bluesky)
    watch.wait_until(lambda: get_states(database) == {"bluesky": "connected", "x": "unused"})


def test_keywords_and_models_change_without_a_restart(bluesky, start_watch, context, database):
    watch = start_watch(bluesky, keywords=()).wait_for_state("paused")
    assert not bluesky.requests
    track_keyword(database, Keyword("Nimbus"))
    watch.wait_for_state().wait_for_posts(first := bluesky.create_post("Nimbus is good"))
    select_model(context, "plusminus")
    watch.wait_for_posts(second := bluesky.create_post("Nimbus is good"))
    models = watch.get_column("model")
    assert (models[first].split()[0], models[second].split()[0]) == ("fast", "plusminus")


def test_a_project_watches_only_its_keywords_with_its_own_cursor(bluesky, start_watch):
    watch = start_watch(bluesky, keywords=["Cirrus"])
    watch.wait_until(lambda: bluesky.create_post("Other") and watch.get_coverage("Cirrus"))
    watch.stop()
    watch = start_watch(bluesky, project="Films").wait_for_state()
    watch.wait_for_posts(post_id := bluesky.create_post("Nimbus and Cirrus"))
    watch.stop()
    assert "cursor" not in bluesky.get_queries("/subscribe")[-1]
    assert not watch.get_column(keyword="Cirrus")
    start_watch(bluesky).wait_for_posts(post_id, keyword="Cirrus")


def test_lost_database_connections_lose_no_posts(x, bluesky, mastodon, start_watch, database):
    watch = start_watch(x, bluesky, mastodon).wait_for_state()
    post_ids = []
    for _ in range(3):
        post_ids += [server.create_post("#Nimbus") for server in (x, bluesky, mastodon)]
        execute_sql(
            database,
            """SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
               WHERE datname = current_database() AND pid != pg_backend_pid()""",
        )
    watch.wait_for_posts(*post_ids)
    assert execute_sql(database, "SELECT sum(posts) FROM sentiment_by_segment") == [(9,)]
    assert_totals_match_rows(database)


def test_stopping_with_unstored_posts_is_an_error(bluesky, start_watch, monkeypatch):
    class BlockedSink:
        sent_event, release_event = threading.Event(), threading.Event()

        def send(self, batch):
            self.sent_event.set()

        def flush(self):
            self.release_event.wait()

    monkeypatch.setattr(
        "hubbub.services.watch.open_sink", lambda *_, **__: nullcontext(BlockedSink())
    )
    timing = replace(FAST_TIMING, shutdown_seconds=(0.2, 0.2, 30))
    watch = start_watch(bluesky, timing=timing).wait_for_state()
    bluesky.create_post("Nimbus")
    assert BlockedSink.sent_event.wait(60)
    watch.stop()
    BlockedSink.release_event.set()
    assert isinstance(watch.future.exception(), UnavailableError)


def test_an_alert_on_live_posts_reaches_the_webhook(x, start_watch, database, monkeypatch):
    class ChatServer(FakeServer):
        def get_routes(self):
            async def receive_message(request):
                messages.append((await request.json())["text"])
                return web.Response()

            return [web.post("/", receive_message)]

    messages = []
    monkeypatch.setattr("hubbub.stream.alert_scheduler.UPDATE_INTERVAL_SECONDS", 0.1)
    with ChatServer() as chat:
        monkeypatch.setenv("HUBBUB_WEBHOOK_URL", chat.url)
        watch = start_watch(x).wait_for_state()
        x.create_post("I hate Nimbus, it is awful and boring", followers=5_000_000)
        # Skips the delay in which other workers could still store posts of the same minutes.
        make_due = "UPDATE alert_rows SET send_at = now() WHERE send_at IS NOT NULL RETURNING id"
        watch.wait_until(lambda: execute_sql(database, make_due))
        assert "5,000,000 followers" in watch.wait_until(lambda: messages)[0]


def test_a_terminal_shows_live_tables(x, start_watch):
    watch = start_watch(x).wait_for_state()
    watch.wait_for_posts(x.create_post("I love Nimbus"))
    screen = io.StringIO()
    terminal = Console(file=screen, force_terminal=True, force_interactive=True, highlight=False)
    with show_progress(watch.session, terminal):
        watch.wait_until(lambda: "+1.00" in screen.getvalue())
    assert all(word in screen.getvalue() for word in ("connected", "Nimbus", "1 of 2,000"))
