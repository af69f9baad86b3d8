from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta
from random import Random

import pytest

from benchmarks.traffic import INCIDENT_WORD, InjectedIncident
from devtools.support import build_post, execute_sql, store_labeled_posts
from hubbub.analytics.alerts.config import DEFAULT_CONFIG
from hubbub.analytics.alerts.listing import list_alerts
from hubbub.analytics.alerts.updates import update_alerts
from hubbub.posts import Removal
from hubbub.services.alerts import ALERT_COLUMNS, get_alerts_frame
from hubbub.storage.alerts import discard_quiet_changes, get_changed_keyword_ids
from hubbub.storage.mention_filter import MentionFilter
from tests.analytics.synthetic_posts import MONDAY, disable_theme_discovery, generate_traffic

START = MONDAY + timedelta(hours=60)


@pytest.fixture(scope="module")
def spike():
    return generate_traffic(1, 60, 3, InjectedIncident("volume", 60))


def compute_alerts(database, keyword="Nimbus"):
    update_alerts(database)
    return [replace(a, id=0, keyword="") for a in list_alerts(database, MentionFilter([keyword]))]


def generate_complaints(count, **fields):
    return [
        (
            build_post(
                f"a{index}",
                f"Nimbus #fee {index}",
                posted_at=START + timedelta(seconds=20 * index),
                **{"followers": 900} | fields,
            ),
            "negative",
        )
        for index in range(count)
    ]


def test_spike_is_one_alert_with_drivers_in_every_interface(context, database, spike, hubbub):
    store_labeled_posts(database, spike)
    disable_theme_discovery(database)
    [row] = hubbub.read_rows("alerts")
    assert (row["keyword"], row["kind"], row["drivers"][0]) == ("Nimbus", "volume", INCIDENT_WORD)
    [alert] = compute_alerts(database)
    assert abs(alert.started_at - START) <= timedelta(minutes=20)
    assert sum(INCIDENT_WORD in post.text for post in alert.top_posts) >= 2
    top_post = alert.top_posts[0]
    assert (
        0
        < top_post.reposts
        == sum(
            post.is_repost
            and post.text == top_post.text
            and alert.started_at <= post.posted_at < alert.ended_at
            for post, _ in spike
        )
    )
    assert f"  {alert.summary}\n  Drivers: {INCIDENT_WORD}" in hubbub("alerts").stdout

    [stored] = hubbub.read_rows("sql", "SELECT * FROM alert_history")
    assert stored == {column: row[column] for column in stored}
    frame = get_alerts_frame(context, MentionFilter(tz="Asia/Tokyo"))
    empty = get_alerts_frame(context, MentionFilter(until=MONDAY, tz="Asia/Tokyo"))
    assert frame.columns == list(row) == list(ALERT_COLUMNS)
    assert (frame["started_at"][0], frame["drivers"][0][0]) == (alert.started_at, INCIDENT_WORD)
    assert (len(empty), empty.schema) == (0, frame.schema)


def test_negative_alert_names_its_first_segment_and_distinct_authors(database):
    complaints = generate_complaints(80)
    for post, _ in complaints[:5]:
        post.author, post.followers = "persistent", 4000
    store_labeled_posts(database, generate_traffic(4, 60, 3) + complaints)
    [alert] = [alert for alert in compute_alerts(database) if alert.kind == "negative"]
    assert (alert.drivers, alert.began_in) == (["#fee"], "opinion_leader")
    authors = [post.author for post in alert.top_posts]
    assert len(set(authors)) == 3 and "persistent" in authors


def test_change_of_model_raises_no_alert(database):
    traffic = [
        (post, "negative" if post.posted_at >= START and int(post.id) % 5 else sentiment)
        for post, sentiment in generate_traffic(4, 60, 3)
    ]
    store_labeled_posts(database, traffic)
    execute_sql(database, "UPDATE mention_rows SET model = 'new 2' WHERE posted_at >= :t", t=START)
    store_labeled_posts(database, traffic, keyword="one model")
    assert {alert.kind for alert in compute_alerts(database, "one model")} == {"negative"}
    assert compute_alerts(database) == []


