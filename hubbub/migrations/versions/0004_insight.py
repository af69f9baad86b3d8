"""Random samples with their labels, and alerts. None of these tables holds a post's text."""

from alembic import op

revision = "0004"
down_revision = "0003"

# A seed gives each mention a random rank for good. A sample is the lowest ranks of a period, so
# samples that overlap draw the same posts, and no answer is asked for twice.
LABELS = """
CREATE TABLE label_samples (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    keyword_id integer NOT NULL REFERENCES keywords (id) ON DELETE CASCADE,
    since timestamptz NOT NULL,
    until timestamptz NOT NULL,
    segment text,  -- null for every segment
    population bigint NOT NULL,  -- the scored mentions that it was drawn from
    seed bigint NOT NULL
);

CREATE TABLE label_draws (
    sample_id integer NOT NULL REFERENCES label_samples (id) ON DELETE CASCADE,
    rank bigint NOT NULL,
    platform text COLLATE "C" NOT NULL,
    post_id text COLLATE "C" NOT NULL,
    digest text COLLATE "C" NOT NULL  -- of the text, which reposts share and an edit changes
);
CREATE INDEX label_draws_in_order ON label_draws (sample_id, rank);

-- One for each text that has been put to the user.
CREATE TABLE label_questions (
    keyword_id integer NOT NULL REFERENCES keywords (id) ON DELETE CASCADE,
    digest text COLLATE "C" NOT NULL,
    rank bigint NOT NULL,
    sheet timestamptz,  -- when it last went out in a spreadsheet
    answer text CHECK (answer IN ('negative', 'neutral', 'positive', 'skipped')),
    PRIMARY KEY (keyword_id, digest)
);
"""

ALERTS = """
CREATE TABLE alert_rows (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    keyword_id integer NOT NULL REFERENCES keywords (id) ON DELETE CASCADE,
    kind text NOT NULL,
    started_at timestamptz NOT NULL,
    detected_at timestamptz NOT NULL,
    ended_at timestamptz NOT NULL,
    observed double precision NOT NULL,
    expected double precision NOT NULL,
    withdrawn boolean NOT NULL DEFAULT false,  -- kept so that it is not sent a second time
    send_at timestamptz,  -- when the webhook is next due
    attempts integer NOT NULL DEFAULT 0,
    delivery text  -- 'sent', or why the last attempt failed
);
CREATE INDEX alert_rows_by_time ON alert_rows (keyword_id, ended_at);
CREATE INDEX alert_rows_to_send ON alert_rows (send_at) WHERE send_at IS NOT NULL;

-- The hours whose latest posts came from a live source. Only their alerts are sent.
CREATE TABLE live_hours (
    keyword_id integer PRIMARY KEY REFERENCES keywords (id) ON DELETE CASCADE,
    hours tstzmultirange NOT NULL
);

-- Stretches of totals that alerts have yet to look at. Writers only ever add rows here,
-- so they never wait for the work on alerts.
CREATE TABLE changed_totals (
    keyword_id integer NOT NULL,
    first_bucket timestamptz NOT NULL,
    last_bucket timestamptz NOT NULL,
    notify boolean NOT NULL,
    changed_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX changed_totals_by_keyword ON changed_totals (keyword_id);

CREATE FUNCTION note_changed_totals() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    live boolean := coalesce(current_setting('hubbub.notify', true) = 'on', false);
    -- By the hour if live, so that one backdated post does not make a week count as live.
    step interval := CASE WHEN live THEN '1 hour' ELSE '7 days' END;
BEGIN
    INSERT INTO changed_totals
    SELECT keyword_id, min(bucket), max(bucket), live
    FROM changed GROUP BY keyword_id, date_bin(step, bucket, timestamptz 'epoch');
    RETURN NULL;
END $$;

CREATE TRIGGER after_insert AFTER INSERT ON totals
    REFERENCING NEW TABLE AS changed EXECUTE FUNCTION note_changed_totals();
CREATE TRIGGER after_update AFTER UPDATE ON totals
    REFERENCING NEW TABLE AS changed EXECUTE FUNCTION note_changed_totals();
CREATE TRIGGER after_delete AFTER DELETE ON totals
    REFERENCING OLD TABLE AS changed EXECUTE FUNCTION note_changed_totals();

INSERT INTO changed_totals
SELECT keyword_id, min(bucket), max(bucket), false
FROM totals GROUP BY keyword_id, date_bin('7 days', bucket, timestamptz 'epoch');
"""

# To find the top authors, and to count authors, without a scan. Few posts qualify for either,
# so writes hardly notice them.
AUTHORS = """
CREATE INDEX mention_rows_by_reach ON mention_rows (keyword_id, followers, posted_at)
WHERE followers > 5000;

CREATE INDEX mention_rows_of_some_authors ON mention_rows (keyword_id, posted_at)
INCLUDE (followers, is_repost, platform, author)
WHERE hashtext(author) & 31 = 0 AND octet_length(author) <= 200;
"""


def upgrade() -> None:
    for statements in (LABELS, ALERTS, AUTHORS):
        op.get_bind().exec_driver_sql(statements)
