"""Runs a user's read-only SQL."""

import re
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from hubbub.services.context import Context
from hubbub.storage import readonly_query
from hubbub.storage.readonly_query import QueryResult

if TYPE_CHECKING:
    from hubbub.polars_compat import pl

__all__ = ["QueryResult", "open_query", "run_sql"]

# These are computed from the totals after a write, not within it.
DERIVED_VIEWS = re.compile("sentiment_estimates|alert_history", re.IGNORECASE)


def open_query(context: Context, query: str) -> AbstractContextManager[QueryResult]:
    """Run one read-only query, as a role that can only read Hubbub's data, and stream its rows."""
    if DERIVED_VIEWS.search(query):
        from hubbub.services.alerts import refresh_alerts

        refresh_alerts(context)
    if "mention_themes" in query.lower():
        from hubbub.services.themes import refresh_all_themes

        refresh_all_themes(context)
    return readonly_query.open_query(context.database, query)


def run_sql(context: Context, query: str) -> pl.DataFrame:
    """Return the result of one read-only query, with typed columns even if it has no rows."""
    from hubbub.storage.query_frame import build_query_frame

    with open_query(context, query) as result:
        return build_query_frame(result)
