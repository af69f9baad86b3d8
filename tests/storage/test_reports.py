from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devtools.support import NOON, build_post, store_labeled_posts
from hubbub.posts import SENTIMENTS
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.reports import aggregate_totals, get_report_rows

OFFSETS = st.none() | st.integers(-100, 2000) | st.sampled_from([0, 300, 600, 900])
PAIRS = [
    (
        build_post(
            index,
            posted_at=NOON + timedelta(seconds=25 * index),
            is_repost=index % 4 == 0,
            author=f"a{index % 9}",
            followers=index**3 or None,
        ),
        [*SENTIMENTS, None][index % 7 % 4],
    )
    for index in range(70)
]


@pytest.fixture
def stored_pairs(database):
    store_labeled_posts(database, PAIRS)


@settings(max_examples=30)
@given(OFFSETS, OFFSETS, st.booleans())
def test_any_range_counts_exactly_its_posts(database, stored_pairs, start, end, reposts):
    since, until = (None if s is None else NOON + timedelta(seconds=s) for s in (start, end))
    selected = [
        (post, sentiment)
        for post, sentiment in PAIRS
        if (since is None or post.posted_at >= since)
        and (until is None or post.posted_at < until)
        and (reposts or not post.is_repost)
    ]
    rows = get_report_rows(database, MentionFilter((), since, until, reposts=reposts))
    negative_count = sum(sentiment == "negative" for _, sentiment in selected)
    expected = (len(selected), negative_count, len({post.author for post, _ in selected}))
    totals = [(r["posts"], r["negative"], r["authors"]) for r in rows if r["segment"] == "all"]
    assert totals == ([expected] if selected else [])


def test_totals_from_rows_equal_totals_from_rollups(database, stored_pairs):
    with database.transaction() as connection:
        from_rollups = aggregate_totals(connection, MentionFilter(by="hour"))
        from_rows = aggregate_totals(connection, MentionFilter(by="hour", platform="x"))
    assert from_rows == from_rollups and len(from_rows) == 5


def test_days_begin_at_midnight_in_the_given_zone(database):
    midnight_in_nepal = NOON + timedelta(hours=6, minutes=15)
    timestamps = [midnight_in_nepal - timedelta(seconds=1), midnight_in_nepal, midnight_in_nepal]
    posts = [build_post(index, posted_at=timestamp) for index, timestamp in enumerate(timestamps)]
    store_labeled_posts(database, [(post, "neutral") for post in posts])
    rows = get_report_rows(database, MentionFilter(by="day", tz="Asia/Kathmandu"))
    assert [(r["period"].isoformat(), r["posts"]) for r in rows if r["segment"] == "all"] == [
        ("2026-03-06T00:00:00+05:45", 1),
        ("2026-03-07T00:00:00+05:45", 2),
    ]


def test_total_counts_an_author_once_and_weights_net_by_reach(database):
    store_labeled_posts(
        database,
        [
            (build_post(1, author="same", followers=100), "positive"),
            (build_post(2, author="same", followers=900), "negative"),
        ],
    )
    total = get_report_rows(database, MentionFilter(["nimbus"]))[-1]
    assert (total["segment"], total["authors"]) == ("all", 1)
    assert (total["net"], total["net_by_reach"]) == (0, -0.8)


def test_authors_of_a_large_keyword_are_estimated_and_marked(database, monkeypatch):
    monkeypatch.setattr("hubbub.storage.reports.MAX_EXACT_AUTHOR_ROWS", 1000)
    posts = [build_post(n, author=f"a{n % 6000}", followers=9 if n else 900) for n in range(9000)]
    store_labeled_posts(database, [(post, "neutral") for post in posts])
    store_labeled_posts(database, [(build_post(1, author="x" * 9000), "neutral")], "Small")
    regular, leaders, total, _, small = get_report_rows(database, MentionFilter())
    assert regular["authors_estimated"] and not small["authors_estimated"]
    assert abs(total["authors"] - 6000) < 900
    assert (leaders["authors"], small["authors"]) == (None, 1)
