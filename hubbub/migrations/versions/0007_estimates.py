"""Counts by model and emotion, irrelevant answers, and the views of estimates and alerts."""

from alembic import op

revision = "0007"
down_revision = "0006"


def _select_changes(table: str, sign: str = "") -> str:
    return f"""
        SELECT keyword_id, date_bin('1 hour', posted_at, timestamptz 'epoch') AS bucket,
            model COLLATE "C" AS model, coalesce(emotion, '') COLLATE "C" AS emotion,
            {sign}1 AS posts, {sign}(NOT is_repost)::integer AS originals,
            {sign}(NOT is_repost AND sentiment IS NOT DISTINCT FROM 'negative')::integer
                AS negative_originals
        FROM {table} WHERE exclusions <= 0 AND model IS NOT NULL"""


def _apply_changes(changes: str) -> str:
    return f"""
        INSERT INTO score_totals AS t
        SELECT keyword_id, bucket, model, emotion,
            sum(posts), sum(originals), sum(negative_originals)
        FROM ({changes}) changes GROUP BY 1, 2, 3, 4
        HAVING sum(posts) <> 0 OR sum(originals) <> 0 OR sum(negative_originals) <> 0
        ORDER BY 1, 2, 3, 4
        ON CONFLICT (keyword_id, bucket, model, emotion) DO UPDATE
        SET posts = t.posts + excluded.posts, originals = t.originals + excluded.originals,
            negative_originals = t.negative_originals + excluded.negative_originals;"""


ADDED, SUBTRACTED = _select_changes("new_rows"), _select_changes("old_rows", "-")

# Triggers fire in name order, so these run under the lock that keep_totals() takes.
SCORE_TOTALS = f"""
CREATE TABLE score_totals (
    keyword_id integer NOT NULL,
    bucket timestamptz NOT NULL,  -- an hour
    model text COLLATE "C" NOT NULL,
    emotion text COLLATE "C" NOT NULL,  -- empty if none
    posts integer NOT NULL,
    originals integer NOT NULL,
    negative_originals integer NOT NULL,
    PRIMARY KEY (keyword_id, bucket, model, emotion)
) WITH (fillfactor = 80);

{_apply_changes(_select_changes("stored_mentions"))}

CREATE FUNCTION keep_score_totals() RETURNS trigger
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        DELETE FROM score_totals;
    ELSIF TG_OP = 'INSERT' THEN
        {_apply_changes(ADDED)}
    ELSIF EXISTS (SELECT FROM old_rows) THEN
        IF TG_OP = 'UPDATE' THEN
            {_apply_changes(f"{ADDED} UNION ALL {SUBTRACTED}")}
        ELSE
            {_apply_changes(SUBTRACTED)}
        END IF;
        DELETE FROM score_totals WHERE posts = 0 AND (keyword_id, bucket) IN (
            SELECT keyword_id, date_bin('1 hour', posted_at, timestamptz 'epoch') FROM old_rows);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER after_insert_scores AFTER INSERT ON stored_mentions
    REFERENCING NEW TABLE AS new_rows EXECUTE FUNCTION keep_score_totals();
CREATE TRIGGER after_update_scores AFTER UPDATE ON stored_mentions
    REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows EXECUTE FUNCTION keep_score_totals();
CREATE TRIGGER after_delete_scores AFTER DELETE ON stored_mentions
    REFERENCING OLD TABLE AS old_rows EXECUTE FUNCTION keep_score_totals();
CREATE TRIGGER after_truncate_scores AFTER TRUNCATE ON stored_mentions
    EXECUTE FUNCTION keep_score_totals();

-- score_totals now answers which models scored a range.
DROP INDEX mention_rows_lacking_a_class;
"""

LABELS = """
ALTER TABLE label_samples ADD reposts boolean NOT NULL DEFAULT true;  -- whether it draws them
ALTER TABLE label_questions DROP CONSTRAINT label_questions_answer_check,
    ADD CHECK (answer IN ('negative', 'neutral', 'positive', 'irrelevant', 'skipped'));

-- These have a sentiment but no model score, so they belong to no sample's population.
CREATE INDEX stored_mentions_corrected_unscored ON stored_mentions (keyword_id, posted_at)
WHERE corrected AND model IS NULL;

CREATE TABLE estimate_rows (
    keyword_id integer NOT NULL REFERENCES keywords (id) ON DELETE CASCADE,
    segment text NOT NULL,
    labels integer NOT NULL,
    corrected_net double precision,
    corrected_low double precision,
    corrected_high double precision,
    PRIMARY KEY (keyword_id, segment)
);

-- Queues each labelled keyword for its first estimate. A change before 1970 recomputes no alert.
INSERT INTO changed_totals
SELECT DISTINCT keyword_id, timestamptz '1900-01-01 UTC', timestamptz '1900-01-01 UTC', false
FROM label_samples;
"""

VIEWS = """
CREATE VIEW sentiment_estimates AS
SELECT k.name AS keyword, segment, labels, corrected_net, corrected_low, corrected_high
FROM estimate_rows JOIN keywords k ON k.id = keyword_id;

CREATE VIEW alert_history AS
SELECT k.name AS keyword, kind, started_at, detected_at, ended_at, observed, expected, delivery
FROM alert_rows JOIN keywords k ON k.id = keyword_id WHERE NOT withdrawn;
"""

COMMENTS = {
    "sentiment_estimates": {
        "keyword": "The tracked name.",
        "segment": "A follower segment, or all.",
        "labels": "The labelled texts that represent this row.",
        "corrected_net": "Net sentiment over all time, corrected by the labels. Null if too few.",
        "corrected_low": "The lower bound of its 95% interval.",
        "corrected_high": "The upper bound of its 95% interval.",
    },
    "alert_history": {
        "keyword": "The tracked name.",
        "kind": "volume, negative or reach.",
        "started_at": "When the rise began.",
        "detected_at": "When it first exceeded the threshold.",
        "ended_at": "When it last exceeded the threshold.",
        "observed": "Mentions, the negative share of original posts, or followers.",
        "expected": "The baseline, in the unit of observed.",
        "delivery": "sent, or why the webhook failed. Null if it was never queued.",
    },
}


def upgrade() -> None:
    connection = op.get_bind()
    for statements in (SCORE_TOTALS, LABELS, VIEWS):
        connection.exec_driver_sql(statements)
    for view, comments in COMMENTS.items():
        for column, comment in comments.items():
            connection.exec_driver_sql(f"COMMENT ON COLUMN {view}.{column} IS %s", (comment,))
