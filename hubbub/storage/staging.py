"""Merges rows into `stored_mentions` through a temporary table, when some may already exist."""

from sqlalchemy import Connection, text

from hubbub.polars_compat import pl
from hubbub.posts import Exclusion
from hubbub.storage.bulk import copy_rows
from hubbub.storage.mention_frame import ENGAGEMENT_COLUMNS, SCORE_COLUMNS
from hubbub.storage.migrate import list_revisions

# Named after the schema revision: behind a connection pooler, the table outlives an upgrade.
STAGING_TABLE = f"staged_mentions_{list_revisions()[-1]}"

# With only nested loops, a merge costs one index lookup a row however large the table is.
CREATE_STAGING_TABLE = f"""
SET LOCAL client_min_messages = warning;
SET LOCAL enable_hashjoin = off;
SET LOCAL enable_mergejoin = off;
CREATE TEMP TABLE IF NOT EXISTS {STAGING_TABLE} (LIKE stored_mentions INCLUDING DEFAULTS)
    ON COMMIT DELETE ROWS"""

APPLY_MUTES = f"""
UPDATE {STAGING_TABLE} SET exclusions = exclusions | {Exclusion.MUTED}
WHERE is_muted(keyword_id, author, account_id)"""

INSERT = f"""
INSERT INTO stored_mentions SELECT * FROM {STAGING_TABLE} ON CONFLICT DO NOTHING"""
# An UPDATE moves rows within the staging table, and writers must insert in the same order.
INSERT_SORTED = f"""
INSERT INTO stored_mentions
SELECT s.* FROM {STAGING_TABLE} s JOIN keywords k ON k.id = keyword_id
ORDER BY post_id, platform, k.name COLLATE "C", s.ctid ON CONFLICT DO NOTHING"""

SAME_KEY = "(m.post_id, m.platform, m.keyword_id) = (s.post_id, s.platform, s.keyword_id)"

# An edit keeps the follower count as first seen, and the exclusions that do not depend on text.
EDITED_COLUMNS = (
    *("revision", "posted_at", "text", "spans", "url", "is_assigned"),
    *("corrected", "model_sentiment", "emotion", *SCORE_COLUMNS),
)
TEXT_EXCLUSIONS = Exclusion.QUERY | Exclusion.PREDICTED_IRRELEVANT
APPLY_EDITS = f"""
UPDATE stored_mentions m SET {", ".join(f"{column} = s.{column}" for column in EDITED_COLUMNS)},
    exclusions = (m.exclusions & ~{TEXT_EXCLUSIONS})
        | CASE WHEN m.confirmed_relevant THEN 0 ELSE s.exclusions END
FROM (SELECT DISTINCT ON (post_id, platform, keyword_id) * FROM {STAGING_TABLE} WHERE revision > 0
      ORDER BY post_id, platform, keyword_id, revision DESC, ctid) s
WHERE {SAME_KEY} AND m.revision < s.revision"""

UPDATE_COUNTS = f"""
UPDATE stored_mentions m SET followers = coalesce(m.followers, s.followers),
    {", ".join(f"{name} = greatest(m.{name}, s.{name})" for name in ENGAGEMENT_COLUMNS)}
FROM (
    SELECT post_id, platform, keyword_id,
        (array_agg(followers ORDER BY ctid) FILTER (WHERE followers IS NOT NULL))[1] AS followers,
        {", ".join(f"max({name}) AS {name}" for name in ENGAGEMENT_COLUMNS)}
    FROM {STAGING_TABLE} GROUP BY 1, 2, 3) s
WHERE {SAME_KEY} AND (m.followers IS NULL AND s.followers IS NOT NULL
    OR {" OR ".join(f"s.{name} > coalesce(m.{name}, -1)" for name in ENGAGEMENT_COLUMNS)})"""


def has_muted_authors(connection: Connection, keyword_ids: list[int]) -> bool:
    query = text("SELECT EXISTS (SELECT FROM muted_authors WHERE keyword_id = ANY(:ids))")
    return bool(connection.scalar(query, {"ids": keyword_ids}))


def create_staging_table(connection: Connection) -> None:
    connection.exec_driver_sql(CREATE_STAGING_TABLE)


def merge_rows(connection: Connection, rows: pl.DataFrame, apply_mutes: bool) -> int:
    """Insert the new `rows` and update the existing ones. Return the number inserted."""
    create_staging_table(connection)
    copy_rows(connection, STAGING_TABLE, rows)
    is_reordered = apply_mutes and connection.exec_driver_sql(APPLY_MUTES).rowcount > 0
    inserted_count = connection.exec_driver_sql(INSERT_SORTED if is_reordered else INSERT).rowcount
    if inserted_count < len(rows):
        update_existing_rows(connection, has_edits=(rows["revision"] > 0).any())
    return inserted_count


def update_existing_rows(connection: Connection, has_edits: bool) -> None:
    """Apply the later revisions and the counts that are in the staging table."""
    if has_edits:
        connection.exec_driver_sql(APPLY_EDITS)
    connection.exec_driver_sql(UPDATE_COUNTS)
