"""Deletes old mentions."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from hubbub.errors import InvalidInputError
from hubbub.services.context import Context
from hubbub.settings import Settings
from hubbub.storage import retention
from hubbub.storage.embedded.disk_reserve import DiskReserve
from hubbub.storage.parameters import validate_text
from hubbub.storage.retention import ExpiredMentions, PruneFilter
from hubbub.time_parsing import parse_duration

__all__ = ["ExpiredMentions", "PruneResult", "parse_age", "prune_mentions", "release_disk_reserve"]


@dataclass(frozen=True)
class PruneResult:
    cutoff: datetime
    mention_count: int
    groups: list[ExpiredMentions]  # by keyword and platform


def parse_age(age: str | timedelta) -> timedelta:
    """Parse a retention period such as 90d, and reject those that are probably mistakes."""
    # A user who writes 6m beside 90d may mean months, and would lose nearly everything.
    if isinstance(age, str) and age.strip().endswith("m"):
        raise InvalidInputError(
            f"{age!r} could be minutes or months. Give it in s, h, d or w, as in 90d."
        )
    duration = parse_duration(age) if isinstance(age, str) else age
    if duration <= timedelta():
        raise InvalidInputError(f"{str(age)!r} would remove every post. Give an age such as 90d.")
    return duration


def release_disk_reserve(settings: Settings) -> bool:
    """Free the private Postgres's reserve if its disk is nearly full. Return whether it is.

    Call this before opening the database in order to delete data.
    """
    return not settings.database_url and DiskReserve(settings.home).release_if_needed()


def prune_mentions(
    context: Context,
    older_than: str | timedelta,
    keywords: Sequence[str] = (),
    platform: str | None = None,
    dry_run: bool = False,
) -> PruneResult:
    """Delete the mentions, excluded ones included, that were posted over `older_than` ago.

    `keywords` and `platform` limit which are deleted. With `dry_run`, they are only counted.
    """
    from hubbub.services.alerts import refresh_alerts  # loads NumPy

    database, now = context.database, datetime.now(UTC)
    cutoff = now - min(parse_age(older_than), now - datetime.min.replace(tzinfo=UTC))
    if platform is not None:
        validate_text(platform := platform.strip().lower(), "platform")
    prune_filter = PruneFilter(cutoff, keywords, platform)
    groups = retention.count_expired_mentions(database, prune_filter)
    if dry_run:
        return PruneResult(cutoff, sum(group.mentions for group in groups), groups)

    def recycle_log() -> None:
        if release_disk_reserve(context.settings):
            retention.run_checkpoint(database)

    recycle_log()
    deleted_count = retention.delete_expired_mentions(database, prune_filter, groups, recycle_log)
    # The private Postgres rarely runs for long enough to start an autovacuum.
    if deleted_count and not context.settings.database_url:
        retention.vacuum_mentions(database)
    refresh_alerts(context)
    return PruneResult(cutoff, deleted_count, groups)
