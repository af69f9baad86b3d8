from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devtools.support import execute_sql
from hubbub.ingest.sources.x.budget import Budget, Sampler
from hubbub.storage.source_state import get_coverage, get_source_statuses
from hubbub.stream.live.state_store import PostgresStateStore

MIDNIGHT = datetime(2026, 3, 6, tzinfo=UTC)
RESET_SPENDING = "UPDATE live_spending SET posts = 0, repaid_at = now()"


@settings(max_examples=8)
@given(st.integers(1, 5000), st.lists(st.integers(0, 300), min_size=10, max_size=20))
def test_no_sequence_of_restarts_exceeds_the_daily_cap(database, daily_cap, gaps_in_minutes):
    execute_sql(database, "DELETE FROM live_spending")
    now, counts_by_day = MIDNIGHT, Counter()
    for minutes in gaps_in_minutes:
        now += timedelta(minutes=minutes)
        budget = Budget(PostgresStateStore(database, "x"), daily_cap, lambda now=now: now)
        budget.refresh()
        post_count = budget.get_remaining()
        assert post_count <= max(daily_cap / 4, 1)
        budget.commit(post_count, reserved_count=0)
        assert budget.get_remaining() == 0
        counts_by_day[now.date()] += post_count
    assert 0 < max(counts_by_day.values()) <= daily_cap


def test_a_greedy_reader_gets_the_whole_cap_spread_over_the_day(database):
    now, counts_by_hour = MIDNIGHT, Counter()
    budget = Budget(PostgresStateStore(database, "x"), 2000, lambda: now)
    budget.refresh()
    while now.day == MIDNIGHT.day:
        counts_by_hour[now.hour] += (post_count := budget.get_remaining())
        budget.commit(post_count, reserved_count=0)
        now += timedelta(minutes=20)
    assert 1950 <= counts_by_hour.total() <= 2000
    assert all(55 <= counts_by_hour[hour] <= 70 for hour in range(1, 24))


@pytest.mark.parametrize(("remaining", "busy", "viral"), [(500, 100, 100), (60, 5, 1), (5, 5, 0)])
def test_only_busy_keywords_are_sampled(remaining, busy, viral):
    names, sampler = ["Quiet", "Busy", "Viral"], Sampler(2000)
    sampler.set_percents(dict.fromkeys(names, 100))
    for second in range(600):
        sampler.record_arrivals(1, ["Viral"] * 50 + ["Busy"] * (second % 10 == 0))
    expected = {"Quiet": 100, "Busy": busy, "Viral": viral}
    assert sampler.compute_percents(names, remaining) == expected


def test_an_exhausted_budget_pauses_across_a_restart_and_is_not_backfilled(
    x, start_watch, database, caplog
):
    x.env["HUBBUB_X_DAILY_POSTS"] = "200"
    original = x.create_post("The original")
    watch = start_watch(x).wait_for_state()
    assert "at most 200 posts a day: $1.00, or up to $3.00" in caplog.text
    with x.lock:
        for _ in range(100):
            x.create_post("Nimbus", replied_to=original)  # billed as two posts
    watch.wait_until(lambda: ("paused", 0) in watch.get_coverage())
    watch.stop()
    assert len(watch.get_column()) == 25

    watch = start_watch(x).wait_for_state("paused")
    assert x.connection_count == 1
    assert not x.get_queries("recent")
    [row] = get_source_statuses(database)
    assert (row["read_today"], row["dollars_low"], row["dollars_high"]) == (50, 0.25, 0.75)

    execute_sql(database, RESET_SPENDING)
    watch.wait_for_state().wait_for_posts(x.create_post("Nimbus"))
    assert len(watch.get_column()) < 100
    assert ("paused", 0) in watch.get_coverage()


def test_a_busy_keyword_is_sampled_by_x_and_the_share_is_recorded(x, start_watch, database):
    watch = start_watch(x, keywords=["Nimbus", "Cirrus"]).wait_for_state()
    watch.wait_for_posts(*[x.create_post("Nimbus") for _ in range(410)])
    sampled_rules = ["cirrus OR #cirrus", "(nimbus OR #nimbus) sample:1"]
    watch.wait_until(lambda: x.get_rule_values() == sampled_rules)
    for _ in range(1000):
        x.create_post("Nimbus")
    watch.wait_for_posts(x.create_post("Cirrus and Nimbus"), keyword="Cirrus")
    assert 410 < len(watch.get_column()) < 430
    watch.wait_until(lambda: watch.get_coverage() == [("connected", 1), ("sampled", 0.01)])
    assert watch.get_coverage("Cirrus") == [("connected", 1)]
    watch.wait_for_state("sampled").stop()

    # Filling the gap must not add the posts that the sample omitted just before it.
    sampled_until = get_coverage(database, keyword="Nimbus")[-1].end
    execute_sql(database, RESET_SPENDING)
    watch = start_watch(x, keywords=())
    searches = watch.wait_until(
        lambda: [query for query in x.get_queries("recent") if "nimbus" in query["query"]]
    )
    assert datetime.fromisoformat(searches[0]["start_time"]) >= sampled_until.replace(microsecond=0)
