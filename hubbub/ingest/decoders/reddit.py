"""Reddit comments and submissions: Pushshift and Arctic Shift dumps, and API listings."""

from typing import Any

from msgspec import Struct

from hubbub.ingest.date_parser import parse_source_time
from hubbub.ingest.decoders.base import Decoder, JsonObject
from hubbub.ingest.normalization import RawCount, build_post, decode_entities, set_engagement
from hubbub.ingest.permalinks import build_reddit_identity
from hubbub.posts import Event

DELETED_MARKERS = ("[deleted]", "[removed]", "[ Removed by Reddit ]")


class _Item(Struct, gc=False):
    id: str
    subreddit: str
    created_utc: str | int | float
    author: str | None = None
    body: str | None = None  # comments
    link_id: str | None = None
    title: str | None = None  # submissions
    selftext: str | None = None
    permalink: str | None = None
    score: RawCount = None
    num_comments: RawCount = None


def matches_schema(fields: JsonObject) -> bool:
    has_text = (
        "body" in fields or "selftext" in fields or ("title" in fields and "text" not in fields)
    )
    is_identified = isinstance(fields.get("subreddit"), str) and "id" in fields
    return has_text and is_identified and "created_utc" in fields


def join_text(title: str | None, body: str | None) -> str:
    """Join a submission's title and body, without the markers that replace deleted text."""
    return "\n\n".join(part for part in (title, body) if part and part not in DELETED_MARKERS)


def decode_events(item: _Item) -> list[Event]:
    if item.body is None and item.title is None:
        raise ValueError("the record has no body and no title")
    if not (text := join_text(item.title, item.selftext or item.body)):
        return []
    is_comment = item.title is None
    identity = build_reddit_identity(item.id, is_comment, item.permalink, item.link_id)
    post = build_post(
        "reddit",
        identity.post_id,
        parse_source_time(item.created_utc),
        decode_entities(text),
        None if item.author in DELETED_MARKERS else item.author,
        None,
        None,
        identity.url,
    )
    # A comment's num_comments is that of its thread.
    set_engagement(post, item.score, None, None if is_comment else item.num_comments)
    return [post]


def _extract_records(fields: JsonObject) -> list[Any] | None:
    kind, data = fields.get("kind"), fields.get("data")
    if not isinstance(data, dict):
        return None
    if kind == "Listing" and isinstance(children := data.get("children"), list):
        return children
    if kind in ("t1", "t3"):
        return [data, data["replies"]] if isinstance(data.get("replies"), dict) else [data]
    return [] if kind == "more" else None


DECODER = Decoder("Reddit", matches_schema, _Item, decode_events, extract_records=_extract_records)
