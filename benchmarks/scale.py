"""Rate and memory from the first million posts to the last, and reading them back.

python -m benchmarks.scale --data DIR [--posts 10000000]
"""

import argparse
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import numpy as np
import psutil

from benchmarks.baselines.rows import KEYWORD
from benchmarks.pipelines import build_archive, create_pipelines
from benchmarks.tables import print_table
from devtools.support import execute_sql

STORED = "SELECT coalesce(sum(posts), 0)::bigint FROM sentiment_by_segment"
FROM_VIEW = f"SELECT * FROM sentiment_by_segment WHERE keyword = '{KEYWORD}' ORDER BY segment"
FROM_ROWS = f"""
    SELECT segment, count(*), count(*) FILTER (WHERE sentiment = 'negative'),
        count(*) FILTER (WHERE sentiment = 'neutral'),
        count(*) FILTER (WHERE sentiment = 'positive'), sum(followers)
    FROM mentions WHERE keyword = '{KEYWORD}' GROUP BY segment ORDER BY segment"""


def measure_replay(mode, hubbub, database, workers, archive, posts):
    """One table row for each process, from samples taken four times a second."""
    replay = hubbub.start("replay", archive, "--keyword", KEYWORD, "--model", "fast", "--wait")
    processes = {"replay": replay} | ({"worker": workers[0]} if workers else {})
    times, counts, memory = [], [], {name: [] for name in processes}
    while not counts or counts[-1] < posts:
        assert not replay.poll(), replay.log.read_text()
        time.sleep(0.25)
        counts.append(execute_sql(database, STORED)[0][0])
        times.append(time.perf_counter())
        for name, process in processes.items():
            with suppress(psutil.NoSuchProcess):
                parent = psutil.Process(process.pid)
                sizes = [each.memory_info().rss for each in [parent, *parent.children()]]
                memory[name].append(sum(sizes) / 1e6)
    assert replay.wait() == 0

    tenth, start_index = posts / 10, np.flatnonzero(counts)[0] - 1  # excludes start-up time
    marks = np.interp([0, tenth, posts - tenth, posts], counts[start_index:], times[start_index:])
    first, last = tenth / (marks[1] - marks[0]), tenth / (marks[3] - marks[2])
    early = np.searchsorted(counts, tenth) + 1
    rates = [f"{first:,.0f}", f"{last:,.0f}", f"{last / first:.0%}"]
    return [
        [f"{mode}: {name}", *rates, f"{max(samples[:early]):.0f}", f"{max(samples):.0f}"]
        for name, samples in memory.items()
    ]


def time_median(operation, runs=5):
    def time_run():
        started = time.perf_counter()
        operation()
        return 1000 * (time.perf_counter() - started)

    return f"{median(time_run() for _ in range(runs)):,.1f}"


def measure_reads(hubbub, database):
    from_view = [(*row[1:6], row[8]) for row in execute_sql(database, FROM_VIEW)]
    assert from_view == execute_sql(database, FROM_ROWS)
    return [
        ["`sentiment_by_segment`", time_median(lambda: execute_sql(database, FROM_VIEW))],
        [
            "The same sums over `mentions`",
            time_median(lambda: execute_sql(database, FROM_ROWS), 3),
        ],
        ["`hubbub report`", time_median(lambda: hubbub("report"))],
        ["`hubbub --help`", time_median(lambda: hubbub("--help"))],
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--posts", type=int, default=10_000_000)
    options = parser.parse_args()
    with create_pipelines() as pipelines:
        archive = build_archive(options.data, pipelines.directory, options.posts)
        with pipelines.start_hubbub() as (hubbub, database, _):
            rows = measure_replay("Direct", hubbub, database, [], archive, options.posts)
            print_table(["Reading", "Milliseconds"], measure_reads(hubbub, database))
        with pipelines.start_hubbub(workers=1) as running:
            rows += measure_replay("Kafka", *running, archive, options.posts)
    header = ["Process", "First tenth, posts/s", "Last tenth", "Kept", "MB, first tenth", "MB, all"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
