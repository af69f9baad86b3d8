"""Reports and alerts for a time in which X delivered only a sample of the posts."""

from datetime import timedelta

import pytest

from devtools.support import build_post, store_labeled_posts
from hubbub.coverage import CoverageInterval
from hubbub.services.alerts import get_alerts, refresh_alerts
from hubbub.services.filters import build_mention_filter
from hubbub.services.reports import get_report
from hubbub.storage.source_state import record_coverage
from tests.analytics.synthetic_posts import MONDAY

HOUR = timedelta(hours=1)


def generate_posts(platform, first_hour, last_hour, per_hour, followers=10):
    times = (
        MONDAY + (hour + index / per_hour) * HOUR
        for hour in range(first_hour, last_hour)
        for index in range(per_hour)
    )
    return [
        (build_post(time, platform=platform, posted_at=time, followers=followers), "neutral")
        for time in times
    ]


def record_sampling(database, first_hour, last_hour, share):
    start, end = MONDAY + first_hour * HOUR, MONDAY + last_hour * HOUR
    record_coverage(database, "x", CoverageInterval(("Nimbus",), MONDAY, start))
    record_coverage(database, "x", CoverageInterval(("Nimbus",), start, end, "sampled", share))


def test_a_report_scales_only_the_sampled_posts(context, database):
    x_posts = generate_posts("x", 0, 1, 50) + generate_posts("x", 1, 3, 5, followers=1000)
    store_labeled_posts(database, x_posts + generate_posts("bluesky", 1, 2, 50))
    store_labeled_posts(database, generate_posts("x", 0, 2, 100), keyword="Cirrus")
    assert "estimated_posts" not in get_report(context, build_mention_filter()).rows[0]
    record_sampling(database, 1, 3, 0.1)

    report = get_report(context, build_mention_filter())
    rows = {(row["keyword"], row["segment"]): row for row in report.rows}
    assert {key: (row["posts"], row["estimated_posts"]) for key, row in rows.items()} == {
        ("Cirrus", "regular"): (200, 200),
        ("Cirrus", "all"): (200, 200),
        ("Nimbus", "regular"): (100, 100),
        ("Nimbus", "opinion_leader"): (10, 100),
        ("Nimbus", "all"): (110, 200),
    }
    assert rows["Nimbus", "all"]["estimated_reach"] == 101_000
    assert rows["Nimbus", "all"]["share_of_voice"] == 0.5
    assert any("about 200 mentions" in note for note in report.notes["Nimbus"])
    assert not any("sampling" in note for note in report.notes["Cirrus"])

    hourly = get_report(context, build_mention_filter(["Nimbus"], by="hour", platform="x")).rows
    assert [row["estimated_posts"] for row in hourly if row["segment"] == "all"] == [50, 50, 50]


@pytest.mark.parametrize(
    ("bluesky_per_hour", "sampled_per_hour", "expected_kinds"),
    [(0, 6, []), (0, 60, ["volume"]), (60, 6, [])],
)
def test_alerts_compare_a_sample_with_the_volume_expected_in_it(
    context, database, bluesky_per_hour, sampled_per_hour, expected_kinds
):
    posts = generate_posts("x", 0, 60, 60) + generate_posts("x", 60, 66, sampled_per_hour)
    store_labeled_posts(database, posts + generate_posts("bluesky", 0, 66, bluesky_per_hour))
    record_sampling(database, 60, 66, 0.1)
    refresh_alerts(context)
    alerts = get_alerts(context, build_mention_filter(["Nimbus"]))
    assert [alert.kind for alert in alerts] == expected_kinds
