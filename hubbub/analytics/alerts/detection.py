"""Detects incidents in a keyword's traffic. A pure function of the totals."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from hubbub.analytics.alerts.baselines import (
    Baseline,
    Traffic,
    compute_baseline,
    estimate_dispersion,
    find_outages,
)
from hubbub.analytics.alerts.config import DEFAULT_CONFIG, AlertConfig
from hubbub.analytics.alerts.series import (
    BUCKETS_PER_DAY,
    BUCKETS_PER_HOUR,
    Series,
    get_hourly_maximums,
    get_preceding_windows,
    sum_trailing,
)
from hubbub.storage.rollups import BUCKET

type AlertKind = Literal["volume", "negative", "reach"]

HOURS_PER_WEEK = 7 * 24
# Extra evidence required of a rise of 1, 2, ... buckets; the last value applies to longer ones.
# Each length is another test that can be a false positive, so power is spent on half an hour.
WINDOW_LENGTH_PENALTY = np.array([1.5, 1.5, 1.5, 1.5, 0, 0, 0, 3, 4])
MAX_SUSTAINED_HOURLY_RATIO = 3  # clips short spikes, which would otherwise pass for a busy day


class Incident(NamedTuple):
    kind: AlertKind
    start: int  # bucket indexes, all three inclusive
    detected: int
    end: int
    observed: float  # mentions, the negative share of original posts, or followers
    expected: float


class Alarm(NamedTuple):
    bucket: int  # where the test fired
    start: int  # where the rise began
    merge_gap: int  # in buckets


def find_incidents(
    traffic: Traffic,
    get_max_followers: Callable[[int], int],
    first_bucket: int = 0,
    config: AlertConfig = DEFAULT_CONFIG,
) -> list[Incident]:
    """Return the incidents detected at or after `first_bucket`.

    `get_max_followers` returns the highest follower count among a bucket's negative posts.
    """
    baseline = compute_baseline(traffic)
    return [
        *_find_volume_incidents(traffic, baseline, first_bucket, config),
        *_find_negative_incidents(traffic, baseline, first_bucket, config),
        *_find_reach_incidents(traffic, get_max_followers, first_bucket, config),
    ]


def _find_volume_incidents(
    traffic: Traffic, baseline: Baseline, first_bucket: int, config: AlertConfig
) -> Iterator[Incident]:
    counts, expected = traffic.originals, baseline.originals
    evidence = counts * np.log(config.volume_ratio) - (config.volume_ratio - 1) * expected
    covered = np.where(find_outages(traffic.posts), np.nan, expected)
    evidence /= estimate_dispersion(counts - covered, covered)
    expected_posts = np.nan_to_num(expected * baseline.posts_per_original)
    sustained = _find_sustained_alarms(counts, baseline, config)
    alarms = [
        *_find_cusum_alarms(evidence, np.clip(1.5 * expected, *config.volume_evidence), config),
        *_find_repost_alarms(traffic.posts, expected_posts, config),
        *sustained,
    ]
    for start, detected, end in _merge_alarms(alarms, first_bucket):
        span = slice(start, end + 1)
        usual = expected_posts[span].sum()
        # `expected` adapts to a rise within hours, so a sustained one is compared with the typical
        # day at its detection.
        if onset := next((each.bucket for each in sustained if start <= each.bucket <= end), None):
            daily_posts = baseline.daily_originals[onset] * baseline.posts_per_original[onset]
            usual = daily_posts * _measure_in_days(baseline.seasonal_originals, span, onset)
        yield Incident("volume", start, detected, end, traffic.posts[span].sum(), usual)


def _measure_in_days(seasonal: Series, span: slice, onset: int) -> float:
    """Return the length of `span` in days, each bucket weighted by its time of day's volume."""
    profile = np.nan_to_num(seasonal[onset - BUCKETS_PER_DAY : onset]) + 1e-9
    weights = profile.take(np.arange(span.start, span.stop) - onset, mode="wrap")
    return float(weights.sum() / profile.sum())


