"""CPU time per post for each process in Kafka mode, and disk space per mention.

python -m benchmarks.costs --data DIR
"""

import argparse
import os
from pathlib import Path

import psutil

from benchmarks.baselines.rows import KEYWORD
from benchmarks.pipelines import build_archive, create_pipelines
from benchmarks.tables import print_table
from devtools.support import execute_sql

POSTS = {"fast": 1_000_000, "balanced": 20_000}


def measure_costs(pipelines, archive, model):
    with pipelines.start_hubbub(workers=1) as (hubbub, database, [worker]):
        [(backend,)] = execute_sql(database, "SELECT pg_backend_pid()")
        postgres = psutil.Process(backend).parent()

        def read_cpu_seconds():
            """The replay counts once it has ended, as do Postgres's finished processes."""
            servers = [psutil.Process(pipelines.broker.pid)], [psutil.Process(worker.pid)]
            groups = [*servers, [postgres, *postgres.children()]]
            used = [sum(sum(process.cpu_times()[:4]) for process in group) for group in groups]
            return [os.times().children_user + os.times().children_system, *used]

        before = read_cpu_seconds()
        hubbub("replay", archive, "--keyword", KEYWORD, "--model", model, "--wait")
        used = [after - start for start, after in zip(before, read_cpu_seconds(), strict=True)]
        [(size,)] = execute_sql(database, "SELECT pg_total_relation_size('stored_mentions')")
    return [*(f"{1e6 * each / POSTS[model]:,.1f}" for each in used), f"{size / POSTS[model]:.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    with create_pipelines() as pipelines:
        rows = [
            [
                f"`{model}`",
                *measure_costs(pipelines, build_archive(data, pipelines.directory, posts), model),
            ]
            for model, posts in POSTS.items()
        ]
    header = ["Model", "Replay, µs", "Kafka, µs", "Worker, µs", "Postgres, µs", "Bytes stored"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
