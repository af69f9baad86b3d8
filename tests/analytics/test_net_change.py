from datetime import timedelta

import pytest

from devtools.support import NOON, execute_sql, store_labeled_posts
from devtools.theme_posts import generate_subject_posts
from hubbub.rendering.html.report import render_report
from hubbub.services.alerts import get_alerts, refresh_alerts
from hubbub.services.net_changes import get_net_changes
from hubbub.services.report_document import build_report_document
from hubbub.services.reports import get_report
from hubbub.storage.mention_filter import MentionFilter
from tests.analytics.synthetic_posts import disable_theme_discovery, generate_unrelated_posts

SECOND_DAY = NOON + timedelta(days=1)
LAST_DAY = MentionFilter(since=SECOND_DAY, until=SECOND_DAY + timedelta(days=1))


@pytest.fixture
def two_days(database):
    """Regular users stay positive. Professionals turn from neutral to negative, and triple."""
    groups = [
        (30, "positive", 100, NOON),
        (10, "neutral", 9000, NOON),
        (30, "positive", 100, SECOND_DAY),
        (30, "negative", 9000, SECOND_DAY),
    ]
    for index, (count, sentiment, followers, timestamp) in enumerate(groups):
        posts = generate_unrelated_posts(
            count, "", 100 * index, sentiment, followers=followers, posted_at=timestamp
        )
        store_labeled_posts(database, posts)
    disable_theme_discovery(database)


def test_contributions_add_up_to_the_change(context, two_days, hubbub):
    [change] = get_net_changes(context, LAST_DAY)
    assert (change.periods.previous_since, change.periods.is_split) == (NOON, False)
    assert (change.total.previous_net, change.total.net) == (0.75, 0)
    assert [(group.name, group.contribution) for group in change.breakdowns["segment"]] == [
        ("professional", pytest.approx(-0.6875)),
        ("regular", pytest.approx(-0.0625)),
    ]
    total, *_ = hubbub.read_rows("report", "--changes")
    assert (total["breakdown"], total["previous_posts"], total["posts"]) == ("total", 40, 60)
    assert total["contribution"] == change.total.contribution == -0.75
    assert "professional 10 30 +0.00 -1.00 -0.69" in " ".join(
        hubbub("report", "--changes").stdout.split()
    )


def test_period_with_no_predecessor_has_no_change(context, two_days):
    [change] = get_net_changes(context, MentionFilter(since=NOON))
    assert (change.total.previous_posts, change.total.contribution) == (0, None)
    assert get_net_changes(context, MentionFilter(until=NOON)) == []


def test_change_across_two_models_is_marked(context, database, two_days):
    assert not get_net_changes(context, LAST_DAY)[0].spans_models
    execute_sql(database, "UPDATE mention_rows SET model = 'new 2' WHERE posted_at > :t", t=NOON)
    assert get_net_changes(context, LAST_DAY)[0].spans_models


def test_new_theme_explains_the_change_the_alert_and_the_document(context, database):
    steady = generate_subject_posts("food", 72) + generate_subject_posts("wifi", 72)
    burst = generate_subject_posts("bags", 40)
    for index, (post, _) in enumerate(steady):
        post.posted_at = NOON + timedelta(hours=index % 72 - 24)
    for post, _ in burst:
        post.posted_at = SECOND_DAY + timedelta(hours=6)
    store_labeled_posts(database, [(post, "neutral") for post, _ in steady] + burst)

    refresh_alerts(context)
    volume_alerts = [alert for alert in get_alerts(context, LAST_DAY) if alert.kind == "volume"]
    [[theme]] = [alert.themes for alert in volume_alerts]
    assert get_report(context, MentionFilter(theme=theme)).rows[-1]["negative"] == 40

    [change] = get_net_changes(context, LAST_DAY)
    largest, *others = change.breakdowns["theme"]
    assert (largest.name, largest.previous_posts, largest.posts) == (theme, 0, 40)
    assert largest.contribution == change.total.contribution == -40 / 88
    assert sum(group.posts for group in others) == 48

    html = render_report(build_report_document(context, LAST_DAY))
    assert f"negative posts: “{theme}” (100%)" in html
    assert f"The theme “{theme}” accounts for -0.45" in html
