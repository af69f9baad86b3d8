"""Dashboard sessions."""

from alembic import op

revision = "0009"
down_revision = "0008"

SCHEMA = """
CREATE TABLE dashboard_sessions (
    id_hash text PRIMARY KEY,
    expires_at timestamptz NOT NULL
)"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(SCHEMA)
