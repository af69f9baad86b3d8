from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import event
from sqlalchemy.engine import Engine

from devtools.support import NOON, build_post, execute_sql, store_labeled_posts
from hubbub.errors import InvalidInputError, NotFoundError
from hubbub.posts import Removal
from hubbub.services.filters import build_mention_filter
from hubbub.services.reports import get_report, get_report_frame, rank_keywords
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.projects import add_to_project
from hubbub.storage.score_totals import get_model_usage
from tests.analytics.synthetic_posts import generate_unrelated_posts

MINUTES = st.none() | st.integers(-10, 250) | st.sampled_from([0, 60, 120])


@pytest.fixture
def competitors(database):
    store_labeled_posts(database, generate_unrelated_posts(30, sentiment="negative"))
    posts = [(build_post(index, followers=900), "positive") for index in range(10)]
    store_labeled_posts(database, posts, "Zephyr")


def test_report_starts_with_the_ranking_and_ends_with_share_of_voice(context, competitors, hubbub):
    rows = get_report(context, MentionFilter()).rows
    totals = [row for row in rows if row["segment"] == "all"]
    shares = [(row["share_of_voice"], row["share_of_voice_by_reach"]) for row in totals]
    assert shares == [(0.75, 0.25), (0.25, 0.75)]
    first, second = rank_keywords(rows)
    assert (first.keyword, first.net, first.high, second.keyword) == ("Zephyr", 1, 1, "Nimbus")
    assert second.high - second.net < first.net - first.low < 0.5

    lines = [" ".join(line.split()) for line in hubbub("report").stdout.splitlines()]
    assert lines[0] == "Ranking by net"
    assert lines[3] == "1 Zephyr 10 +1.00 +0.69 to +1.00"
    assert "Zephyr 25% 75% opinion_leader 100% opinion_leader 100%" in lines


def test_project_limits_the_keywords_and_share_of_voice(context, database, competitors, hubbub):
    store_labeled_posts(database, generate_unrelated_posts(60), "Election")
    with database.transaction() as connection:
        for keyword in ("Nimbus", "Zephyr"):
            add_to_project(connection, "Films", keyword)
    rows = hubbub.read_rows("report", "--project", "films")
    assert {row["keyword"]: row["share_of_voice"] for row in rows} == {
        "Nimbus": 0.75,
        "Zephyr": 0.25,
    }
    ranking = rank_keywords(get_report(context, MentionFilter()).rows)
    assert [(each.project, each.rank, each.keyword) for each in ranking] == [
        ("Films", 1, "Zephyr"),
        ("Films", 2, "Nimbus"),
        (None, 1, "Election"),
    ]
    assert get_report_frame(context, MentionFilter())["project"][-1] == "Films"
    with pytest.raises(NotFoundError, match="'Election' is not in project 'Films'"):
        get_report(context, MentionFilter(["Election"], project="Films"))


def test_frame_has_the_columns_of_the_command(context, competitors, hubbub):
    frame = get_report_frame(context, MentionFilter(["Nimbus"], by="day", tz="Asia/Tokyo"))
    rows = hubbub.read_rows("report", "Nimbus", "--by", "day", "--tz", "Asia/Tokyo")
    assert [row | {"period": row["period"].isoformat()} for row in frame.to_dicts()] == rows
    empty = get_report_frame(context, MentionFilter(until=NOON, by="day", tz="Asia/Tokyo"))
    assert (len(empty), empty.schema) == (0, frame.schema)


def test_many_keywords_take_a_constant_number_of_queries_and_notes(context, database, hubbub):
    def count_queries():
        statements = []

        def record_statement(connection, cursor, statement, *_):
            statements.append(statement)

        event.listen(Engine, "before_cursor_execute", record_statement)
        get_report(context, MentionFilter())
        event.remove(Engine, "before_cursor_execute", record_statement)
        return len(statements)

    store_labeled_posts(database, [(build_post(1), "neutral")], "k0")
    expected = count_queries()
    for index in range(1, 8):
        store_labeled_posts(database, [(build_post(1), "neutral")], f"k{index}")
    assert count_queries() == expected
    [note, _] = hubbub("report", "--format", "csv").stderr.splitlines()
    assert note.startswith("k0, k1, k2 and 5 more: These figures are the model's own")
    assert hubbub("report").stdout.count("model's own") == 1


