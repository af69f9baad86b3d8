"""Formats numbers, durations and untrusted text for display. Imports nothing from Hubbub."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

_CONTROL_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def replace_control_characters(text: str) -> str:
    """Replace terminal control codes and bidirectional overrides with spaces."""
    return _CONTROL_CHARACTERS.sub(" ", text)


def format_count(count: int, singular: str, plural: str | None = None) -> str:
    """Return "1 post" or "1,234 posts". `plural` defaults to `singular` with an "s"."""
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def format_duration(duration: timedelta) -> str:
    """Round `duration` to the largest unit that leaves a readable count, such as "3 hours"."""
    seconds = duration.total_seconds()
    if seconds < 60:
        return format_count(round(seconds), "second")
    if seconds < 2 * 3600:
        return format_count(round(seconds / 60), "minute")
    if seconds < 72 * 3600:
        return format_count(round(seconds / 3600), "hour")
    return format_count(round(seconds / 86400), "day")


def format_net(net: float | None) -> str:
    return "" if net is None else f"{net:+z.2f}"


def format_percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def format_timestamp(timestamp: datetime, tz: str = "UTC") -> str:
    return f"{timestamp.astimezone(ZoneInfo(tz)):%Y-%m-%d %H:%M %Z}"


def format_list(items: Sequence[str], limit: int | None = None) -> str:
    """Return "a, b and c", or "a, b and 8 more" if there are more than `limit` items."""
    if limit is not None and len(items) > limit:
        items = [*items[:limit], f"{len(items) - limit:,} more"]
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def truncate_text(text: str, max_length: int) -> str:
    """Collapse whitespace, and end with an ellipsis if more than `max_length` characters remain."""
    text = " ".join(text.split())
    return text if len(text) <= max_length else f"{text[:max_length]}…"


def format_cell(value: Any) -> str:
    """Format a value of any column type for a table."""
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.3f}"
        case datetime():
            return value.isoformat(" ", "seconds")
        case list():
            return ", ".join(map(format_cell, value))
    return replace_control_characters(str(value))
