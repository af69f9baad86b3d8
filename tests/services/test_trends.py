"""The overview and the timeline."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from sqlalchemy import Engine, event

from devtools.support import NOON, build_post, execute_sql, store_labeled_posts
from hubbub.services.filters import MentionFilter
from hubbub.services.trends import get_overview, get_overview_totals, get_timeline

ALL = MentionFilter()


def store_posts_at(database, timestamps, keyword="Nimbus"):
    posts = [(build_post(n, posted_at=time), "neutral") for n, time in enumerate(timestamps)]
    store_labeled_posts(database, posts, keyword)


def generate_hours(count):
    return [NOON + timedelta(hours=n) for n in range(count)]


@contextmanager
def record_statements():
    statements = []

    def record(connection, cursor, statement, *_):
        statements.append(statement)

    event.listen(Engine, "before_cursor_execute", record)
    yield statements
    event.remove(Engine, "before_cursor_execute", record)


def test_query_count_does_not_depend_on_keyword_count(context, database):
    for n in range(12):
        store_posts_at(database, generate_hours(n + 1), f"Brand {n:02}")
    for get_page in (get_overview, get_timeline):
        with record_statements() as small_page:
            get_page(context, ALL, limit=2)
        with record_statements() as large_page:
            get_page(context, ALL, limit=12)
        assert len(large_page) == len(small_page) > 0


def test_pages_share_one_total_and_one_order(context, database):
    for name, count in {"A": 1, "B": 6, "C": 3}.items():
        store_posts_at(database, generate_hours(count), name)
    pages = [get_overview(context, ALL, order="posts", limit=2, offset=n) for n in (0, 2, 4)]
    summaries = [summary for page in pages for summary in page.summaries]
    shares = [(summary.keyword.name, summary.totals["share_of_voice"]) for summary in summaries]
    assert shares == [("B", 0.6), ("C", 0.3), ("A", 0.1)]
    assert {page.keyword_count for page in pages} == {3}
    timeline = get_timeline(context, ALL, limit=1, offset=2)
    assert ([series.keyword for series in timeline.series], timeline.keyword_count) == (["C"], 3)
    totals = get_overview_totals(context, ALL)
    assert (totals.posts, totals.net, totals.reach) == (10, 0, None)


def test_trends_compare_the_same_days_for_every_keyword(context, database):
    store_posts_at(database, generate_hours(12 * 24), "Active")
    store_posts_at(database, [*generate_hours(72), *generate_hours(72)[48:] * 2], "Silent")
    active, silent = (summary.trend for summary in get_overview(context, ALL).summaries)
    assert active.until == silent.until == NOON + timedelta(hours=12 * 24 - 1, minutes=5)
    assert (active.posts_change, silent.posts_change) == (0, None)


def test_timeline_omits_and_counts_outliers(context, database):
    minutes = [NOON + timedelta(minutes=n) for n in range(300)]
    store_posts_at(database, [datetime(1970, 1, 2, tzinfo=UTC), *minutes])
    timeline = get_timeline(context, ALL)
    assert timeline.step_seconds <= 3600
    assert (sum(bar.posts for bar in timeline.series[0].bars), timeline.left_out) == (300, 1)
    since_epoch = MentionFilter(since=datetime(1970, 1, 1, tzinfo=UTC))
    assert get_timeline(context, since_epoch).left_out == 0


def test_timeline_applies_search_and_minimum_step(context, database):
    posts = [
        (build_post(n, "A surcharge" if n == 2 else "A film", posted_at=time), "negative")
        for n, time in enumerate(generate_hours(4))
    ]
    store_labeled_posts(database, posts)
    timeline = get_timeline(context, MentionFilter(search="surcharge"), min_step=timedelta(hours=1))
    assert [bar.negative for bar in timeline.series[0].bars] == [0, 0, 1, 0]
    assert [bar.posts for bar in timeline.series[0].bars] == [0, 0, 1, 0]


def test_outage_is_reported_and_suppresses_the_volume_trend(context, database):
    store_posts_at(database, generate_hours(72))
    assert get_overview(context, ALL).summaries[0].trend.posts_change == 0
    insert = """INSERT INTO live_coverage (source, keyword_ids, state, share, started_at, ended_at)
        SELECT 'x', array_agg(id), 'connected', 1, :start, :end FROM keywords"""
    hours = generate_hours(81)
    for start, end in ((0, 55), (60, 80)):
        execute_sql(database, insert, start=hours[start], end=hours[end])
    [gap] = get_timeline(context, ALL).series[0].gaps
    assert (gap.state, gap.start) == ("down", hours[55])
    assert get_overview(context, ALL).summaries[0].trend.posts_change is None