def test_history_loaded_by_search_raises_no_alert(database, spike):
    store_labeled_posts(database, spike)
    execute_sql(
        database,
        """INSERT INTO live_coverage (source, keyword_ids, started_at, ended_at, state, share)
        SELECT 'hackernews', ARRAY[id], :start, :end, 'history', 1 FROM keywords""",
        start=MONDAY,
        end=MONDAY + timedelta(days=4),
    )
    assert compute_alerts(database) == []


def test_reach_alert_requires_a_negative_post(database):
    store_labeled_posts(database, generate_traffic(3, 10, 3))
    fan = build_post("fan", posted_at=START, followers=9_000_000)
    store_labeled_posts(database, [(fan, "positive")])
    assert compute_alerts(database) == []
    critic = build_post("c", "Nimbus is a swindle", posted_at=START, followers=3_000_000)
    store_labeled_posts(database, [(critic, "negative")])
    [alert] = compute_alerts(database)
    assert (alert.kind, alert.observed) == ("reach", 3_000_000)
    assert alert.drivers[0] == f"@{critic.author}" and "swindle" in alert.drivers

    store_labeled_posts(database, [], removals=[Removal("x", "c")])
    assert compute_alerts(database) == []


@pytest.mark.parametrize("order", ["forward", "backward", "shuffled", "interleaved"])
def test_alerts_are_independent_of_order_concurrency_and_repeats(database, spike, order):
    store_labeled_posts(database, spike, keyword="single batch")
    expected = compute_alerts(database, "single batch")
    assert expected

    batches = [spike[start : start + 600] for start in range(0, len(spike), 600)]
    if order == "backward":
        batches.reverse()
    elif order == "shuffled":
        Random(0).shuffle(batches)
    elif order == "interleaved":
        batches = [spike[offset::4] for offset in range(4)]

    def process_batch(batch):
        store_labeled_posts(database, batch)
        update_alerts(database)

    with ThreadPoolExecutor(3) as executor:
        list(executor.map(process_batch, batches + batches[:2]))
    assert compute_alerts(database) == expected
    assert execute_sql(database, "SELECT count(*) FROM alert_rows") == [(2 * len(expected),)]


def test_sustained_alert_is_the_same_when_stored_incrementally(database):
    traffic = generate_traffic(4, 15, 7, InjectedIncident("volume", 5 * 24, 48, factor=2.2))
    store_labeled_posts(database, traffic, keyword="single batch")
    [expected] = compute_alerts(database, "single batch")
    assert expected.ended_at - expected.started_at > timedelta(hours=24)
    assert expected.observed / expected.expected > 1.7
    for start in range(0, len(traffic), 400):
        store_labeled_posts(database, traffic[start : start + 400])
        update_alerts(database)
    assert compute_alerts(database) == [expected]


def test_extreme_dates_do_not_affect_alerts(database, spike):
    outliers = [
        (build_post(f"d{year}", posted_at=MONDAY.replace(year=year)), "negative")
        for year in (2, 1971, 9998)
    ]
    store_labeled_posts(database, spike + outliers)
    assert [alert.kind for alert in compute_alerts(database)] == ["volume"]


def test_prefilter_discards_only_keywords_that_cannot_alert(database):
    steady = [(build_post(n, posted_at=MONDAY + timedelta(hours=n)), "neutral") for n in range(60)]
    burst = [(build_post(f"b{n}", posted_at=START), "neutral") for n in range(20)]
    critic = [(build_post("c", posted_at=START, followers=2_000_000), "negative")]
    for keyword, extra in {"quiet": [], "burst": burst, "critic": critic}.items():
        store_labeled_posts(database, steady + extra, keyword)
    discard_quiet_changes(database, get_changed_keyword_ids(database), DEFAULT_CONFIG.alarm_floor)
    assert len(get_changed_keyword_ids(database)) == 2
    kinds = [a.kind for keyword in ("burst", "critic") for a in compute_alerts(database, keyword)]
    assert kinds == ["volume", "reach"]
