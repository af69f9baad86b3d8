"""Mastodon statuses, as its API gives them."""

import re

from msgspec import Struct

from hubbub.ingest.date_parser import parse_source_time
from hubbub.ingest.decoders.base import Decoder, JsonObject
from hubbub.ingest.normalization import (
    RawCount,
    build_post,
    convert_html_to_text,
    mark_repost,
    set_engagement,
)
from hubbub.posts import Event

# Mastodon prepends this fallback link to a quote post, for clients that cannot render quotes.
_QUOTE_FALLBACK = re.compile(r'<p class="quote-inline">.{0,2000}?</p>')
_HOST = re.compile(r"https?://([^/]+)")


class _Account(Struct, gc=False):
    acct: str
    url: str | None = None
    followers_count: RawCount = None  # -1 where the account hides it


class Status(Struct, gc=False):
    uri: str  # the same on every server, which `id` is not
    created_at: str | int | float
    account: _Account
    content: str | None = None
    spoiler_text: str | None = None
    language: str | None = None
    url: str | None = None
    edited_at: str | None = None
    visibility: str | None = None
    favourites_count: RawCount = None
    reblogs_count: RawCount = None
    replies_count: RawCount = None
    reblog: Status | None = None


def matches_schema(fields: JsonObject) -> bool:
    return "content" in fields and isinstance(fields.get("account"), dict)


def decode_events(status: Status) -> list[Event]:
    original = status.reblog or status
    if original.visibility in ("private", "direct"):
        return []
    text = build_status_text(original.content, original.spoiler_text)
    post = build_post(
        "mastodon",
        status.uri,
        parse_source_time(status.created_at),
        text,
        _get_handle(status.account),
        status.account.followers_count,
        original.language,
        original.url,
    )
    set_engagement(post, status.favourites_count, status.reblogs_count, status.replies_count)
    if status.reblog:
        mark_repost(post, original.uri)
    post.revision = get_revision(original.edited_at)
    return [post]


def build_status_text(content: str | None, content_warning: str | None) -> str:
    if content and "quote-inline" in content:
        content = _QUOTE_FALLBACK.sub("", content, count=1)
    text = convert_html_to_text(content or "")
    return f"{content_warning}\n\n{text}" if content_warning else text


def get_revision(edited_at: str | None) -> int:
    return max(1, int(parse_source_time(edited_at).timestamp() * 1000)) if edited_at else 0


def _get_handle(account: _Account) -> str:
    """Return user@host. A server omits the host from the handles of its own accounts."""
    host = None if "@" in account.acct else _HOST.match(account.url or "")
    return f"{account.acct}@{host[1]}" if host else account.acct


DECODER = Decoder("Mastodon", matches_schema, Status, decode_events)
