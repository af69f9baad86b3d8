"""Runs live sources: threads, checkpoints and their Postgres state."""
