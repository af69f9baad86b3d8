"""Background tasks that currently fail, for the health checks."""

from alembic import op

revision = "0006"
down_revision = "0005"

TASK_FAILURES = """
CREATE TABLE task_failures (
    task text NOT NULL,
    host text NOT NULL,
    pid integer NOT NULL,
    error text NOT NULL,
    failed_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (task, host, pid)
)"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(TASK_FAILURES)
