"""Times the dashboard's pages, text search and `hubbub export` on five million mentions.

python -m benchmarks.dashboard [--home DIRECTORY] [--mentions N] [--only pages|search|export]
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import requests

from benchmarks.dashboard_data import (
    DAYS,
    END,
    KEYWORDS,
    START,
    generate_vocabulary,
    populate_database,
)
from benchmarks.tables import print_header, print_row
from hubbub.posts import SEGMENTS, SENTIMENTS
from hubbub.services.context import open_context
from hubbub.services.filters import MentionFilter
from hubbub.services.search_index import update_search_index
from hubbub.services.themes import list_themes
from hubbub.settings import Settings

HUBBUB = [sys.executable, "-m", "hubbub"]
WARMUP_LOADS = 2
BROWSER_CONNECTIONS = 6
TIME_ZONES = ["UTC", "Europe/Berlin", "America/New_York", "Asia/Kolkata"]

type Request = tuple[str, dict[str, Any]]  # path and query parameters


def generate_period(rng: random.Random) -> dict[str, Any]:
    """Half cover all 90 days, a quarter are relative ranges, and a quarter are arbitrary."""
    period: dict[str, Any] = {"tz": rng.choice(TIME_ZONES)}
    kind = rng.random()
    if kind < 0.25:
        period["since"] = (END - timedelta(days=rng.choice([1, 7, 30]))).isoformat()
    elif kind < 0.5:
        minutes = sorted(rng.sample(range(DAYS * 1440), 2))
        period["since"], period["until"] = (
            (START + timedelta(minutes=n)).isoformat() for n in minutes
        )
    return period


def generate_page_requests(rng: random.Random) -> dict[str, list[Request]]:
    """Return the requests that the scripts in hubbub/web/static/js/pages send."""
    period = generate_period(rng)
    single = period | {"keyword": rng.choice(KEYWORDS)}
    compared = period | {"keyword": rng.sample(KEYWORDS, 4)}
    post_filter = {"sentiment": rng.choice([None, *SENTIMENTS])} | rng.choice(
        [{}, {"order": "reach"}, {"segment": rng.choice(SEGMENTS)}]
    )
    # The keywords are statistically alike. Only the first has themes, which are slow to discover.
    first = period | {"keyword": KEYWORDS[0]}
    summary = [("report", first), ("timeline", first), ("alerts", first | {"limit": 200})]
    card_paths = ("themes", "changes", "topics", "emotions", "authors", "campaigns")
    return {
        "Overview": [
            ("overview", period | {"order": "posts", "limit": 25}),
            ("overview/totals", period),
            ("timeline", period | {"keyword": KEYWORDS[:7]}),
            ("alerts", period | {"limit": 4}),
        ],
        "Keyword: totals, chart and alerts": summary,
        "Keyword: every card": [
            *summary,
            *((path, first) for path in card_paths),
            ("posts", first | {"order": "engagement", "limit": 4}),
        ],
        "Posts": [
            ("posts", single | post_filter | {"limit": 30}),
            ("posts/count", single | post_filter | {"sentiment": None}),
            ("posts/facets", single),
            ("exclusions", single | {"limit": 1}),
        ],
        "Compare": [("timeline", compared), ("report", compared)],
        "Label": [(path, {"keyword": KEYWORDS[0]}) for path in ("labels/status", "labels/next")],
        "Status": [("status", {})],
    }


class ApiClient:
    def __init__(self, url: str) -> None:
        self._url, self._session = url, requests.Session()
        self._session.trust_env = False
        self._pool = ThreadPoolExecutor(BROWSER_CONNECTIONS)

    def send_request(self, request: Request, body: dict[str, Any] | None = None) -> Any:
        path, parameters = request
        body = {} if body is None and path == "labels/next" else body
        method = "GET" if body is None else "POST"
        response = self._session.request(
            method, f"{self._url}/api/{path}", params=parameters, json=body
        )
        response.raise_for_status()
        return response.content and response.json()

    def measure_milliseconds(self, page_requests: list[Request]) -> float:
        """Send the requests concurrently, as a browser does, and wait for the last response."""
        started_at = time.perf_counter()
        list(self._pool.map(self.send_request, page_requests))
        return 1000 * (time.perf_counter() - started_at)


def print_latencies(heading: str, latencies: dict[str, list[float]]) -> None:
    print_header(heading, "Median, ms", "95th percentile, ms")
    for name, samples in latencies.items():
        print_row(name, f"{np.median(samples):.0f}", f"{np.percentile(samples, 95):.0f}")


def benchmark_pages(client: ApiClient, load_count: int) -> None:
    keyword = {"keyword": KEYWORDS[0]}
    for question in client.send_request(("labels/next", keyword), {"count": 200}):
        client.send_request(("labels", {}), keyword | question | {"answer": "neutral"})
    rng, latencies = random.Random(3), defaultdict[str, list[float]](list)
    for _ in range(WARMUP_LOADS + load_count):
        for page, page_requests in generate_page_requests(rng).items():
            latencies[page].append(client.measure_milliseconds(page_requests))
    print_latencies("Page", {page: samples[WARMUP_LOADS:] for page, samples in latencies.items()})


def benchmark_search(client: ApiClient, search_count: int) -> None:
    """Each sample is the first page of results together with their count."""
    rng, words = random.Random(4), generate_vocabulary()
    latin_words = [word for word in words if word.isascii()]
    generators: dict[str, Callable[[], dict[str, str]]] = {
        "A common word": lambda: {"search": rng.choice(words[:100])},
        "A rare word": lambda: {"search": rng.choice(latin_words[-10_000:])},
        "A word that is in no post": lambda: {"search": rng.choice(latin_words) + "zyx"},
        "The same, in Cyrillic": lambda: {"search": rng.choice(words[9::10]) + "щъю"},
        "A rare word, most followers first": lambda: {
            "search": rng.choice(latin_words[-10_000:]),
            "order": "reach",
        },
        "Regular users, most followers first": lambda: {"segment": "regular", "order": "reach"},
    }
    latencies: dict[str, list[float]] = {name: [] for name in generators}
    for _ in range(search_count):
        for name, generate_filter in generators.items():
            parameters = {"keyword": rng.choice(KEYWORDS), "limit": 30} | generate_filter()
            page_requests = [("posts", parameters), ("posts/count", parameters)]
            latencies[name].append(client.measure_milliseconds(page_requests))
    print_latencies(f"Search of one keyword, all {DAYS} days", latencies)


def benchmark_export(home: Path) -> None:
    """Times include the command's start-up."""
    print_header("Export", "Rows", "Seconds", "Peak memory, MB")
    for export_format in ("csv", "jsonl", "parquet"):
        for fraction in (0.1, 1):
            until = (START + fraction * (END - START)).isoformat()
            command = [*HUBBUB, "export", KEYWORDS[0], "--format", export_format, "--until", until]
            started_at, peak_bytes = time.perf_counter(), 0
            with tempfile.TemporaryFile() as file:
                process = psutil.Popen(
                    command, env=build_environment(home), stdout=file, stderr=subprocess.PIPE
                )
                while process.poll() is None:
                    with suppress(psutil.Error):
                        peak_bytes = max(peak_bytes, process.memory_info().rss)
                    time.sleep(0.02)
            row_count = process.stderr.read().decode().split()[1]
            seconds = time.perf_counter() - started_at
            print_row(export_format, row_count, f"{seconds:.1f}", f"{peak_bytes / 1e6:.0f}")


