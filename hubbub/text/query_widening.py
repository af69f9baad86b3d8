"""Rewrites a query for a search service that has neither NEAR/n nor wildcards."""

from hubbub.text.query_parser import And, Near, Not, Or, Prefix, Query


def needs_local_match(query: Query) -> bool:
    """Return whether the results of `widen_query(query)` must be filtered with `query`."""
    match query:
        case Not(part):
            return needs_local_match(part)
        case And(parts) | Or(parts):
            return any(map(needs_local_match, parts))
    return isinstance(query, Near | Prefix)


def widen_query(query: Query) -> Query | None:
    """Return a query without Near or Prefix nodes that matches a superset of `query`.

    Returns None where that superset is every post, as for `trail*` alone.
    """
    return _approximate_query(query, is_negated=False)


def _approximate_query(query: Query, is_negated: bool) -> Query | None:
    """Return a superset (None is everything) or, if `is_negated`, a subset (None is nothing)."""
    match query:
        case Prefix():
            return None
        case Near(parts):
            return None if is_negated else _approximate_query(And(parts), is_negated)
        case Not(part):
            operand = _approximate_query(part, not is_negated)
            return Not(operand) if operand else None
        case And(parts) | Or(parts):
            kept = [result for part in parts if (result := _approximate_query(part, is_negated))]
            if not kept or (len(kept) < len(parts) and isinstance(query, Or) != is_negated):
                return None
            return kept[0] if len(kept) == 1 else type(query)(tuple(kept))
    return query
