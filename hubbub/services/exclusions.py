"""Mutes authors, and lists and restores excluded mentions."""

from dataclasses import dataclass
from itertools import batched
from typing import get_args

from hubbub.errors import ConflictError, InvalidInputError, NotFoundError
from hubbub.posts import Exclusion, ExclusionReason
from hubbub.services.alerts import refresh_alerts
from hubbub.services.context import Context
from hubbub.storage import exclusions
from hubbub.storage.exclusions import ExcludedMention, MutedAuthor
from hubbub.storage.keywords import get_keyword, get_keyword_id
from hubbub.storage.locks import lock_keyword
from hubbub.storage.parameters import validate_text

__all__ = [
    "ExcludedMention",
    "ExcludedPage",
    "MutedAuthor",
    "list_excluded_mentions",
    "list_muted_authors",
    "mute_author",
    "restore_mention",
    "unmute_author",
]

MAX_AUTHOR_LENGTH = 300
UPDATE_BATCH_SIZE = 10_000  # bounds the time for which other writers are blocked


@dataclass(frozen=True)
class ExcludedPage:
    counts: dict[ExclusionReason, int]  # of all the keyword's excluded mentions
    mentions: list[ExcludedMention]


def mute_author(context: Context, keyword: str, author: str) -> int:
    """Exclude an author's past and future mentions of `keyword`. Return the past ones' count.

    `author` is a handle, in any case and with or without '@', or a Bluesky DID.
    """
    return _set_muted(context, keyword, author, muted=True)


def unmute_author(context: Context, keyword: str, author: str) -> int:
    """Undo `mute_author`. Return the number of mentions that are no longer muted."""
    return _set_muted(context, keyword, author, muted=False)


def list_muted_authors(context: Context, keyword: str) -> list[MutedAuthor]:
    with context.database.transaction() as connection:
        return exclusions.list_muted_authors(connection, get_keyword_id(connection, keyword))


def list_excluded_mentions(
    context: Context,
    keyword: str,
    reason: ExclusionReason | None = None,
    limit: int = 100,
    offset: int = 0,
) -> ExcludedPage:
    """Return a page of excluded mentions, newest first, and the counts by reason."""
    if reason not in (None, *get_args(ExclusionReason)):
        reasons = ", ".join(get_args(ExclusionReason))
        raise InvalidInputError(f"Unknown exclusion reason {reason!r}. Give one of: {reasons}.")
    with context.database.transaction() as connection:
        name = get_keyword(connection, keyword).name
        return ExcludedPage(
            exclusions.count_excluded_mentions(connection, name),
            exclusions.list_excluded_mentions(connection, name, reason, limit, offset),
        )


def restore_mention(
    context: Context, keyword: str, post_id: str, platform: str | None = None
) -> None:
    """Include one excluded mention again, whatever the reason.

    Neither a rematch nor the relevance filter excludes it again, until its correction is reset.
    """
    validate_text(post_id, "post id")
    with context.database.transaction() as connection:
        name = get_keyword(connection, keyword).name
        platforms = exclusions.find_excluded_platforms(connection, name, post_id)
        identities = [(found, post_id) for found in platforms if platform in (None, found)]
        if not identities:
            raise NotFoundError(f"Keyword {name!r} has no excluded post {post_id!r}.")
        if len(identities) > 1:
            raise ConflictError(
                f"Post id {post_id!r} exists on {' and '.join(platforms)}. Give the platform."
            )
        exclusions.restore_mentions(connection, get_keyword_id(connection, name), identities)
    refresh_alerts(context)


def _set_muted(context: Context, keyword: str, author: str, muted: bool) -> int:
    author = author.strip()
    validate_text(author, "author")
    if not 0 < len(author.lstrip("@")) <= MAX_AUTHOR_LENGTH:
        raise InvalidInputError(f"An author's handle needs 1 to {MAX_AUTHOR_LENGTH} characters.")
    with context.database.transaction() as connection:
        keyword_id = get_keyword_id(connection, keyword)
        # After this commit, every batch has either been stored or sees the change.
        lock_keyword(connection, keyword_id)
        is_changed = exclusions.set_muted(connection, keyword_id, author, muted)
    with context.database.transaction() as connection:
        identities = exclusions.find_mute_changes(connection, keyword_id, author, muted)
    if not (muted or is_changed or identities):
        raise NotFoundError(f"Author {author!r} is not muted for keyword {keyword!r}.")
    changed_count = 0
    for page in batched(identities, UPDATE_BATCH_SIZE, strict=False):
        with context.database.transaction() as connection:
            changed_count += exclusions.set_exclusion(
                connection, keyword_id, page, Exclusion.MUTED, muted
            )
    refresh_alerts(context)
    return changed_count
