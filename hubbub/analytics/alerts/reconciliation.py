"""Recomputes a keyword's alerts wherever its totals have changed.

Alerts are a function of the totals, not a log of events, so the order in which posts arrive has no
effect: an alert raised on a partly stored range is withdrawn once the range is complete.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
from sqlalchemy import Connection

from hubbub.analytics.alerts.baselines import LOOKBACK_BUCKETS, ModelTraffic, Traffic
from hubbub.analytics.alerts.config import AlertConfig
from hubbub.analytics.alerts.detection import find_incidents
from hubbub.analytics.alerts.series import BUCKETS_PER_HOUR, Series
from hubbub.storage import alerts as alert_store
from hubbub.storage.alerts import Detection, StoredAlert, TotalsChange
from hubbub.storage.database import Database
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.post_sampling import get_max_reach_negative_post
from hubbub.storage.rollups import BUCKET, EPOCH, HOUR
from hubbub.storage.sampled_mentions import get_platform_share
from hubbub.storage.score_totals import ModelHour, fetch_model_hours
from hubbub.storage.source_state import CoveragePeriod, get_coverage

LOOKBACK = LOOKBACK_BUCKETS * BUCKET
MAX_RANGE = timedelta(days=120)  # bounds memory
# Lets other workers store their share of the same minutes before an alert is sent.
DELIVERY_DELAY = timedelta(seconds=15)
# Placeholder dates such as 0001-01-01 would overflow the arithmetic, and raise no alerts.
MIN_TIMESTAMP, MAX_TIMESTAMP = EPOCH, datetime(9000, 1, 1, tzinfo=UTC)


def reconcile_alerts(database: Database, keyword_id: int, config: AlertConfig) -> None:
    with database.transaction() as connection:
        keyword = alert_store.lock_keyword_alerts(connection, keyword_id)
        changes = alert_store.pop_changes(connection, keyword_id)
        if keyword is None:
            return
        send_delay = DELIVERY_DELAY if any(change.notify for change in changes) else None
        for since, until in _get_affected_ranges(changes):
            since, until, stored = _widen_range(connection, keyword_id, since, until, config)
            coverage = get_coverage(database, _get_origin(since), until, keyword)
            detections = _detect_alerts(
                connection, keyword_id, keyword, since, until, coverage, config
            )
            history = [period for period in coverage if period.state == "history"]
            _replace_alerts(connection, keyword_id, stored, detections, history, send_delay)


def _get_affected_ranges(changes: Sequence[TotalsChange]) -> Iterator[tuple[datetime, datetime]]:
    """Extend each change by LOOKBACK, over which it affects baselines, and merge overlaps."""
    ranges: list[list[datetime]] = []
    for first_bucket, last_bucket, _ in changes:
        if last_bucket < MIN_TIMESTAMP or first_bucket > MAX_TIMESTAMP:
            continue
        if ranges and first_bucket <= ranges[-1][1]:
            ranges[-1][1] = max(ranges[-1][1], last_bucket + LOOKBACK)
        else:
            ranges.append([first_bucket, last_bucket + LOOKBACK])
    for since, until in ranges:
        while since < until:
            yield since, min(until, since + MAX_RANGE)
            since += MAX_RANGE


def _widen_range(
    connection: Connection, keyword_id: int, since: datetime, until: datetime, config: AlertConfig
) -> tuple[datetime, datetime, list[StoredAlert]]:
    """Widen a range until no stored alert crosses, or could merge across, either end."""
    while True:
        stored = alert_store.get_overlapping_alerts(
            connection, keyword_id, since - config.merge_horizon, until + config.merge_horizon
        )
        start = min([since, *(alert.started_at for alert in stored)])
        end = max([until, *(alert.ended_at for alert in stored)])
        if (start, end) == (since, until):
            return since, until, stored
        since, until = start, end


def _get_origin(since: datetime) -> datetime:
    """Return the time of bucket 0 in the arrays from which alerts after `since` are computed."""
    return (since - LOOKBACK).replace(minute=0)


def _detect_alerts(
    connection: Connection,
    keyword_id: int,
    keyword: str,
    since: datetime,
    until: datetime,
    coverage: Sequence[CoveragePeriod],
    config: AlertConfig,
) -> list[Detection]:
    origin = _get_origin(since)
    first_bucket = (since - origin) // BUCKET
    numbers = alert_store.fetch_traffic(connection, keyword_id, origin, until)
    buckets = np.fromstring(numbers, sep=" ").reshape(-1, 6)
    indexes = buckets[:, 0].astype(int)
    if indexes.max(initial=-1) < first_bucket:
        return []
    hour_count = int(indexes.max()) // BUCKETS_PER_HOUR + 1
    counts = np.zeros((5, hour_count * BUCKETS_PER_HOUR))
    counts[:, indexes] = buckets[:, 1:].T
    model_hours = fetch_model_hours(connection, keyword_id, origin, origin + hour_count * HOUR)
    traffic = replace(
        Traffic(*counts, *_build_coverage_arrays(coverage, origin, counts.shape[1])),
        by_model=_build_model_traffic(model_hours, origin, hour_count),
        sampling_rate=_estimate_sampling_rate(
            connection, keyword_id, coverage, origin, counts.shape[1]
        ),
    )

    def get_max_followers(bucket: int) -> int:
        start = origin + bucket * BUCKET
        bucket_filter = MentionFilter([keyword], start, start + BUCKET)
        post = get_max_reach_negative_post(connection, bucket_filter)
        return post.followers or 0 if post else 0

    return [
        Detection(
            kind=incident.kind,
            started_at=origin + incident.start * BUCKET,
            detected_at=origin + (incident.detected + 1) * BUCKET,
            ended_at=origin + (incident.end + 1) * BUCKET,
            observed=round(float(incident.observed), 4),
            expected=round(float(incident.expected), 4),
        )
        for incident in find_incidents(traffic, get_max_followers, first_bucket, config)
    ]


def _build_model_traffic(
    model_hours: Sequence[ModelHour], origin: datetime, hour_count: int
) -> ModelTraffic | None:
    models = sorted({row.model for row in model_hours})
    counts = np.zeros((2, len(models), hour_count))
    for model, hour, *values in model_hours:
        counts[:, models.index(model), (hour - origin) // HOUR] = values
    return ModelTraffic(*counts) if models else None


def _estimate_sampling_rate(
    connection: Connection,
    keyword_id: int,
    periods: Sequence[CoveragePeriod],
    origin: datetime,
    size: int,
) -> Series | None:
    """Return `Traffic.sampling_rate`. A source omits only its own platform's part of the posts."""
    first_samples = {p.source: p for p in reversed(periods) if p.state == "sampled"}
    if not first_samples:
        return None
    rate = np.ones(size)
    for source, first in first_samples.items():
        _, [shares] = _build_coverage_arrays(
            [p for p in periods if p.source == source], origin, size
        )
        platform_share = get_platform_share(connection, keyword_id, source, first.start)
        if platform_share is None:
            platform_share = float(all(period.source == source for period in periods))
        rate *= 1 - platform_share * np.where(shares > 0, 1 - shares, 0)
    return rate


