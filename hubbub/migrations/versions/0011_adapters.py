"""The adapters of tuned keywords."""

from alembic import op

revision = "0011"
down_revision = "0010"

ADAPTERS = """
CREATE TABLE keyword_adapters (
    keyword_id integer PRIMARY KEY REFERENCES keywords (id) ON DELETE CASCADE,
    model text NOT NULL,  -- the id of the tuned model, as mentions record it
    content bytea NOT NULL,
    summary jsonb NOT NULL,  -- example counts and cross-validated results
    tuned_at timestamptz NOT NULL DEFAULT now()
)"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(ADAPTERS)
