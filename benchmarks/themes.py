"""python -m benchmarks.themes --data DIR: the purity of discovered themes, and their speed.

Purity is the share of complaints, other than "Can't Tell", whose theme's most frequent reason is
their own. Unassigned posts count as one theme. The reasons are CrowdFlower's labels.
"""

import argparse
import csv
import time
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

from devtools.archives import generate_spliced_texts
from devtools.postgres import create_accessible_directory
from hubbub.posts import Post
from hubbub.services.context import open_context
from hubbub.services.filters import build_mention_filter
from hubbub.services.replay import ReplayOptions, ingest_posts
from hubbub.services.sql import run_sql
from hubbub.services.themes import list_themes
from hubbub.settings import Settings

START = datetime(2026, 3, 2, tzinfo=UTC)


def store_texts(context, keyword, texts):
    posts = (
        Post("other", str(index), START + timedelta(seconds=20 * index), text, lang="en")
        for index, text in enumerate(texts)
    )
    ingest_posts(context, posts, ReplayOptions(as_keyword=keyword, model="fast"))


def compute_purity(reasons, themes_by_index):
    counts = defaultdict(Counter)
    for index, reason in enumerate(reasons):
        if reason not in ("", "Can't Tell"):
            counts[themes_by_index.get(index)][reason] += 1
    return sum(max(c.values()) for c in counts.values()) / sum(c.total() for c in counts.values())


def measure_purity(context, data_directory):
    rows_by_airline = defaultdict(list)
    with (data_directory / "labelled/en/us_airline/Tweets.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            rows_by_airline[row["airline"]].append(row)
    for airline, rows in rows_by_airline.items():
        store_texts(context, airline, (row["text"] for row in rows))
        themes = list_themes(context, build_mention_filter(airline))
        query = f"SELECT post_id::integer, theme FROM mention_themes WHERE keyword = '{airline}'"
        reasons = [row["negativereason"] for row in rows]
        purity = compute_purity(reasons, dict(run_sql(context, query).rows()))
        print(f"{airline}: purity {purity:.1%}, with one theme {compute_purity(reasons, {}):.1%}")
        for theme in themes:
            print(f"  {theme.posts:5,} {theme.theme}")


def measure_speed(context, data_directory, post_count):
    texts = generate_spliced_texts(data_directory / "unlabelled/en.txt.gz")
    store_texts(context, "Speed", islice(texts, post_count))
    for label in ("First call", "Second call"):
        wall_start, cpu_start = time.monotonic(), time.process_time()
        themes = list_themes(context, build_mention_filter("Speed"))
        print(
            f"{label}: {len(themes)} themes for {post_count:,} mentions in "
            f"{time.monotonic() - wall_start:.1f} s, {time.process_time() - cpu_start:.1f} s of CPU"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("measurement", choices=["purity", "speed"])
    parser.add_argument("--posts", type=int, default=100_000)
    options = parser.parse_args()
    with (
        create_accessible_directory() as home,
        open_context(Settings(home=home, database_url=None, kafka=None)) as context,
    ):
        if options.measurement == "purity":
            measure_purity(context, options.data)
        else:
            measure_speed(context, options.data, options.posts)


if __name__ == "__main__":
    main()
