"""Estimates a keyword's expected traffic in each bucket from the buckets before it.

Every array has a value for each five-minute bucket, and spans whole hours. No value depends on
data more than LOOKBACK_BUCKETS before it, so any range can be recomputed independently.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hubbub.analytics.alerts.series import (
    BUCKETS_PER_DAY,
    BUCKETS_PER_HOUR,
    BUCKETS_PER_WEEK,
    Mask,
    Series,
    compute_row_quantiles,
    divide_or_nan,
    get_preceding_windows,
    sum_on_previous_days,
    sum_trailing,
)

BUCKETS_PER_HALF_HOUR = BUCKETS_PER_HOUR // 2
MAX_GAP_BUCKETS = 2 * BUCKETS_PER_DAY  # a longer silence is missing data at any posting rate
DISPERSION_DAYS = 3
LOOKBACK_BUCKETS = (DISPERSION_DAYS + 1) * BUCKETS_PER_DAY + 2 * BUCKETS_PER_WEEK

MIN_OUTAGE_POSTS = 15  # a silence in which this many posts were expected is an outage
# An archive often begins with a few posts dated before its collector started.
WARM_UP_POSTS = 30
# Until a whole day has been seen, the baseline is a multiple of the last two hours. In an archive
# each of them needs a minimum of posts, or the first morning would count as a spike.
FIRST_DAY_FACTOR = 1.4
MIN_FIRST_DAY_HOURLY_POSTS = 20
MIN_DAILY_HISTORY_DAYS = 3


@dataclass(frozen=True)
class ModelTraffic:
    """The original posts that each model scored: a row for each model, a column for each hour."""

    scored: Series
    negative: Series


@dataclass(frozen=True)
class Traffic:
    posts: Series
    # The next three exclude reposts, which arrive in cascades and are not independent.
    originals: Series
    scored: Series
    negative: Series
    negative_reach: Series  # of professional accounts
    # A row for each live source: the lowest and highest share of a bucket's posts that it received.
    min_coverage: Series | None = None
    max_coverage: Series | None = None
    by_model: ModelTraffic | None = None  # None if one model scored everything
    # The fraction of each bucket's posts that remains after a source's sampling; None if all do.
    sampling_rate: Series | None = None


class Baseline(NamedTuple):
    """Each value is NaN where the history is too short."""

    originals: Series
    seasonal_originals: Series  # as `originals`, but not adjusted to the last hours
    daily_originals: Series  # in the 24 hours up to the bucket
    posts_per_original: Series
    negative_share: Series
    unrated_negative: Series  # the hour's negative posts from models that have no baseline yet


def compute_baseline(traffic: Traffic) -> Baseline:
    """Base each bucket on the earlier ones that the sources covered at least about as well."""
    if traffic.sampling_rate is not None:
        return _compute_sampled_baseline(traffic, traffic.sampling_rate)
    is_covered = ~find_outages(traffic.posts)
    if traffic.min_coverage is None or traffic.max_coverage is None:
        return _compute_covered_baseline(traffic, is_covered, np.zeros_like(is_covered))
    is_live = np.asarray(traffic.max_coverage.any(axis=0))
    levels = np.ceil(4 * np.log2(np.maximum(traffic.max_coverage, 1e-3)))
    states, state_indexes = np.unique(levels, axis=1, return_inverse=True)
    combined = np.empty((len(Baseline._fields), len(is_covered)))
    for index, state in enumerate(states.T):
        required_coverage = 0.7 * 2 ** (state[:, None] / 4) - 1e-3
        is_comparable = (traffic.min_coverage >= required_coverage).all(axis=0)
        baseline = _compute_covered_baseline(traffic, is_covered & is_comparable, is_live)
        np.copyto(combined, baseline, where=state_indexes.ravel() == index)
    return Baseline(*combined)


def _compute_sampled_baseline(traffic: Traffic, rate: Series) -> Baseline:
    """Estimate the full volume, and return what a sample of it is expected to contain.

    The tests then run on the sample's own counts, whose variance scaling would inflate.
    """
    posts, originals = traffic.posts / rate, traffic.originals / rate
    full = compute_baseline(replace(traffic, posts=posts, originals=originals, sampling_rate=None))
    weights = np.nan_to_num(full.seasonal_originals) + 1e-9
    daily_rate = sum_trailing(weights * rate, BUCKETS_PER_DAY) / sum_trailing(
        weights, BUCKETS_PER_DAY
    )
    return full._replace(
        originals=full.originals * rate,
        seasonal_originals=full.seasonal_originals * rate,
        daily_originals=full.daily_originals * daily_rate,
    )


def find_outages(posts: Series) -> Mask:
    """Mark improbably long silences: an archive has no other record of its collector's downtime."""
    index = np.arange(len(posts))
    previous = np.maximum.accumulate(np.where(posts > 0, index, -1))
    following = np.minimum.accumulate(np.where(posts > 0, index, len(posts))[::-1])[::-1]
    gap = following - previous - 1
    # The cap keeps the normal silence after a burst from being classified as an outage.
    window = 3 * BUCKETS_PER_HOUR
    rate = sum_trailing(np.minimum(posts, 5), window)[previous] / window
    is_improbable = (previous < 0) | (gap > MAX_GAP_BUCKETS) | (rate * gap >= MIN_OUTAGE_POSTS)
    return np.asarray((posts == 0) & is_improbable)


