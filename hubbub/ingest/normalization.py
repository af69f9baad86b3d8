"""Builds and validates a Post, so that every field fits its database column.

An invalid optional field becomes None. An invalid required field raises ValueError.
"""

import html
import re
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from hashlib import blake2b
from operator import index

from hubbub.ingest.number_parser import parse_count
from hubbub.posts import FINAL_REVISION, Post, Removal

MAX_ID_BYTES = 1024
MAX_TEXT_LENGTH = 100_000  # X's longest posts have 25,000 characters
MAX_AUTHOR_LENGTH = 300
MAX_LANGUAGE_TAG_LENGTH = 35
MAX_URL_LENGTH = 2048
MAX_FOLLOWERS = 10**10
MAX_ENGAGEMENT = 2**31 - 1
MIN_YEAR, MAX_YEAR = 1990, 2099
CONTENT_ID_PREFIX = "content-"
PLATFORM_NAME = re.compile(r"[^\W_][\w.-]{0,39}")

# A count in any of the types that JSON records use for it.
RawCount = int | float | str | None

# The semicolon is required: html.unescape alone would turn "?a=1&copy=2" into "?a=1©=2".
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z]\w{1,30});")
_REPOST_PREFIX = re.compile(r"RT @\w{1,20}: ")
_PARAGRAPH_END = re.compile(r"</(?:p|blockquote|pre|h[1-6])>\s*")
_LINE_BREAK = re.compile(r"<br\s*/?>|</li>")
_TAG = re.compile(r"<[^<>]*>")


def build_post(
    platform: str,
    post_id: str | None,
    posted_at: datetime,
    text: str,
    author: str | None,
    followers: RawCount,
    lang: str | None,
    url: str | None = None,
) -> Post:
    """Build a Post in UTC. Without `post_id`, the id is derived from time, author and text.

    The strings must come from a UTF-8 or JSON decoder, which produce no lone surrogates. Use
    `normalize_post` for values of any other origin.
    """
    if "\0" in text:
        text = text.replace("\0", "")
    if len(text) > MAX_TEXT_LENGTH:
        raise ValueError(f"the text is over {MAX_TEXT_LENGTH:,} characters")
    if not MIN_YEAR <= posted_at.year <= MAX_YEAR:
        raise ValueError(f"the time {posted_at:%Y-%m-%d} is not within {MIN_YEAR}–{MAX_YEAR}")
    if posted_at.tzinfo is not UTC:  # Postgres rejects offsets above 15:59
        posted_at = posted_at.astimezone(UTC) if posted_at.tzinfo else posted_at.replace(tzinfo=UTC)
    if followers is not None and not (type(followers) is int and 0 <= followers <= MAX_FOLLOWERS):
        followers = normalize_count(followers, MAX_FOLLOWERS)
    if author and ("\0" in author or len(author) > MAX_AUTHOR_LENGTH):
        author = author.replace("\0", "")[:MAX_AUTHOR_LENGTH]
    if lang and ("\0" in lang or len(lang) > MAX_LANGUAGE_TAG_LENGTH):
        lang = None
    if url and ("\0" in url or len(url) > MAX_URL_LENGTH or not url.startswith("http")):
        url = None
    if not post_id:
        content = f"{posted_at.timestamp():.0f}\0{author or followers}\0{text}"
        post_id = CONTENT_ID_PREFIX + blake2b(content.encode(), digest_size=12).hexdigest()
    elif len(post_id) > 64 or "\0" in post_id:
        post_id = validate_id(post_id)
    return Post(
        platform, post_id, posted_at, text, author or None, followers, lang or None, url or None
    )


def set_engagement(post: Post, likes: RawCount, reposts: RawCount, replies: RawCount) -> None:
    """Set the counts of `post`. An invalid count becomes None."""
    if likes is not None:
        post.likes = normalize_count(likes)
    if reposts is not None:
        post.reposts = normalize_count(reposts)
    if replies is not None:
        post.replies = normalize_count(replies)


