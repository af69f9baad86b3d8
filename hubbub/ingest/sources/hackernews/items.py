"""Decodes stories and comments, from Algolia's search and from the official item API."""

from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec

from hubbub.ingest.normalization import build_post, set_engagement
from hubbub.ingest.sources.html_text import extract_text
from hubbub.posts import Event, Post, Removal

PLATFORM = "hackernews"


class _Hit(msgspec.Struct):
    id: Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,19}\Z")] = msgspec.field(name="objectID")
    created_at_i: int
    author: str | None = None
    title: str | None = None  # plain text; the other two are HTML
    story_text: str | None = None
    comment_text: str | None = None
    points: int | None = None
    num_comments: int | None = None


class _Item(msgspec.Struct):
    time: int = 0
    by: str | None = None
    title: str | None = None
    text: str | None = None
    score: int | None = None
    descendants: int | None = None
    deleted: bool = False
    dead: bool = False


def decode_hit(record: Any) -> list[Event]:
    return [_build_post(msgspec.convert(record, _Hit))]


def decode_item(item_id: str, record: Any) -> list[Event]:
    item = msgspec.convert(record, _Item)
    if item.deleted or item.dead:
        return [Removal(PLATFORM, item_id)]
    hit = _Hit(
        item_id, item.time, item.by, item.title, item.text, None, item.score, item.descendants
    )
    return [_build_post(hit)]


def _build_post(hit: _Hit) -> Post:
    body = extract_text(hit.comment_text or hit.story_text or "")
    text = "\n\n".join(filter(None, [hit.title, body]))
    posted_at = datetime.fromtimestamp(hit.created_at_i, UTC)
    url = f"https://news.ycombinator.com/item?id={hit.id}"
    post = build_post(PLATFORM, hit.id, posted_at, text, hit.author, None, None, url)
    set_engagement(post, hit.points, None, hit.num_comments)
    return post
