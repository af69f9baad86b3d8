"""A fake Jetstream that is fast enough to measure against, in a process of its own."""

import asyncio
import time
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random

import msgspec
from aiohttp import web

from devtools.archives import generate_spliced_texts
from hubbub.posts import Keyword

LANGUAGES = {"en": 0.7, "de": 0.15, "ru": 0.15}
DISTINCT_TEXT_COUNT = 100_000
DELETE_EVERY = 20
LOOKUP_SECONDS = 0.1
EVENT_BATCH_SIZE = 200

_HEAD = (
    b'{"did":"did:plc:%024d","time_us":%d,"kind":"commit","commit":{"rev":"3lbqk2mwxzs2a",'
    b'"collection":"app.bsky.feed.post","rkey":"%013d",'
)
_DELETE = _HEAD + b'"operation":"delete"}}'
_LINK = b'{"cid":"bafyrei%s","uri":"at://did:plc:%s/app.bsky.feed.post/3lbqk2mwxzs2a"}' % (
    b"a" * 52,
    b"b" * 24,
)
_POST = _HEAD + (
    b'"operation":"create","record":{"$type":"app.bsky.feed.post","langs":["%%s"],"text":%%s,'
    b'"createdAt":"2099-01-01T00:00:00.000Z","reply":{"parent":%s,"root":%s}},"cid":"bafyrei%s"}}'
) % (_LINK, _LINK, b"c" * 52)


def build_keywords():
    """Return 100 keywords: words, phrases, queries, and Russian names with inflections."""
    stems = [
        a + b + "ix" for a in ("Zor", "Quel", "Vant", "Myr", "Thal") for b in "abdegklmnoprstuvwxyz"
    ]
    russian = ["Каравелла", "Бригантина", "Астролябия", "Флотилия", "Гаубица"]
    return [
        *map(Keyword, stems[:50]),
        *(Keyword(f"The {stem} Affair") for stem in stems[50:75]),
        *(Keyword(stem, f"({stem} OR #{stem}Movie) -zzspam") for stem in stems[75:95]),
        *map(Keyword, russian),
    ]


@dataclass(frozen=True)
class Load:
    events: int
    per_second: float | None  # None: as fast as they are read
    match_every: int

    @property
    def matches(self):
        return self.events // self.match_every


def serve_firehose(listener, data: Path, load: Load):
    """A post's time is when it was due, so backpressure counts toward the latency."""
    random, names = Random(0), [keyword.name for keyword in build_keywords()]
    texts = [
        (lang.encode(), msgspec.json.encode(text))
        for lang, share in LANGUAGES.items()
        for text in islice(
            generate_spliced_texts(data / "unlabelled" / f"{lang}.txt.gz"),
            int(DISTINCT_TEXT_COUNT * share),
        )
    ]
    random.shuffle(texts)

    def build_frame(number, timestamp):
        head = (number, int(timestamp * 1e6), number)
        lang, text = texts[number * 7919 % len(texts)]
        if (number + 1) % load.match_every == 0:
            text = b'"%s %s' % (random.choice(names).encode(), text[1:])
        event = _DELETE % head if number % DELETE_EVERY == 0 else _POST % (*head, lang, text)
        return b"\x81\x7e" + len(event).to_bytes(2) + event

    async def subscribe(request):
        socket = web.WebSocketResponse()
        writer = await socket.prepare(request)
        started_at = time.time()
        for first in range(0, load.events, EVENT_BATCH_SIZE):
            due = started_at + first / load.per_second if load.per_second else time.time()
            await asyncio.sleep(due - time.time())
            numbers = range(first, first + EVENT_BATCH_SIZE)
            request.transport.write(b"".join(build_frame(number, due) for number in numbers))
            await writer.drain()
        async for _ in socket:
            pass
        return socket

    async def get_profiles(request):
        await asyncio.sleep(LOOKUP_SECONDS)
        profiles = [{"did": did, "followersCount": 100} for did in request.query.getall("actors")]
        return web.json_response({"profiles": profiles})

    app = web.Application()
    app.router.add_get("/subscribe", subscribe)
    app.router.add_get("/xrpc/app.bsky.actor.getProfiles", get_profiles)
    web.run_app(app, sock=listener, print=None, access_log=None)
