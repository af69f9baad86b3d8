"""What every live source must do. Each needs a fixture of its name that runs its fake server."""

import threading
import time
from contextlib import nullcontext
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given

from devtools.support import assert_totals_match_rows, execute_sql, wait_until
from hubbub.errors import ConfigurationError, HubbubError
from hubbub.ingest.sources.registry import SOURCE_NAMES
from hubbub.posts import Keyword
from hubbub.storage.keywords import track_keyword, untrack_keyword
from hubbub.storage.source_state import get_cursors, get_source_statuses, get_values
from tests.fakes.base import CLOSE, CUT, STALL, TOKEN
from tests.ingest.sources.conftest import FAST_TIMING
from tests.ingest.sources.odd_values import ODD_VALUES, build_overrides_strategy

# Bluesky runs with its history load, and Mastodon both with and without its stream.
SERVER_FIXTURES = sorted({*SOURCE_NAMES, "bluesky_search", "mastodon_stream"} - {"bluesky"})


@pytest.fixture(params=SERVER_FIXTURES)
def server(request):
    return request.getfixturevalue(request.param)


def test_matching_posts_are_scored_and_follow_edits_and_keyword_changes(
    server, start_watch, database
):
    watch = start_watch(server).wait_for_state()
    server.create_post("#Cirrus is dull")
    server.send_malformed_record()
    loved = server.create_post("I love #Nimbus & its score <3", followers=700)
    edited = server.create_post("#Nimbus is fine", followers=9000)
    segments = ["opinion_leader", "professional"] if server.has_followers else ["unknown"] * 2
    expected_segments = dict(zip((loved, edited), segments, strict=True))
    watch.wait_until(lambda: watch.get_column("segment") == expected_segments)
    assert watch.get_column()[loved] == "I love #Nimbus & its score <3"
    assert watch.get_column("sentiment")[loved] == "positive"
    assert set(watch.get_column("platform").values()) == {server.source}
    watch.wait_until(lambda: any(row["malformed"] for row in get_source_statuses(database)))

    server.edit_post(edited, "#Nimbus is awful, I hate it")
    watch.wait_until(lambda: watch.get_column("sentiment")[edited] == "negative")

    untrack_keyword(database, "Nimbus")
    track_keyword(database, Keyword("Cirrus"))
    watch.wait_until(lambda: server.create_post("#Cirrus again") and watch.get_coverage("Cirrus"))
    server.create_post("#Nimbus again")
    watch.wait_for_posts(server.create_post("#Cirrus at last"), keyword="Cirrus")
    assert watch.get_column().keys() == {loved, edited}
    assert_totals_match_rows(database)


def test_transient_failures_lose_and_duplicate_nothing(
    server, start_watch, database, backoffs, caplog
):
    watch = start_watch(server).wait_for_state()
    post_ids = [server.create_post("#Nimbus before")]
    watch.wait_for_posts(*post_ids)
    for failure_count, failure in enumerate((CUT, CLOSE), 1):
        server.inject_failure(failure)
        post_ids.append(server.create_post("#Nimbus in the gap"))
        watch.wait_until(lambda count=failure_count: len(backoffs) == count)
        watch.wait_for_posts(*post_ids)
    assert backoffs[0] == 0 <= backoffs[1] <= 0.25

    for status in (500, 503, 409, 429, 429):
        server.queue_error(status)
    server.queue_error(429, headers={"Retry-After": "77"})
    if not server.is_polled:
        server.inject_failure(CUT)
    post_ids += [server.create_post(f"#Nimbus in a long gap, {n}") for n in range(130)]
    watch.wait_for_posts(*post_ids)
    watch.wait_until(lambda: 77 in backoffs)
    assert [seconds for seconds in backoffs if seconds > 1] == [5, 10, 20, 60, 120, 77]
    total = execute_sql(database, "SELECT sum(posts) FROM sentiment_by_segment")
    assert total == [(len(post_ids),)]
    assert "Unexpected" not in caplog.text
    assert TOKEN not in caplog.text