def test_notes_report_coverage_gaps_and_two_class_models(context, database):
    store_labeled_posts(database, generate_unrelated_posts(3))
    execute_sql(database, "INSERT INTO models VALUES ('given', '1', '{negative,positive}', '')")
    for start, end in [
        (NOON, NOON + timedelta(hours=1)),
        (NOON + timedelta(hours=4), datetime.now(UTC)),
    ]:
        execute_sql(
            database,
            """INSERT INTO live_coverage (source, keyword_ids, started_at, ended_at, state, share)
            SELECT 'bluesky', ARRAY[id], :start, :end, 'connected', 1 FROM keywords""",
            start=start,
            end=end,
        )
    uncorrected, gap, two_class = get_report(context, MentionFilter()).notes["Nimbus"]
    assert "model's own" in uncorrected and "two-class model given 1" in two_class
    assert "bluesky was unavailable for 3 hours" in gap


def test_range_that_spans_two_models_says_so(context, database, competitors, hubbub):
    switch = NOON + timedelta(minutes=200)
    execute_sql(database, "UPDATE mention_rows SET model = 'new 2' WHERE posted_at >= :t", t=switch)
    report = get_report(context, MentionFilter())
    assert report.actions == {"Nimbus": ["label", "rescore"], "Zephyr": ["label"]}
    assert (
        "given 1 (20 posts, from 2026-03-06 12:00 UTC) and new 2 (10" in report.notes["Nimbus"][1]
    )
    assert "hubbub reclassify" in hubbub("report", "--by", "hour").stdout
    for one_model in (MentionFilter(since=switch), MentionFilter(until=switch)):
        assert get_report(context, one_model).actions["Nimbus"] == ["label"]


def test_comparison_of_keywords_with_different_models_says_so(context, database, competitors):
    execute_sql(database, "UPDATE mention_rows SET model = 'tuned 2' WHERE followers = 900")
    note = get_report(context, MentionFilter()).notes["Zephyr"][-1]
    assert note.startswith("Scored by a different model (tuned 2) than Nimbus (given 1)")
    assert len(get_report(context, MentionFilter(["Zephyr"])).notes["Zephyr"]) == 1


@pytest.fixture
def rescored_posts(database):
    posts = [
        (build_post(n, posted_at=NOON + timedelta(minutes=4 * n), is_repost=n % 3 == 0), "neutral")
        for n in range(60)
    ]
    store_labeled_posts(database, posts)
    store_labeled_posts(database, [], removals=[Removal("x", str(n)) for n in range(15, 32)])
    execute_sql(database, "UPDATE mention_rows SET model = 'new 2' WHERE post_id LIKE '%1'")
    execute_sql(database, "UPDATE mention_rows SET exclusions = 1 WHERE post_id LIKE '%2'")


@settings(max_examples=25)
@given(MINUTES, MINUTES, st.booleans())
def test_model_usage_equals_the_rows(database, rescored_posts, start, end, reposts):
    since, until = (None if m is None else NOON + timedelta(minutes=m) for m in (start, end))
    expected = execute_sql(
        database,
        """SELECT model, count(*) FROM mentions WHERE (:reposts OR NOT is_repost)
            AND coalesce(posted_at >= :since, true) AND coalesce(posted_at < :until, true)
        GROUP BY model ORDER BY 2 DESC, 1""",
        since=since,
        until=until,
        reposts=reposts,
    )
    with database.transaction() as connection:
        usage = get_model_usage(connection, MentionFilter((), since, until, reposts=reposts))
    assert [(each.model, each.posts) for each in usage.get("Nimbus", [])] == expected


def test_filter_reads_strings_and_naive_datetimes_in_its_zone():
    naive = NOON.replace(tzinfo=None)
    parsed = build_mention_filter("Nimbus", "2026-03-06", naive, "Asia/Tokyo")
    assert parsed.keywords == ("Nimbus",)
    assert (parsed.since, parsed.until) == (NOON - timedelta(hours=21), NOON - timedelta(hours=9))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"since": "2026-03-07", "until": "2026-03-06"}, "range is empty"),
        ({"since": "0001-01-01"}, "year 1 is out of range"),
        ({"tz": "Mars/Base"}, "not a time zone"),
        ({"by": "month"}, "hour, day, week"),
        ({"search": "a\0b"}, "NUL"),
    ],
)
def test_invalid_filter_is_rejected(arguments, message):
    with pytest.raises(InvalidInputError, match=message):
        build_mention_filter(**arguments)
