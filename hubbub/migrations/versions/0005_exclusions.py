"""Excluded mentions, engagement counts, post versions, muted authors and projects.

The table `mention_rows` becomes `stored_mentions`. `mention_rows` is now an updatable view of the
rows that are not excluded, so one primary key covers both kinds and excluding is an UPDATE.
"""

from importlib import import_module

from alembic import op

revision = "0005"
down_revision = "0004"

initial = import_module("hubbub.migrations.versions.0001_mentions")

# Not "= 0": on a table that has not been analyzed, the planner would expect 0.5% of the rows.
INCLUDED = "exclusions <= 0"

MENTIONS = f"""
ALTER TABLE mention_rows RENAME TO stored_mentions;
ALTER TABLE stored_mentions
    ADD exclusions smallint NOT NULL DEFAULT 0,  -- the flags of hubbub.posts.Exclusion
    ADD is_assigned boolean NOT NULL DEFAULT false,  -- stored without matching a query
    ADD confirmed_relevant boolean NOT NULL DEFAULT false,  -- restored by a user
    ADD likes integer,
    ADD reposts integer,
    ADD replies integer,
    ADD emotion text,
    ADD model_sentiment text;  -- the model's label, while a correction replaces it

ALTER TABLE stored_mentions DISABLE TRIGGER after_update;
UPDATE stored_mentions SET model_sentiment = CASE greatest(p_negative, p_neutral, p_positive)
    WHEN p_neutral THEN 'neutral' WHEN p_negative THEN 'negative'
    WHEN p_positive THEN 'positive' END
WHERE corrected;
UPDATE stored_mentions SET is_assigned = true
WHERE spans = '{{}}' AND keyword_id IN (SELECT id FROM keywords WHERE coalesce(query, '') = '');
ALTER TABLE stored_mentions ENABLE TRIGGER after_update;

CREATE INDEX stored_mentions_excluded ON stored_mentions (keyword_id, posted_at)
WHERE exclusions > 0;
CREATE INDEX stored_mentions_by_original ON stored_mentions (repost_of)
WHERE repost_of IS NOT NULL;

DROP INDEX mention_rows_of_some_authors;
CREATE INDEX mention_rows_of_some_authors ON stored_mentions (keyword_id, posted_at)
INCLUDE (followers, is_repost, platform, author)
WHERE hashtext(author) & 31 = 0 AND octet_length(author) <= 200 AND {INCLUDED};
"""

REMOVALS = """
-- Every version of an edited post, the first included.
CREATE TABLE post_versions (
    platform text COLLATE "C" NOT NULL,
    version_id text COLLATE "C" NOT NULL,
    post_id text COLLATE "C" NOT NULL,
    revision bigint NOT NULL,
    PRIMARY KEY (version_id, platform)
);
CREATE INDEX post_versions_by_post ON post_versions (post_id);

ALTER TABLE removed_posts
    ADD covers_tracked boolean NOT NULL DEFAULT false;  -- in addition to keyword_ids

ALTER TABLE removed_accounts
    ADD is_deleted boolean NOT NULL DEFAULT true,  -- otherwise inactive
    ADD expires_at timestamptz;  -- null once it has applied to a mention
CREATE INDEX removed_accounts_by_expiry ON removed_accounts (expires_at)
WHERE expires_at IS NOT NULL;
"""

KEYWORDS = """
-- Whether rows may have the identities that release 0.1.0 gave to table rows.
ALTER TABLE keywords ADD has_legacy_rows boolean NOT NULL DEFAULT true;
ALTER TABLE keywords ALTER has_legacy_rows SET DEFAULT false;

-- Batches that were matched before a purge must not create the keyword again.
CREATE TABLE purged_keywords (folded text PRIMARY KEY);

CREATE TABLE project_keywords (
    folded_project text NOT NULL,
    project text NOT NULL,
    keyword_id integer NOT NULL REFERENCES keywords (id) ON DELETE CASCADE,
    PRIMARY KEY (folded_project, keyword_id)
);
CREATE INDEX project_keywords_by_keyword ON project_keywords (keyword_id);

CREATE FUNCTION fold_author(author text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN lower(ltrim(author, '@') COLLATE "default");

CREATE TABLE muted_authors (
    keyword_id integer NOT NULL REFERENCES keywords (id) ON DELETE CASCADE,
    folded_author text NOT NULL,  -- a handle or an account id
    muted_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (keyword_id, folded_author)
);

CREATE FUNCTION is_muted(keyword integer, author text, account_id text) RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE
RETURN EXISTS (
    SELECT FROM muted_authors WHERE keyword_id = keyword
        AND folded_author IN (fold_author(author), fold_author(account_id)));

-- A Bluesky post is stored before its author's handle is known.
CREATE FUNCTION apply_mute() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF is_muted(NEW.keyword_id, NEW.author, NEW.account_id) THEN
        NEW.exclusions := NEW.exclusions | 8;
    END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER before_author_change BEFORE UPDATE OF author ON stored_mentions FOR EACH ROW
    WHEN (OLD.author IS DISTINCT FROM NEW.author) EXECUTE FUNCTION apply_mute();
"""


