"""What live sources keep between runs: cursors, coverage, status and spending."""

from alembic import op

revision = "0003"
down_revision = "0002"

TABLES = """
CREATE TABLE live_sources (
    source text PRIMARY KEY,
    state text NOT NULL,
    detail text NOT NULL,
    events bigint NOT NULL,
    mentions bigint NOT NULL,
    malformed bigint NOT NULL,
    daily_cap integer,
    seen_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE live_cursors (
    source text NOT NULL,
    name text NOT NULL,
    position text COLLATE "C" NOT NULL,  -- ordered by length, then by character
    PRIMARY KEY (source, name)
);

-- The times whose posts a source delivered. Reading on from a cursor covers an outage afterwards.
CREATE TABLE live_coverage (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    source text NOT NULL,
    keyword_ids integer[] NOT NULL,
    state text NOT NULL,
    share double precision NOT NULL,
    started_at timestamptz NOT NULL,
    ended_at timestamptz NOT NULL
) WITH (fillfactor = 50);
CREATE INDEX live_coverage_by_source ON live_coverage (source, started_at);

CREATE TABLE live_spending (
    source text NOT NULL,
    day date NOT NULL,  -- in UTC
    posts bigint NOT NULL,
    repaid_at timestamptz NOT NULL,  -- when an even pace would have caught up with the reading
    PRIMARY KEY (source, day)
);

-- Mastodon names a deleted post by an id that holds only on the one server.
CREATE TABLE mastodon_ids (
    server text COLLATE "C" NOT NULL,
    local_id text COLLATE "C" NOT NULL,
    post_id text COLLATE "C" NOT NULL,
    seen_at timestamptz NOT NULL DEFAULT now(),
    check_at timestamptz NOT NULL DEFAULT now(),  -- when to ask whether it was edited or deleted
    PRIMARY KEY (server, local_id)
);
CREATE INDEX mastodon_ids_by_check ON mastodon_ids (server, check_at);

CREATE INDEX mention_rows_awaiting_followers ON mention_rows (account_id)
    WHERE account_id IS NOT NULL AND followers IS NULL;
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(TABLES)