def test_an_idle_connection_stays_open_and_a_stalled_one_is_replaced(server, start_watch, backoffs):
    watch = start_watch(server, timing=replace(FAST_TIMING, timeout_scale=0.04)).wait_for_state()
    if not server.is_polled:
        time.sleep(2)  # longer than every scaled stall timeout
        assert not backoffs
    server.inject_failure(STALL)
    missed = server.create_post("#Nimbus during the stall")
    watch.wait_until(lambda: backoffs)
    watch.wait_for_posts(missed)


def test_an_error_response_names_the_fix_and_is_retried_only_if_transient(
    server, start_watch, database, backoffs, caplog
):
    for status in (401, 402, 403):
        server.queue_error(status)
        watch = start_watch(server)
        if status not in server.fatal_statuses:
            watch.wait_until(lambda: not server.errors and backoffs)
            watch.wait_for_state().stop()
            assert backoffs.pop() >= 5
            continue
        error = watch.future.exception(60)
        assert isinstance(error, HubbubError)
        assert f"HTTP {status}" in str(error)
        assert "HUBBUB_" in str(error) or "console.x.com" in str(error)
        [row] = get_source_statuses(database)
        assert row["state"] == "failed"
        assert TOKEN not in f"{error} {row} {caplog.text}"


def test_checkpoints_wait_for_their_posts_and_a_restart_reads_them_again(
    server, start_watch, database, monkeypatch
):
    class BlockedSink:
        sent_event, release_event = threading.Event(), threading.Event()

        def send(self, batch):
            self.sent_event.set()

        def flush(self):
            self.release_event.wait()
            raise ConfigurationError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(
            "hubbub.services.watch.open_sink", lambda *_, **__: nullcontext(BlockedSink())
        )
        watch = start_watch(server).wait_for_state()
    watch.wait_until(lambda: get_cursors(database, server.source) or watch.get_coverage())
    post_ids = [server.create_post("#Nimbus, blocked")]
    assert BlockedSink.sent_event.wait(60)
    # A heartbeat is saved after the checkpoint, so the checkpoint before this post is saved too.
    wait_until(lambda: any(row["mentions"] for row in get_source_statuses(database)))
    execute_sql(database, "UPDATE live_sources SET mentions = 0")
    post_ids += [server.create_post(f"#Nimbus, queued, {n}") for n in range(50)]
    wait_until(lambda: get_source_statuses(database)[0]["mentions"])

    def get_checkpoint():
        ends = execute_sql(database, "SELECT max(ended_at) FROM live_coverage")
        return get_cursors(database, server.source), get_values(database, server.source), ends

    checkpoint = get_checkpoint()
    BlockedSink.release_event.set()
    assert "disk is full" in str(watch.future.exception(60))
    assert get_checkpoint() == checkpoint

    watch = start_watch(server)
    watch.wait_for_posts(*post_ids)
    # Jetstream's coverage advances only with its events.
    watch.wait_until(
        lambda: server.create_post("Other") and watch.get_coverage()[-1:] == [("connected", 1)]
    )
    watch.wait_until(lambda: ("down", 0) not in watch.get_coverage())


def test_odd_field_values_never_lose_a_valid_neighbor(
    server, start_watch, database, backoffs, monkeypatch
):
    monkeypatch.setenv("HUBBUB_X_DAILY_POSTS", "1000000")
    watch = start_watch(server).wait_for_state()
    all_overrides = [{path: value} for path, value in product(server.field_paths, ODD_VALUES)]
    given(build_overrides_strategy(server.field_paths))(lambda value: all_overrides.append(value))()
    valid_ids = []
    with server.lock:
        for index, overrides in enumerate(all_overrides):
            server.create_post("#Nimbus, odd", overrides=overrides)
            if index % 3 == 0:
                valid_ids.append(server.create_post("#Nimbus, valid"))
        valid_ids.append(server.create_post("#Nimbus, valid"))
    watch.wait_for_posts(*valid_ids)
    texts = watch.get_column()
    assert {texts[post_id] for post_id in valid_ids} == {"#Nimbus, valid"}
    assert not backoffs
    assert_totals_match_rows(database)
