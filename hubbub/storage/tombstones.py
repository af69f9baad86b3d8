"""Tombstones of deleted posts, superseded revisions and removed accounts.

They apply to stored and to arriving mentions alike, so the order of events does not matter.
"""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, text

from hubbub.polars_compat import pl
from hubbub.posts import FINAL_REVISION, AccountRemoval, Exclusion, Removal
from hubbub.storage.bulk import encode_json
from hubbub.storage.keywords import fold_name

# How long an account's tombstone waits for a first mention, such as one in a Kafka backlog.
UNMATCHED_ACCOUNT_RETENTION = timedelta(days=7)

# In these statements, OFFSET 0 pins a lookup to its index, whatever the planner estimates.
INSERT_POST_TOMBSTONES = """
INSERT INTO removed_posts AS r
SELECT platform, post_id, before_revision, keyword_ids, covers_tracked, folded_projects
FROM json_to_recordset(:tombstones) AS t (platform text, post_id text, before_revision bigint,
    keyword_ids integer[], covers_tracked boolean, folded_projects text[], only_if_stored boolean)
WHERE NOT only_if_stored
    OR EXISTS (SELECT FROM stored_mentions m
               WHERE (m.post_id, m.platform) = (t.post_id, t.platform) OFFSET 0)
    OR EXISTS (SELECT FROM stored_mentions m
               WHERE (m.repost_of, m.platform) = (t.post_id, t.platform) OFFSET 0)
    OR EXISTS (SELECT FROM post_versions v
               WHERE (v.version_id, v.platform) = (t.post_id, t.platform) OFFSET 0)
ON CONFLICT (post_id, platform, before_revision) DO UPDATE
SET keyword_ids = ARRAY(SELECT DISTINCT unnest(r.keyword_ids || excluded.keyword_ids)),
    covers_tracked = r.covers_tracked OR excluded.covers_tracked,
    folded_projects = ARRAY(SELECT DISTINCT unnest(r.folded_projects || excluded.folded_projects))
WHERE NOT r.keyword_ids @> excluded.keyword_ids OR excluded.covers_tracked > r.covers_tracked
    OR NOT r.folded_projects @> excluded.folded_projects"""

# Deleting any version of a post deletes all of them.
EXTEND_TO_VERSIONS = f"""
INSERT INTO removed_posts (platform, post_id, before_revision)
SELECT sibling.platform, sibling.version_id, {FINAL_REVISION}
FROM json_array_elements_text(:ids) AS given,
    LATERAL (SELECT * FROM post_versions WHERE version_id = given.value OFFSET 0) v,
    LATERAL (SELECT FROM removed_posts WHERE (post_id, platform, before_revision)
             = (v.version_id, v.platform, {FINAL_REVISION}) OFFSET 0) r,
    LATERAL (SELECT * FROM post_versions
             WHERE (post_id, platform) = (v.post_id, v.platform) OFFSET 0) sibling
ON CONFLICT DO NOTHING RETURNING post_id"""

DELETE_POSTS = """
WITH tombstones AS MATERIALIZED (
    SELECT r.* FROM json_array_elements_text(:ids) AS given,
        LATERAL (SELECT * FROM removed_posts WHERE post_id = given.value OFFSET 0) r
), deleted AS (
    DELETE FROM stored_mentions WHERE ctid = ANY(ARRAY(
        SELECT m.ctid FROM tombstones r, LATERAL (
            SELECT ctid FROM stored_mentions
            WHERE (post_id, platform) = (r.post_id, r.platform) AND revision < r.before_revision
                AND (r.keyword_ids IS NULL OR keyword_id = ANY(r.keyword_ids)
                    OR (SELECT tracked AND (r.covers_tracked OR EXISTS (
                            SELECT FROM project_keywords p
                            WHERE p.keyword_id = k.id AND folded_project = ANY(r.folded_projects)))
                        FROM keywords k WHERE k.id = keyword_id))
            OFFSET 0) m
        UNION ALL
        SELECT m.ctid FROM tombstones r, LATERAL (
            SELECT ctid FROM stored_mentions
            WHERE (repost_of, platform) = (r.post_id, r.platform) AND r.keyword_ids IS NULL
            OFFSET 0) m))
    RETURNING xmin = pg_current_xact_id()::xid AS is_new)
SELECT count(*), count(*) FILTER (WHERE is_new) FROM deleted"""

ACCOUNT_STATUSES = "json_to_recordset(:statuses) AS s (platform text, account_id text, status text)"
RECORD_ACCOUNT_STATUSES = f"""
DELETE FROM removed_accounts WHERE expires_at < now();

INSERT INTO removed_accounts AS r
SELECT platform, account_id, status = 'deleted', now() + :retention
FROM {ACCOUNT_STATUSES} WHERE status <> 'active'
ON CONFLICT (account_id, platform) DO UPDATE SET is_deleted = true
WHERE excluded.is_deleted > r.is_deleted;

WITH reactivated AS (
    DELETE FROM removed_accounts WHERE ctid = ANY(ARRAY(
        SELECT r.ctid FROM {ACCOUNT_STATUSES}, LATERAL (
            SELECT ctid FROM removed_accounts
            WHERE (account_id, platform) = (s.account_id, s.platform) AND NOT is_deleted OFFSET 0) r
        WHERE status = 'active'))
    RETURNING *)
UPDATE stored_mentions SET exclusions = exclusions & ~{Exclusion.INACTIVE_ACCOUNT}
WHERE ctid = ANY(ARRAY(
    SELECT m.ctid FROM reactivated r, LATERAL (
        SELECT ctid FROM stored_mentions
        WHERE (account_id, platform) = (r.account_id, r.platform) OFFSET 0) m))"""