def normalize_post(post: Post, zone: tzinfo = UTC) -> Post:
    """Return a validated copy of `post`, whose fields may hold values of any type.

    `zone` applies to a naive `posted_at`.
    """
    platform, text = _clean_string(post.platform), _clean_string(post.text)
    if platform is None or not PLATFORM_NAME.fullmatch(platform := platform.strip().lower()):
        raise ValueError(f"the platform {post.platform!r:.50} is not a name such as x or forum")
    if text is None:
        raise ValueError(f"the text is of type {type(post.text).__name__}, not str")
    result = build_post(
        platform,
        _normalize_id(post.id),
        _normalize_datetime(post.posted_at, zone),
        text,
        _clean_string(post.author),
        post.followers,
        _clean_string(post.lang),
        _clean_string(post.url),
    )
    set_engagement(result, post.likes, post.reposts, post.replies)
    result.repost_of = _normalize_id(post.repost_of)
    result.is_repost = str(post.is_repost) in ("True", "1") or result.repost_of is not None
    result.revision = normalize_count(post.revision, FINAL_REVISION - 1) or 0
    result.account_id = _normalize_id(post.account_id)
    if isinstance(post.version_ids, list | tuple):
        result.version_ids = list(filter(None, map(_normalize_id, post.version_ids))) or None
    return result


def _clean_string(value: object) -> str | None:
    """Remove NULs and lone surrogates. Return None for any type but str."""
    return (
        value.encode(errors="ignore").decode().replace("\0", "") if isinstance(value, str) else None
    )


def _normalize_id(value: object) -> str | None:
    if isinstance(value, float):
        value = get_exact_id(value)
    elif hasattr(value, "__index__"):  # int and NumPy's integers
        value = str(index(value))
    return validate_id(post_id) if (post_id := _clean_string(value)) else None


def _normalize_datetime(value: object, zone: tzinfo) -> datetime:
    if not isinstance(value, datetime):
        raise ValueError(f"posted_at is of type {type(value).__name__}, not datetime")
    # msgspec cannot encode subclasses such as pandas.Timestamp.
    plain = datetime.fromisoformat(value.isoformat())
    return plain if plain.tzinfo else plain.replace(tzinfo=zone)


def normalize_count(count: object, maximum: int = MAX_ENGAGEMENT) -> int | None:
    """Return `count` as an integer, or None if it is unparseable, negative or over `maximum`."""
    if type(count) is not int:
        try:
            if (count := parse_count(str(count))) is None:
                return None
        except ValueError:
            return None
    return count if 0 <= count <= maximum else None


def validate_id(post_id: str | int) -> str:
    post_id = str(post_id).replace("\0", "")
    if not 0 < len(post_id.encode()) <= MAX_ID_BYTES:
        raise ValueError(f"the id is empty or over {MAX_ID_BYTES:,} bytes")
    return post_id


def get_exact_id(value: str | int | float | None) -> str | None:
    """Return `value` as a string, or None for a float that has lost its last digits."""
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and value < 1e15 else None
    return None if value is None else str(value)


def build_removal(platform: str, post_id: str | int) -> Removal:
    return Removal(platform, validate_id(post_id))


def mark_repost(post: Post, original_id: str | int | None) -> None:
    """Mark `post` as a repost, and clear its counts: sources copy them from the original."""
    post.is_repost = True
    post.repost_of = validate_id(original_id) if original_id else None
    post.likes = post.reposts = post.replies = None


def mark_edit(post: Post, version_ids: Sequence[str | int]) -> None:
    """Identify `post` by its first version. X lists one id per version, oldest first."""
    ids = list(map(str, version_ids))
    if post.id in ids and len(ids) > 1:
        post.revision = ids.index(post.id)
        post.id, *post.version_ids = map(validate_id, ids)


def decode_entities(text: str) -> str:
    return _ENTITY.sub(_decode_entity, text) if "&" in text else text


def _decode_entity(entity: re.Match[str]) -> str:
    character = html.unescape(entity[0])
    return character if len(character) <= 2 else entity[0]


def convert_html_to_text(content: str) -> str:
    """Strip markup. Inline tags leave no space, because they split hashtags and links."""
    lines = _LINE_BREAK.sub("\n", _PARAGRAPH_END.sub("\n\n", content))
    return decode_entities(_TAG.sub("", lines)).strip()


def strip_repost_prefix(text: str) -> str:
    """Remove a leading "RT @name: "."""
    return text[prefix.end() :] if (prefix := _REPOST_PREFIX.match(text)) else text
