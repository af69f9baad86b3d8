"""Parses a feed into posts, and detects which entries are new or edited."""

import calendar
import io
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any
from urllib.parse import urljoin

import feedparser

from hubbub.errors import InvalidInputError
from hubbub.ingest.normalization import MAX_TEXT_LENGTH, MIN_YEAR, build_post
from hubbub.ingest.sources.html_text import extract_text
from hubbub.ingest.sources.rss.fetcher import FeedResponse
from hubbub.ingest.sources.rss.state import EntryState
from hubbub.posts import Post
from hubbub.time_parsing import to_microseconds

PLATFORM = "rss"
MAX_TITLE_LENGTH = 300
# Text in another encoding has far fewer valid non-ASCII UTF-8 sequences per invalid one.
MIN_VALID_UTF8_RATIO = 3

# feedparser fails on the whole document for a reference to a character that does not exist.
_CHARACTER_REFERENCE = re.compile(rb"&#(?:[xX]([0-9a-fA-F]+)|([0-9]+));")


@dataclass(frozen=True)
class ParsedFeed:
    url: str  # as the user gave it; it prefixes the post ids, and survives redirects
    base_url: str
    title: str | None
    language: str | None
    ttl_seconds: int
    entries: list[Any]

    def decode_entry(
        self, entry: Any, known: Mapping[str, EntryState], now: datetime
    ) -> tuple[Post, EntryState]:
        """Return the whole article, with its title as the first paragraph."""
        title = " ".join(_get_text(entry.get("title_detail")).split())[:MAX_TITLE_LENGTH]
        details = [*entry.get("content", ()), entry.get("summary_detail")]
        body = max(map(_get_text, details), key=len)
        if not (title or body):
            raise ValueError("the entry has no title and no text")
        text = "\n\n".join(dict.fromkeys(filter(None, [title, body])))[:MAX_TEXT_LENGTH]
        link = urljoin(self.base_url, entry.get("link")) if entry.get("link") else ""
        entry_id = entry.get("id") or link or f"{title or body} {entry.get('published')}"
        post_id = f"{compute_digest(self.url)}-{compute_digest(entry_id)}"

        text_digest = compute_digest(text)
        state = known.get(post_id) or EntryState(text_digest, 0, now)
        if state.text_digest != text_digest:
            state = EntryState(text_digest, to_microseconds(now), state.first_seen_at)
        languages = (detail.get("language") for detail in details if detail)
        post = build_post(
            PLATFORM,
            post_id,
            min(_get_time(entry) or state.first_seen_at, state.first_seen_at),
            text,
            entry.get("author") or self.title,
            None,
            next(filter(None, languages), self.language),
            link if link.startswith(("https://", "http://")) else None,
        )
        post.revision = state.revision
        return post, state


def parse_feed(url: str, response: FeedResponse) -> ParsedFeed:
    """A malformed feed still yields its usable entries. Raises if the body is no feed at all."""
    body = _CHARACTER_REFERENCE.sub(_drop_invalid_reference, _repair_utf8(response.body or b""))
    # A file object, because feedparser would open bytes or a string as a path or URL.
    parsed = feedparser.parse(
        io.BytesIO(body),
        response_headers={"content-type": response.headers.get("Content-Type", "application/xml")},
        sanitize_html=False,  # the markup is discarded
        resolve_relative_uris=False,
    )
    if not (parsed.get("version") or parsed.entries):
        raise InvalidInputError("The response is not an RSS or Atom feed")
    title = " ".join(_get_text(parsed.feed.get("title_detail")).split())[:MAX_TITLE_LENGTH]
    ttl_minutes = parsed.feed.get("ttl", "")
    ttl_seconds = 60 * int(ttl_minutes) if re.fullmatch(r"[0-9]{1,9}", ttl_minutes) else 0
    language = parsed.feed.get("language")
    return ParsedFeed(url, response.url, title or None, language, ttl_seconds, parsed.entries)


def compute_digest(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def _repair_utf8(body: bytes) -> bytes:
    """For one truncated character, feedparser would read a whole UTF-8 feed as windows-1252."""
    text = body.decode(errors="replace")
    invalid_count = text.count("\ufffd")
    valid_count = len(text) - len(text.encode("ascii", "ignore")) - invalid_count
    return text.encode() if 0 < invalid_count * MIN_VALID_UTF8_RATIO <= valid_count else body


def _drop_invalid_reference(match: re.Match[bytes]) -> bytes:
    digits = (match[1] or match[2]).lstrip(b"0")[:9] or b"0"
    code = int(digits, 16 if match[1] else 10)
    return match[0] if 0 < code < 0xD800 or 0xDFFF < code <= 0x10FFFF else b""


def _get_text(detail: Mapping[str, str] | None) -> str:
    value = (detail.get("value") or "") if detail else ""
    text = extract_text(value) if detail and "html" in detail.get("type", "") else value.strip()
    return text.replace("\0", "")


def _get_time(entry: Any) -> datetime | None:
    for name in ("published_parsed", "updated_parsed"):
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            # dict's own lookup: feedparser's falls back between the two, with a warning.
            timestamp = datetime.fromtimestamp(calendar.timegm(dict.__getitem__(entry, name)), UTC)
            if timestamp.year >= MIN_YEAR:
                return timestamp
    return None