APPLY_ACCOUNT_TOMBSTONES = f"""
WITH affected AS MATERIALIZED (
    SELECT r.*, m.row_id FROM json_array_elements_text(:ids) AS given, LATERAL (
        SELECT ctid AS tombstone_id, is_deleted, platform, account_id FROM removed_accounts
        WHERE account_id = given.value OFFSET 0) r, LATERAL (
        SELECT ctid AS row_id FROM stored_mentions
        WHERE (account_id, platform) = (r.account_id, r.platform)
            AND (r.is_deleted OR exclusions & {Exclusion.INACTIVE_ACCOUNT} = 0) OFFSET 0) m
), kept AS (
    UPDATE removed_accounts SET expires_at = NULL
    WHERE ctid = ANY(ARRAY(SELECT tombstone_id FROM affected))
), hidden AS (
    UPDATE stored_mentions SET exclusions = exclusions | {Exclusion.INACTIVE_ACCOUNT}
    WHERE ctid = ANY(ARRAY(SELECT row_id FROM affected WHERE NOT is_deleted))
), deleted AS (
    DELETE FROM stored_mentions
    WHERE ctid = ANY(ARRAY(SELECT row_id FROM affected WHERE is_deleted))
    RETURNING xmin = pg_current_xact_id()::xid AS is_new)
SELECT count(*), count(*) FILTER (WHERE is_new) FROM deleted"""


class DeletionCounts(NamedTuple):
    total: int = 0
    new: int = 0  # those that the current transaction had written


def find_listed_ids(connection: Connection, table: str, column: str, ids: pl.Series) -> list[str]:
    """Return those of `ids` that occur in the indexed `column` of `table`."""
    if ids.null_count() == len(ids):
        return []
    # Usually no value lies in the range of a batch's ids, which saves a lookup for each id.
    in_range = text(f"SELECT (SELECT min({column}) FROM {table} WHERE {column} >= :min) <= :max")
    if not connection.scalar(in_range, {"min": ids.min(), "max": ids.max()}):
        return []
    query = text(f"""
        SELECT value FROM json_array_elements_text(:ids)
        WHERE EXISTS (SELECT FROM {table} WHERE {column} = value OFFSET 0)""")
    return list(
        connection.scalars(query, {"ids": encode_json(ids.drop_nulls().unique().to_list())})
    )


def insert_post_tombstones(
    connection: Connection, removals: Sequence[Removal], keyword_ids: Mapping[str, int]
) -> None:
    tombstones: dict[tuple[str, str, int], dict[str, Any]] = {}
    for removal in removals:
        is_delete = removal.before_revision == FINAL_REVISION
        tombstone = tombstones.setdefault(
            (removal.platform, removal.post_id, removal.before_revision),
            {
                "platform": removal.platform,
                "post_id": removal.post_id,
                "before_revision": removal.before_revision,
                "keyword_ids": None if is_delete else set(),
                "covers_tracked": False,
                "folded_projects": set(),
                "only_if_stored": True,
            },
        )
        tombstone["only_if_stored"] &= removal.only_if_stored
        if is_delete:
            continue
        if (names := removal.keywords) is not None:
            tombstone["keyword_ids"] |= {keyword_ids[name] for name in names if name in keyword_ids}
        elif removal.project is not None:
            tombstone["folded_projects"].add(fold_name(removal.project, "project"))
        else:
            tombstone["covers_tracked"] = True
    if tombstones:
        encoded = encode_json(list(tombstones.values()))
        connection.execute(text(INSERT_POST_TOMBSTONES), {"tombstones": encoded})


def apply_post_tombstones(connection: Connection, ids: Sequence[str]) -> DeletionCounts:
    """Delete the mentions that the tombstones of `ids` cover, and the reposts of deleted posts."""
    if not ids:
        return DeletionCounts()
    version_ids = connection.scalars(text(EXTEND_TO_VERSIONS), {"ids": encode_json(ids)})
    parameters = {"ids": encode_json([*ids, *version_ids])}
    return DeletionCounts(*connection.execute(text(DELETE_POSTS), parameters).one())


def record_account_statuses(connection: Connection, removals: Sequence[AccountRemoval]) -> None:
    """Record each account's last status. A deletion is final."""
    statuses: dict[tuple[str, str], AccountRemoval] = {}
    for removal in sorted(removals, key=lambda removal: removal.status == "deleted"):
        statuses[removal.platform, removal.account_id] = removal
    if statuses:
        records = [
            {
                "platform": removal.platform,
                "account_id": removal.account_id,
                "status": removal.status,
            }
            for removal in statuses.values()
        ]
        connection.execute(
            text(RECORD_ACCOUNT_STATUSES),
            {"statuses": encode_json(records), "retention": UNMATCHED_ACCOUNT_RETENTION},
        )


def apply_account_tombstones(connection: Connection, account_ids: Sequence[str]) -> DeletionCounts:
    """Delete the mentions of deleted accounts, and hide those of inactive ones."""
    if not account_ids:
        return DeletionCounts()
    parameters = {"ids": encode_json(list(set(account_ids)))}
    return DeletionCounts(*connection.execute(text(APPLY_ACCOUNT_TOMBSTONES), parameters).one())
