"""More state for live sources: free-form values, saved feeds and the expected coverage lag."""

from alembic import op

revision = "0008"
down_revision = "0007"

CHANGES = """
-- Saved after the posts behind them, like cursors, but overwritten rather than advanced.
CREATE TABLE live_values (
    source text NOT NULL,
    name text NOT NULL,
    value text NOT NULL,
    PRIMARY KEY (source, name)
);

CREATE TABLE live_subscriptions (
    source text NOT NULL,
    address text NOT NULL,
    is_trusted boolean NOT NULL,  -- added by the operator, so it may be on a private network
    PRIMARY KEY (source, address)
);

-- How far a polling source's coverage may trail the clock before that is an outage.
ALTER TABLE live_sources ADD coverage_lag interval NOT NULL DEFAULT '2 minutes';
"""


def upgrade() -> None:
    op.get_bind().exec_driver_sql(CHANGES)
