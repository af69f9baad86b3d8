"""Throughput of `hubbub watch` on the Bluesky firehose, and latency until a post is in SQL.

python -m benchmarks.live DATA [--seconds 30]

DATA holds unlabelled/{en,de,ru}.txt.gz: posts, one a line.
"""

import argparse
import multiprocessing
import socket
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import psutil

from benchmarks.live_firehose import Load, build_keywords, serve_firehose
from benchmarks.pipelines import create_pipelines
from benchmarks.tables import print_header, print_row
from devtools.support import assert_totals_match_rows, execute_sql
from hubbub.storage.keywords import track_keyword

EVENTS_PER_SECOND = 20_000
MATCH_EVERY = 100
POLL_SECONDS = 0.05
STALL_TIMEOUT_SECONDS = 120
COLUMNS = (
    *("Mode", "Offered, events/s", "Read, events/s", "Matches", "Median", "99th percentile"),
    *("Slowest", "CPU", "Memory"),
)


@contextmanager
def run_firehose(data, load):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        context = multiprocessing.get_context("spawn")
        server = context.Process(target=serve_firehose, args=(listener, data, load))
        server.start()
        try:
            address = f"127.0.0.1:{listener.getsockname()[1]}"
            yield {
                "HUBBUB_BLUESKY_URL": f"ws://{address}",
                "HUBBUB_BLUESKY_API_URL": f"http://{address}",
            }
        finally:
            server.kill()


def collect_timestamps(database, load):
    """Return the time at which each matching post was sent, and first returned by a query."""
    seen, since, next_number = {}, datetime.min.replace(tzinfo=UTC), load.match_every - 1
    progressed_at = time.time()
    while len(seen) < load.matches:
        assert time.time() - progressed_at < STALL_TIMEOUT_SECONDS, (
            f"{len(seen)} of {load.matches} stored"
        )
        time.sleep(POLL_SECONDS)
        sql = "SELECT right(post_id, 13)::int, posted_at FROM mentions WHERE posted_at >= :since"
        rows, now = execute_sql(database, sql, since=since), time.time()
        for number, sent in rows:
            seen.setdefault(number, (sent.timestamp(), now))
        while next_number in seen:
            since = datetime.fromtimestamp(seen[next_number][0], UTC) - timedelta(milliseconds=1)
            next_number, progressed_at = next_number + load.match_every, now
    return np.array(list(seen.values())).T


def measure_load(pipelines, data, load, workers):
    with (
        pipelines.start_hubbub(workers) as (hubbub, database, _),
        run_firehose(data, load) as addresses,
    ):
        for keyword in build_keywords():
            track_keyword(database, keyword)
        hubbub.env |= addresses
        process = psutil.Process(hubbub.start("watch", "--source", "bluesky").pid)
        sent, visible = collect_timestamps(database, load)
        seconds = visible.max() - sent.min()
        cpu, memory = sum(process.cpu_times()[:2]), process.memory_info().rss
        process.terminate()
        process.wait()
        assert_totals_match_rows(database)
    latencies = [f"{latency:.2f} s" for latency in np.percentile(visible - sent, [50, 99, 100])]
    return (
        "Kafka, one worker" if workers else "direct",
        f"{load.per_second:,}" if load.per_second else "a backlog",
        f"{round(load.events / seconds, -2):,.0f}",
        f"{load.matches:,}",
        *(latencies if load.per_second else [""] * 3),
        f"{cpu / seconds:.0%}",
        f"{memory / 1e6:.0f} MB",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--seconds", type=int, default=30)
    options = parser.parse_args()
    print_header(*COLUMNS)
    with create_pipelines() as pipelines:
        for rate in (EVENTS_PER_SECOND, None):
            for workers in (0, 1):
                load = Load(EVENTS_PER_SECOND * options.seconds, rate, MATCH_EVERY)
                print_row(*measure_load(pipelines, options.data, load, workers))


if __name__ == "__main__":
    main()
