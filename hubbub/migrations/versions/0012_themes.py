"""Themes with their assignments, and suggestions of unmatched hashtags and handles."""

from alembic import op

revision = "0012"
down_revision = "0011"

# Themes are assigned after the write, in tables of their own, so that they do not slow it.
THEMES = """
CREATE TABLE theme_rows (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    keyword_id integer NOT NULL REFERENCES keywords (id) ON DELETE CASCADE,
    name text NOT NULL,
    folded text NOT NULL,
    centroid jsonb,  -- of a discovered theme: {word: weight}
    query text,
    examples text[],
    UNIQUE (keyword_id, folded),
    CHECK (num_nonnulls(centroid, query, examples) = 1)
);

CREATE TABLE theme_vocabularies (
    keyword_id integer PRIMARY KEY REFERENCES keywords (id) ON DELETE CASCADE,
    vocabulary jsonb NOT NULL,  -- {word: weight}
    mention_count bigint NOT NULL  -- at the last discovery
);

-- One row for each processed mention. theme_ids may contain the ids of removed themes.
CREATE TABLE theme_assignments (
    revision bigint NOT NULL,
    posted_at timestamptz NOT NULL,
    keyword_id integer NOT NULL REFERENCES keywords (id) ON DELETE CASCADE,
    platform text COLLATE "C" NOT NULL,
    post_id text COLLATE "C" NOT NULL,
    theme_ids integer[] NOT NULL,
    scores real[] NOT NULL,  -- parallel to theme_ids: how good an example the mention is
    PRIMARY KEY (post_id, platform, keyword_id)
);
CREATE INDEX theme_assignments_by_time ON theme_assignments (keyword_id, posted_at);

-- The totals of each day when it was last assigned. A difference means that it has changed.
CREATE TABLE theme_days (
    keyword_id integer NOT NULL REFERENCES keywords (id) ON DELETE CASCADE,
    day timestamptz NOT NULL,
    fingerprint text NOT NULL,
    PRIMARY KEY (keyword_id, day)
);

CREATE VIEW mention_themes AS
SELECT k.name AS keyword, platform, post_id, t.name AS theme
FROM theme_assignments a
JOIN theme_rows t ON t.keyword_id = a.keyword_id AND t.id = ANY(a.theme_ids)
JOIN keywords k ON k.id = a.keyword_id
WHERE EXISTS (
    -- OFFSET 0 pins the lookup to the primary key, even without statistics.
    SELECT FROM (
        SELECT platform, keyword_id, revision, exclusions FROM stored_mentions
        WHERE post_id = a.post_id OFFSET 0) m
    WHERE (m.platform, m.keyword_id, m.revision) = (a.platform, a.keyword_id, a.revision)
        AND m.exclusions <= 0);

COMMENT ON COLUMN mention_themes.keyword IS 'The tracked name.';
COMMENT ON COLUMN mention_themes.platform IS 'As in mentions.';
COMMENT ON COLUMN mention_themes.post_id IS 'As in mentions.';
COMMENT ON COLUMN mention_themes.theme IS
    'A mention has at most one discovered theme, and any number of saved ones.';
"""

TAG_SUGGESTIONS = """
CREATE TABLE tag_suggestions (
    keyword_id integer NOT NULL REFERENCES keywords (id) ON DELETE CASCADE,
    folded text NOT NULL,
    tag text NOT NULL,
    post_count bigint NOT NULL,  -- the highest count in any one replay
    PRIMARY KEY (keyword_id, folded)
)"""


def upgrade() -> None:
    for statements in (THEMES, TAG_SUGGESTIONS):
        op.get_bind().exec_driver_sql(statements)
