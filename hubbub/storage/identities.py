"""Keeps one row for a post that has several ids: those of its versions, or a legacy identity."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, text

from hubbub.polars_compat import pl
from hubbub.posts import Exclusion, Removal
from hubbub.storage import staging
from hubbub.storage.bulk import encode_json
from hubbub.storage.database import Database
from hubbub.storage.locks import lock_mentions
from hubbub.storage.staging import SAME_KEY, STAGING_TABLE

INSERT_VERSIONS = """
INSERT INTO post_versions
SELECT v->>0, v->>1, v->>2, (v->>3)::bigint FROM json_array_elements(:versions) v
ON CONFLICT DO NOTHING"""

# OFFSET 0 pins each lookup to its index, whatever the planner estimates for the list.
VERSION_ROWS = """
SELECT m.ctid FROM json_array_elements_text(:ids) AS given, LATERAL (
    SELECT * FROM post_versions WHERE version_id = given.value AND revision > 0 OFFSET 0) v,
LATERAL (
    SELECT ctid FROM stored_mentions
    WHERE (post_id, platform) = (v.version_id, v.platform) OFFSET 0) m"""

STAGE_VERSION_ROWS = f"""
DELETE FROM {STAGING_TABLE};
WITH moved AS (DELETE FROM stored_mentions WHERE ctid = ANY(ARRAY({VERSION_ROWS})) RETURNING *)
INSERT INTO {STAGING_TABLE} SELECT * FROM moved;
UPDATE {STAGING_TABLE} s SET post_id = v.post_id, revision = v.revision
FROM post_versions v WHERE (s.post_id, s.platform) = (v.version_id, v.platform)"""

KEEP_CORRECTIONS = f"""
UPDATE stored_mentions m
SET corrected = true, sentiment = s.sentiment, model_sentiment = m.sentiment
FROM {STAGING_TABLE} s
WHERE {SAME_KEY} AND m.revision = s.revision AND s.corrected AND NOT m.corrected;
UPDATE stored_mentions m SET exclusions = m.exclusions | {Exclusion.IRRELEVANT}
FROM {STAGING_TABLE} s WHERE {SAME_KEY} AND s.exclusions & {Exclusion.IRRELEVANT} > 0"""

# Row numbers were taken for ids, and files share those, so the content must agree too. The stored
# time may be a misread one in the future, the stored text may hold escapes or mojibake, and its
# entities were decoded on every platform.
IS_SAME_POST = r"""
CASE WHEN post_id ~ '^\D{0,14}\d{1,7}$'
THEN coalesce(author = n.author, true) AND (posted_at = n.posted_at OR posted_at > now())
    AND (text = n.text OR text ~ '[ÂÃÐâð]|<U\+|\\' OR n.text ~ '&#?\w+;'
        OR (author = n.author AND extract(epoch FROM posted_at) % 86400 <> 0))
ELSE text = n.text OR posted_at = n.posted_at END"""

REKEY_LEGACY_ROWS = f"""
WITH matches AS (
    SELECT DISTINCT ON (m.ctid)
        m.ctid AS row_id, m.platform AS old_platform, m.post_id AS old_id, n.*
    FROM json_to_recordset(:rows) AS n (legacy_identity text[], platform text, post_id text,
        keyword_id integer, posted_at timestamptz, text text, author text, url text), LATERAL (
        SELECT ctid, platform, post_id FROM stored_mentions
        WHERE (platform, post_id, keyword_id)
                = (n.legacy_identity[1], n.legacy_identity[2], n.keyword_id)
            AND (platform, post_id) <> (n.platform, n.post_id)
            AND {IS_SAME_POST} OFFSET 0) m
), ranked AS (
    SELECT *, row_number() OVER (PARTITION BY platform, post_id, keyword_id) > 1 OR EXISTS (
        SELECT FROM stored_mentions m WHERE (m.post_id, m.platform, m.keyword_id)
            = (n.post_id, n.platform, n.keyword_id) OFFSET 0) AS is_duplicate
    FROM matches n
), deleted AS (
    DELETE FROM stored_mentions
    WHERE ctid = ANY(ARRAY(SELECT row_id FROM ranked WHERE is_duplicate))
), draws AS (
    UPDATE label_draws d SET platform = n.platform, post_id = n.post_id
    FROM label_samples s, ranked n
    WHERE (d.sample_id, s.keyword_id, d.platform, d.post_id)
        = (s.id, n.keyword_id, n.old_platform, n.old_id)
)
UPDATE stored_mentions m SET platform = n.platform, post_id = n.post_id, url = n.url,
    posted_at = n.posted_at, author = coalesce(n.author, m.author)
