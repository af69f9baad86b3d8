"""Synthetic archives of any size. Every text is distinct, so caches cannot skew a run."""

import gzip
from datetime import UTC, datetime, timedelta
from random import Random

import msgspec

START = datetime(2026, 3, 2, tzinfo=UTC)
FIRST_ID = 1_900_000_000_000_000_000
WORDS = """love hate great awful boring brilliant film tonight saw the a was is not so really cast
    ending music ticket cinema friday with my and but never again best worst :) :( 😍"""


def generate_texts(random):
    words = WORDS.split()
    while True:
        yield " ".join(random.choices(words, k=random.randint(6, 20)))


def generate_spliced_texts(path, seed=0):
    """Yield endless texts: the first half of one line of a gzip file, the second of another."""
    with gzip.open(path, "rt", encoding="utf-8") as file:
        lines = [line.split() for line in file]
    random = Random(seed)
    while True:
        first, second = random.choices(lines, k=2)
        yield " ".join(first[: len(first) // 2] + second[len(second) // 2 :])


def generate_tweets(count, seed=0, texts=None, interval_seconds=1.0, keyword="Nimbus"):
    """Yield Twitter v1.1 posts that all mention the keyword, oldest first."""
    random = Random(seed)
    texts = texts or generate_texts(random)
    for number in range(count):
        account = random.randrange(max(count // 3, 1))
        posted_at = START + timedelta(seconds=number * interval_seconds)
        yield {
            "created_at": f"{posted_at:%a %b %d %H:%M:%S} +0000 {posted_at.year}",
            "id_str": str(FIRST_ID + number * 1000 + random.randrange(1000)),
            "text": f"{keyword} {next(texts)} {number}",
            "lang": "en",
            "user": {
                "screen_name": f"account_{account}",
                "followers_count": int(random.lognormvariate(5.8, 1.7)),
            },
        }


def write_lines(path, records):
    encoder = msgspec.json.Encoder()
    with path.open("wb") as file:
        file.writelines(encoder.encode(record) + b"\n" for record in records)
    return path
