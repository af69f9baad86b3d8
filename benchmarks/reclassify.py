"""Times `hubbub reclassify`, including start-up, on an embedded Postgres.

python -m benchmarks.reclassify --data DIR [--rows 100000 1000000] [--model fast]
"""

import argparse
import gzip
import os
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import psutil
from sqlalchemy import text

from benchmarks.tables import print_header, print_row
from hubbub.posts import Batch, Mention, Post
from hubbub.settings import Settings
from hubbub.storage.database import Database, open_database
from hubbub.storage.mentions import build_mention_frame, write_batch

START, SPAN = datetime(2026, 1, 1, tzinfo=UTC), timedelta(days=30)
BATCH_SIZE = 20_000
OLD_SCORES = {"lang": "en", "sentiment": "neutral", "model": "earlier 1"} | dict.fromkeys(
    ("p_negative", "p_neutral", "p_positive"), 1 / 3
)


def store_posts(database: Database, tweets: list[str], row_count: int) -> None:
    """Every text is distinct, so that deduplication saves no work."""
    for start in range(0, row_count, BATCH_SIZE):
        posts = [
            Post(
                platform="x",
                id=str(10**18 + n),
                posted_at=START + SPAN * n / row_count,
                text=f"Nimbus {tweets[n % len(tweets)]} {n}",
                author=f"fan{n}",
                followers=n % 7000,
            )
            for n in range(start, min(start + BATCH_SIZE, row_count))
        ]
        mentions = [Mention(post, "Nimbus", [(0, 6)]) for post in posts]
        write_batch(
            database,
            Batch(),
            build_mention_frame(mentions, pl.DataFrame([OLD_SCORES] * len(posts))),
        )


def measure_command(home: Path, *arguments: str) -> tuple[float, float]:
    """Return the elapsed seconds and the peak resident memory in MB."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("HUBBUB_")}
    command, started, memory = [sys.executable, "-m", "hubbub", *arguments], time.monotonic(), 0
    process = subprocess.Popen(command, env=env | {"HUBBUB_HOME": str(home)})
    while process.poll() is None:
        memory = max(memory, psutil.Process(process.pid).memory_info().rss)
        time.sleep(0.05)
    assert process.returncode == 0
    return time.monotonic() - started, memory / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="holds unlabelled/en.txt.gz")
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--model", default="fast")
    options = parser.parse_args()
    with gzip.open(options.data / "unlabelled/en.txt.gz", "rt", encoding="utf-8") as file:
        tweets = [line.strip() for line in file]
    print_header("Mentions", "Seconds", "Mentions/s", "Memory, MB")
    for row_count in options.rows:
        with (
            tempfile.TemporaryDirectory(prefix="hubbub-") as directory,
            open_database(Settings(home=Path(directory))) as database,
        ):
            store_posts(database, tweets, row_count)
            seconds, memory = measure_command(
                Path(directory), "reclassify", "--model", options.model
            )
            with database.transaction() as connection:
                stale_query = "SELECT count(*) FROM mentions WHERE model = 'earlier 1'"
                assert connection.scalar(text(stale_query)) == 0
        print_row(
            f"{row_count:,}", f"{seconds:.1f}", f"{row_count / seconds:,.0f}", f"{memory:.0f}"
        )


if __name__ == "__main__":
    main()
