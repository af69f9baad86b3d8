"""Archive to Postgres: Hubbub beside what a user could build instead.

    python -m benchmarks.throughput --data DIR [--posts 1000000] [--runs 3] [--only REGEX]

It needs the extra `benchmarks`. With the extra `huggingface`, it times XLM-RoBERTa too.
"""

import argparse
import re
import sys
import time
from functools import partial
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks.accuracy import create_transformer_predictor
from benchmarks.pipelines import build_archive, create_pipelines, generate_real_texts
from benchmarks.tables import print_table

TRANSFORMER = "XLM-RoBERTa base, scoring alone"


def create_timers(pipelines, posts):
    """Return each pipeline's timer and post count. Slow pipelines get fewer posts."""
    hubbub, baseline = pipelines.time_hubbub, pipelines.time_baseline
    fast, balanced = partial(hubbub, model="fast"), partial(hubbub, model="balanced")
    return {
        "Hubbub, `fast`, direct": (fast, posts),
        "Hubbub, `fast`, Kafka, 1 worker": (partial(fast, workers=1), posts),
        "Hubbub, `fast`, Kafka, 2 workers": (partial(fast, workers=2), posts),
        "Hubbub, `balanced`, direct": (balanced, posts // 125),
        "Hubbub, `balanced`, Kafka, 1 worker": (partial(balanced, workers=1), posts // 125),
        "Quix Streams and VADER, 1 worker": (partial(baseline, "quix", workers=1), posts // 4),
        "Quix Streams and VADER, 2 workers": (partial(baseline, "quix", workers=2), posts // 4),
        "Unbatched baseline, 2 workers": (partial(baseline, "unbatched", workers=2), posts // 100),
        "De-duplicating COPY alone": (pipelines.time_copy, posts),
    }


def create_transformer_timer(texts):
    run = create_transformer_predictor()
    run(list(islice(texts, 32)))

    def time_scoring(_, posts):
        batch, started = list(islice(texts, posts)), time.perf_counter()
        run(batch)
        return time.perf_counter() - started

    return time_scoring


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--posts", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--only", default="", help="Time Quix and the pipelines with matching names."
    )
    options = parser.parse_args()
    with create_pipelines() as pipelines:
        archive = partial(build_archive, options.data, pipelines.directory)
        timers = create_timers(pipelines, options.posts)
        if find_spec("transformers"):
            timers[TRANSFORMER] = (create_transformer_timer(generate_real_texts(options.data)), 256)
        selected = re.compile(f"{options.only}|Quix.*2 workers")
        timers = {name: timer for name, timer in timers.items() if selected.search(name)}
        rates = {name: [] for name in timers}
        for _ in range(options.runs):
            for name, (timer, posts) in timers.items():
                rates[name].append(posts / timer(archive(posts), posts))
                print(f"{name}: {rates[name][-1]:,.0f} posts/s", file=sys.stderr)

    medians = {name: median(runs) for name, runs in rates.items()}
    quix = max(rate for name, rate in medians.items() if name.startswith("Quix"))
    rows = [
        [
            name,
            f"{timers[name][1]:,}",
            f"{rate:,.0f}",
            f"{min(rates[name]):,.0f} to {max(rates[name]):,.0f}",
            f"{rate / quix:.2g}",
            f"{rate / medians[TRANSFORMER]:,.0f}" if TRANSFORMER in medians else "",
        ]
        for name, rate in medians.items()
    ]
    print_table(["Pipeline", "Posts", "Posts/s", "Range", "Times Quix", "Times XLM-RoBERTa"], rows)


if __name__ == "__main__":
    main()
