"""The word index for search."""

from alembic import op

revision = "0010"
down_revision = "0009"

SCHEMA = """
CREATE TABLE search_blocks (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    keyword_id integer NOT NULL REFERENCES keywords (id) ON DELETE CASCADE,
    since timestamptz NOT NULL,
    until timestamptz NOT NULL,
    fingerprint text NOT NULL,
    languages text[],
    platforms text[]  -- null if the block has no pages
);
CREATE INDEX search_blocks_by_time ON search_blocks (keyword_id, until);

CREATE TABLE search_pages (
    block_id bigint NOT NULL REFERENCES search_blocks (id) ON DELETE CASCADE,
    page integer NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (block_id, page)
);
ALTER TABLE search_pages ALTER data SET STORAGE EXTERNAL;  -- hashes do not compress

-- A fingerprint is made of the row versions of the hourly totals, so inserts need no trigger.
CREATE FUNCTION invalidate_search_blocks() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF TG_OP = 'UPDATE' THEN
        -- An edit can leave the totals unchanged.
        UPDATE totals_by_hour SET posts = posts WHERE (keyword_id, bucket) IN (
            SELECT DISTINCT keyword_id, date_bin('1 hour', posted_at, 'epoch') FROM changed_rows);
    ELSE
        -- Nothing of a deleted post may remain. A locked block is being replaced already.
        DELETE FROM search_blocks WHERE id IN (
            SELECT b.id FROM search_blocks b JOIN (
                SELECT DISTINCT keyword_id, date_bin('1 hour', posted_at, 'epoch') AS hour
                FROM changed_rows) hours
            ON b.keyword_id = hours.keyword_id AND hour >= since AND hour < until
            FOR UPDATE OF b SKIP LOCKED);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER after_update_search AFTER UPDATE ON stored_mentions
    REFERENCING NEW TABLE AS changed_rows EXECUTE FUNCTION invalidate_search_blocks();
CREATE TRIGGER after_delete_search AFTER DELETE ON stored_mentions
    REFERENCING OLD TABLE AS changed_rows EXECUTE FUNCTION invalidate_search_blocks();
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
