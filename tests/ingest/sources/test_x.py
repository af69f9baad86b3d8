import json
from datetime import UTC, datetime, timedelta
from itertools import product

import pytest

from devtools.support import execute_sql
from hubbub.posts import Keyword
from hubbub.storage.keywords import track_keyword, untrack_keyword
from hubbub.storage.source_state import get_coverage, get_source_statuses
from tests.fakes.base import CLOSE
from tests.fakes.x import SPEND_CAP_BODY
from tests.ingest.sources.odd_values import ODD_VALUES

LONG_TEXT = "Nimbus " + "goes on and on, " * 30 + "and ends well."


def get_billed_count(database):
    return sum(row["read_today"] for row in get_source_statuses(database))


def test_long_posts_reposts_and_quotes_arrive_whole_and_includes_are_billed(
    x, start_watch, database
):
    watch = start_watch(x).wait_for_state()
    long = x.create_post(LONG_TEXT)
    repost = x.create_post(LONG_TEXT, followers=6000, retweeted=long)
    quote = x.create_post("So true", quoted=long, replied_to=x.create_post("Well?"))
    watch.wait_for_posts(long, repost, quote)
    assert watch.get_column() == {long: LONG_TEXT, repost: LONG_TEXT, quote: "So true"}
    assert watch.get_column("(is_repost, followers)::text")[repost] == "(t,6000)"
    watch.wait_until(lambda: get_billed_count(database) == x.billed_count == 6)
    assert all(request.headers["User-Agent"].startswith("Hubbub/") for request in x.requests)


def test_a_widened_rule_stores_only_local_matches(x, start_watch, database):
    track_keyword(database, Keyword("Nimbus", "nimbus NEAR/1 film"))
    watch = start_watch(x, keywords=()).wait_for_state()
    x.create_post("Nimbus is a cloud and not a film")
    watch.wait_for_posts(near := x.create_post("The Nimbus film"))
    assert (list(watch.get_column()), x.billed_count) == ([near], 2)


def test_rules_of_other_programs_are_preserved(x, start_watch, database):
    foreign = [x.add_rule(f"other{n}", tag="theirs" if n else None)["value"] for n in range(4)]
    x.add_rule("leftover", tag="hubbub:Leftover")
    x.add_rule("cirrus OR #cirrus")  # equal to Hubbub's rule, but created by another program
    watch = start_watch(x, keywords=["Nimbus", "Cirrus"]).wait_for_state()
    assert x.get_rule_values() == [*foreign, "cirrus OR #cirrus", "nimbus OR #nimbus"]
    x.create_post("other0, for an untagged rule")
    watch.wait_for_posts(x.create_post("Cirrus"), keyword="Cirrus")
    assert len(execute_sql(database, "SELECT FROM mentions")) == 1
    watch.wait_until(lambda: get_billed_count(database) == 2)  # their posts are billed too

    untrack_keyword(database, "Nimbus")
    untrack_keyword(database, "Cirrus")
    watch.wait_until(lambda: watch.heartbeat.state == "paused" and not x.streams)
    assert x.get_rule_values() == [*foreign, "cirrus OR #cirrus"]
    track_keyword(database, Keyword("Nimbus"))
    watch.wait_for_state().wait_for_posts(x.create_post("Nimbus"))


def test_one_refused_rule_does_not_block_the_others(x, start_watch, caplog):
    x.banned_word = "cirrus"
    watch = start_watch(x, keywords=["Cirrus", "Nimbus"]).wait_for_state()
    watch.wait_for_posts(x.create_post("Nimbus"))
    assert "Not listening for Cirrus" in caplog.text
    watch.wait_until(watch.get_coverage)
    assert not watch.get_coverage("Cirrus")


def test_deleted_rules_are_recreated(x, start_watch):
    watch = start_watch(x).wait_for_state()
    x.rules.clear()
    x.inject_failure(CLOSE)
    watch.wait_until(lambda: x.connection_count == 2)
    watch.wait_for_posts(x.create_post("Nimbus"))


def test_a_line_with_only_errors_is_logged_and_not_billed(x, start_watch, database, caplog):
    watch = start_watch(x).wait_for_state()
    x.broadcast(json.dumps({"errors": [{"title": "operational-disconnect"}]}))
    watch.wait_for_posts(x.create_post("Nimbus"))
    watch.stop()
    assert "operational-disconnect" in caplog.text
    assert (watch.heartbeat.malformed, get_billed_count(database)) == (0, 1)


