"""Maps the columns of a table to the fields of a post, by their names and their content."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache

from hubbub.errors import InvalidInputError
from hubbub.fileio.table import ColumnNames, normalize_column_name
from hubbub.ingest.archives import column_content as content
from hubbub.ingest.archives import column_names as names
from hubbub.ingest.archives.platform_detection import detect_table_platform, find_platform_in_name
from hubbub.ingest.archives.row_identity import is_local_id
from hubbub.ingest.date_parser import get_snowflake_time
from hubbub.ingest.number_parser import MISSING_VALUES, parse_id
from hubbub.ingest.permalinks import parse_permalink

type Rows = Sequence[Sequence[str]]

_CONTENT_CHECKS: dict[str, Callable[[content.Values], bool]] = {
    "author": content.holds_authors,
    "lang": content.holds_languages,
    "platform": content.holds_authors,
    "is_repost": content.holds_repost_flags,
    "repost_of": bool,
    "likes": content.holds_counts,
    "reposts": content.holds_counts,
    "replies": content.holds_counts,
}
# Names too generic to select a column whose sampled values are all empty.
_GENERIC_NAMES = {"type", "retweet", "relationship", "comments"}
# Names that suggest a field, but are too vague to assign without asking.
_SUGGESTIVE_NAMES = {
    "followers": re.compile(r"follower|subscriber|fans|audience"),
    "author": re.compile(r"author|user|sender|poster|account|writer"),
    "date": names.FIELD_PATTERNS["date"],
}


class NoPostsError(InvalidInputError):
    """A file holds something other than posts. The message is a noun phrase that says what."""


@dataclass
class ColumnMapping:
    labels: Sequence[str]  # of every column: its header cell, or its number
    indexes: dict[str, int]  # field or auxiliary field -> column index
    platform: str | None = None  # implied by the table as a whole
    followers_by_platform: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def get_label(self, field_name: str) -> str:
        return self.labels[self.indexes[field_name]] if field_name in self.indexes else ""

    def get_field_labels(self) -> dict[str, str]:
        return {name: self.get_label(name) for name in names.FIELDS if name in self.indexes}


def get_known_names(assigned: Mapping[str, str]) -> ColumnNames:
    """Return the normalized names by which a header row is recognized."""
    user_names = (normalize_column_name(name) for name in assigned.values() if not name.isdecimal())
    return frozenset(user_names).union(*names.FIELD_NAMES.values())


def map_columns(
    header: Sequence[str] | None, sample: Rows, assigned: Mapping[str, str], infer_text: bool
) -> ColumnMapping:
    """Choose a column for each field.

    `assigned` holds the user's choices, by name or number. With `infer_text`, a column with an
    unknown name can become the text. Raises NoPostsError if there is no text column.
    """
    first_row = header or (sample[0] if sample else [])
    labels = header or [str(number) for number in range(1, len(first_row) + 1)]
    mapper = _Mapper(labels, sample)
    mapping = mapper.mapping
    for field_name, name in assigned.items():
        if header and normalize_column_name(name) in mapper.names:
            mapping.indexes[field_name] = mapper.names.index(normalize_column_name(name))
        elif name.isdecimal() and 1 <= int(name) <= len(first_row):
            mapping.indexes[field_name] = int(name) - 1
        else:
            raise NoPostsError(f"a table with no column {name!r} among {_format_cells(first_row)}")
    if header:
        mapper.map_fields(infer_text)
    elif layout := find_headerless_layout(sample):
        mapping.indexes, mapping.platform = layout | mapping.indexes, "x"
    if "text" in mapping.indexes:
        return mapping
    if len(first_row) == 1 and sample and sample[0][0].isdecimal():
        raise NoPostsError(
            "a list of ids with no texts; fetch the posts first, as twarc2 hydrate does"
        )
    raise NoPostsError(
        f"a table with no text column among {_format_cells(first_row)}; "
        "name it with the option `columns text=NAME`"
    )


def find_headerless_layout(sample: Rows) -> dict[str, int] | None:
    for pattern, indexes in names.HEADERLESS_LAYOUTS.values():
        if 2 * sum(bool(pattern.fullmatch("\0".join(row))) for row in sample) > len(sample):
            return indexes
    return None


def _format_cells(cells: Sequence[str]) -> str:
    return ", ".join(repr(cell[:30]) for cell in cells[:12]) + (", …" if len(cells) > 12 else "")


class _Mapper:
    def __init__(self, labels: Sequence[str], sample: Rows) -> None:
        self.names = [normalize_column_name(label) for label in labels]
        self.mapping = ColumnMapping(labels, {})
        self._indexes = self.mapping.indexes
        self._sample = sample
        self._get_values = cache(self._read_values)

    def map_fields(self, infer_text: bool) -> None:
        indexes = self._indexes
        self._assign("text", lambda: self._choose_text(infer_text))
        if "text" not in indexes:
            return
        self._assign("url", self._choose_url)
        self._assign("id", self._choose_id)
        self._assign("date", self._choose_date)
        self._assign("time", lambda: next(iter(self._find_named("time")), None))
        self._assign("followers", self._choose_followers)
        for field_name in _CONTENT_CHECKS:
            self._assign(field_name, lambda name=field_name: self._choose_by_check(name))  # type: ignore[misc]
        for field_name, known_names in names.AUXILIARY_NAMES.items():
            found = [self.names.index(name) for name in known_names if name in self.names]
            if found := [index for index in found if index != indexes["text"]]:
                indexes[field_name] = found[0]
        if "time" not in indexes:
            indexes.pop("zone", None)  # without a time column it is the zone of the profile
        columns = {name: self._get_values(index) for index, name in enumerate(self.names)}
        self.mapping.platform = detect_table_platform(columns)
        self._warn_about_unused_columns()

    def _assign(self, field_name: str, choose: Callable[[], int | None]) -> None:
        if field_name not in self._indexes and (index := choose()) is not None:
            self._indexes[field_name] = index

    def _read_values(self, index: int) -> list[str]:
        values = (row[index].strip() for row in self._sample)
        return [value for value in values if value[:5].lower() not in MISSING_VALUES]

    def _find_named(self, field_name: str) -> list[int]:
        """Return the unassigned columns with a known name for `field_name`, best first."""
        taken = set(self._indexes.values())
        by_name = defaultdict(list)
        for index, name in enumerate(self.names):
            if index not in taken:
                by_name[name].append(index)
        return [index for name in names.FIELD_NAMES[field_name] for index in by_name[name]]

    def _find_matching(self, pattern: re.Pattern[str], *exclusions: re.Pattern[str]) -> list[int]:
        exclusions = (names.OTHER_POST, names.COLLECTION_METADATA, *exclusions)
        taken = set(self._indexes.values())
        return [
            index
            for index, name in enumerate(self.names)
            if index not in taken
            and pattern.search(name)
            and not any(exclusion.search(name) for exclusion in exclusions)
        ]

    def _filter(self, indexes: list[int], check: Callable[[content.Values], bool]) -> list[int]:
        return [index for index in indexes if check(self._get_values(index))]

    def _is_filled(self, index: int) -> bool:
        return 2 * len(self._get_values(index)) >= len(self._sample)

    def _choose_text(self, infer_text: bool) -> int | None:
        named = self._find_named("text")
        usable = self._filter(named, content.can_be_text)
        prose = self._filter(usable, content.is_prose) if len(self._sample) > 1 else usable
        if candidates := [*filter(self._is_filled, prose), *prose, *usable]:
            if candidates[0] != named[0] and self._get_values(named[0]):
                self._warn("text", named[0], "has the name of a text column but holds no prose")
            return candidates[0]
        known_names = names.AUXILIARY_NAMES["long_text"].copy()
        if "subreddit" in self.names and not named:
            known_names += names.AUXILIARY_NAMES["title"]
        if fallback := [self.names.index(name) for name in known_names if name in self.names]:
            return fallback[0]
        is_reddit_link_table = named and "subreddit" in self.names
        if infer_text and not is_reddit_link_table and (index := self._infer_text()) is not None:
            self._warn("text", index, "was taken as the text because of its content")
            return index
        return next((i for i in named if self.names[i] not in ("tweets", "comments")), None)

    def _infer_text(self) -> int | None:
        """Return the longest prose column, preferring one whose name suggests a text."""
        for pattern in (names.FIELD_PATTERNS["text"], re.compile(r"^(?!.*name$)")):
            prose = self._filter(self._find_matching(pattern, names.PROFILE), content.is_prose)
            if prose := [i for i in prose if not content.holds_times(self._get_values(i))]:
                return max(prose, key=lambda index: sum(map(len, self._get_values(index))))
        return None

    def _choose_url(self) -> int | None:
        named = self._find_named("url")
        matching = self._find_matching(names.FIELD_PATTERNS["url"], names.PROFILE)
        # A sparse column of permalinks holds the links that the posts share.
        candidates = [*named, *filter(self._is_filled, matching)]
        permalinks = self._filter(candidates, content.holds_permalinks)
        return next(iter(permalinks or self._filter(named, content.holds_links) or named), None)

    def _choose_id(self) -> int | None:
        named = self._find_named("id")
        candidates = [*named, *self._find_matching(names.FIELD_PATTERNS["id"], names.PROFILE)]
        ranks = {index: self._rank_id_column(index) for index in candidates}
        best = max(ranks, key=ranks.__getitem__, default=None)
        if best is not None and ranks[best] < 0:
            self._warn("id", best, "is not used as the id, because different posts share a value")
            return None
        return best if best in named or (best is not None and ranks[best] > 0) else None

    def _rank_id_column(self, index: int) -> int:
        """Rank: 3 agrees with the link, 2 a platform's id, 1 opaque, 0 local, -1 not unique."""
        ids = [post_id for value in self._get_values(index) if (post_id := parse_id(value))]
        if "url" in self._indexes:
            links = map(parse_permalink, self._get_values(self._indexes["url"]))
            x_ids = {link.post_id for link in links if link and link.platform == "x"}
            if content.is_majority(ids, x_ids.__contains__):
                return 3
        if content.is_majority(ids, is_local_id):
            return 0
        text_index = self._indexes["text"]
        pairs = {
            (row[index], row[text_index])
            for row in self._sample
            if (post_id := parse_id(row[index])) and not post_id.endswith("00")
        }
        is_snowflake = content.is_majority(ids, get_snowflake_time)
        if (not is_snowflake or len(pairs) > 5) and len(dict(pairs)) < 0.8 * len(pairs):
            return -1
        return 2 if is_snowflake or content.holds_permalinks(ids) else int(bool(ids))

    def _choose_date(self) -> int | None:
        named = self._find_named("date")
        matching = self._find_matching(names.FIELD_PATTERNS["date"], names.PROFILE)
        valid = self._filter([*dict.fromkeys([*named, *matching])], content.holds_times)
        if valid or named:
            return next(filter(self._agrees_with_ids, valid), [*valid, *named][0])
        others = self._find_matching(re.compile(""), names.PROFILE)
        others = self._filter(others, lambda values: not content.holds_counts(values))
        return next(iter(self._filter(others, content.holds_times)), None)

    def _agrees_with_ids(self, index: int) -> bool:
        """Return whether the times in column `index` are the ones that the X ids encode."""
        for row in self._sample if "id" in self._indexes else ():
            if id_time := get_snowflake_time(parse_id(row[self._indexes["id"]])):
                times = content.parse_candidate_times(row[index])
                return any(abs(time - id_time) < timedelta(days=2) for time in times)
        return False

    def _choose_followers(self) -> int | None:
        named = self._find_named("followers")
        matching = self._find_matching(names.FIELD_PATTERNS["followers"], names.DERIVED_COUNT)
        if valid := self._filter(named, content.holds_counts):
            return valid[0]
        matching = [i for i in matching if content.holds_counts(self._get_values(i) or ["0"])]
        if not matching:
            return next(iter(named), None)
        # Cross-platform exports have one column per platform.
        for index in matching:
            if platform := find_platform_in_name(self.names[index]):
                self.mapping.followers_by_platform.setdefault(platform, index)
        return max(matching, key=lambda i: sum(value != "0" for value in self._get_values(i)))

    def _choose_by_check(self, field_name: str) -> int | None:
        named = candidates = self._find_named(field_name)
        if pattern := names.FIELD_PATTERNS.get(field_name):
            candidates = [*named, *self._find_matching(pattern)]
        valid = self._filter(candidates, _CONTENT_CHECKS[field_name])
        empty = [
            i for i in named if not self._get_values(i) and self.names[i] not in _GENERIC_NAMES
        ]
        return next(iter(valid or empty or (named if field_name == "author" else ())), None)

    def _warn_about_unused_columns(self) -> None:
        for field_name, pattern in _SUGGESTIVE_NAMES.items():
            if field_name not in self._indexes:
                unused = self._find_matching(pattern, re.compile("id$"))
                if unused := self._filter(unused, bool):
                    self._warn(field_name, unused[0], f"may hold the {field_name} but is unused")

    def _warn(self, field_name: str, index: int, problem: str) -> None:
        label = self.mapping.labels[index][:60]
        self.mapping.warnings.append(
            f"column {label!r} {problem}. To override, use the option `columns {field_name}=NAME`."
        )
