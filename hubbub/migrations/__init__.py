"""Alembic revisions, applied when a command opens the database."""
