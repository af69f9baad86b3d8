import time
from datetime import UTC, datetime, timedelta

from devtools.support import assert_totals_match_rows, execute_sql
from hubbub.storage.source_state import advance_cursors, get_coverage, get_cursors
from tests.fakes.base import CUT
from tests.fakes.bluesky import BlueskyServer

HOUR_SECONDS = 3600


def test_followers_are_looked_up_for_matches_only_in_batches_and_once(bluesky, start_watch):
    watch = start_watch(bluesky).wait_for_state()
    with bluesky.lock:
        bluesky.create_post("Nothing to see", did="did:plc:bystander")
        expected = {bluesky.create_post("Nimbus", followers=n): n for n in range(60)}
        expected[bluesky.create_post("Nimbus", followers=None)] = None
        # Neither an invalid count nor an invalid DID costs the rest of its request.
        expected[bluesky.create_post("Nimbus", followers=-5)] = None
        expected[bluesky.create_post("Nimbus", did="did:plc:not valid")] = None
    watch.wait_until(lambda: watch.get_column("followers") == expected)
    request_count = len(bluesky.get_queries("getProfiles"))
    watch.wait_for_posts(again := bluesky.create_post("Nimbus", followers=999, did="did:plc:fan7"))
    assert watch.get_column("followers")[again] == 5
    assert watch.get_column("author")[again] == "fan7.example"
    assert len(bluesky.get_queries("getProfiles")) == request_count < 15
    assert "did:plc:bystander" not in str(bluesky.get_queries("getProfiles"))


def test_an_offset_that_postgres_rejects_is_stored_in_utc(bluesky, start_watch):
    watch = start_watch(bluesky).wait_for_state()
    overrides = {"commit.record.createdAt": "2026-03-06T20:00:00+16:00"}
    watch.wait_for_posts(uri := bluesky.create_post("Nimbus", overrides=overrides))
    assert watch.get_column("posted_at") == {uri: datetime(2026, 3, 6, 4, tzinfo=UTC)}


def test_a_later_run_fills_in_followers_after_a_failed_lookup(bluesky, start_watch, database):
    bluesky.profile_status = 502
    watch = start_watch(bluesky).wait_for_state()
    watch.wait_for_posts(*[bluesky.create_post("Nimbus", followers=6000) for _ in range(30)])
    assert set(watch.get_column("segment").values()) == {"unknown"}
    watch.stop()
    bluesky.events.clear()
    bluesky.profile_status = 200
    watch = start_watch(bluesky)
    watch.wait_until(lambda: set(watch.get_column("segment").values()) == {"professional"})
    assert_totals_match_rows(database)


def test_a_hanging_lookup_does_not_delay_posts(bluesky, start_watch):
    bluesky.profile_delay_seconds = 60
    watch = start_watch(bluesky).wait_for_state()
    watch.wait_for_posts(post_id := bluesky.create_post("Nimbus"))
    assert watch.get_column("followers") == {post_id: None}


def test_deleted_posts_and_accounts_are_removed_and_stay_removed(bluesky, start_watch, database):
    watch = start_watch(bluesky).wait_for_state()
    kept, deleted, rewritten = (bluesky.create_post("Nimbus") for _ in range(3))
    statuses = ("deleted", "takendown")
    by_accounts = [bluesky.create_post("Nimbus", did=f"did:plc:{status}") for status in statuses]
    watch.wait_for_posts(kept, deleted, rewritten, *by_accounts)
    original_events = list(bluesky.events)
    bluesky.delete_post(deleted)
    bluesky.delete_post(bluesky.create_post("Never matched"))
    bluesky.edit_post(rewritten, "Something else")
    for status in statuses:
        bluesky.set_account_status(f"did:plc:{status}", status)
    watch.wait_until(lambda: watch.get_column().keys() == {kept})
    assert len(execute_sql(database, "SELECT FROM removed_posts")) == 2

    for _, line in original_events:
        bluesky.broadcast(line)
    watch.wait_for_posts(last := bluesky.create_post("Nimbus"))
    assert execute_sql(database, "SELECT count(*) FROM stored_mentions") == [(2,)]
    assert watch.get_column().keys() == {kept, last}
    assert_totals_match_rows(database)


