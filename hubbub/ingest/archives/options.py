"""The options that control how archives are parsed."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import cast, get_args

from hubbub.errors import InvalidInputError
from hubbub.fileio.encoding import validate_encoding
from hubbub.ingest.archives.column_names import FIELDS
from hubbub.ingest.date_parser import DateOrder
from hubbub.time_parsing import parse_datetime, parse_zone

_FIELD_ALIASES = {"post_id": "id", "posted_at": "date", "created_at": "date", "user": "author"}
_LANGUAGE_TAG = re.compile(r"[a-z]{2,3}(?:[-_][a-z\d]{1,8}){0,3}")


@dataclass(frozen=True)
class ArchiveOptions:
    encoding: str | None = None  # detected if None
    columns: Mapping[str, str] = field(default_factory=dict)  # field -> column name or number
    tz: tzinfo | None = None  # of naive times; UTC if None
    date_order: DateOrder | None = None
    default_time: datetime | None = None  # of rows that have no time
    lang: str | None = None  # of posts that have no language tag
    add_legacy_identities: bool = False  # see legacy_identity.py


def build_archive_options(
    encoding: str | None = None,
    columns: Mapping[str, str | int] | Iterable[str] | None = None,
    tz: str | None = None,
    date_order: str | None = None,
    date: str | datetime | None = None,
    lang: str | None = None,
) -> ArchiveOptions:
    """Validate options as users type them. `columns` is a mapping, or strings like text=Body."""
    if encoding:
        validate_encoding(encoding)
    if date_order not in (None, *get_args(DateOrder)):
        raise InvalidInputError(f"The date order {date_order!r} is invalid. Use dmy, mdy or ymd.")
    if lang is not None and not _LANGUAGE_TAG.fullmatch(lang.lower()):
        raise InvalidInputError(f"{lang!r} is not a language code. Use a code such as en or de.")
    if isinstance(columns, Mapping):
        columns = [f"{name}={column}" for name, column in columns.items()]
    return ArchiveOptions(
        encoding=encoding,
        columns=parse_column_options(columns or ()),
        tz=parse_zone(tz) if tz else None,
        date_order=cast(DateOrder | None, date_order and str(date_order)),
        default_time=parse_datetime(None if date is None else str(date), tz or "UTC"),
        lang=lang and lang.lower(),
    )


def parse_column_options(pairs: Iterable[str]) -> dict[str, str]:
    """Parse strings such as text=Body, or text=3 for the third column."""
    columns = {}
    for pair in pairs:
        name, _, column = (part.strip() for part in pair.partition("="))
        name = _FIELD_ALIASES.get(name.lower(), name.lower())
        if name not in FIELDS or not column:
            raise InvalidInputError(
                f"Cannot parse the column mapping {pair!r}. Write it as text=Body, "
                f"with one of these fields before the =: {', '.join(FIELDS)}."
            )
        columns[name] = column
    return columns
