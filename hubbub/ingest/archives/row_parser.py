"""Converts blocks of table rows to posts. For speed, it works column by column where it can."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import repeat
from operator import itemgetter

from hubbub.fileio.table import Row
from hubbub.ingest.archives import cell_parsers
from hubbub.ingest.archives.cell_parsers import get_cell
from hubbub.ingest.archives.column_mapping import ColumnMapping
from hubbub.ingest.archives.legacy_identity import LegacyIdentifier
from hubbub.ingest.archives.options import ArchiveOptions
from hubbub.ingest.archives.platform_detection import UNKNOWN_PLATFORM
from hubbub.ingest.archives.row_identity import IdentityResolver
from hubbub.ingest.archives.row_text import TextParser
from hubbub.ingest.archives.row_time import TimeParser
from hubbub.ingest.date_parser import AmbiguousDateError, DateParser, get_snowflake_time
from hubbub.ingest.decoders import reddit
from hubbub.ingest.normalization import (
    build_post,
    decode_entities,
    mark_edit,
    mark_repost,
    normalize_count,
)
from hubbub.ingest.number_parser import parse_count, parse_id, parse_plain_integers
from hubbub.ingest.permalinks import X_LINK
from hubbub.posts import Post, Rejected

MAX_TRACKED_OCCURRENCES = 200_000
_PLATFORMS_WITHOUT_ENTITIES = ("bluesky", "mastodon", "telegram")

type Cells = list[str]


class RowParser:
    """Parses the rows of one table. With `is_verbatim`, ids and texts are used unchanged."""

    def __init__(
        self,
        mapping: ColumnMapping,
        date_parser: DateParser,
        options: ArchiveOptions,
        is_verbatim: bool = False,
        is_json: bool = False,
    ) -> None:
        self._mapping = mapping
        self._indexes = mapping.indexes
        self._default_time = options.default_time
        self._is_verbatim = is_verbatim or "hubbub" in mapping.indexes
        self._identities = IdentityResolver(mapping, trust_ids=self._is_verbatim)
        self._times = TimeParser(mapping.indexes, date_parser)
        self._texts = TextParser(mapping.indexes, self._is_verbatim, is_json)
        self._legacy = None
        if options.add_legacy_identities:
            self._legacy = LegacyIdentifier(mapping, options, date_parser)
        self._occurrences: dict[str, int] = {}
        self._invalid_count_error = ""
        self._invalid_count_rows = 0
        self._has_unknown_platform = False

    def can_derive_time(self, cells: Cells) -> bool:
        """Return whether the row gets a time without a date cell."""
        return bool(self._default_time or self.get_id_time(cells))

    def get_id_time(self, cells: Cells) -> datetime | None:
        """Return the time that is encoded in the row's X link or id."""
        link = X_LINK.match(self._get_cell(cells, "url"))
        return get_snowflake_time(link[2] if link else parse_id(self._get_cell(cells, "id")))

    def iter_notes(self) -> Iterator[str]:
        """Yield what the user should know about the rows parsed so far."""
        fallback = "Those posts are identified by their author, time and text."
        if count := self._identities.rounded_id_count:
            yield f"{count:,} ids are missing or were rounded by a spreadsheet. {fallback}"
        if count := self._identities.local_id_count:
            yield f"{count:,} ids are too short to be unique across files. {fallback}"
        if self._has_unknown_platform:
            yield "rows with no platform column, link or platform id get the platform 'unknown'."
        if self._times.local_offset is not None:
            hours = self._times.local_offset.total_seconds() / 3600
            yield f"the X ids show that the times are local (UTC{hours:+g}); converted to UTC."
        if self._invalid_count_rows:
            yield (
                f"{self._invalid_count_error} in the follower column. "
                f"Such posts ({self._invalid_count_rows:,}) are in the segment unknown."
            )

    def parse_rows(
        self, numbered_rows: Sequence[Row], format_location: Callable[[int], str]
    ) -> list[Post | Rejected]:
        """Parse consecutive rows. Deleted and non-public posts are omitted."""
        rows = list(map(itemgetter(1), numbered_rows))
        for cells in rows:
            cells.append("")  # what an unmapped field reads, at index -1
        ids, urls = self._get_column(rows, "id"), self._get_column(rows, "url")
        texts = self._texts.parse_column(rows)
        self._identities.inspect_block(ids, texts)
        reposts = self._texts.extract_reposts(rows, texts)
        authors, follower_counts = self._parse_authors(rows, urls)
        x_times = self._parse_x_times(rows, ids, urls)
        decodes_entities = not self._is_verbatim
        has_extras = x_times is None or bool(self._legacy) or "versions" in self._indexes
        columns = (
            *(ids, x_times or repeat(None), texts, authors, follower_counts),
            *(self._parse_languages(rows), urls, self._parse_engagement(rows)),
        )
        events: list[Post | Rejected] = []
        for number, values in enumerate(zip(*columns, strict=False)):
            post_id, posted_at, text, author, followers, lang, url, engagement = values
            platform = "x"
            try:
                if posted_at is None:
                    cells = rows[number]
                    platform, post_id, url, posted_at = self._identify_row(cells, post_id, url)
                    if platform != "x":
                        if self._is_hidden(cells, platform, text):
                            continue
                        is_submission = platform == "reddit" and self._identities.is_submission(
                            cells
                        )
                        text = self._texts.adapt_text(cells, platform, text, is_submission)
                    if self._mapping.followers_by_platform:
                        followers = self._select_follower_count(cells, platform, followers)
                if not text or text.isspace():
                    raise ValueError("the row has no text")
                if "&" in text and decodes_entities and platform not in _PLATFORMS_WITHOUT_ENTITIES:
                    text = decode_entities(text)
                post = build_post(platform, post_id, posted_at, text, author, followers, lang, url)
                if number in reposts:
                    mark_repost(post, reposts[number])
                elif engagement:
                    post.likes, post.reposts, post.replies = engagement
                if has_extras:
                    self._complete_post(post, rows[number], has_content_id=not post_id)
                events.append(post)
            except (ValueError, OverflowError) as error:
                events.append(Rejected(format_location(numbered_rows[number][0]), str(error)))
            except AmbiguousDateError as error:
                location = format_location(numbered_rows[number][0])
                raise AmbiguousDateError(f"{location}: {error}.") from error
        return events

    def _get_cell(self, cells: Cells, field_name: str) -> str:
        return get_cell(cells, self._indexes, field_name)

    def _get_column(self, rows: list[Cells], field_name: str) -> list[str]:
        if field_name not in self._indexes:
            return [""] * len(rows)
        return list(map(itemgetter(self._indexes[field_name]), rows))

    def _parse_x_times(
        self, rows: list[Cells], ids: list[str], urls: list[str]
    ) -> list[datetime] | None:
        """The fast path: return the times if every row is an X post with a valid id and time."""
        if self._mapping.followers_by_platform or not self._identities.has_only_x_ids(ids, urls):
            return None
        with suppress(ValueError, AmbiguousDateError):
            times = self._times.parse_column(rows)
            return times if self._identities.agrees_with_times(ids, times) else None
        return None

    def _identify_row(
        self, cells: Cells, id_cell: str, url: str
    ) -> tuple[str, str | None, str | None, datetime]:
        """Return the row's platform, id, link and time."""
        posted_at = self._times.parse_time(cells)
        platform, post_id, link = self._identities.resolve(cells, id_cell, url, posted_at)
        id_time = get_snowflake_time(post_id) if platform == "x" else None
        if posted_at is not None and not self._is_verbatim:
            posted_at = self._times.convert_local_time(cells, posted_at, id_time)
        if (posted_at := posted_at or id_time or self._default_time) is None:
            raise ValueError("the row has no time")
        return platform, post_id, link, posted_at

    def _parse_authors(
        self, rows: list[Cells], urls: list[str]
    ) -> tuple[list[str], list[int | None]]:
        """Return each row's author and follower count."""
        authors, cells = self._get_column(rows, "author"), self._get_column(rows, "followers")
        counts = parse_plain_integers(cells) or list(map(self._parse_follower_count, cells))
        for number, cells in enumerate(rows) if "profile" in self._indexes else ():
            if (profile := cells[self._indexes["profile"]]).endswith(("}", ")")):
                handle, followers = cell_parsers.parse_profile(profile)
                authors[number] = handle or authors[number]
                counts[number] = followers if counts[number] is None else counts[number]
        if "url" in self._indexes and not all(authors):
            for number, url in enumerate(urls):
                if not authors[number] and (link := X_LINK.match(url)):
                    authors[number] = link[1] or ""
        self._texts.repair_column(authors)
        authors, joined = list(map(str.strip, authors)), "".join(authors)
        if "@" in joined or "/" in joined:
            authors = [a.removeprefix("https://twitter.com/").lstrip("@") for a in authors]
        return authors, counts

    def _parse_follower_count(self, cell: str) -> int | None:
        try:
            return parse_count(cell) if cell else None
        except ValueError as error:
            self._invalid_count_rows += 1
            self._invalid_count_error = self._invalid_count_error or str(error)
            return None

    def _select_follower_count(self, cells: Cells, platform: str, count: int | None) -> int | None:
        by_platform = self._mapping.followers_by_platform
        if platform in by_platform:
            return self._parse_follower_count(cells[by_platform[platform]])
        is_generic = self._indexes["followers"] not in by_platform.values()
        return count if is_generic or platform == UNKNOWN_PLATFORM else None

    def _parse_languages(self, rows: list[Cells]) -> list[str]:
        cells = self._get_column(rows, "lang")
        tags = {cell: cell_parsers.parse_language(cell) for cell in set(cells)}
        return list(map(tags.__getitem__, cells))

    def _parse_engagement(self, rows: list[Cells]) -> Iterator[tuple[int | None, ...]]:
        """Yield each row's likes, reposts and replies, or () if the table has none."""
        names = ("likes", "reposts", "replies")
        if self._indexes.keys().isdisjoint(names):
            return repeat(())
        return zip(*(_parse_count_column(self._get_column(rows, n)) for n in names), strict=True)

    def _is_hidden(self, cells: Cells, platform: str, text: str) -> bool:
        if platform == "reddit":
            return text in reddit.DELETED_MARKERS and not self._identities.is_submission(cells)
        visibility = self._get_cell(cells, "visibility")
        return platform == "mastodon" and visibility in ("private", "direct")

    def _complete_post(self, post: Post, cells: Cells, has_content_id: bool) -> None:
        if post.platform == "x":
            if "," in (versions := self._get_cell(cells, "versions")) and not post.is_repost:
                mark_edit(post, re.findall(r"\d+", versions))
        elif post.platform == "bluesky" and post.id.startswith("at://did:"):
            post.account_id = post.id.split("/")[2]
        elif post.platform == "reddit":
            if post.author in reddit.DELETED_MARKERS:
                post.author = None
            if post.likes is None:
                post.likes = normalize_count(self._get_cell(cells, "score"))
        elif post.platform == UNKNOWN_PLATFORM:
            self._has_unknown_platform = True
        if has_content_id and not post.author:
            id_cell = self._get_cell(cells, "id")
            if id_cell.isalnum() and len(id_cell) < 15:
                self._number_repeated_content(post)
        if self._legacy:
            self._legacy.add_identity(post, cells, self._identities.zeroed_ids)

    def _number_repeated_content(self, post: Post) -> None:
        """Keep numbered rows distinct that have the same time and text and no author."""
        if len(self._occurrences) >= MAX_TRACKED_OCCURRENCES:
            self._occurrences.clear()
        occurrence = self._occurrences[post.id] = self._occurrences.get(post.id, 0) + 1
        if occurrence > 1:
            post.id = f"{post.id}-{occurrence}"


def _parse_count_column(cells: list[str]) -> list[int | None]:
    """Counts repeat, so each distinct cell is parsed once."""
    counts = {cell: normalize_count(cell) for cell in set(cells)}
    return list(map(counts.__getitem__, cells))
