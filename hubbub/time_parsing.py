"""Parses the datetimes, durations and time zones in arguments, and converts Unix times."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from hubbub.errors import InvalidInputError

UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DURATION = re.compile(r"(\d{1,5}(?:\.\d+)?)\s*([smhdw])")


def parse_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise InvalidInputError(
            f"{name!r} is not a time zone. Give a name such as Europe/Berlin or UTC."
        ) from None


def parse_duration(text: str) -> timedelta:
    if match := _DURATION.fullmatch(text.strip()):
        return timedelta(**{UNITS[match[2]]: float(match[1])})
    raise InvalidInputError(f"{text!r} is not a duration. Write it like 30m, 12h, 90d or 2w.")


def parse_datetime(text: str | None, tz: str = "UTC") -> datetime | None:
    """Parse an ISO date or datetime, in `tz` unless it has an offset, or an age such as 7d."""
    zone = parse_zone(tz)
    if text is None:
        return None
    if _DURATION.fullmatch(text.strip()):
        return datetime.now(UTC) - parse_duration(text)
    try:
        timestamp = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InvalidInputError(
            f"{text!r} is not a time. Write it like 2027-01-04, 2027-01-04T18:00 or 7d."
        ) from None
    return timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=zone)


def to_microseconds(timestamp: datetime) -> int:
    return (timestamp - UNIX_EPOCH) // timedelta(microseconds=1)


def from_microseconds(microseconds: int) -> datetime:
    return UNIX_EPOCH + timedelta(microseconds=microseconds)
