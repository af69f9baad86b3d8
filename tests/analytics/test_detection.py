from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.alerts import count_doubling_alerts, count_false_alerts, detect_tripling
from benchmarks.traffic import InjectedIncident, aggregate_posts, simulate_posts
from hubbub.analytics.alerts.baselines import LOOKBACK_BUCKETS, ModelTraffic, Traffic
from hubbub.analytics.alerts.config import DEFAULT_CONFIG, AlertConfig
from hubbub.analytics.alerts.detection import find_incidents
from hubbub.analytics.alerts.series import BUCKETS_PER_DAY, BUCKETS_PER_HOUR

COUNT_FIELDS = ("posts", "originals", "scored", "negative", "negative_reach")


def simulate_traffic(seed, days, incident=None, per_hour=200):
    posts = simulate_posts(np.random.default_rng(seed), per_hour, days, incident)
    return aggregate_posts(posts, 24 * days)[0]


def detect_incidents(traffic, first_bucket=0, config=DEFAULT_CONFIG):
    return find_incidents(traffic, lambda bucket: 0, first_bucket, config)


def detect_kinds(traffic, config=DEFAULT_CONFIG):
    return [incident.kind for incident in detect_incidents(traffic, config=config)]


@pytest.mark.parametrize("per_hour", [5, 200])
def test_false_alerts_average_at_most_one_a_month(per_hour):
    rng = np.random.default_rng(5)
    assert sum(count_false_alerts(rng, per_hour).total() for _ in range(12)) <= 12


@pytest.mark.parametrize("kind", ["volume", "negative"])
def test_tripling_is_detected_and_attributed_in_half_an_hour(kind):
    rng = np.random.default_rng(6)
    assert sum(detect_tripling(rng, 200, kind)[1] for _ in range(10)) >= 9


def test_sustained_doubling_raises_an_alert():
    rng = np.random.default_rng(6)
    counts = [count_doubling_alerts(rng, 20) for _ in range(25)]
    assert counts.count(1) >= 20


@pytest.mark.parametrize("hours", [3, 7])
def test_spike_is_not_extended_by_the_sustained_test(hours):
    traffic = simulate_traffic(3, 8, InjectedIncident("volume", 6 * 24, hours, factor=20))
    [incident] = [each for each in detect_incidents(traffic) if each.kind == "volume"]
    assert incident.end - incident.start < (hours + 1) * BUCKETS_PER_HOUR


@pytest.mark.parametrize("interval_buckets", [9, BUCKETS_PER_DAY])
def test_start_of_an_archive_after_stray_posts_is_no_spike(interval_buckets):
    traffic, start = simulate_traffic(4, 6, per_hour=50), 4 * BUCKETS_PER_DAY
    for name in COUNT_FIELDS:
        getattr(traffic, name)[:start] = 0
    stray_buckets = np.arange(start - 1, 0, -interval_buckets)[:12]
    traffic.posts[stray_buckets] = traffic.originals[stray_buckets] = 1
    assert detect_kinds(traffic) == []


def test_burst_on_a_keyword_with_one_post_a_day_is_a_spike():
    posts = np.zeros(15 * BUCKETS_PER_DAY)
    posts[::BUCKETS_PER_DAY] = 1
    posts[-100:-90] = 10
    assert detect_kinds(Traffic(posts, posts, posts, 0 * posts, 0 * posts)) == ["volume"]


def test_end_of_an_outage_is_no_spike():
    traffic = simulate_traffic(7, 6)
    for name in COUNT_FIELDS:
        getattr(traffic, name)[BUCKETS_PER_DAY + 5 : 4 * BUCKETS_PER_DAY + 100] = 0
    assert detect_kinds(traffic) == []


def test_end_of_sampling_is_no_spike():
    traffic, coverage = simulate_traffic(8, 5, per_hour=2000), np.ones((1, 5 * BUCKETS_PER_DAY))
    coverage[0, : 4 * BUCKETS_PER_DAY] = 0.1
    sampled = Traffic(*(np.round(getattr(traffic, name) * coverage[0]) for name in COUNT_FIELDS))
    assert "volume" in detect_kinds(sampled)
    assert detect_kinds(replace(sampled, min_coverage=coverage, max_coverage=coverage)) == []


def test_previous_spike_does_not_mask_the_next_day():
    traffic = simulate_traffic(9, 8)
    for day in (6, 7):
        for name in ("posts", "originals"):
            getattr(traffic, name)[day * BUCKETS_PER_DAY + 100 :][: 2 * BUCKETS_PER_HOUR] *= 4
    starts = [each.start for each in detect_incidents(traffic) if each.kind == "volume"]
    assert [start // BUCKETS_PER_DAY for start in starts] == [6, 7]


@pytest.mark.parametrize("switch_minute", [0, 30, 55])
def test_model_change_is_no_rise_but_a_later_rise_is(switch_minute):
    rng, index = np.random.default_rng(1), np.arange(6 * BUCKETS_PER_DAY)
    is_new_model = index >= 4 * BUCKETS_PER_DAY + switch_minute // 5
    rise = slice(5 * BUCKETS_PER_DAY, 5 * BUCKETS_PER_DAY + BUCKETS_PER_HOUR)
    share = np.where(is_new_model, 0.45, 0.1)
    share[rise] = 0.85
    scored = np.full(len(index), 100.0)
    negative = rng.binomial(100, share).astype(float)
    traffic = Traffic(scored, scored, scored, negative, 0 * scored)
    assert detect_kinds(traffic) == ["negative", "negative"]

    by_model = ModelTraffic(
        *(
            np.array([counts * ~is_new_model, counts * is_new_model]).reshape(2, -1, 12).sum(axis=2)
            for counts in (scored, negative)
        )
    )
    [incident] = detect_incidents(replace(traffic, by_model=by_model))
    assert (incident.start, incident.expected) == (rise.start, pytest.approx(0.45, abs=0.03))


def test_config_changes_the_threshold_and_the_alarm_floor():
    traffic = simulate_traffic(1, 4, InjectedIncident("volume", 80, 1))
    strict = AlertConfig(volume_evidence=(500, 500))
    assert "volume" in detect_kinds(traffic)
    assert "volume" not in detect_kinds(traffic, strict)
    assert (DEFAULT_CONFIG.alarm_floor.posts, strict.alarm_floor.posts) == (11, 546)


@settings(max_examples=8)
@given(st.integers(0, 1000), st.integers(1, 48), st.sampled_from(["volume", "negative"]))
def test_traffic_before_the_lookback_has_no_effect(seed, hours, kind):
    traffic = simulate_traffic(seed, 22, InjectedIncident(kind, 21 * 24), per_hour=100)
    offset = hours * BUCKETS_PER_HOUR
    truncated = Traffic(*(getattr(traffic, name)[offset:] for name in COUNT_FIELDS))
    expected = detect_incidents(traffic, offset + LOOKBACK_BUCKETS)
    actual = detect_incidents(truncated, LOOKBACK_BUCKETS)
    assert [(i.kind, i.start + offset, i.end + offset) for i in actual] == [
        (i.kind, i.start, i.end) for i in expected
    ]
    assert [i.expected for i in actual] == pytest.approx([i.expected for i in expected])
