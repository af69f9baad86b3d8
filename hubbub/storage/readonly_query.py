"""Runs a user's own query, which can read Hubbub's data and change nothing."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import psycopg2
from psycopg2 import extensions

from hubbub.errors import InvalidInputError, get_first_line
from hubbub.storage.database import Database
from hubbub.storage.parameters import validate_text
from hubbub.storage.query_role import prepare_page_loader

# A cursor holds exactly one statement, so "COMMIT; DELETE ..." cannot leave the transaction.
BEGIN = "SET TRANSACTION READ ONLY; SELECT set_config('hubbub.query', %s, true)"

# A read-only transaction; not one query that returns rows; an insufficient privilege.
NOT_PERMITTED_SQLSTATES = ("25006", "42P11", "42501")
SERVER_FAILURE_SQLSTATE_PREFIXES = ("08", "57P")

# The type and array type of date, time, timetz, timestamp, timestamptz and interval.
TEMPORAL_OIDS = ((1082, 1182), (1083, 1183), (1266, 1270), (1114, 1115), (1184, 1185), (1186, 1187))
# bytea and the range types are returned in Postgres's text format.
TEXT_OIDS = (
    *((17, 1001), (3904, 3905), (3906, 3907), (3908, 3909)),
    *((3910, 3911), (3912, 3913), (3926, 3927)),
)

type Page = list[tuple[Any, ...]]


@dataclass(frozen=True)
class QueryResult:
    columns: list[str]
    type_oids: list[int]
    pages: Iterator[Page]

    def iterate_rows(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.columns, row, strict=True)) for page in self.pages for row in page)


@contextmanager
def open_query(database: Database, query: str) -> Iterator[QueryResult]:
    """Run `query` in a read-only transaction, and stream its result."""
    if not query.strip("; \t\r\n"):
        raise InvalidInputError("The query is empty. Give one SELECT statement.")
    validate_text(query, "query")
    with database.transaction() as connection:
        load_page = prepare_page_loader(connection)
    with database.transaction() as connection, ThreadPoolExecutor(1, "query") as executor:
        cursor: Any = connection.connection.cursor()
        _register_casters(cursor)

        def fetch_page(preamble: str) -> Page:
            # libpq blocks signals' handlers, so only waiting for a thread can be interrupted.
            statement = f"{preamble}; {load_page}; FETCH ALL FROM page"
            try:
                executor.submit(cursor.execute, statement).result()
                page: Page = cursor.fetchall()
            except psycopg2.Error as error:
                raise _translate_query_error(error) from None
            except ValueError as error:
                raise InvalidInputError(f"Cannot read a value of the result: {error}.") from None
            except BaseException:
                cursor.connection.cancel()
                raise
            return page

        def iterate_pages(page: Page) -> Iterator[Page]:
            while page:
                yield page
                page = fetch_page("CLOSE page")

        try:
            cursor.execute(BEGIN, (query,))
            first_page = fetch_page("")
            columns = _deduplicate_names([column.name for column in cursor.description])
            type_oids = [column.type_code for column in cursor.description]
            yield QueryResult(columns, type_oids, iterate_pages(first_page))
        finally:
            executor.shutdown()
            # Session state, such as an advisory lock, must not outlive the query.
            connection.invalidate()
            connection.rollback()


def _translate_query_error(error: psycopg2.Error) -> Exception:
    if error.pgcode is None or error.pgcode.startswith(SERVER_FAILURE_SQLSTATE_PREFIXES):
        return error
    reason = error.diag.message_primary or get_first_line(error)
    hint = error.diag.message_hint or ""
    if error.pgcode in NOT_PERMITTED_SQLSTATES:
        hint = "Give one read-only query on Hubbub's views."
    return InvalidInputError(f"The query failed: {reason}. {hint}".strip())


def _register_casters(cursor: Any) -> None:
    """On this cursor only, return as text what Python's types cannot represent."""
    for oid, array_oid in TEMPORAL_OIDS + TEXT_OIDS:
        parse = extensions.string_types[oid] if (oid, array_oid) in TEMPORAL_OIDS else None

        def cast_value(value: Any, cursor: Any, parse: Any = parse) -> Any:
            if parse is None or value is None or value.endswith("infinity"):
                return value
            try:
                return parse(value, cursor)
            except ValueError, OverflowError, NotImplementedError:
                return value

        caster = extensions.new_type((oid,), f"OID_{oid}", cast_value)
        extensions.register_type(caster, cursor)
        array_caster = extensions.new_array_type((array_oid,), f"OID_{array_oid}", caster)
        extensions.register_type(array_caster, cursor)


def _deduplicate_names(names: list[str]) -> list[str]:
    """Rename a second column named `sum` to `sum_2`, so that neither is lost."""
    counts: Counter[str] = Counter()
    unique: list[str] = []
    for name in names:
        candidate = name
        while candidate in unique or (candidate != name and candidate in names):
            counts[name] += 1
            candidate = f"{name}_{counts[name] + 1}"
        unique.append(candidate)
    return unique
