"""Comments and comment threads from the YouTube Data API."""

from typing import Any

from msgspec import Struct

from hubbub.ingest.date_parser import parse_source_time
from hubbub.ingest.decoders.base import Decoder, JsonObject
from hubbub.ingest.normalization import RawCount, build_post, convert_html_to_text, set_engagement
from hubbub.ingest.permalinks import build_youtube_link
from hubbub.posts import Event


class _Snippet(Struct, rename="camel", gc=False):
    published_at: str
    author_display_name: str
    text_original: str | None = None
    text_display: str = ""  # HTML
    video_id: str | None = None
    like_count: RawCount = None


class _Comment(Struct, gc=False):
    id: str
    snippet: _Snippet
    thread: dict[str, Any] = {}  # added by _extract_records


def matches_schema(fields: JsonObject) -> bool:
    return isinstance(snippet := fields.get("snippet"), dict) and "authorDisplayName" in snippet


def decode_events(comment: _Comment) -> list[Event]:
    snippet = comment.snippet
    post = build_post(
        "youtube",
        comment.id,
        parse_source_time(snippet.published_at),
        snippet.text_original or convert_html_to_text(snippet.text_display),
        snippet.author_display_name.lstrip("@"),
        None,
        None,
        build_youtube_link(snippet.video_id or comment.thread.get("videoId"), comment.id),
    )
    set_engagement(post, snippet.like_count, None, comment.thread.get("totalReplyCount"))
    return [post]


def _extract_records(fields: JsonObject) -> list[Any] | None:
    thread, replies = fields.get("snippet"), fields.get("replies")
    if not isinstance(thread, dict) or not isinstance(thread.get("topLevelComment"), dict):
        return None
    records = [thread["topLevelComment"] | {"thread": thread}]
    if isinstance(replies, dict) and isinstance(comments := replies.get("comments"), list):
        video = {"thread": {"videoId": thread.get("videoId")}}
        records += (reply | video for reply in comments if isinstance(reply, dict))
    return records


DECODER = Decoder(
    "YouTube API", matches_schema, _Comment, decode_events, extract_records=_extract_records
)