def _build_coverage_arrays(
    periods: Sequence[CoveragePeriod], origin: datetime, size: int
) -> tuple[Series, ...]:
    """Return `Traffic.min_coverage` and `max_coverage`, or nothing if no live source ran."""
    sources = sorted({period.source for period in periods})
    if not sources:
        return ()

    def round_up(timestamp: datetime) -> int:
        return -((origin - timestamp) // BUCKET)

    lowest, highest = np.ones((len(sources), size)), np.zeros((len(sources), size))
    # Buckets before the first live source are from archives, which are assumed to be complete.
    live_start = (min(period.start for period in periods) - origin) // BUCKET
    for row, source in enumerate(sources):
        source_periods = [period for period in periods if period.source == source]
        lowest[row, live_start : round_up(source_periods[0].start)] = 0
        for period in source_periods:
            # Recorded coverage lags the newest posts, so the last period is assumed to continue.
            end = size if period is source_periods[-1] else round_up(period.end)
            span = slice((period.start - origin) // BUCKET, end)
            lowest[row, span] = np.minimum(lowest[row, span], period.share)
            highest[row, span] = np.maximum(highest[row, span], period.share)
    return lowest, highest


def _replace_alerts(
    connection: Connection,
    keyword_id: int,
    stored: Sequence[StoredAlert],
    detections: Sequence[Detection],
    history: Sequence[CoveragePeriod],
    send_delay: timedelta | None,
) -> None:
    """A detection reuses the row of an alert that it overlaps, so that it is not sent again.

    No new alert is raised in `history`, the ranges that were loaded by search after the fact.
    """
    unmatched_ids = {alert.id for alert in stored}
    for detection in detections:
        overlapping = [
            alert
            for alert in stored
            if alert.kind == detection.kind
            and alert.started_at <= detection.ended_at
            and alert.ended_at >= detection.started_at
        ]
        if match := next((alert for alert in overlapping if alert.id in unmatched_ids), None):
            unmatched_ids.remove(match.id)
            alert_store.update_alert(connection, match, detection)
        elif not any(period.start < detection.detected_at <= period.end for period in history):
            delay = None if overlapping else send_delay
            alert_store.insert_alert(connection, keyword_id, detection, delay)
    alert_store.withdraw_alerts(connection, sorted(unmatched_ids))