def estimate_dispersion(excess: Series, variance: Series) -> Series:
    """Return the observed variance of recent half hours over their `variance`; at least 1."""
    excess, variance = (
        series.reshape(-1, BUCKETS_PER_HALF_HOUR).sum(axis=1) for series in (excess, variance)
    )
    # Only positive residuals are used: baselines are biased high, and lag behind a decline.
    squares = divide_or_nan(2 * np.maximum(excess, 0) ** 2, variance)
    history = get_preceding_windows(squares, DISPERSION_DAYS * 48, np.nan)[::2]
    # Winsorized at about three standard deviations, so that incidents do not count as noise.
    clipped = np.minimum(history, 8 * np.maximum(compute_row_quantiles(history, 0.85), 2))
    mean = (np.nansum(clipped, axis=1) + 1) / (np.isfinite(history).sum(axis=1) + 1)
    return np.repeat(np.maximum(1, mean), BUCKETS_PER_HOUR)


def _compute_covered_baseline(traffic: Traffic, is_covered: Mask, is_live: Mask) -> Baseline:
    posts, originals = (
        sum_trailing(series * is_covered, BUCKETS_PER_WEEK, BUCKETS_PER_HOUR)
        for series in (traffic.posts, traffic.originals)
    )
    coverage = (is_covered & (is_live | _find_warmed_up_buckets(traffic.posts))).astype(float)
    counts = traffic.originals * coverage
    seasonal = _estimate_seasonal_volume(counts, coverage)
    return Baseline(
        np.where(
            np.isnan(seasonal),
            _estimate_first_day_volume(counts, coverage, is_live),
            seasonal * _estimate_recent_level(counts, coverage, seasonal),
        ),
        seasonal,
        _estimate_daily_volume(counts, coverage),
        (posts + 1) / (originals + 1),
        *_estimate_share_by_model(traffic, is_covered),
    )


def _find_warmed_up_buckets(posts: Series) -> Mask:
    """Mark the buckets that follow WARM_UP_POSTS posts in a week, or a post 5 to 7 days old."""
    has_old_post = sum_trailing(posts, MAX_GAP_BUCKETS, BUCKETS_PER_WEEK - MAX_GAP_BUCKETS) > 0
    # Counted half an hour ahead, which is the least by which a baseline lags its bucket.
    padded = np.concatenate([posts, np.zeros(BUCKETS_PER_HALF_HOUR)])
    week_posts = sum_trailing(padded, BUCKETS_PER_WEEK)[BUCKETS_PER_HALF_HOUR:]
    return has_old_post | (week_posts >= WARM_UP_POSTS)


def _estimate_seasonal_volume(counts: Series, coverage: Series) -> Series:
    """Return the rate at the same time of day over the last week."""
    day_counts, day_coverage = (
        sum_on_previous_days(series, BUCKETS_PER_HOUR, BUCKETS_PER_HALF_HOUR)
        for series in (counts, coverage)
    )
    day_coverage[day_coverage < BUCKETS_PER_HALF_HOUR] = 0
    rates = divide_or_nan(day_counts, day_coverage)
    ceiling = 1.5 * compute_row_quantiles(rates, 0.5) + 5 / BUCKETS_PER_HOUR  # clips earlier spikes
    total = np.nansum(np.minimum(rates, ceiling) * day_coverage, axis=1)
    return _estimate_upper_rate(total, day_coverage.sum(axis=1))


def _estimate_recent_level(counts: Series, coverage: Series, seasonal: Series) -> Series:
    """Return the factor, at least 1, by which the last three hours exceeded `seasonal`."""
    weights = coverage * ~np.isnan(seasonal)
    observed, expected = (
        sum_trailing(series * weights, 3 * BUCKETS_PER_HOUR, BUCKETS_PER_HOUR)
        for series in (counts, np.nan_to_num(seasonal))
    )
    return np.maximum(1, (observed + 10) / (expected + 10))


