"""Converts between a post's identity and its link, for each platform that archives come from."""

import re
from typing import NamedTuple

BLUESKY_POST_COLLECTION = "app.bsky.feed.post"

X_LINK = re.compile(
    r"https?://(?:\w+\.)?(?:twitter|x)\.com/(?:#!/)?(?:(\w\w+)/|.{0,80}?)status(?:es)?/(\d+)"
)
YOUTUBE_COMMENT_ID = re.compile(r"Ug[\w-]{10,40}AaABAg(?:\.[\w-]+)?")
YOUTUBE_VIDEO_ID = re.compile(r"(?!\d+$)[\w-]{11}")
_BLUESKY_URI = re.compile(r"at://([^/\s]+)/app\.bsky\.feed\.post/([^/\s]+)")
_BLUESKY_LINK = re.compile(r"https?://(?:\w+\.)?bsky\.app/profile/([^/\s]+)/post/([^/?#\s]+)")
_MASTODON_URI = re.compile(r"https?://[^/\s]+/(?:ap/)?users/[^/\s]+/statuses/\d+")
_MASTODON_LINK = re.compile(r"(https?://[^/\s]+)/@(\w[\w.-]*)/(\d+)/?")
_REDDIT_LINK = re.compile(
    r"(?:https?://(?:\w+\.)?reddit\.com)?(/(?:r|u|user)/[\w.:-]+/comments/(\w+)(?:/[^/]*/(\w+))?.*)"
)
_YOUTUBE_LINK = re.compile(r"https?://(?:\w+\.)?youtube\.com/watch\?.*\blc=([\w.-]+)")
_TELEGRAM_LINK = re.compile(r"https?://t\.me/(?:[cs]/)?(\w+)/(?:\d+/)?(\d+)(?:\?.*)?")


class Identity(NamedTuple):
    platform: str
    post_id: str | None  # None: derive the id from the content
    url: str | None = None


def parse_permalink(link: str) -> Identity | None:
    """Return the identity of the post that `link` addresses, or None for any other string."""
    if match := X_LINK.match(link):
        return Identity("x", match[2], link)
    if match := _BLUESKY_URI.fullmatch(link) or _BLUESKY_LINK.match(link):
        uri = f"at://{match[1]}/{BLUESKY_POST_COLLECTION}/{match[2]}"
        return Identity("bluesky", uri, f"https://bsky.app/profile/{match[1]}/post/{match[2]}")
    if match := _REDDIT_LINK.match(link):
        fullname = f"t1_{match[3]}" if match[3] else f"t3_{match[2]}"
        return Identity("reddit", fullname, f"https://www.reddit.com{match[1]}")
    if _MASTODON_URI.fullmatch(link):
        return Identity("mastodon", link, link)
    if match := _MASTODON_LINK.fullmatch(link):
        return Identity("mastodon", f"{match[1]}/users/{match[2]}/statuses/{match[3]}", link)
    if match := _YOUTUBE_LINK.match(link):
        return Identity("youtube", match[1], link)
    if match := _TELEGRAM_LINK.fullmatch(link):
        return Identity("telegram", f"{match[1]}/{match[2]}", link)
    return None


def build_reddit_identity(
    post_id: str, is_comment: bool, permalink: str | None, submission_id: str | None
) -> Identity:
    """Identify a post by its fullname: comments and submissions are numbered independently."""
    if not post_id.startswith(("t1_", "t3_")):
        post_id = f"t1_{post_id}" if is_comment else f"t3_{post_id}"
    linked = parse_permalink(permalink) if permalink else None
    if linked and linked.post_id == post_id:
        return linked
    if post_id.startswith("t3_"):
        return Identity("reddit", post_id, f"https://www.reddit.com/comments/{post_id[3:]}/")
    if linked and linked.platform == "reddit":
        submission_id = submission_id or linked.post_id
    if not submission_id or submission_id.startswith("t1_"):
        return Identity("reddit", post_id)
    path = f"{submission_id.removeprefix('t3_')}/_/{post_id[3:]}"
    return Identity("reddit", post_id, f"https://www.reddit.com/comments/{path}/")


def build_youtube_link(video_id: str | None, comment_id: str | None) -> str | None:
    if not video_id:
        return None
    link = f"https://www.youtube.com/watch?v={video_id}"
    return f"{link}&lc={comment_id}" if comment_id else link
