"""Measures archive reading and keyword matching on one core.

    python -m benchmarks.archives --data DIR [--only WORD]

The texts are real posts from DIR/unlabelled, each made distinct. A rate is posts per second of
CPU time, the best of three runs, so other work on the machine changes it little.
"""

import argparse
import bz2
import gc
import gzip
import lzma
import random
import re
import tempfile
import time
from collections import Counter
from compression import zstd
from datetime import timedelta
from pathlib import Path

import msgspec

from benchmarks.tables import print_header, print_row
from devtools.archive_formats import FORMAT_WRITERS, encode_csv
from devtools.archives import FIRST_ID, START
from hubbub.fileio.encoding import read_lines
from hubbub.ingest.archives.chunking import CHUNK_SIZE
from hubbub.ingest.archives.reader import read_archives
from hubbub.ingest.keyword_matcher import FixedKeywordMatcher, KeywordMatcher
from hubbub.posts import Keyword, Post

POSTS = 50_000
NAMES = {"en": "Doctor Strange", "de": "Die Brücke", "ru": "Дюна"}
LINES, CSV = "Twitter v1.1, lines", "Kaggle, CSV"
COMPRESSORS = {
    "gzip": lambda data: gzip.compress(data, 6),
    "zstd": zstd.compress,
    "xz": lambda data: lzma.compress(data, preset=1),
    "bzip2": bz2.compress,
}


def load_real_texts(data: Path, lang: str) -> list[str]:
    return [line for line in read_lines(data / f"unlabelled/{lang}.txt.gz") if line.strip()]


def generate_posts(
    texts: list[str], lang: str, match_fraction: float = 1.0, count: int = POSTS
) -> list[Post]:
    """Return one post per second, a third of them reposts, with the name at a random position."""
    generator, posts = random.Random(0), []
    for number in range(count):
        words = generator.choice(texts).split()
        if generator.random() < match_fraction:
            words.insert(generator.randint(0, len(words)), NAMES[lang])
        posted_at, text = START + timedelta(seconds=number), " ".join([*words, str(number)])
        post = Post(
            "x", str(FIRST_ID + number * 1001), posted_at, text, f"fan_{number}", number, lang
        )
        if number % 3 == 0:
            post.is_repost, post.repost_of = True, str(FIRST_ID - number * 1001)
        posts.append(post)
    return posts


def measure_best_time(work) -> tuple[float, int]:
    """Return the least CPU time of three runs of `work`, and its result."""
    gc.collect()
    gc.freeze()  # as a replay does
    runs = []
    for _ in range(3):
        started = time.process_time()
        count = work()
        runs.append((time.process_time() - started, count))
    return min(runs)


def iter_file_builders(posts: dict[str, list[Post]]):
    """Yield each file's title and a function that builds its content."""
    for name, writer in FORMAT_WRITERS.items():
        yield name, lambda writer=writer: writer.write(posts["en"])
    for name, pack in COMPRESSORS.items():
        yield f"{LINES}, {name}", lambda pack=pack: pack(FORMAT_WRITERS[LINES].write(posts["en"]))
    for name, lang, encoding in [
        *((LINES, lang, "utf-8") for lang in ("de", "ru")),
        *((CSV, "de", "cp1252"), (CSV, "ru", "utf-8"), (CSV, "ru", "cp1251")),
        (CSV, "ru", "utf-16"),
    ]:

        def encode_file(name=name, lang=lang, encoding=encoding):
            return FORMAT_WRITERS[name].write(posts[lang]).decode().encode(encoding, "replace")

        yield f"{name}, {lang} in {encoding}", encode_file


def measure_read_time(content: bytes) -> tuple[float, int]:
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(content)
        return measure_best_time(
            lambda: sum([*map(type, chunk)].count(Post) for chunk in read_archives([file.name]))
        )


def benchmark_reading(data: Path, texts: dict[str, list[str]], only: str) -> None:
    def load_real_tweets():
        return gzip.decompress((data / "archives/v1_uk_election.jsonl.gz").read_bytes())

    def build_pandas_csv():
        tweets = map(msgspec.json.decode, load_real_tweets().splitlines()[:2000])
        names = ("created_at", "id_str", "text", "user", "retweeted_status", "lang")
        return encode_csv({name: tweet.get(name) for name in names} for tweet in tweets)

    posts = {lang: generate_posts(texts[lang], lang) for lang in NAMES}
    real = [
        ("Real v1.1 stream, every field", load_real_tweets),
        ("Real v1.1 through pandas, dicts in cells", build_pandas_csv),
        ("Real Kaggle CSV, 16 columns", (data / "archives/kaggle_vaccine.csv").read_bytes),
    ]
    print_header("File", "Bytes per post", "Posts/s")
    for title, make in [*real, *iter_file_builders(posts)]:
        if re.search(only, title):
            seconds, found = measure_read_time(content := make())
            assert found == POSTS or title.startswith("Real"), (title, found)
            print_row(title, f"{len(content) / found:,.0f}", _format_rate(found, seconds))


def generate_other_keywords(texts: list[str], count: int) -> list[Keyword]:
    """Return names of one or two rare words from `texts`, so that some posts match."""
    seen = Counter(word for text in texts for word in re.findall(r"[^\W\d_]{5,}", text))
    generator = random.Random(0)
    words = generator.sample(sorted(word for word, times in seen.items() if times == 1), 2 * count)
    return [Keyword(" ".join(words[2 * n : 2 * n + 1 + n % 2])) for n in range(count)]


def benchmark_matching(texts: dict[str, list[str]]) -> None:
    def measure_matching(matcher, posts):
        chunks = [posts[first : first + CHUNK_SIZE] for first in range(0, POSTS, CHUNK_SIZE)]
        return measure_best_time(lambda: sum(len(matcher.match_events(chunk)) for chunk in chunks))

    print_header(
        "Text", "`--as`", "1 keyword", "1,000 keywords", "Mentions", "Ratio", "With reading"
    )
    for lang, name in NAMES.items():
        many = [Keyword(name), *generate_other_keywords(texts[lang], 999)]
        matchers = (FixedKeywordMatcher(name), KeywordMatcher(many[:1]), KeywordMatcher(many))
        for share in (1.0, 0.01):
            posts = generate_posts(texts[lang], lang, share)
            times, counts = zip(
                *(measure_matching(matcher, posts) for matcher in matchers), strict=True
            )
            read, _ = measure_read_time(FORMAT_WRITERS[LINES].write(posts))
            print_row(
                f"{lang}, {share:.0%} name it",
                *(_format_rate(POSTS, seconds) for seconds in times),
                f"{counts[1]:,} and {counts[2]:,}",
                f"{times[2] / times[1]:.2f}",
                f"{(read + times[2]) / (read + times[1]):.2f}",
            )


def _format_rate(posts: int, seconds: float) -> str:
    return f"{round(posts / seconds, -3):,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", default="", help="a pattern for file titles, or 'matching'")
    arguments = parser.parse_args()
    texts = {lang: load_real_texts(arguments.data, lang) for lang in NAMES}
    if arguments.only != "matching":
        benchmark_reading(arguments.data, texts, arguments.only)
    if arguments.only in ("", "matching"):
        benchmark_matching(texts)


if __name__ == "__main__":
    main()