def test_inactive_accounts_are_hidden_until_they_are_active_again(bluesky, start_watch, database):
    watch = start_watch(bluesky).wait_for_state()
    statuses = ("deactivated", "suspended")
    post_ids = [bluesky.create_post("Nimbus", did=f"did:plc:{status}") for status in statuses]
    watch.wait_for_posts(*post_ids)
    for status in statuses:
        bluesky.set_account_status(f"did:plc:{status}", status)
    watch.wait_until(lambda: not watch.get_column())
    assert not execute_sql(database, "SELECT FROM excluded_mentions")
    assert_totals_match_rows(database)
    bluesky.set_account_status("did:plc:deactivated")
    watch.wait_until(lambda: list(watch.get_column()) == post_ids[:1])
    assert_totals_match_rows(database)


def test_a_resume_rewinds_five_seconds_and_skips_a_replayed_segment(bluesky, start_watch, database):
    bluesky.segment_seconds = HOUR_SECONDS
    bluesky.create_post("Nimbus, earlier in the segment", age_seconds=600)
    watch = start_watch(bluesky).wait_for_state()
    watch.wait_for_posts(first := bluesky.create_post("Nimbus"))
    newest_time_us = bluesky.events[-1][0]
    watch.wait_for_posts(late := bluesky.create_post("Nimbus, out of order", age_seconds=2))
    watch.stop()
    assert get_cursors(database, "bluesky")["time_us"] == str(newest_time_us)

    watch = start_watch(bluesky).wait_for_state()
    assert int(bluesky.get_queries("/subscribe")[-1]["cursor"]) == newest_time_us - 5_000_000
    watch.wait_for_posts(last := bluesky.create_post("Nimbus"))
    assert watch.get_column().keys() == {first, late, last}
    assert watch.heartbeat.mentions == 3


def test_a_failing_host_is_replaced_by_the_next(bluesky, start_watch):
    with BlueskyServer() as retired:
        retired.queue_error(403, count=9)
        urls = (server.env["HUBBUB_BLUESKY_URL"] for server in (retired, bluesky))
        bluesky.env["HUBBUB_BLUESKY_URL"] = ", ".join(urls)
        watch = start_watch(bluesky).wait_for_state()
        watch.wait_for_posts(bluesky.create_post("Nimbus"))
        bluesky.inject_failure(CUT)  # a host that worked is tried again first
        watch.wait_for_posts(bluesky.create_post("Nimbus"))
        assert (len(retired.requests), bluesky.connection_count) == (1, 2)


def test_time_beyond_the_servers_retention_is_an_outage(bluesky, start_watch, database):
    bluesky.create_post("Nimbus", age_seconds=50 * HOUR_SECONDS)
    watch = start_watch(bluesky, since=datetime.now(UTC) - timedelta(hours=50, seconds=1))
    watch.wait_until(watch.get_coverage)
    watch.stop()
    execute_sql(database, "UPDATE live_coverage SET ended_at = started_at + interval '1 hour'")
    execute_sql(database, "DELETE FROM live_cursors")
    cursor = int((time.time() - 49 * HOUR_SECONDS) * 1e6)
    advance_cursors(database, "bluesky", {"time_us": str(cursor)})

    bluesky.events.clear()
    oldest_retained = bluesky.create_post("Nimbus", age_seconds=36 * HOUR_SECONDS)
    watch = start_watch(bluesky)
    watch.wait_for_posts(oldest_retained)

    def get_hours():
        periods = get_coverage(database)
        return [(p.state, round((p.end - p.start) / timedelta(hours=1))) for p in periods]

    watch.wait_until(lambda: get_hours() == [("connected", 1), ("down", 13), ("connected", 36)])
