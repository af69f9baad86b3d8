"""Reads the current queries of keywords, for batches that were matched earlier."""

from collections.abc import Iterable

from sqlalchemy import Connection, text

from hubbub.posts import Keyword
from hubbub.storage.keywords import fold_name


def get_current_keywords(connection: Connection, names: Iterable[str]) -> dict[str, Keyword]:
    """Map each of `names` to a Keyword with its stored query, which is None for an unknown name."""
    keys = {name: fold_name(name) for name in names}
    query = text("SELECT folded, query FROM keywords WHERE folded = ANY(:keys) AND query <> ''")
    rows = connection.execute(query, {"keys": list(keys.values())})
    queries = {row.folded: row.query for row in rows}
    return {name: Keyword(name, queries.get(key)) for name, key in keys.items()}