def _estimate_first_day_volume(counts: Series, coverage: Series, is_live: Mask) -> Series:
    last_hour, previous_hour = (
        sum_trailing(counts, BUCKETS_PER_HOUR, BUCKETS_PER_HALF_HOUR + lag)
        for lag in (0, BUCKETS_PER_HOUR)
    )
    bucket_count = sum_trailing(coverage, 2 * BUCKETS_PER_HOUR, BUCKETS_PER_HALF_HOUR)
    is_busy = np.minimum(last_hour, previous_hour) >= MIN_FIRST_DAY_HOURLY_POSTS
    bucket_count *= (bucket_count >= BUCKETS_PER_HOUR) & (is_live | is_busy)
    return FIRST_DAY_FACTOR * _estimate_upper_rate(last_hour + previous_hour, bucket_count)


def _estimate_upper_rate(count: Series, bucket_count: Series) -> Series:
    """Add one standard error, which matters for low counts and short histories."""
    return divide_or_nan(count + np.sqrt(count) + 1, bucket_count)


def _estimate_daily_volume(counts: Series, coverage: Series) -> Series:
    """Return the median of the last seven days or, if higher, the same weekday's total."""
    day_counts, day_coverage = (
        sum_on_previous_days(series, BUCKETS_PER_DAY, 0) for series in (counts, coverage)
    )
    day_coverage[day_coverage < 0.6 * BUCKETS_PER_DAY] = 0
    totals = BUCKETS_PER_DAY * divide_or_nan(day_counts, day_coverage)
    typical = np.fmax(compute_row_quantiles(totals, 0.5)[:, 0], totals[:, 0])
    return np.where(np.isfinite(totals).sum(axis=1) >= MIN_DAILY_HISTORY_DAYS, typical, np.nan)


def _estimate_share_by_model(traffic: Traffic, is_covered: Mask) -> tuple[Series, Series]:
    """Return `negative_share` and `unrated_negative`.

    Each model is compared with its own history, so a change of model is not a change of opinion.
    """
    negative, scored = traffic.negative * is_covered, traffic.scored * is_covered
    if (by_model := traffic.by_model) is None:
        return _estimate_negative_share(negative, scored), np.zeros(len(scored))
    hourly = (
        by_model.scored / np.maximum(by_model.scored.sum(axis=0), 1),
        by_model.negative / np.maximum(by_model.scored, 1),
    )
    fractions, hourly_shares = np.repeat(hourly, BUCKETS_PER_HOUR, axis=2)
    shares = np.array(
        [
            # In an hour that models share, each bucket is given the model's share of that hour.
            _estimate_negative_share(
                np.where(fraction == 1, negative, scored * fraction * hourly_share),
                scored * fraction,
            )
            for fraction, hourly_share in zip(fractions, hourly_shares, strict=True)
        ]
    )
    # Decided at the start of each hour, because the counts by model are hourly.
    is_rated = np.repeat(np.isfinite(shares[:, ::BUCKETS_PER_HOUR]), BUCKETS_PER_HOUR, axis=1)
    weights = fractions * is_rated
    return (
        divide_or_nan(np.nansum(weights * shares, axis=0), weights.sum(axis=0)),
        (np.repeat(by_model.negative, BUCKETS_PER_HOUR, axis=1) * ~is_rated).sum(axis=0),
    )


def _estimate_negative_share(negative: Series, scored: Series) -> Series:
    """Return the highest of the week's share, this time of day's, and the last hours'."""
    # Weights are capped, or one busy incident would set the baseline for a week.
    weights = np.minimum(scored, 10)
    weighted = weights * np.minimum(np.nan_to_num(divide_or_nan(negative, scored)), 1)
    week_negative, week_weight = (
        sum_trailing(series, BUCKETS_PER_WEEK, BUCKETS_PER_HALF_HOUR)
        for series in (weighted, weights)
    )
    share = (week_negative + 1) / (week_weight + 2)
    standard_error = np.sqrt(share * (1 - share) / (week_weight + 2))
    weekly = np.where(week_weight >= 30, share + standard_error, np.nan)

    def shrink_to_weekly(numerator: Series, denominator: Series) -> Series:
        return np.asarray((numerator + 100 * weekly) / (denominator + 100))

    seasonal = shrink_to_weekly(
        *(
            sum_on_previous_days(series, 2 * BUCKETS_PER_HOUR, BUCKETS_PER_HOUR).sum(axis=1)
            for series in (weighted, weights)
        )
    )
    recent = shrink_to_weekly(
        *(
            sum_trailing(series, 6 * BUCKETS_PER_HOUR, 2 * BUCKETS_PER_HOUR)
            for series in (weighted, weights)
        )
    )
    return np.maximum(weekly, np.maximum(seasonal, recent))
