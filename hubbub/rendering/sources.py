"""Sentences about live sources."""

from collections.abc import Mapping
from typing import Any


def format_spending(status: Mapping[str, Any]) -> str:
    """Describe today's spending in a source's status row. Empty for a source that is free."""
    if status["daily_cap"] is None:
        return ""
    return (
        f"Read {status['read_today']:,} of {status['daily_cap']:,} posts today: about "
        f"${status['dollars_low']:.2f}, or ${status['dollars_high']:.2f} if authors are billed."
    )
