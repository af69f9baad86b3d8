"""Computes the identity under which release 0.1.0 stored a table row.

That release took row numbers for ids and filed most platforms under X. Storage moves such a row
to its correct identity when the file is replayed, instead of storing the post twice.
"""

import re
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from hubbub.fileio.table import normalize_column_name
from hubbub.ingest.archives.cell_parsers import parse_profile
from hubbub.ingest.archives.column_mapping import ColumnMapping
from hubbub.ingest.archives.options import ArchiveOptions
from hubbub.ingest.date_parser import DateParser
from hubbub.ingest.normalization import (
    MAX_FOLLOWERS,
    build_post,
    decode_entities,
    normalize_count,
    strip_repost_prefix,
)
from hubbub.ingest.number_parser import parse_id
from hubbub.ingest.permalinks import X_LINK
from hubbub.posts import Post

# Frozen: 0.1.0 took the first of these names that a table had, whatever the column held.
_COLUMN_NAMES = {
    "id": "idstr tweetidstr tweetid statusid postid twitid restid id ids",
    "url": "tweeturl statusurl permalink url link posturl twitterurl",
    "platform": "platform",
    "text": """extendedtweetfulltext notetweettext fulltext rawcontent text tweettext content tweet
        body tweetcontent posttext originaltweet message post embeddedtext statustext
        renderedcontent tweets sentimenttext ttext текст сообщение inhalt beitrag""",
    "date": """tweetcreatedat createdat tweetcreated postedat tweetdate tweettime datetime
        datecreated created tweetcreatedts postdate tweetat publishedat unixtimestamp timestamp date
        timestampms createdutc published publishdate tweettimestamp createddate posttime dateutc
        creationdate tweetpostedtimeutc tdate utc time дата datum""",
    "author": """userscreenname screenname authorusername userusername authorhandle fromuser
        username handle author userhandle accountacct user tname authorname name автор пользователь
        autor nutzer""",
    "followers": """authorpublicmetricsfollowerscount userfollowerscount followerscount
        userfollowers followers followercount authorfollowers authorfollowerscount
        authorfollowercount userfollowercount accountfollowerscount publicmetricsfollowerscount
        numfollowers nfollowers numberoffollowers totalfollowers follower tfoll подписчики""",
}
_PLATFORMS = {"bluesky": "bluesky", "bsky": "bluesky", "mastodon": "mastodon"}
_TWO_DIGIT_YEAR = re.compile(r"\d\d?[./-]\w{1,3}[./-]\d\d(?!\d)")


class LegacyIdentifier:
    def __init__(
        self, mapping: ColumnMapping, options: ArchiveOptions, date_parser: DateParser
    ) -> None:
        self._current_indexes = mapping.indexes
        self._options = options
        self._date_parser = date_parser
        names = [normalize_column_name(label) for label in mapping.labels]
        is_headerless = all(map(str.isdecimal, names))
        self._indexes: dict[str, int] = {}
        for field_name, known_names in _COLUMN_NAMES.items():
            if field_name in options.columns or (is_headerless and field_name in mapping.indexes):
                self._indexes[field_name] = mapping.indexes[field_name]
            elif name := next((name for name in known_names.split() if name in names), None):
                self._indexes[field_name] = names.index(name)

    def add_identity(self, post: Post, cells: Sequence[str], zeroed_ids: Container[str]) -> None:
        """Set `post.legacy_identity` if it differs from the current identity."""
        row = dict.fromkeys(_COLUMN_NAMES, "") | {n: cells[i] for n, i in self._indexes.items()}
        platform = _PLATFORMS.get(row["platform"].strip().lower(), "x")
        post_id = None if row["id"] in zeroed_ids else parse_id(row["id"])
        if post_id and re.match(r"(?!x+\d)[A-Za-z]", row["id"]):
            post_id = row["id"].strip()  # prefixes were kept
        if (not post_id or len(post_id) < 10) and (link := X_LINK.match(row["url"])):
            post_id = link[2]
        with suppress(ValueError):  # 0.1.0 rejected the row
            identity = platform, post_id or self._compute_content_id(post, row, platform)
            if identity != (post.platform, post.id) and not post.revision:
                post.legacy_identity = identity

    def _compute_content_id(self, post: Post, row: dict[str, str], platform: str) -> str:
        text = row["text"]
        if text.startswith(("b'", 'b"')) or not {"twarc", "extended"}.isdisjoint(
            self._current_indexes
        ):
            text = post.text
        else:
            text = strip_repost_prefix(text) if post.is_repost else text
            text = decode_entities(text) if platform == "x" else text
        author = parse_profile(row["author"])[0] or row["author"]
        author = author.strip().removeprefix("https://twitter.com/").lstrip("@")
        followers = normalize_count(row["followers"], MAX_FOLLOWERS)
        posted_at = self._compute_time(post, row["date"])
        return build_post(platform, None, posted_at, text, author, followers, None).id

    def _compute_time(self, post: Post, date: str) -> datetime:
        if len(date) == 10 and date.isdecimal():  # YYYYMMDDHH too was read as Unix seconds
            return datetime.fromtimestamp(int(date), UTC)
        posted_at = post.posted_at
        if self._indexes.get("date") != self._current_indexes.get("date"):
            posted_at = (
                self._date_parser.parse(date) if date else self._options.default_time or posted_at
            )
        if posted_at.year < 2000 and _TWO_DIGIT_YEAR.match(date):  # these were all in 20xx
            return posted_at.replace(year=posted_at.year + 100)
        return posted_at


def add_reddit_identities(events: Iterable[object]) -> None:
    """0.1.0 read Reddit's JSON comments as table rows, and stored them under X."""
    for post in events:
        if isinstance(post, Post) and post.platform == "reddit" and not post.legacy_identity:
            post.legacy_identity = "x", post.id.removeprefix("t1_")