FROM ranked n
WHERE m.ctid = ANY(ARRAY(SELECT row_id FROM ranked)) AND m.ctid = n.row_id AND NOT is_duplicate"""
LEGACY_COLUMNS = (
    *("legacy_identity", "platform", "post_id", "keyword_id"),
    *("posted_at", "text", "author", "url"),
)


class PostVersion(NamedTuple):
    platform: str
    version_id: str
    post_id: str
    revision: int


def collect_versions(rows: pl.DataFrame, removals: Sequence[Removal]) -> list[PostVersion]:
    histories = [(r.platform, r.post_id, r.version_ids) for r in removals if r.version_ids]
    if "version_ids" in rows.columns:
        histories += rows.select("platform", "post_id", "version_ids").drop_nulls().rows()
    return [
        PostVersion(platform, version_id, post_id, revision)
        for platform, post_id, version_ids in histories
        for revision, version_id in enumerate([post_id, *version_ids])
    ]


def insert_versions(connection: Connection, versions: Sequence[PostVersion]) -> None:
    if versions:
        connection.execute(text(INSERT_VERSIONS), {"versions": encode_json(versions)})


def find_first_ids(connection: Connection, ids: Sequence[str]) -> list[str]:
    """Return the first version's id for each of `ids` that is the id of a later version."""
    query = text("""
        SELECT DISTINCT v.post_id FROM json_array_elements_text(:ids) AS given, LATERAL (
            SELECT post_id FROM post_versions
            WHERE version_id = given.value AND revision > 0 OFFSET 0) v""")
    return list(connection.scalars(query, {"ids": encode_json(ids)})) if ids else []


def merge_version_rows(connection: Connection, ids: Sequence[str]) -> int:
    """Rekey the rows stored under a later version's id in `ids`. Return the duplicate count."""
    parameters = {"ids": encode_json(ids)}
    if not connection.scalar(text(f"SELECT EXISTS ({VERSION_ROWS})"), parameters):
        return 0
    staging.create_staging_table(connection)
    moved_count = connection.execute(text(STAGE_VERSION_ROWS), parameters).rowcount
    inserted_count = connection.exec_driver_sql(staging.INSERT).rowcount
    staging.update_existing_rows(connection, has_edits=True)
    connection.exec_driver_sql(KEEP_CORRECTIONS)
    return moved_count - inserted_count


def has_legacy_rows(database: Database) -> bool:
    """Return whether any keyword was created by release 0.1.0."""
    with database.transaction() as connection:
        return bool(connection.scalar(text("SELECT bool_or(has_legacy_rows) FROM keywords")))


def rekey_legacy_rows(connection: Connection, rows: pl.DataFrame) -> None:
    """Move what release 0.1.0 stored for `rows` to their current identities."""
    query = text("SELECT id FROM keywords WHERE id = ANY(:ids) AND has_legacy_rows")
    keyword_ids = connection.scalars(query, {"ids": rows["keyword_id"].unique().to_list()}).all()
    candidates = rows.drop_nulls("legacy_identity").filter(pl.col("keyword_id").is_in(keyword_ids))
    if len(candidates):
        lock_mentions(connection)
        encoded = candidates.select(LEGACY_COLUMNS).write_json()
        connection.execute(text(REKEY_LEGACY_ROWS), {"rows": encoded})
