"""A web server with RSS and Atom feeds, and the ways in which real ones misbehave."""

import asyncio
import gzip
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from itertools import count
from xml.sax.saxutils import escape

from aiohttp import web

from hubbub.ingest.sources.rss.entries import compute_digest
from tests.fakes.base import FakeServer


@dataclass
class FakeFeed:
    entries: list = field(default_factory=list)
    window_size: int = 1000
    validators: tuple = ("ETag", "Last-Modified")
    encoding: str = "utf-8"  # declared only in the XML header
    channel_xml: str = ""
    version: int = 0
    respond: object = None  # an async function that replaces the feed's response


class RssServer(FakeServer):
    source = "rss"
    has_followers = False
    fatal_statuses = ()
    is_polled = True
    field_paths = ("guid", "title", "link", "pubDate", "author", "description")

    def __init__(self):
        self.feeds = {"main": FakeFeed()}
        self.statuses = []
        self._numbers = count(1)
        super().__init__()
        self.env = {"HUBBUB_RSS_FEEDS": self.get_url(), "HUBBUB_RSS_POLL_SECONDS": "10"}

    def get_routes(self):
        return [web.get("/feeds/{name}", self._get_feed)]

    def get_url(self, name="main"):
        return f"{self.url}/feeds/{name}"

    def add_feed(self, name, **fields):
        self.feeds[name] = FakeFeed(**fields)
        return self.get_url(name)

    def count_polls(self, name="main"):
        return len(self.get_queries(f"/feeds/{name}"))

    def create_post(self, text, followers=None, overrides=None, name="main", age_seconds=0):
        """Returns the id that Hubbub gives the entry. An override of None omits the element."""
        with self.lock:
            guid = f"entry-{next(self._numbers)}"
            published_at = datetime.now(UTC) - timedelta(seconds=age_seconds)
            entry = {"guid": guid, "title": text, "link": f"https://news.example/{guid}"}
            entry |= {"pubDate": format_datetime(published_at)} | (overrides or {})
            self.feeds[name].entries.append(entry)
            self.feeds[name].version += 1
        return f"{compute_digest(self.get_url(name))}-{compute_digest(guid)}"

    def edit_post(self, post_id, text):
        feed = self.feeds["main"]
        with self.lock:
            [entry] = [e for e in feed.entries if post_id.endswith(compute_digest(e["guid"]))]
            entry["title"] = text
            feed.version += 1

    def send_malformed_record(self):
        self.create_post("")

    async def _get_feed(self, request):
        feed = self.feeds[request.match_info["name"]]
        if feed.respond:
            return await feed.respond(request)
        if (error := await self.apply_failures(request)) is not None:
            return error
        with self.lock:
            modified_at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=feed.version)
            validators = {
                "ETag": ("If-None-Match", f'W/"{feed.version}"'),
                "Last-Modified": ("If-Modified-Since", format_datetime(modified_at, usegmt=True)),
            }
            headers = {name: validators[name][1] for name in feed.validators}
            conditions = [validators[name] for name in feed.validators]
            is_unchanged = any(request.headers.get(name) == value for name, value in conditions)
            self.statuses.append(304 if is_unchanged else 200)
            if is_unchanged:
                return web.Response(status=304, headers=headers)
            body = gzip.compress(_render_feed(feed), compresslevel=1)
        headers |= {"Content-Encoding": "gzip", "Content-Type": "text/xml"}
        return web.Response(body=body, headers=headers)


def _render_feed(feed):
    items = "".join(
        "<item>"
        + "".join(f"<{k}>{escape(str(v))}</{k}>" for k, v in entry.items() if v is not None)
        + "</item>"
        for entry in reversed(feed.entries[-feed.window_size :])
    )
    header = f'<?xml version="1.0" encoding="{feed.encoding}"?><rss version="2.0">'
    channel = f"<channel><title>The Daily Cloud</title>{feed.channel_xml}{items}</channel>"
    return f"{header}{channel}</rss>".encode(feed.encoding, "xmlcharrefreplace")


def respond_with(status=200, **options):
    async def respond(request):
        return web.Response(status=status, **options)

    return respond


async def respond_never(request):
    await asyncio.Future()


def respond_endlessly(chunk, delay_seconds):
    async def respond(request):
        response = web.StreamResponse()
        await response.prepare(request)
        while True:
            await response.write(chunk)
            await asyncio.sleep(delay_seconds)

    return respond