def _find_sustained_alarms(counts: Series, baseline: Baseline, config: AlertConfig) -> list[Alarm]:
    """Detect a rise that is too low for the CUSUM test but lasts for most of a day."""
    seasonal = np.where(np.isnan(baseline.seasonal_originals), counts, baseline.seasonal_originals)
    hourly, hourly_seasonal = (sum_trailing(s, BUCKETS_PER_HOUR) for s in (counts, seasonal))
    clipped = counts * np.minimum(
        1, MAX_SUSTAINED_HOURLY_RATIO * hourly_seasonal / np.maximum(hourly, 1)
    )
    typical = baseline.daily_originals
    threshold = np.maximum(
        config.sustained_ratio * typical + np.sqrt(typical), config.min_sustained_posts
    )
    # Positive where a bucket is nearer to the raised level than to the baseline.
    excess = clipped - (1 + config.sustained_ratio) / 2 * seasonal
    is_raised = sum_trailing(excess, 3 * BUCKETS_PER_HOUR) > 0
    is_sustained = sum_trailing(is_raised.astype(float), BUCKETS_PER_DAY) >= BUCKETS_PER_DAY / 2
    is_busy_day = sum_trailing(clipped, BUCKETS_PER_DAY) >= threshold
    buckets = np.flatnonzero((excess > 0) & is_raised & is_sustained & is_busy_day)
    lengths = _sum_over_lengths(excess, buckets, BUCKETS_PER_DAY).argmax(axis=1)
    return _build_alarms(buckets, lengths, config.sustained_merge_gap // BUCKET)


def _find_repost_alarms(posts: Series, expected: Series, config: AlertConfig) -> list[Alarm]:
    """Detect volume, reposts included, that far exceeds every hour of the last week."""
    hourly = sum_trailing(posts, BUCKETS_PER_HOUR)
    peak = get_preceding_windows(get_hourly_maximums(hourly), HOURS_PER_WEEK)[:, :-2].max(axis=1)
    threshold = np.maximum(
        20 * sum_trailing(expected, BUCKETS_PER_HOUR), np.repeat(3 * peak, BUCKETS_PER_HOUR)
    )
    is_raised = (expected > 0) & (posts > 3 * expected)
    is_spike = hourly >= np.maximum(threshold, config.min_repost_spike_per_hour)
    buckets, raised = np.flatnonzero(is_raised & is_spike), np.flatnonzero(is_raised)
    starts = raised[np.searchsorted(raised, buckets - BUCKETS_PER_HOUR + 1)]
    return _build_alarms(buckets, buckets - starts, config.merge_gap // BUCKET)


def _find_negative_incidents(
    traffic: Traffic, baseline: Baseline, first_bucket: int, config: AlertConfig
) -> Iterator[Incident]:
    scored, share, odds = traffic.scored, baseline.negative_share, config.negative_odds_ratio
    negative = np.maximum(traffic.negative - baseline.unrated_negative, 0)
    evidence = negative * np.log(odds) - scored * np.log1p((odds - 1) * share)
    expected = scored * share
    evidence /= estimate_dispersion(negative - expected, expected * (1 - share))
    threshold = np.clip(sum_trailing(scored, BUCKETS_PER_HOUR // 2) / 6, *config.negative_evidence)
    alarms = _find_cusum_alarms(evidence, threshold, config)
    for start, detected, end in _merge_alarms(alarms, first_bucket):
        observed = traffic.negative[start : end + 1].sum() / scored[start : end + 1].sum()
        yield Incident("negative", start, detected, end, observed, share[start])


def _find_reach_incidents(
    traffic: Traffic,
    get_max_followers: Callable[[int], int],
    first_bucket: int,
    config: AlertConfig,
) -> Iterator[Incident]:
    reach = traffic.negative_reach
    if reach[first_bucket:].max(initial=0) < config.alarm_floor.reach:
        return
    week = get_preceding_windows(get_hourly_maximums(reach), HOURS_PER_WEEK)
    daily_peaks = week.reshape(-1, 7, 24).max(axis=2)
    peak, typical = daily_peaks.max(axis=1), np.median(daily_peaks, axis=1)
    # The second bound keeps one very large account from masking the next for a week.
    threshold = np.minimum(5 * peak, np.where(daily_peaks.all(axis=1), 20 * typical, np.inf))
    coverage = (~find_outages(traffic.posts)).reshape(-1, BUCKETS_PER_HOUR).mean(axis=1)
    has_history = get_preceding_windows(coverage, HOURS_PER_WEEK).sum(axis=1) >= 20
    floor = np.where(has_history, config.min_followers, config.min_followers_without_history)
    threshold = np.repeat(np.maximum(threshold, floor), BUCKETS_PER_HOUR)

    candidates = (first_bucket + np.flatnonzero((reach >= threshold)[first_bucket:])).tolist()
    followers = {bucket: get_max_followers(bucket) for bucket in candidates}
    alarms = [
        Alarm(bucket, bucket, config.merge_gap // BUCKET)
        for bucket in candidates
        if followers[bucket] >= threshold[bucket]
    ]
    for start, detected, end in _merge_alarms(alarms, first_bucket):
        observed = max(count for bucket, count in followers.items() if start <= bucket <= end)
        yield Incident("reach", start, detected, end, observed, typical[start // BUCKETS_PER_HOUR])


def _find_cusum_alarms(evidence: Series, threshold: Series, config: AlertConfig) -> list[Alarm]:
    """Apply Page's cumulative sum test, over at most `config.window`."""
    buckets = np.flatnonzero(evidence > 0)
    gains = _sum_over_lengths(evidence, buckets, config.window_buckets)
    # A rise must hold at every shorter length, or a spike's evidence would outlast it by hours.
    gains[~np.logical_and.accumulate(gains > 0, axis=1)] = 0
    penalty = WINDOW_LENGTH_PENALTY.take(np.arange(config.window_buckets), mode="clip")
    has_fired = (gains - penalty).max(axis=1) >= threshold[buckets]
    lengths = gains[has_fired].argmax(axis=1)
    return _build_alarms(buckets[has_fired], lengths, config.merge_gap // BUCKET)


def _sum_over_lengths(values: Series, buckets: np.ndarray, max_length: int) -> Series:
    """Return a row for each of `buckets`: the sums of the 1, 2, ... values that end there."""
    totals = np.cumsum(np.nan_to_num(values))
    return np.asarray(
        totals[buckets, None] - get_preceding_windows(totals, max_length)[buckets, ::-1]
    )


def _build_alarms(buckets: np.ndarray, lengths: np.ndarray, merge_gap: int) -> list[Alarm]:
    starts = np.maximum(buckets - lengths, 0)
    return [
        Alarm(bucket, start, merge_gap)
        for bucket, start in zip(buckets.tolist(), starts.tolist(), strict=True)
    ]


def _merge_alarms(alarms: list[Alarm], first_bucket: int) -> list[tuple[int, int, int]]:
    """Return the start, first alarm and last alarm of each group of adjacent alarms."""
    groups: list[tuple[int, int, int]] = []
    for alarm in sorted(alarm for alarm in alarms if alarm.bucket >= first_bucket):
        start, detected = alarm.start, alarm.bucket
        # A sustained rise can span several earlier spikes.
        while groups and groups[-1][2] >= min(alarm.bucket - alarm.merge_gap, alarm.start):
            start, detected, _ = groups.pop()
        groups.append((start, detected, alarm.bucket))
    return groups
