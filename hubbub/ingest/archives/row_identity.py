"""Determines the platform, id and link of a table row.

An id is used only if it can be unique on its platform. Otherwise the post is identified by its
content, so that two files numbered from 1 do not overwrite each other.
"""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from hubbub.ingest.archives.cell_parsers import find_zeroed_ids, get_cell
from hubbub.ingest.archives.platform_detection import (
    UNKNOWN_PLATFORM,
    find_known_platform,
    find_platform_in_host,
    parse_platform,
)
from hubbub.ingest.date_parser import get_snowflake_timestamp
from hubbub.ingest.number_parser import parse_id, parse_rounded_id
from hubbub.ingest.permalinks import (
    X_LINK,
    YOUTUBE_COMMENT_ID,
    Identity,
    build_reddit_identity,
    build_youtube_link,
    parse_permalink,
)

if TYPE_CHECKING:
    from hubbub.ingest.archives.column_mapping import ColumnMapping

_DAY_SECONDS = 86_400
# Some tables hold the time of collection. Read as X ids, the ids of other platforms are further
# off: by 4.2 years for Discord, the nearest.
MAX_X_ID_OFFSET_SECONDS = 4 * 365 * _DAY_SECONDS
_MIN_ZONE_OFFSET_SECONDS = 800
_TIME_CHECK_STRIDE = 32
_FIRST_SEQUENTIAL_X_ID = 10**7  # smaller ones are indistinguishable from row numbers
_SEQUENTIAL_X_IDS_END = datetime(2011, 1, 1, tzinfo=UTC)
_LOCAL_ID = re.compile(r"(?:[^\W\d]{1,12}[\W_]{0,2})?-?\d{1,7}|.{1,5}")
_REDDIT_ID = re.compile(r"t[13]_[a-z\d]+|(?=.*[a-z])[a-z\d]{5,8}")


def is_local_id(post_id: str) -> bool:
    """Return whether `post_id` looks like a number within one file, such as 17 or row_17."""
    return bool(_LOCAL_ID.fullmatch(post_id))


def get_x_id_offset(number: int | None, posted_at: datetime | None) -> float:
    """Return the seconds between `posted_at` and the time of X id `number`; inf if it is none."""
    if number is None or not _FIRST_SEQUENTIAL_X_ID <= number < 2**63:
        return float("inf")
    if number < 10**16:
        return 0 if posted_at and posted_at < _SEQUENTIAL_X_IDS_END else float("inf")
    timestamp = get_snowflake_timestamp(number)
    if posted_at is None:
        return 0 if timestamp < datetime.now(UTC).timestamp() + _DAY_SECONDS else float("inf")
    return abs(timestamp - posted_at.timestamp())


def _parse_number(post_id: str | None) -> int | None:
    return int(post_id) if post_id and post_id.isdecimal() and len(post_id) < 20 else None


