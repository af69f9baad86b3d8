"""Builds the validated `MentionFilter` that reports, alerts, lists and exports take."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, get_args

from hubbub.errors import InvalidInputError
from hubbub.posts import SEGMENTS, SENTIMENTS
from hubbub.storage.mention_filter import MentionFilter, PeriodUnit
from hubbub.time_parsing import parse_datetime

__all__ = ["MentionFilter", "PeriodUnit", "build_mention_filter", "parse_time_range"]

# Far enough from the limits of datetime for any rounding and any time zone.
SUPPORTED_YEARS = range(2, 9000)
FIELD_CHOICES = {
    "by": get_args(PeriodUnit),
    "sentiment": (*SENTIMENTS, "unscored"),
    "segment": SEGMENTS,
}


def build_mention_filter(
    keywords: str | Sequence[str] | None = None,
    since: str | datetime | None = None,
    until: str | datetime | None = None,
    tz: str = "UTC",
    **fields: Any,
) -> MentionFilter:
    """Validate the arguments; `fields` are the other fields of `MentionFilter`."""
    for name, value in fields.items():
        choices = FIELD_CHOICES.get(name)
        if choices and value is not None and value not in choices:
            raise InvalidInputError(f"{name} is {value!r}. Use one of {', '.join(choices)}.")
        if isinstance(value, str) and "\0" in value:
            raise InvalidInputError(f"{name} contains a NUL character. Remove it.")
    names = (keywords,) if isinstance(keywords, str) else tuple(keywords or ())
    return MentionFilter(names, *parse_time_range(since, until, tz), tz=tz, **fields)


def parse_time_range(
    since: str | datetime | None, until: str | datetime | None, tz: str = "UTC"
) -> tuple[datetime | None, datetime | None]:
    """Return both ends in UTC. Each is a datetime, an ISO date or time, or an age such as 7d.

    A value with no offset is read in `tz`. Raises InvalidInputError if the range is empty.
    """
    start, end = _parse_bound(since, tz), _parse_bound(until, tz)
    if start and end and start >= end:
        raise InvalidInputError(
            f"The time range is empty: until ({end:%Y-%m-%d %H:%M} UTC) is not after since "
            f"({start:%Y-%m-%d %H:%M} UTC). The range ends just before until."
        )
    return start, end


def _parse_bound(value: str | datetime | None, tz: str) -> datetime | None:
    timestamp = parse_datetime(None if value is None else str(value), tz)
    if timestamp is None:
        return None
    if timestamp.year not in SUPPORTED_YEARS:
        raise InvalidInputError(
            f"The year {timestamp.year} is out of range. Leave that end of the range open."
        )
    return timestamp.astimezone(UTC)