def test_billing_blocks_are_named_and_retried_every_15_minutes(x, start_watch, backoffs, caplog):
    headers = {"x-rate-limit-remaining": "49", "x-rate-limit-reset": "9999999999"}
    x.queue_error(429, body={"title": "ConnectionException"}, headers=headers)
    x.queue_error(429, body={"title": "UsageCapExceeded", "detail": "Monthly product cap"})
    x.queue_error(402, body={"title": "CreditsDepleted"})
    x.queue_error(403, body=SPEND_CAP_BODY)
    start_watch(x).wait_for_state().wait_for_posts(x.create_post("Nimbus"))
    assert backoffs == [60, 900, 900, 900]
    for cause in ("usage cap", "no credit", "spending limit", "wait until 2027-02-01"):
        assert cause in caplog.text


@pytest.mark.parametrize("requires_specification_names", [False, True])
def test_since_pages_through_search_and_records_the_time_as_filled(
    x, start_watch, database, requires_specification_names
):
    x.requires_specification_names = requires_specification_names
    x.create_post("Nimbus, too early", age_seconds=timedelta(days=4).total_seconds())
    post_ids = [x.create_post(LONG_TEXT, 700, age_seconds=1000 * n) for n in range(1, 121)]
    x.search_errors = [503, 429]
    since = datetime.now(UTC) - timedelta(days=3)
    watch = start_watch(x, keywords=["Nimbus", "Cirrus"], since=since)
    watch.wait_for_posts(*post_ids)
    assert watch.get_column() == dict.fromkeys(post_ids, LONG_TEXT)
    assert set(watch.get_column("followers").values()) == {700}
    watch.wait_until(lambda: "down" not in {period.state for period in get_coverage(database)})
    for keyword in ("Nimbus", "Cirrus"):  # the second has only an empty page
        first = get_coverage(database, keyword=keyword)[0]
        assert (first.state, first.start) == ("filled", since)
    watch.wait_until(lambda: get_billed_count(database) == x.billed_count == 120)
    assert sum("tweet.fields" in query for query in x.get_queries("recent")) in (3, 5)


def test_search_results_that_only_match_without_accents_are_dropped(x, start_watch):
    x.create_post("Schon wieder", age_seconds=50)
    expected = x.create_post("Sehr schön", age_seconds=60)
    watch = start_watch(x, keywords=["Schön"], since="1h")
    watch.wait_for_posts(expected, keyword="Schön")
    assert (list(watch.get_column(keyword="Schön")), x.billed_count) == ([expected], 2)


def test_odd_posts_in_a_search_page_lose_no_neighbor(x, start_watch, backoffs):
    x.env["HUBBUB_X_DAILY_POSTS"] = "1000000"
    valid_ids = []
    for index, (path, value) in enumerate(product(x.field_paths, ODD_VALUES)):
        x.create_post("Nimbus", overrides={path: value}, age_seconds=100 + index)
        if index % 10 == 0:
            valid_ids.append(x.create_post("Nimbus", followers=700, age_seconds=100 + index))
    watch = start_watch(x, since="1h")
    watch.wait_for_posts(*valid_ids)
    followers = watch.get_column("followers")
    assert {followers[post_id] for post_id in valid_ids} == {700}
    assert not backoffs


def test_search_leaves_the_stream_its_reserve_and_the_rest_stays_a_gap(x, start_watch, caplog):
    x.env["HUBBUB_X_DAILY_POSTS"] = "200"
    post_ids = [x.create_post("Nimbus", age_seconds=1000 * n) for n in range(1, 101)]
    watch = start_watch(x, since="6d")
    watch.wait_until(lambda: "when the daily budget allows" in caplog.text)
    watch.wait_for_posts(*post_ids[:38], x.create_post("Nimbus, live"))
    assert x.billed_count == 39
    watch.wait_until(lambda: watch.get_coverage()[:2] == [("down", 0), ("filled", 1)])


def test_a_refused_search_does_not_stop_the_stream(x, start_watch, caplog):
    x.search_errors = [403]
    watch = start_watch(x, since="1h")
    watch.wait_until(lambda: "the backfill has stopped" in caplog.text)
    watch.wait_for_posts(x.create_post("Nimbus"))
