"""Deletes mentions by age, excluded ones included."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, text

from hubbub.storage.database import Database
from hubbub.storage.keywords import get_keyword_id
from hubbub.storage.locks import lock_mentions

PRUNE_BATCH_SIZE = 20_000  # bounds the time for which other writers are blocked

SELECTED_KEYWORDS = "coalesce(k.id = ANY(CAST(:keyword_ids AS integer[])), true)"
EXPIRED = "keyword_id = k.id AND posted_at < :cutoff AND coalesce(platform = :platform, true)"

COUNT = f"""
SELECT name, platform, count(*), min(posted_at), max(posted_at)
FROM keywords k JOIN stored_mentions ON {EXPIRED} WHERE {SELECTED_KEYWORDS}
GROUP BY k.id, platform ORDER BY folded, platform"""

# `since` skips what earlier batches have passed: other platforms' rows, and dead index entries.
DELETE = f"""
WITH deleted AS (
    DELETE FROM stored_mentions WHERE ctid = ANY(ARRAY(
        SELECT m.ctid FROM keywords k, LATERAL (
            SELECT ctid FROM stored_mentions WHERE {EXPIRED} AND posted_at >= :since
            ORDER BY posted_at LIMIT :limit) m
        WHERE name = :keyword))
    RETURNING posted_at)
SELECT count(*), max(posted_at) FROM deleted"""

# Coverage of a time range whose posts are deleted would claim that nobody posted. A coverage row
# is split, so that the keywords that were not pruned keep theirs.
DELETE_COVERAGE = """
WITH expired AS (
    DELETE FROM live_coverage
    WHERE started_at < :cutoff AND ended_at < :cutoff AND coalesce(source = :platform, true)
        AND coalesce(keyword_ids && CAST(:keyword_ids AS integer[]), true)
    RETURNING *
), straddling AS (
    SELECT * FROM live_coverage
    WHERE started_at < :cutoff AND ended_at >= :cutoff AND coalesce(source = :platform, true)
        AND coalesce(keyword_ids && CAST(:keyword_ids AS integer[]), true)
), trimmed AS (
    UPDATE live_coverage SET started_at = :cutoff WHERE id IN (SELECT id FROM straddling)
)
INSERT INTO live_coverage (source, keyword_ids, state, share, started_at, ended_at)
SELECT source, kept_ids, state, share, started_at, least(ended_at, :cutoff)
FROM (SELECT * FROM expired UNION ALL SELECT * FROM straddling) c, LATERAL (
    SELECT array_agg(kept ORDER BY kept) AS kept_ids FROM unnest(c.keyword_ids) kept
    WHERE kept <> ALL(CAST(:keyword_ids AS integer[]))) k
WHERE kept_ids IS NOT NULL"""

DELETE_ORPHANS = """
DELETE FROM mastodon_ids i WHERE seen_at < :cutoff AND NOT EXISTS (
    SELECT FROM stored_mentions m WHERE (m.post_id, m.platform) = (i.post_id, 'mastodon'));
DELETE FROM removed_accounts WHERE expires_at < now()"""


@dataclass(frozen=True)
class PruneFilter:
    cutoff: datetime
    keywords: Sequence[str] = ()  # empty means all
    platform: str | None = None

    def get_sql_parameters(self, connection: Connection) -> dict[str, Any]:
        keyword_ids = [get_keyword_id(connection, name) for name in self.keywords] or None
        return {"cutoff": self.cutoff, "keyword_ids": keyword_ids, "platform": self.platform}


@dataclass(frozen=True)
class ExpiredMentions:
    keyword: str
    platform: str
    mentions: int
    first_post: datetime
    last_post: datetime


def count_expired_mentions(database: Database, prune_filter: PruneFilter) -> list[ExpiredMentions]:
    with database.transaction() as connection:
        rows = connection.execute(text(COUNT), prune_filter.get_sql_parameters(connection))
        return [ExpiredMentions(*row) for row in rows]


def delete_expired_mentions(
    database: Database,
    prune_filter: PruneFilter,
    groups: Sequence[ExpiredMentions],
    after_batch: Callable[[], None],
) -> int:
    """Delete the `groups` that `count_expired_mentions` found. Return the number of mentions."""
    with database.transaction() as connection:
        parameters = prune_filter.get_sql_parameters(connection)
    deleted_count = 0
    for keyword in dict.fromkeys(group.keyword for group in groups):
        since, row_count = "-infinity", PRUNE_BATCH_SIZE
        while row_count == PRUNE_BATCH_SIZE:
            page = {"keyword": keyword, "since": since, "limit": PRUNE_BATCH_SIZE}
            with database.transaction() as connection:
                lock_mentions(connection)
                row_count, since = connection.execute(text(DELETE), parameters | page).one()
            deleted_count += row_count
            after_batch()
    with database.transaction() as connection:
        connection.execute(text(DELETE_COVERAGE), parameters)
        connection.execute(text(DELETE_ORPHANS), parameters)
    return deleted_count


def run_checkpoint(database: Database) -> None:
    """Let Postgres recycle its write-ahead log instead of extending it."""
    with database.transaction() as connection:
        connection.execute(text("CHECKPOINT"))


def vacuum_mentions(database: Database) -> None:
    """Make the space of deleted mentions reusable."""
    with database.transaction() as connection:
        cursor = connection.connection.cursor()
        cursor.execute("COMMIT")  # VACUUM cannot run inside a transaction
        cursor.execute("VACUUM (ANALYZE) stored_mentions")
