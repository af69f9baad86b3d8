"""Stores a scored batch in one idempotent transaction. Triggers maintain the totals."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from operator import add
from typing import NamedTuple

from psycopg2.errors import UniqueViolation
from sqlalchemy import Connection, text

from hubbub.polars_compat import pl
from hubbub.posts import Batch, Mention, Removal
from hubbub.storage import identities, staging, tombstones
from hubbub.storage.bulk import copy_rows, encode_json
from hubbub.storage.database import Database, StatementTimeoutError, UnstorableDataError
from hubbub.storage.keywords import lock_keyword_ids
from hubbub.storage.mention_frame import IDENTITY_COLUMNS, SCORE_COLUMNS, build_mention_frame

__all__ = [
    "WriteResult",
    "build_mention_frame",
    "filter_changed_mentions",
    "write_batch",
    "write_removals",
]

log = logging.getLogger(__name__)

STATEMENT_TIMEOUT = "60s"
MAX_LOGGED_REJECTIONS = 3  # for each batch

# The timeouts release the lock on totals if a writer is stuck or paused.
BEGIN = """
SET LOCAL statement_timeout = %s;
SET LOCAL idle_in_transaction_session_timeout = '20s';
SET LOCAL hubbub.notify = %s;
SET LOCAL hubbub.append_only = %s"""

FIND_STORED = """
SELECT m.* FROM json_array_elements_text(:post_ids) AS given, LATERAL (
    SELECT post_id, platform, keyword_id, revision, followers, likes, reposts, replies
    FROM stored_mentions WHERE post_id = given.value OFFSET 0) m"""


class WriteResult(NamedTuple):
    inserted_count: int = 0
    duplicate_count: int = 0
    deleted_count: int = 0  # removed or not stored, because of a delete, an edit or a purge
    rejected_count: int = 0  # mentions and removals that contain a value that Postgres rejects
    rejection_reason: str = ""  # of the first of those

    def combine(self, other: WriteResult) -> WriteResult:
        return WriteResult(
            self.inserted_count + other.inserted_count,
            self.duplicate_count + other.duplicate_count,
            self.deleted_count + other.deleted_count,
            self.rejected_count + other.rejected_count,
            self.rejection_reason or other.rejection_reason,
        )


class _MergeRequiredError(Exception):
    """A batch that was expected to only add rows has to change some."""


def write_batch(
    database: Database,
    batch: Batch,
    rows: pl.DataFrame,
    live: bool = False,
    expect_new_rows: bool = False,
    precondition: Callable[[Connection], None] | None = None,
) -> WriteResult:
    """Store `rows`, from `build_mention_frame`, and apply the removals of `batch`.

    Only alerts that `live` rows raise are sent to the webhook. `expect_new_rows` changes no result:
    it saves Postgres a third of its work if none of the rows is stored yet, and wastes some if not.
    `precondition` is called in each transaction once the keywords are locked, and may raise.

    If Postgres rejects a value or a statement times out, the batch is written in halves,
    recursively, so that only the offending records are rejected.
    """
    result = WriteResult()
    parts = [(Batch([], batch.removals, batch.account_removals), rows)]
    while parts:
        removals, rows = parts.pop()
        try:
            written = _write_part(database, removals, rows, live, expect_new_rows, precondition)
        except (UnstorableDataError, StatementTimeoutError) as error:
            is_timeout = isinstance(error, StatementTimeoutError)
            if (size := len(rows) + len(removals)) > 1:
                if is_timeout:
                    log.warning("Splitting a batch of %d records. %s", size, error)
                parts += reversed(_split_part(removals, rows))
                continue
            if is_timeout:
                raise
            if result.rejected_count < MAX_LOGGED_REJECTIONS:
                log.warning("Rejected %s. %s", _describe_record(removals, rows), error)
            written = WriteResult(rejected_count=1, rejection_reason=str(error))
        result = result.combine(written)
    return result


def write_removals(database: Database, removals: Sequence[Removal]) -> WriteResult:
    no_rows = build_mention_frame([], pl.DataFrame(schema=SCORE_COLUMNS))
    return write_batch(database, Batch(removals=list(removals)), no_rows)


def filter_changed_mentions(database: Database, mentions: Sequence[Mention]) -> list[Mention]:
    """Omit the mentions that are already stored and would change nothing."""
    post_ids = encode_json([mention.post.id for mention in mentions])
    try:
        with database.transaction() as connection:
            keyword_ids = lock_keyword_ids(connection, {mention.keyword for mention in mentions})
            found = connection.execute(text(FIND_STORED), {"post_ids": post_ids})
            stored = {row[:3]: row[3:] for row in found}
    except UnstorableDataError:
        return list(mentions)  # write_batch isolates the record

    def is_changed(mention: Mention) -> bool:
        post = mention.post
        values = stored.get((post.id, post.platform, keyword_ids.get(mention.keyword)))
        if values is None or post.version_ids:
            return True
        revision, followers, *counts = values
        return (
            post.revision > revision
            or (followers is None and post.followers is not None)
            or any(
                new is not None and (old is None or new > old)
                for new, old in zip((post.likes, post.reposts, post.replies), counts, strict=True)
            )
        )

    return list(filter(is_changed, mentions))


def _split_part(batch: Batch, rows: pl.DataFrame) -> list[tuple[Batch, pl.DataFrame]]:
    """Rows come first: an edit must replace its row before its removal could delete it."""
    no_rows = rows.clear()
    if len(rows) and batch:
        return [(Batch(), rows), (batch, no_rows)]
    if middle := len(rows) // 2:
        return [(batch, rows[:middle]), (batch, rows[middle:])]
    posts, accounts = batch.removals, batch.account_removals
    post_count = (len(posts) + 1) // 2
    account_count = len(accounts) // 2
    return [
        (Batch([], posts[:post_count], accounts[:account_count]), no_rows),
        (Batch([], posts[post_count:], accounts[account_count:]), no_rows),
    ]


def _describe_record(batch: Batch, rows: pl.DataFrame) -> str:
    if len(rows):
        return f"post {rows['post_id'][0]!r:.100} of platform {rows['platform'][0]!r:.40}"
    return f"{(batch.removals or batch.account_removals)[0]!r:.160}"


def _write_part(
    database: Database,
    batch: Batch,
    rows: pl.DataFrame,
    live: bool,
    expect_new_rows: bool,
    precondition: Callable[[Connection], None] | None,
) -> WriteResult:
    names = set(rows["keyword"].unique()).union(*(r.keywords or () for r in batch.removals))
    versions = identities.collect_versions(rows, batch.removals)
    if "legacy_identity" in rows.columns:
        with database.transaction() as connection:
            keyword_ids = lock_keyword_ids(connection, names)
            identities.rekey_legacy_rows(connection, _add_keyword_ids(rows, keyword_ids))

    def write_rows(skip_staging: bool) -> WriteResult:
        append_only = skip_staging and not batch and not versions
        with database.transaction() as connection:
            flags = ("on" if flag else "off" for flag in (live, append_only))
            connection.exec_driver_sql(BEGIN, (STATEMENT_TIMEOUT, *flags))
            keyword_ids = lock_keyword_ids(connection, names)
            if precondition:
                precondition(connection)
            keyed = _add_keyword_ids(rows, keyword_ids).drop(IDENTITY_COLUMNS, strict=False)
            has_mutes = staging.has_muted_authors(connection, list(keyword_ids.values()))
            if skip_staging and not has_mutes:
                inserted_count = _copy_new_rows(connection, keyed)
            elif append_only:
                raise _MergeRequiredError
            else:
                inserted_count = staging.merge_rows(connection, keyed, has_mutes)
            # The insert's trigger took the lock, so tombstones and versions cannot change now.
            identities.insert_versions(connection, versions)
            tombstones.insert_post_tombstones(connection, batch.removals, keyword_ids)
            tombstones.record_account_statuses(connection, batch.account_removals)
            merged_count, deleted = _apply_changes(connection, batch, keyed, versions, append_only)
        inserted_count = max(inserted_count - merged_count, 0)
        return WriteResult(
            inserted_count=max(inserted_count - deleted.new, 0),
            duplicate_count=len(keyed) - inserted_count,
            deleted_count=deleted.total + len(rows) - len(keyed),
        )

    if expect_new_rows:
        with suppress(_MergeRequiredError):
            return write_rows(skip_staging=True)
    return write_rows(skip_staging=False)


def _add_keyword_ids(rows: pl.DataFrame, keyword_ids: Mapping[str, int]) -> pl.DataFrame:
    """Replace `keyword` with `keyword_id`, and drop the rows of purged keywords."""
    ids = rows["keyword"].replace_strict(dict(keyword_ids), default=None, return_dtype=pl.Int32)
    keyed = rows.with_columns(keyword_id=ids).drop("keyword")
    return keyed.drop_nulls("keyword_id") if ids.has_nulls() else keyed


def _copy_new_rows(connection: Connection, rows: pl.DataFrame) -> int:
    try:
        copy_rows(connection, "stored_mentions", rows)
    except UniqueViolation:
        raise _MergeRequiredError from None
    return len(rows)


def _apply_changes(
    connection: Connection,
    batch: Batch,
    rows: pl.DataFrame,
    versions: Sequence[identities.PostVersion],
    append_only: bool,
) -> tuple[int, tombstones.DeletionCounts]:
    """Apply every tombstone and version that concerns `batch` or the just inserted `rows`.

    Return the number of rows that were duplicates of another version, and the deletions.
    """

    def find_ids(table: str, column: str, ids: pl.Series) -> list[str]:
        return tombstones.find_listed_ids(connection, table, column, ids)

    version_ids = find_ids("post_versions", "version_id", rows["post_id"])
    version_ids += [version.version_id for version in versions]
    post_ids = find_ids("removed_posts", "post_id", pl.concat([rows["post_id"], rows["repost_of"]]))
    post_ids += [removal.post_id for removal in batch.removals]
    account_ids = find_ids("removed_accounts", "account_id", rows["account_id"])
    account_ids += [removal.account_id for removal in batch.account_removals]
    if append_only and (version_ids or post_ids or account_ids):
        raise _MergeRequiredError  # upgrading a shared lock could deadlock

    merged_count = 0
    if version_ids:
        merged_count = identities.merge_version_rows(connection, version_ids)
        post_ids += version_ids + identities.find_first_ids(connection, version_ids)
    by_post = tombstones.apply_post_tombstones(connection, post_ids)
    by_account = tombstones.apply_account_tombstones(connection, account_ids)
    return merged_count, tombstones.DeletionCounts(*map(add, by_post, by_account, strict=True))
