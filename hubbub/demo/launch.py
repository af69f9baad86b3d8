"""The launch week of a film that does not exist, as an archive of Twitter v1.1 posts."""

import json
import math
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

from hubbub.demo.phrases import PHRASES
from hubbub.posts import Keyword

FILM = Keyword("Orbital Orchard", '"Orbital Orchard" OR #OrbitalOrchard OR "Орбитальный сад"')
COMPETITOR = Keyword("Paper Tides")  # opens in the same week, with lower volume and sentiment
TITLES = {
    "en": ["Orbital Orchard", "Orbital Orchard", "#OrbitalOrchard"],
    "de": ["Orbital Orchard", "#OrbitalOrchard"],
    "ru": ["«Орбитальный сад»"],
}
MONDAY = datetime(2026, 3, 2, tzinfo=UTC)
POSTS_PER_HOUR = (20, 22, 25, 29, 34, 35, 32)  # by day; the film opens on Friday
# On Saturday afternoon, cinemas add a surcharge.
BACKLASH_START = MONDAY + timedelta(days=5, hours=14)
BACKLASH_POSTS_PER_HOUR = (170, 210, 130, 70, 35, 15)
REPOST_SHARE = 0.25
# On Wednesday, someone pays for praise.
CAMPAIGN_START = MONDAY + timedelta(days=2, hours=9)
CAMPAIGN = "Do not miss {film}, the must-see family event of the spring! Book your seats today"


def write_archive(path: Path) -> None:
    lines = (json.dumps(post, ensure_ascii=False) + "\n" for post in _generate_posts(Random(1)))
    path.write_text("".join(lines), encoding="utf-8")


def _generate_posts(random: Random) -> Iterator[dict[str, Any]]:
    accounts = [_build_account(number, random) for number in range(2500)]
    originals: dict[tuple[str, str], list[dict[str, Any]]] = {}
    for number, (timestamp, mood, film) in enumerate(sorted(_generate_schedule(random))):
        post = {
            # Not a number, so that no URL of a real post is derived from it.
            "id_str": f"demo-{number}",
            "created_at": timestamp.isoformat(timespec="seconds"),
            "user": random.choice(accounts),
        }
        recent = originals.setdefault((mood, film), [])[-30:]
        if mood == "campaign":
            yield post | {"text": CAMPAIGN.format(film=film), "lang": "en"}
        elif recent and random.random() < REPOST_SHARE:
            reach = [math.sqrt(p["user"].get("followers_count", 0) + 1) for p in recent]
            [original] = random.choices(recent, reach)
            text = f"RT @{original['user']['screen_name']}: {original['text']}"
            yield post | {"text": text, "lang": original["lang"], "retweeted_status": original}
        else:
            [lang] = random.choices(["en", "de", "ru"], [6, 2, 2])
            title = random.choice(TITLES[lang]) if film == FILM.name else film
            post |= {"text": _build_text(title, lang, mood, random), "lang": lang}
            originals[mood, film].append(post)
            yield post


def _generate_schedule(random: Random) -> Iterator[tuple[datetime, str, str]]:
    """When each post was written, its mood, and the film that it is about."""
    for hour in range(7 * 24):
        daily_factor = 1 + 0.6 * math.cos(2 * math.pi * (hour - 18) / 24)
        positive_weight = 35 + hour / 10  # it grows as people see the film
        for film, rate, weights in [
            (FILM.name, POSTS_PER_HOUR[hour // 24], [positive_weight, 42, 12]),
            (COMPETITOR.name, 8, [25.0, 48, 27]),
        ]:
            for _ in range(round(rate * daily_factor * random.uniform(0.85, 1.15))):
                [mood] = random.choices(["positive", "neutral", "negative"], weights)
                yield MONDAY + timedelta(hours=hour + random.random()), mood, film
    for hour, posts in enumerate(BACKLASH_POSTS_PER_HOUR):
        for _ in range(posts):
            yield BACKLASH_START + timedelta(hours=hour + random.random()), "backlash", FILM.name
    for _ in range(60):
        yield CAMPAIGN_START + timedelta(hours=12 * random.random()), "campaign", FILM.name


def _build_account(number: int, random: Random) -> dict[str, Any]:
    account: dict[str, Any] = {"screen_name": f"demo_account_{number}"}
    if random.random() > 0.02:
        account["followers_count"] = int(random.lognormvariate(5.9, 1.8))
    return account


def _build_text(title: str, lang: str, mood: str, random: Random) -> str:
    phrases = PHRASES[lang]
    parts = [
        random.choice(phrases.remarks[mood]),
        *random.sample(phrases.details[mood], random.randint(1, 2)),
        *random.sample(phrases.asides, 2),
    ]
    return " ".join(parts).format(film=title, n=random.randint(2, 14))
