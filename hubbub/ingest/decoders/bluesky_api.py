"""Post views from Bluesky's API: search results, feeds and threads."""

from typing import Any

from msgspec import Struct

from hubbub.ingest.date_parser import parse_source_time
from hubbub.ingest.decoders.base import Decoder, JsonObject
from hubbub.ingest.decoders.jetstream import PostRecord, build_record_post
from hubbub.ingest.normalization import RawCount, set_engagement
from hubbub.posts import Event

# The Python SDK serializes these keys in snake case.
_CAMEL_CASE_KEYS = {
    "created_at": "createdAt",
    "indexed_at": "indexedAt",
    "like_count": "likeCount",
    "repost_count": "repostCount",
    "reply_count": "replyCount",
    "followers_count": "followersCount",
}


class _Author(Struct, rename="camel", gc=False):
    handle: str | None = None
    followers_count: RawCount = None  # only in detailed profiles


class PostView(Struct, rename="camel", gc=False):
    uri: str
    author: _Author
    record: PostRecord
    indexed_at: str | None = None
    like_count: RawCount = None
    repost_count: RawCount = None
    reply_count: RawCount = None


def matches_schema(fields: JsonObject) -> bool:
    return _is_post_view(fields) and not _is_snake_case(fields)


def _is_post_view(fields: object) -> bool:
    return (
        isinstance(fields, dict)
        and str(fields.get("uri")).startswith("at://")
        and isinstance(fields.get("record"), dict)
        and isinstance(fields.get("author"), dict)
    )


def _is_snake_case(view: JsonObject) -> bool:
    return "created_at" in view["record"]


def decode_events(view: PostView) -> list[Event]:
    if not view.uri.startswith("at://"):
        raise ValueError("the post's uri does not start with at://")
    received_at = parse_source_time(view.indexed_at or str(view.record.created_at))
    did, record_key = view.uri.split("/")[2], view.uri.rpartition("/")[2]
    handle = None if view.author.handle == "handle.invalid" else view.author.handle
    post = build_record_post(
        did, record_key, view.record, received_at, handle, view.author.followers_count
    )
    set_engagement(post, view.like_count, view.repost_count, view.reply_count)
    return [post]


def _extract_records(fields: JsonObject) -> list[Any] | None:
    """Unwrap a feed item or a thread node. The posts that a feed item replies to are context."""
    if _is_post_view(fields):
        return [_convert_keys(fields)] if _is_snake_case(fields) else None
    if _is_post_view(fields.get("post")):
        replies = fields.get("replies")
        nodes = [fields.get("parent"), *(replies if isinstance(replies, list) else ())]
        return [fields["post"], *(n for n in nodes if isinstance(n, dict) and "post" in n)]
    return None


def _convert_keys(fields: JsonObject, depth: int = 1) -> JsonObject:
    return {
        _CAMEL_CASE_KEYS.get(key, key): (
            _convert_keys(value, depth - 1) if depth and isinstance(value, dict) else value
        )
        for key, value in fields.items()
    }


DECODER = Decoder(
    "Bluesky API", matches_schema, PostView, decode_events, extract_records=_extract_records
)
