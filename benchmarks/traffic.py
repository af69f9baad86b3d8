"""Synthetic traffic for one keyword: daily seasonality, repost cascades and injected incidents."""

from dataclasses import dataclass

import numpy as np

from hubbub.analytics.alerts.baselines import Traffic

REPOST_SHARE = 1 / 3
DAILY_AMPLITUDE = 0.6  # the busiest hour has four times the posts of the quietest
NEGATIVE_SHARE = 0.2
VOCABULARY = [
    f"word{chr(97 + n // 676)}{chr(97 + n // 26 % 26)}{chr(97 + n % 26)}" for n in range(5000)
]
INCIDENT_WORD = "refund"


@dataclass(frozen=True)
class InjectedIncident:
    kind: str  # "volume" or "negative": the quantity that is multiplied by `factor`
    start_hour: float
    duration_hours: float = 3
    factor: float = 3


@dataclass(frozen=True)
class SimulatedPosts:
    hour: np.ndarray
    original: np.ndarray  # the index of the reposted post, or the post's own index
    negative: np.ndarray
    followers: np.ndarray
    has_incident_word: np.ndarray

    @property
    def is_repost(self):
        return self.original != np.arange(len(self.original))


def simulate_posts(
    rng, per_hour, days, incident=None, negative_share=NEGATIVE_SHARE, amplitude=DAILY_AMPLITUDE
):
    """`per_hour` is the daily mean, reposts included."""
    minute_starts = np.arange(days * 1440) / 60
    wave = np.sin(2 * np.pi * (minute_starts / 24 + rng.random()))
    rate = per_hour * (1 - REPOST_SHARE) / 60 * (1 + amplitude * wave)
    # Days differ by about 15%, and hours by a further 10%.
    for interval, sigma in ((24, 0.15), (1, 0.10)):
        knots = np.arange(0, days * 24 + 1, interval)
        log_factors = rng.normal(-(sigma**2) / 2, sigma, len(knots))
        rate *= np.exp(np.interp(minute_starts, knots, log_factors))
    factors = {kind: np.ones(len(rate)) for kind in ("volume", "negative")}
    if incident:
        elapsed = minute_starts - incident.start_hour
        factors[incident.kind][(elapsed >= 0) & (elapsed < incident.duration_hours)] = (
            incident.factor
        )

    minute = np.repeat(np.arange(len(rate)), rng.poisson(rate * factors["volume"]))
    count = len(minute)
    hour = minute_starts[minute] + rng.random(count) / 60
    share = negative_share * (1 - 0.1 * wave) * factors["negative"]
    negative = rng.random(count) < share[minute]
    # Two thirds of a tripled count are extra posts, and half of those contain the word.
    in_incident = (factors["volume"][minute] > 1) | ((factors["negative"][minute] > 1) & negative)
    has_word = in_incident & (rng.random(count) < 1 / 3)

    # One post in seven is reposted, with a power-law tail: one in 10,000 about 150 times.
    cascade_sizes = np.minimum(1.7 * rng.pareto(1.6, count) + 1, 3000).astype(int)
    reposted = np.repeat(np.arange(count), cascade_sizes * (rng.random(count) < 0.15))
    original = np.concatenate([np.arange(count), reposted])
    hour = np.concatenate([hour, hour[reposted] + rng.exponential(0.25, len(reposted))])
    followers = rng.lognormal(np.log(200), 2, len(hour)).astype(np.int64)
    return SimulatedPosts(hour, original, negative[original], followers, has_word[original])


def aggregate_posts(posts, until_hour):
    """Return the first two arguments of `find_incidents`, as of `until_hour`."""
    size = int(np.ceil(until_hour)) * 12
    buckets, is_stored = (posts.hour * 12).astype(int), posts.hour < until_hour
    is_original = is_stored & ~posts.is_repost
    is_negative_professional = is_stored & posts.negative & (posts.followers > 5000)

    def sum_by_bucket(mask, weights=None):
        return np.bincount(buckets[mask], weights, size).astype(float)

    def get_max_followers(bucket):
        return int(posts.followers[is_negative_professional & (buckets == bucket)].max(initial=0))

    traffic = Traffic(
        posts=sum_by_bucket(is_stored),
        originals=sum_by_bucket(is_original),
        scored=sum_by_bucket(is_original),
        negative=sum_by_bucket(is_original & posts.negative),
        negative_reach=sum_by_bucket(
            is_negative_professional, posts.followers[is_negative_professional]
        ),
    )
    return traffic, get_max_followers


def generate_texts(posts, rows):
    """Return twelve Zipf-distributed words for each row. A repost has its original's text."""
    cumulative = np.cumsum(1 / np.arange(1, len(VOCABULARY) + 1))
    originals, indexes = np.unique(posts.original[rows], return_inverse=True)
    draws = np.random.default_rng(originals).random((len(originals), 12)) * cumulative[-1]
    bodies = [
        " ".join(VOCABULARY[n] for n in row) for row in np.searchsorted(cumulative, draws).tolist()
    ]
    return [
        f"Nimbus {bodies[index]}{f' {INCIDENT_WORD}' * has_word}"
        for index, has_word in zip(
            indexes.tolist(), posts.has_incident_word[rows].tolist(), strict=True
        )
    ]
