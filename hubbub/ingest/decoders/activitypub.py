"""ActivityPub activities, as in the outbox.json of a Mastodon account export.

The export includes unlisted posts, followers-only posts and direct messages. Only public posts
are decoded.
"""

import re
from typing import Any

from msgspec import Struct

from hubbub.ingest.date_parser import parse_source_time
from hubbub.ingest.decoders.base import Decoder, JsonObject
from hubbub.ingest.decoders.mastodon import build_status_text, get_revision
from hubbub.ingest.normalization import RawCount, build_post, set_engagement
from hubbub.posts import Event

_PUBLIC_AUDIENCES = {"https://www.w3.org/ns/activitystreams#Public", "as:Public", "Public"}
_ACTIVITY_TYPES = ("Create", "Update", "Announce")
_ACCOUNT_URL = re.compile(r"https?://([^/]+)/(?:@|users/)([^/@]+)")
# Some Mastodon versions write an empty orderedItems before the real one.
_ITEMS_START = re.compile(rb'"orderedItems"\s*:\s*\[(?!\s*\])')


class _Collection(Struct, rename="camel", gc=False):
    total_items: RawCount = None


class _Note(Struct, rename="camel", gc=False):
    id: str
    published: str
    to: list[str] | str | None = None
    url: object = None
    summary: str | None = None
    content: str | None = None
    content_map: dict[str, object] | None = None
    updated: str | None = None
    likes: _Collection | str | None = None
    shares: _Collection | str | None = None


class _Activity(Struct, gc=False):
    type: str
    actor: str
    object: _Note | str  # a boost holds only the original's URI


def matches_schema(fields: JsonObject) -> bool:
    return fields.get("type") in _ACTIVITY_TYPES and "object" in fields


def decode_events(activity: _Activity) -> list[Event]:
    note = activity.object
    if activity.type == "Announce" or isinstance(note, str):
        return []
    if _PUBLIC_AUDIENCES.isdisjoint(note.to if isinstance(note.to, list) else [note.to]):
        return []
    url = note.url if isinstance(note.url, str) else note.id
    account = _ACCOUNT_URL.match(url) or _ACCOUNT_URL.match(activity.actor)
    post = build_post(
        "mastodon",
        note.id,
        parse_source_time(note.published),
        build_status_text(note.content, note.summary),
        f"{account[2]}@{account[1]}" if account else activity.actor,
        None,
        next(iter(note.content_map or ()), None),
        url,
    )
    set_engagement(post, _get_total(note.likes), _get_total(note.shares), None)
    post.revision = get_revision(note.updated)
    return [post]


def _get_total(collection: _Collection | str | None) -> RawCount:
    return collection.total_items if isinstance(collection, _Collection) else None


def _extract_records(fields: JsonObject) -> list[Any] | None:
    if isinstance(items := fields.get("orderedItems"), list):
        return [item for item in items if isinstance(item, dict)]  # likes.json lists only URIs
    if fields.get("type") in ("Note", "Question") and "attributedTo" in fields:
        return [{"type": "Create", "actor": fields["attributedTo"], "object": fields}]
    return [] if "inbox" in fields and "outbox" in fields else None  # actor.json


def _find_array(head: bytes) -> tuple[int, Decoder[Any]] | None:
    return (start.end(), DECODER) if (start := _ITEMS_START.search(head, 0, 8192)) else None


DECODER: Decoder[_Activity] = Decoder(
    "Mastodon account export",
    matches_schema,
    _Activity,
    decode_events,
    extract_records=_extract_records,
    find_array=_find_array,
)