class IdentityResolver:
    """Resolves the rows of one table. With `trust_ids`, a row's platform and id are kept as is."""

    def __init__(self, mapping: ColumnMapping, trust_ids: bool) -> None:
        self._mapping = mapping
        self._trust_ids = trust_ids
        self._is_comment_table = "comment" in (
            mapping.get_label("text") + mapping.get_label("id")
        ).lower() and not mapping.get_label("title").lower().startswith("title")
        self.zeroed_ids: set[str] = set()
        self.rounded_id_count = 0
        self.local_id_count = 0

    def inspect_block(self, ids: Sequence[str], texts: Sequence[str]) -> None:
        """Find the `ids` whose last digits a spreadsheet has zeroed. Call before `resolve`."""
        self.zeroed_ids = find_zeroed_ids(ids, texts)

    def has_only_x_ids(self, ids: Sequence[str], urls: Sequence[str]) -> bool:
        """Return whether all `ids` have the form of X ids, and no other cell contradicts them."""
        return (
            "platform" not in self._mapping.indexes
            and not self.zeroed_ids
            and set(map(len, ids)) <= {17, 18, 19}
            and "".join(ids).isdecimal()
            and (
                not any(urls)
                or (all(map(str.endswith, urls, ids, strict=True)) and all(map(X_LINK.match, urls)))
            )
        )

    def agrees_with_times(self, ids: Sequence[str], times: Sequence[datetime]) -> bool:
        """Test the extreme ids and a sample for a foreign id or a time zone's offset."""
        extremes = ids.index(min(ids)), ids.index(max(ids))
        offsets = (
            get_x_id_offset(int(ids[number]), times[number])
            for number in (*extremes, *range(0, len(ids), _TIME_CHECK_STRIDE))
        )
        return all(
            offset < _MIN_ZONE_OFFSET_SECONDS or _DAY_SECONDS < offset < MAX_X_ID_OFFSET_SECONDS
            for offset in offsets
        )

    def resolve(
        self, cells: Sequence[str], id_cell: str, url: str, posted_at: datetime | None
    ) -> Identity:
        post_id = None if id_cell in self.zeroed_ids else parse_id(id_cell)
        platform_cell = self._get_cell(cells, "platform")
        platform = parse_platform(platform_cell) if platform_cell else None
        if self._trust_ids and platform:
            return Identity(platform, post_id, url)
        linked = parse_permalink(url) if url else None
        number = _parse_number(post_id) if post_id else parse_rounded_id(id_cell)
        offset = get_x_id_offset(number, posted_at)
        has_x_link = linked is not None and linked.platform == "x"
        if platform and not find_known_platform(platform) and (has_x_link or offset < _DAY_SECONDS):
            platform = None  # the column means something else, such as a game console
        if linked and has_x_link and platform in (None, "x"):
            link_offset = get_x_id_offset(_parse_number(linked.post_id), posted_at)
            # A link that disagrees with the time more than the id does addresses a quoted post.
            return linked if not post_id or link_offset <= offset else Identity("x", post_id)
        if platform in (None, "x") and offset < MAX_X_ID_OFFSET_SECONDS:
            return Identity("x", self._validate_id(post_id))
        own = (parse_permalink(post_id) if post_id else None) or linked
        platform = platform or self._infer_platform(cells, own, post_id, url)
        if platform == "reddit":
            return self._resolve_reddit(cells, post_id, linked, url)
        if own and own.platform == platform:
            return own._replace(
                url=linked.url if linked and linked.platform == platform else own.url
            )
        post_id = self._validate_id(post_id)
        if platform == "x" and number is not None:
            post_id = None  # a vendor's own number, which would address some other post on X
        if platform == "youtube":
            url = build_youtube_link(self._get_cell(cells, "video_id"), post_id) or url
        return Identity(platform, post_id, None if platform == "x" else url)

    def is_submission(self, cells: Sequence[str]) -> bool:
        """Return whether a Reddit row is a submission rather than a comment."""
        has_title = self._get_cell(cells, "title") not in ("", "Comment")
        has_title |= self._mapping.get_label("text").lower() in ("title", "selftext")
        return has_title and not self._is_comment_table and not self._get_cell(cells, "parent_id")

    def _infer_platform(
        self, cells: Sequence[str], own: Identity | None, post_id: str | None, url: str
    ) -> str:
        if post_id and YOUTUBE_COMMENT_ID.fullmatch(post_id):
            return "youtube"
        if self._mapping.platform == "reddit":  # a submission's url is the link that it shares
            return "reddit"
        return (
            (own.platform if own else None)
            or find_known_platform(self._get_cell(cells, "source"))
            or self._mapping.platform
            or find_platform_in_host(url)
            or UNKNOWN_PLATFORM
        )

    def _resolve_reddit(
        self, cells: Sequence[str], post_id: str | None, linked: Identity | None, url: str
    ) -> Identity:
        is_submission = self.is_submission(cells)
        linked_id = linked.post_id if linked and linked.platform == "reddit" else None
        if post_id and linked_id and post_id == linked_id[3:] and not self._is_comment_table:
            post_id = linked_id
        if post_id and _REDDIT_ID.fullmatch(post_id):
            submission_id = self._get_cell(cells, "submission_id")
            if submission_id == post_id:
                submission_id = ""
            return build_reddit_identity(post_id, not is_submission, url, submission_id)
        if linked and linked_id and (is_submission or linked_id.startswith("t1_")):
            return linked
        return Identity("reddit", self._validate_id(post_id), linked.url if linked else None)

    def _validate_id(self, post_id: str | None) -> str | None:
        if post_id is None:
            self.rounded_id_count += "id" in self._mapping.indexes
        elif is_local_id(post_id):
            self.local_id_count += 1
            return None
        return post_id

    def _get_cell(self, cells: Sequence[str], field_name: str) -> str:
        return get_cell(cells, self._mapping.indexes, field_name)
