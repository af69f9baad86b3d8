"""End-to-end replays: segment counts of real files, memory by file size, and many keywords.

    python -m benchmarks.archives_replay --data DIR [counts] [memory] [keywords]

The memory part writes 2 GB to the temporary directory.
"""

import argparse
import gzip
import json
import os
import tempfile
import time
from contextlib import contextmanager
from itertools import cycle, product
from pathlib import Path

import msgspec

from benchmarks.archives import (
    LINES,
    NAMES,
    generate_other_keywords,
    generate_posts,
    load_real_texts,
)
from benchmarks.tables import print_header, print_row
from devtools.archive_formats import FORMAT_WRITERS
from devtools.archives import FIRST_ID
from devtools.command import Hubbub
from devtools.postgres import (
    create_accessible_directory,
    create_database,
    drop_database,
    run_temporary_postgres,
)
from hubbub.posts import SEGMENTS, Keyword
from hubbub.settings import Settings
from hubbub.storage.database import open_database
from hubbub.storage.keywords import track_keyword

WITHOUT_FOLLOWERS = {
    "../labelled/en/us_airline/Tweets.csv": 14_485,
    "../labelled/en/sanders/full-corpus.csv": 5_113,
}


@contextmanager
def create_empty_instance(server):
    url = create_database(server)
    with create_accessible_directory() as home:
        yield Hubbub({"HUBBUB_HOME": str(home), "HUBBUB_DATABASE_URL": url}, home)
    drop_database(server, url)


def run_replay(hubbub, *arguments):
    """Return the resource usage of the process."""
    process = hubbub.start("replay", *arguments, "--model", "fast")
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, process.log.read_text()
    return usage


def count_stored_posts(hubbub):
    rows = hubbub.read_rows(
        "sql", "SELECT segment, sum(posts) AS n FROM sentiment_by_segment GROUP BY 1"
    )
    return dict.fromkeys(SEGMENTS, 0) | {row["segment"]: int(row["n"]) for row in rows}


def benchmark_counts(server, data):
    expected = json.loads((data / "archives/expected.json").read_text())
    for name, posts in WITHOUT_FOLLOWERS.items():
        expected[name] = dict.fromkeys(SEGMENTS, 0) | {"unknown": posts}
    print_header("File", *SEGMENTS, "As expected")
    for name, expected_counts in expected.items():
        with create_empty_instance(server) as hubbub:
            run_replay(hubbub, data / "archives" / name, "--as", "Test")
            stored_counts = count_stored_posts(hubbub)
        cells = (f"{count:,}" for count in stored_counts.values())
        print_row(Path(name).name, *cells, "yes" if stored_counts == expected_counts else "NO")


def write_large_archive(path, data, size, as_array):
    """Repeat real tweets, each with a distinct id and text. Return their count."""
    with gzip.open(data / "archives/v1_uk_election.jsonl.gz") as lines, path.open("wb") as file:
        file.write(b"[" * as_array)
        for number, line in enumerate(cycle(lines.readlines(5 << 20)), 1):
            tweet = msgspec.json.decode(line)
            tweet["id_str"] = str(FIRST_ID + number)
            tweet.get("retweeted_status", tweet)["text"] += f" {number}"
            file.write(msgspec.json.encode(tweet))
            if file.tell() >= size:
                file.write(b"]" * as_array)
                return number
            file.write(b"," if as_array else b"\n")
    raise ValueError("no tweets")


def benchmark_memory(server, data):
    print_header("Layout", "Peak at 200 MB", "Peak at 2 GB", "Ratio")
    for layout in ("lines", "one array"):
        peaks = []
        for size in (200 * 10**6, 2 * 10**9):
            with tempfile.NamedTemporaryFile() as file, create_empty_instance(server) as hubbub:
                posts = write_large_archive(Path(file.name), data, size, layout == "one array")
                peaks.append(run_replay(hubbub, file.name, "--as", "Test").ru_maxrss / 1024)
                assert sum(count_stored_posts(hubbub).values()) == posts
        small, large = peaks
        print_row(layout, f"{small:.0f} MB", f"{large:.0f} MB", f"{large / small:.2f}")


def benchmark_keywords(server, data):
    print_header("Posts", "1 keyword", "1,000 keywords", "Ratio", "Ratio of CPU time")
    for (lang, name), count in product(NAMES.items(), (50_000, 400_000)):
        texts, runs = load_real_texts(data, lang), []
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(
                FORMAT_WRITERS[LINES].write(generate_posts(texts, lang, 0.2, count))
            )
            for others in (0, 999):
                with create_empty_instance(server) as hubbub:
                    url = hubbub.env["HUBBUB_DATABASE_URL"]
                    with open_database(
                        Settings(home=Path(hubbub.env["HUBBUB_HOME"]), database_url=url)
                    ) as database:
                        for keyword in [Keyword(name), *generate_other_keywords(texts, others)]:
                            track_keyword(database, keyword)
                    started = time.perf_counter()
                    usage = run_replay(hubbub, file.name)
                    runs.append((time.perf_counter() - started, usage.ru_utime + usage.ru_stime))
        (one, one_cpu), (many, many_cpu) = runs
        ratios = f"{many / one:.2f}", f"{many_cpu / one_cpu:.2f}"
        print_row(f"{count:,} {lang}", f"{one:.1f} s", f"{many:.1f} s", *ratios)


def main():
    # A child's peak memory starts from its parent's, so the part that grows this process is last.
    parts = {"counts": benchmark_counts, "memory": benchmark_memory, "keywords": benchmark_keywords}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    with run_temporary_postgres() as server:
        for part in arguments.parts:
            parts[part](server, arguments.data)
            print()


if __name__ == "__main__":
    main()
