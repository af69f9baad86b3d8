"""Generates (post, sentiment) pairs for `store_labeled_posts`."""

from datetime import UTC, datetime, timedelta
from random import Random

import numpy as np

from benchmarks.traffic import VOCABULARY, generate_texts, simulate_posts
from devtools.support import NOON, build_post, execute_sql
from hubbub.posts import SENTIMENTS

MONDAY = datetime(2026, 3, 2, tzinfo=UTC)
CAMPAIGN_TEXT = "Everyone must boycott Nimbus because the studio cheated its loyal fans again"


def disable_theme_discovery(database):
    """Mark discovery as done for the stored keywords, so that the encoder is not loaded."""
    execute_sql(database, "INSERT INTO theme_vocabularies SELECT id, '{}', 1000000 FROM keywords")


def generate_traffic(seed, per_hour, days, incident=None):
    """Return simulated traffic from MONDAY on, in time order."""
    posts = simulate_posts(np.random.default_rng(seed), per_hour, days, incident)
    rows = np.argsort(posts.hour)
    rows = rows[posts.hour[rows] < 24 * days]
    return [
        (
            build_post(
                row,
                text,
                posted_at=MONDAY + timedelta(hours=posts.hour[row]),
                followers=min(int(posts.followers[row]), 50_000),
                is_repost=bool(posts.original[row] != row),
            ),
            "negative" if posts.negative[row] else "neutral",
        )
        for row, text in zip(rows.tolist(), generate_texts(posts, rows), strict=True)
    ]


def generate_population(size, first_index=0, start=NOON, **fields):
    """Return posts a minute apart, each ending in its true label. The model misses negatives."""
    random, pairs = Random(first_index), []
    for offset in range(size):
        [y_true] = random.choices(SENTIMENTS, [6, 2, 2])
        y_pred = "neutral" if y_true == "negative" and random.random() < 0.5 else y_true
        values = {"posted_at": start + timedelta(minutes=offset), "followers": 9 + offset % 10 * 60}
        index = first_index + offset
        post_id = 1861234567890123457 + 7919 * index
        pairs.append((build_post(post_id, f"Post {index} is {y_true}", **values | fields), y_pred))
    return pairs


def get_true_label(text):
    return text.split()[-1]


def compute_true_net(pairs):
    return sum(SENTIMENTS.index(get_true_label(post.text)) - 1 for post, _ in pairs) / len(pairs)


def generate_unrelated_posts(
    count, suffix="", first_id=0, sentiment="neutral", interval_minutes=10, **fields
):
    random = Random(first_id)
    return [
        (
            build_post(
                first_id + index,
                " ".join(["Nimbus", *random.choices(VOCABULARY[:300], k=10), suffix]),
                **{
                    "posted_at": NOON + timedelta(minutes=interval_minutes * index),
                    "followers": 100,
                }
                | fields,
            ),
            sentiment,
        )
        for index in range(count)
    ]


def generate_copies(count, text=CAMPAIGN_TEXT, **fields):
    """Return a burst of variants of `text`, each with another handle, word and link."""
    return [
        (
            build_post(
                f"c{index}",
                f"@u{index} {text} {VOCABULARY[-index]} https://t.example/{index}",
                posted_at=NOON + timedelta(days=1, minutes=21, seconds=index / 2),
                **fields,
            ),
            "negative",
        )
        for index in range(count)
    ]
