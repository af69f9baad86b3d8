"""False alarms and missed incidents on synthetic traffic.

    python -m benchmarks.alerts [--seed N]

Detection and the ranking of drivers run as in the product, but with no database.
"""

import argparse
from collections import Counter

import numpy as np

from benchmarks.tables import print_header, print_row
from benchmarks.traffic import (
    INCIDENT_WORD,
    InjectedIncident,
    aggregate_posts,
    generate_texts,
    simulate_posts,
)
from hubbub.analytics.alerts.attribution import SAMPLE_SIZE
from hubbub.analytics.alerts.detection import find_incidents
from hubbub.analytics.terms import TermCounts, rank_terms

RATES = (5, 200, 5000)
HISTORY_DAYS = 8
# Posts an hour, the tripled quantity, a description, and arguments of `simulate_posts`.
CASES = [
    *((rate, kind, "", {}) for rate in RATES[1:] for kind in ("volume", "negative")),
    (200, "volume", ", nights at a tenth of the mean", {"amplitude": 0.9}),
    (200, "negative", ", nights at a tenth of the mean", {"amplitude": 0.9}),
    (200, "negative", ", from a share of 10%", {"negative_share": 0.1}),
]


def count_false_alerts(rng, per_hour):
    """Count a keyword's alerts in its first 30 days, by kind."""
    posts = simulate_posts(rng, per_hour, 30)
    return Counter(incident.kind for incident in find_incidents(*aggregate_posts(posts, 30 * 24)))


def detect_tripling(rng, per_hour, kind, **simulation):
    """Return the minutes to detection (None past 30), and whether a top driver is the cause."""
    start = 24 * (HISTORY_DAYS + rng.random())
    injected = InjectedIncident(kind, start)
    posts = simulate_posts(rng, per_hour, HISTORY_DAYS + 2, injected, **simulation)
    now = start + 0.5  # the current bucket is incomplete, as it is in a live stream
    for incident in find_incidents(*aggregate_posts(posts, now)):
        if incident.kind == kind and incident.end >= int(start * 12) <= incident.detected:
            is_counted = (posts.negative | (kind == "volume")) & (posts.hour < now)
            since, until = incident.start / 12, (incident.end + 1) / 12
            during, before = (
                sample_terms(rng, posts, is_counted & (posts.hour >= low) & (posts.hour < high))
                for low, high in ((since, until), (since - 168, since))
            )
            minutes = 60 * (min((incident.detected + 1) / 12, now) - start)
            return minutes, INCIDENT_WORD in rank_terms(during, before, count=3)
    return None, False


def count_doubling_alerts(rng, per_hour):
    """Count the volume alerts that overlap two days at twice the usual volume."""
    start = 24 * (HISTORY_DAYS + rng.random())
    days = HISTORY_DAYS + 4
    posts = simulate_posts(rng, per_hour, days, InjectedIncident("volume", start, 48, factor=2))
    return sum(
        incident.kind == "volume"
        and incident.end >= 12 * start
        and incident.start < 12 * (start + 48)
        for incident in find_incidents(*aggregate_posts(posts, 24 * days))
    )


def sample_terms(rng, posts, mask):
    rows = np.flatnonzero(mask)
    sampled = rng.choice(rows, min(len(rows), SAMPLE_SIZE), replace=False)
    return TermCounts(generate_texts(posts, sampled))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--months", type=int, default=50, help="without incidents, at each rate")
    parser.add_argument("--runs", type=int, default=200, help="of each incident at each rate")
    options = parser.parse_args()

    print_header(
        "Posts an hour", "False alerts in 30 days", "Volume", "Negative", "Reach", "Worst month"
    )
    for rate in RATES:
        rng = np.random.default_rng([options.seed, rate])
        months = [count_false_alerts(rng, rate) for _ in range(options.months)]
        totals = sum(months, Counter())
        counts = (totals.total(), totals["volume"], totals["negative"], totals["reach"])
        means = (f"{count / options.months:.2f}" for count in counts)
        print_row(f"{rate:,}", *means, max(month.total() for month in months))

    outcomes = "Detected in 30 minutes", "With its word in the top three"
    print_header("Posts an hour", "Tripled", *outcomes, "Median minutes")
    for rate, kind, description, simulation in CASES:
        rng = np.random.default_rng([options.seed, rate, 1 + (kind == "negative")])
        runs = [detect_tripling(rng, rate, kind, **simulation) for _ in range(options.runs)]
        delays = [minutes for minutes, _ in runs if minutes is not None]
        attributed_count = sum(is_attributed for _, is_attributed in runs)
        shares = (f"{count / len(runs):.1%}" for count in (len(delays), attributed_count))
        print_row(f"{rate:,}", kind + description, *shares, f"{np.median(delays):.0f}")

    print_header("Posts an hour", "Two days doubled: detected", "As one alert")
    for rate in (20, 200):
        rng = np.random.default_rng([options.seed, rate, 3])
        counts = np.array([count_doubling_alerts(rng, rate) for _ in range(options.runs)])
        print_row(rate, f"{np.mean(counts > 0):.1%}", f"{np.mean(counts == 1):.1%}")


if __name__ == "__main__":
    main()
