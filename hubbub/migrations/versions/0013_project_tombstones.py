"""An edit's tombstone can name projects instead of listing their keywords."""

from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.execute("ALTER TABLE removed_posts ADD folded_projects text[] NOT NULL DEFAULT '{}'")
