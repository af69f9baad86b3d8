"""Bars summed from the rollups equal those counted from individual mentions."""

from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devtools.support import NOON, build_post, execute_sql, store_labeled_posts
from hubbub.posts import SENTIMENTS, Removal
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.rollups import BUCKET, DAY, HOUR, get_zone_granularity
from hubbub.storage.timeline import aggregate_bars, compute_bar_edges

ZONES = st.sampled_from(["UTC", "Europe/Berlin", "Asia/Kathmandu", "Australia/Lord_Howe"])
# Europe and Australia both have a DST transition within these 41 days.
TIMESTAMPS = st.integers(-(10**5), 41 * 86400).map(
    lambda seconds: NOON + timedelta(seconds=seconds)
)
POSTS = [
    (
        build_post(
            n, posted_at=NOON + n * timedelta(seconds=1733), followers=n**2, is_repost=n % 4 == 0
        ),
        [*SENTIMENTS, None][n % 7 % 4],
    )
    for n in range(2000)
]


@pytest.fixture
def populated_database(database):
    store_labeled_posts(database, POSTS[::2])
    store_labeled_posts(database, POSTS[1::2])
    return database


@settings(max_examples=25)
@given(ends=st.sets(TIMESTAMPS, min_size=2, max_size=2), tz=ZONES, reposts=st.booleans())
def test_bars_hold_exactly_the_posts_between_their_edges(populated_database, ends, tz, reposts):
    _, edges = compute_bar_edges(*sorted(ends), ZoneInfo(tz), max_bars=20)
    assert len(edges) <= 23
    for bar in aggregate_bars(
        populated_database, MentionFilter(["Nimbus"], reposts=reposts), edges
    )["Nimbus"]:
        inside = [
            (post, label)
            for post, label in POSTS
            if bar.start <= post.posted_at < bar.end and (reposts or not post.is_repost)
        ]
        assert bar.posts == len(inside)
        assert bar.negative == sum(label == "negative" for _, label in inside)
        assert bar.reach == sum(post.followers for post, _ in inside)


def test_totals_follow_corrections_and_deletes(populated_database):
    execute_sql(
        populated_database, "UPDATE mention_rows SET sentiment = 'positive' WHERE post_id LIKE '%7'"
    )
    store_labeled_posts(
        populated_database, [], removals=[Removal("x", str(n)) for n in range(100, 400)]
    )
    for table, span in (("totals_by_hour", "1 hour"), ("totals_by_day", "24 hours")):
        sums = """
            SELECT date_bin(:span, bucket, timestamptz 'epoch'), segment, is_repost,
                sum(posts), sum(positive), sum(reach_negative), sum(chance_positive)
            FROM {} GROUP BY 1, 2, 3 ORDER BY 1, 2, 3"""
        rolled_up = execute_sql(populated_database, sums.format(table), span=span)
        assert rolled_up == execute_sql(populated_database, sums.format("single_totals"), span=span)
    execute_sql(populated_database, "TRUNCATE stored_mentions")
    assert execute_sql(populated_database, "SELECT FROM totals_by_day") == []


def test_day_bars_start_at_local_midnight_across_dst():
    since, berlin = datetime(2026, 3, 27, 23, tzinfo=UTC), ZoneInfo("Europe/Berlin")
    step, edges = compute_bar_edges(since, since + 3 * DAY - HOUR, berlin, max_bars=3)
    assert step == DAY
    assert [(end - start) / HOUR for start, end in pairwise(edges)] == [24, 23, 24]


@pytest.mark.parametrize(
    ("tz", "granularity"),
    [("Europe/Berlin", HOUR), ("Asia/Kolkata", BUCKET), ("America/Caracas", BUCKET), ("UTC", HOUR)],
)
def test_zone_with_fractional_offset_uses_five_minute_totals(tz, granularity):
    assert get_zone_granularity(tz) == granularity