def _select_totals(table: str, sign: str = "") -> str:
    return f"{initial._as_totals(table, sign)} WHERE {INCLUDED}"


def _add_to_totals(changes: str) -> str:
    measures = initial.MEASURES
    sums = ", ".join(f"sum({name})::bigint AS {name}" for name in measures)
    upserts = ", ".join(
        f"""add_to_{table} AS (
            INSERT INTO {table} AS t
            SELECT keyword_id, {initial._bin(width, "bucket")}, segment, is_repost, {sums}
            FROM summed GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4
            ON CONFLICT (keyword_id, bucket, segment, is_repost) DO UPDATE
            SET {", ".join(f"{name} = t.{name} + excluded.{name}" for name in measures)})"""
        for table, width in initial.LEVELS.items()
    )
    return f"""
        WITH summed AS (
            SELECT keyword_id, bucket, segment, is_repost, {sums}
            FROM ({changes}) changes GROUP BY 1, 2, 3, 4
            HAVING {" OR ".join(f"sum({name}) <> 0" for name in measures)}),
        {upserts}
        SELECT INTO done true;"""


ADDED, SUBTRACTED = _select_totals("new_rows"), _select_totals("old_rows", "-")

# A transaction that only inserts sets hubbub.append_only and shares the lock. Such writers wait
# for each other only on a common row of totals, and lock those rows in key order. Any other
# writer takes the lock exclusively, and so sees all that earlier holders committed.
TOTALS = f"""
CREATE OR REPLACE FUNCTION keep_totals() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE done boolean;
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        {" ".join(f"DELETE FROM {table};" for table in initial.LEVELS)}
    ELSIF TG_OP = 'INSERT' THEN
        IF current_setting('hubbub.append_only', true) = 'on' THEN
            PERFORM pg_advisory_xact_lock_shared(TG_RELID::bigint);
        ELSE
            PERFORM pg_advisory_xact_lock(TG_RELID::bigint);
        END IF;
        {_add_to_totals(ADDED)}
    ELSIF EXISTS (SELECT FROM old_rows) THEN
        IF TG_OP = 'UPDATE' THEN
            {_add_to_totals(f"{ADDED} UNION ALL {SUBTRACTED}")}
        ELSE
            {_add_to_totals(SUBTRACTED)}
        END IF;
        {initial.DROP_EMPTY_TOTALS}
    END IF;
    RETURN NULL;
END $$;
"""

MENTION_COLUMNS = """k.name AS keyword, platform, post_id, posted_at, author, followers,
    segment_of(followers) AS segment, lang, text, link_of(platform, post_id, url) AS url,
    is_repost, sentiment, p_negative, p_neutral, p_positive, model,
    emotion, likes, reposts, replies, corrected OR exclusions & 2 > 0 AS is_corrected"""

VIEWS = f"""
CREATE VIEW mention_rows AS SELECT * FROM stored_mentions WHERE {INCLUDED};

CREATE OR REPLACE VIEW single_totals AS {_select_totals("stored_mentions")};

CREATE OR REPLACE VIEW mentions AS
SELECT {MENTION_COLUMNS}
FROM stored_mentions JOIN keywords k ON k.id = keyword_id WHERE {INCLUDED};

CREATE VIEW excluded_mentions AS
SELECT {MENTION_COLUMNS}, CASE
    WHEN exclusions & 2 > 0 THEN 'irrelevant'
    WHEN exclusions & 8 > 0 THEN 'muted'
    WHEN exclusions & 1 > 0 THEN 'query'
    ELSE 'predicted_irrelevant' END AS reason
FROM stored_mentions JOIN keywords k ON k.id = keyword_id
WHERE exclusions > 0 AND exclusions < 16;
"""

MENTION_COMMENTS = initial.COMMENTS["mentions"] | {
    "platform": "A lower-case name, such as x, bluesky, mastodon or reddit.",
    "emotion": "The emotion that the model detected. Null if none.",
    "likes": "The highest like count seen. Null if unknown.",
    "reposts": "The highest repost count seen. Null if unknown.",
    "replies": "The highest reply count seen. Null if unknown.",
    "is_corrected": "Whether a user set the sentiment or marked the mention irrelevant.",
}
COMMENTS = {
    "mentions": MENTION_COMMENTS,
    "excluded_mentions": MENTION_COMMENTS
    | {"reason": "The first that applies of irrelevant, muted, query and predicted_irrelevant."},
}


def upgrade() -> None:
    connection = op.get_bind()
    for statements in (MENTIONS, TOTALS, REMOVALS, KEYWORDS, VIEWS):
        connection.exec_driver_sql(statements.replace("%", "%%"))
    for view, comments in COMMENTS.items():
        for column, comment in comments.items():
            connection.exec_driver_sql(f"COMMENT ON COLUMN {view}.{column} IS %s", (comment,))
