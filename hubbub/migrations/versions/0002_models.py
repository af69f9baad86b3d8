"""Trained models, and which model scores which language."""

from alembic import op

revision = "0002"
down_revision = "0001"

TABLES = """
-- Never deleted: stored rows and posts still queued in Kafka name these versions.
CREATE TABLE models (
    name text NOT NULL,
    version text NOT NULL,
    classes text[] NOT NULL,
    content bytea NOT NULL,  -- the model file
    stored_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (name, version)
);

-- A language with no row here is scored by the default model.
CREATE TABLE selected_models (
    lang text PRIMARY KEY,
    name text NOT NULL,
    version text,  -- null for a model that comes with Hubbub
    selected_at timestamptz NOT NULL DEFAULT now(),
    FOREIGN KEY (name, version) REFERENCES models
);

-- Tells a report at once whether a two-class model scored any of its posts. Such a model gives one
-- class no chance, or has no probabilities. Few other rows qualify, so writes hardly notice it.
CREATE INDEX mention_rows_lacking_a_class ON mention_rows (model, keyword_id, posted_at)
WHERE model IS NOT NULL AND coalesce(least(p_negative, p_neutral, p_positive), 0) = 0;
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(TABLES)