def build_environment(home: Path) -> dict[str, str]:
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith("HUBBUB_")
    }
    return inherited | {"HUBBUB_HOME": str(home)}


@contextmanager
def start_dashboard(home: Path) -> Iterator[ApiClient]:
    command = [*HUBBUB, "serve", "--port", "0"]
    with subprocess.Popen(
        command, env=build_environment(home), stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            assert server.stderr
            yield ApiClient(
                next(word for word in server.stderr.readline().split() if "://" in word)
            )
        finally:
            server.terminate()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, help="keep the databases here for later runs (4 GB)")
    parser.add_argument("--mentions", type=int, default=5_000_000)
    parser.add_argument("--loads", type=int, default=60, help="per page; searches get a third")
    parser.add_argument("--only", choices=["pages", "search", "export"])
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as temporary_directory:
        home = (arguments.home or Path(temporary_directory)).resolve()
        if arguments.only != "export":
            with open_context(Settings(home=home, database_url=None, kafka=None)) as context:
                populate_database(context, arguments.mentions)
                started_at = time.perf_counter()
                block_count = update_search_index(context)  # also warms the disk cache
                print(
                    f"Built {block_count} index blocks in {time.perf_counter() - started_at:.0f} s."
                )
                if arguments.only != "search":
                    list_themes(context, MentionFilter(KEYWORDS[:1]))
                with start_dashboard(home) as client:
                    if arguments.only != "search":
                        benchmark_pages(client, arguments.loads)
                    if arguments.only != "pages":
                        benchmark_search(client, arguments.loads // 3)
        if arguments.only in (None, "export"):
            with open_context(
                Settings(home=home / "export", database_url=None, kafka=None)
            ) as context:
                populate_database(context, arguments.mentions // 5, KEYWORDS[:1])
                benchmark_export(home / "export")


if __name__ == "__main__":
    main()
