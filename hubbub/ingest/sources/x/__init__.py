"""X: the filtered stream, backfill from recent search, and deletion checks."""
