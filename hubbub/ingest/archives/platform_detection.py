"""Derives a platform name from a table's cells and column names."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from hubbub.ingest.normalization import PLATFORM_NAME
from hubbub.ingest.permalinks import YOUTUBE_VIDEO_ID

UNKNOWN_PLATFORM = "unknown"

# Spellings that are recognized inside longer values, such as SOCIALMEDIA_TWITTER or reddit.com.
# Any other name is accepted too, if it is the whole value of a platform column.
_PLATFORM_SPELLINGS = {
    **{"twitter": "x", "x": "x", "bsky": "bluesky", "youtu": "youtube", "redd": "reddit"},
    **{
        name: name
        for name in (
            *("bluesky", "mastodon", "reddit", "youtube", "telegram", "facebook", "instagram"),
            *("tiktok", "linkedin", "threads", "tumblr", "pinterest", "discord", "weibo", "vk"),
        )
    },
}
_X_CONTEXT_WORDS = {"x", "com", "www", "http", "https", "socialmedia"}
_DEVICE = re.compile(r"android|iphone|ipad|\b(?:ios|web|mac|windows|desktop|mobile|tweetdeck)\b")
_HOST = re.compile(r"https?://(?:[\w-]+\.)*([\w-]+)\.\w+(?:/|$)")
_REDDIT_FULLNAME = re.compile(r"t[13]_[a-z\d]{2,10}")
_CHARACTERISTIC_COLUMNS = {
    "reddit": {"subreddit", "subredditname", "selftext"},
    "youtube": {"authorchannelid", "authorchannelurl", "textoriginal", "textdisplay"},
    "mastodon": {"accountacct", "reblogscount"},
    "telegram": {"peerid", "fwdfrom", "dateunixtime"},
}


@lru_cache(maxsize=1024)
def find_known_platform(value: str) -> str | None:
    """Return the well-known platform that is named by a word in `value`."""
    words = re.findall(r"[a-z]+", value[:100].lower())
    if not _X_CONTEXT_WORDS.issuperset(words):
        words = [word for word in words if word != "x"]
    return next((_PLATFORM_SPELLINGS[word] for word in words if word in _PLATFORM_SPELLINGS), None)


@lru_cache(maxsize=1024)
def parse_platform(value: str) -> str | None:
    """Return the platform in a platform column's cell; None if it is empty or names a device."""
    name = re.sub(r"\s+", "", value.lower())
    if name in ("na", "nan", "none", "null") or _DEVICE.search(value.lower()):
        return "x" if "twitter" in name else None
    return find_known_platform(value) or (name if PLATFORM_NAME.fullmatch(name) else None)


def find_platform_in_name(column_name: str) -> str | None:
    """Return the platform in a normalized column name such as twitterfollowers or xfollowers."""
    spellings = (s for s in _PLATFORM_SPELLINGS if len(s) > 2 and s in column_name)
    return "x" if column_name.startswith("x") else _PLATFORM_SPELLINGS.get(next(spellings, ""))


def find_platform_in_host(url: str) -> str | None:
    return _PLATFORM_SPELLINGS.get(host[1].lower()) if (host := _HOST.match(url)) else None


def detect_table_platform(columns: Mapping[str, Sequence[str]]) -> str | None:
    """Return the platform implied by `columns`: normalized name -> sample of non-empty values."""
    for platform, characteristic_names in _CHARACTERISTIC_COLUMNS.items():
        if any(columns.get(name) for name in characteristic_names):
            return platform
    for name, values in columns.items():
        value = values[0] if values else ""
        if value.startswith("did:plc:") or re.fullmatch(r"@?[\w-]+\.bsky\.social", value):
            return "bluesky"
        if _REDDIT_FULLNAME.fullmatch(value):
            return "reddit"
        if name == "videoid" and YOUTUBE_VIDEO_ID.fullmatch(value):
            return "youtube"
    # Scripts over YouTube's API keep its publishedAt, and its display names start with @.
    authors = columns.get("author") or columns.get("authordisplayname") or [""]
    has_comments = any(name.startswith("comment") for name in columns)
    is_youtube = has_comments and "publishedat" in columns and authors[0].startswith("@")
    return "youtube" if is_youtube else None
