import signal
import uuid
from datetime import date, timedelta

import psycopg2.extensions
import pytest

from devtools.support import NOON, build_post, execute_sql, wait_until
from hubbub.errors import ConfigurationError, HubbubError, InvalidInputError
from hubbub.polars_compat import pl
from hubbub.services.context import open_context
from hubbub.services.sql import open_query, run_sql
from tests.storage.helpers import list_post_ids, store_posts


def run_as_new_owner(context, empty_database_url, attributes):
    """Open a database that a new, non-superuser role with `attributes` owns."""
    role, name = (
        f"user_{uuid.uuid4().hex}",
        psycopg2.extensions.parse_dsn(empty_database_url)["dbname"],
    )
    execute_sql(
        context.database,
        f"CREATE ROLE {role} LOGIN {attributes}; ALTER DATABASE {name} OWNER TO {role}",
    )
    url = empty_database_url.replace("//hubbub@", f"//{role}@")
    return open_context(context.settings.model_copy(update={"database_url": url}))


def test_frame_has_typed_columns_with_or_without_rows(context):
    empty = run_sql(context, "SELECT * FROM mentions")
    store_posts(context.database, build_post(1, likes=3))
    frame = run_sql(context, "SELECT * FROM mentions;")
    assert (len(empty), empty.schema) == (0, frame.schema)
    assert frame.select("posted_at", "likes", "followers", "is_corrected").rows() == [
        (NOON, 3, None, False)
    ]
    assert (frame.schema["followers"], frame.schema["p_neutral"]) == (pl.Int64, pl.Float64)


def test_large_result_is_streamed_in_pages(context):
    query = "SELECT n, nullif(n > 11000, false) AS late FROM generate_series(1, 12000) n"
    with open_query(context, query) as result:
        assert psycopg2.extensions.get_wait_callback() is None
        assert [len(page) for page in result.pages] == [5000, 5000, 2000]
    assert run_sql(context, query).sum().rows() == [(12000 * 12001 // 2, 1000)]


def test_column_type_is_decided_over_all_pages(context):
    query = """
        SELECT CASE WHEN n > 5000 THEN n::numeric END AS whole,
            CASE WHEN n > 5000 THEN 0.5 ELSE 1 END AS mixed,
            CASE WHEN n > 5000 THEN ARRAY[[1]] ELSE ARRAY[1] END AS nested
        FROM generate_series(1, 5001) n"""
    frame = run_sql(context, query)
    assert frame.dtypes == [pl.Int64, pl.Float64, pl.String]
    assert frame.tail(2).rows() == [(None, 1, "[1]"), (5001, 0.5, "[[1]]")]


def test_every_type_gives_a_value(context):
    expected = {
        "timestamptz '12345-01-01 00:00+00'": "12345-01-01 00:00:00+00",
        "timestamptz 'infinity'": "infinity",
        "date '0044-03-15 BC'": "0044-03-15 BC",
        "date '2026-03-06'": date(2026, 3, 6),
        "interval '90 minutes'": timedelta(minutes=90),
        "interval '100000000 years'": "100000000 years",
        r"'\x00ff'::bytea": r"\x00ff",
        "int4range(1, 3)": "[1,3)",
        "1.5::numeric": 1.5,
        "ARRAY[1, NULL]": [1, None],
        "ARRAY[1.5]": [1.5],
        "ARRAY[[1], [2]]": "[[1],[2]]",
        "ARRAY[date '12345-01-01']": '["12345-01-01"]',
        """'{"a": [1]}'::jsonb""": '{"a":[1]}',
        "ROW(1, 'a')": "(1,a)",
        "pg_sleep(0)": "",
        "'100%s'": "100%s",
    }
    assert run_sql(context, f"SELECT {', '.join(expected)}").rows() == [tuple(expected.values())]


def test_invalid_and_writing_queries_get_a_clear_error(context):
    store_posts(context.database, build_post(1))
    for query, expected in {
        " ; ": "is empty",
        "-- only a comment": "read-only query",
        "SELECT '\0'": "NUL",
        "SELECT '\udcff'": "invalid Unicode",
        "SELEKT": "syntax error",
        "SELECT 1 / (6000 - n) FROM generate_series(1, 6000) n": "division by zero",
        "SELECT 1; SELECT 2": "read-only query",
        "COMMIT; DELETE FROM mention_rows": "read-only query",
        "DELETE FROM mention_rows RETURNING 1": "read-only",
    }.items():
        with pytest.raises(InvalidInputError, match=expected):
            run_sql(context, query)
    assert list_post_ids(context.database) == ["1"]


def test_query_of_a_superuser_can_only_read_hubbub_data(context):
    execute_sql(context.database, "CREATE TABLE payroll ()")
    read_file = "pg_read_file('PG_VERSION')"
    for query in (
        f"SELECT {read_file}",
        f"SELECT CASE WHEN n > 5000 THEN query_to_xml($$SELECT {read_file}$$, true, true, '') END "
        "FROM generate_series(1, 5001) n",
        f"EXPLAIN ANALYZE SELECT {read_file}",
        "SELECT pg_create_physical_replication_slot('slot')",
        "SELECT set_config('role', 'none', true)",
        "SELECT set_config('session_authorization', session_user, true)",
        "SELECT * FROM pg_authid",
        "SELECT * FROM payroll",
    ):
        with pytest.raises(InvalidInputError, match=r"permission denied|must be|cannot set"):
            run_sql(context, query)


def test_session_lock_does_not_outlive_its_query(context):
    run_sql(context, "SELECT pg_advisory_lock(1)")
    wait_until(lambda: execute_sql(context.database, "SELECT pg_try_advisory_xact_lock(1)")[0][0])


def test_function_is_repaired_after_a_restore_that_changed_its_owner(context):
    role = run_sql(context, "SELECT current_user::text").item()
    execute_sql(context.database, "ALTER FUNCTION load_query_page OWNER TO CURRENT_USER")
    with pytest.raises(HubbubError, match="insufficient_privilege"):
        execute_sql(
            context.database, "SET LOCAL hubbub.query = 'TABLE pg_authid'; SELECT load_query_page()"
        )
    assert run_sql(context, "SELECT current_user::text").item() == role != "hubbub"


@pytest.mark.parametrize(("attributes", "uses_role"), [("CREATEROLE", True), ("", False)])
def test_works_for_an_owner_that_is_no_superuser(
    context, empty_database_url, attributes, uses_role
):
    with run_as_new_owner(context, empty_database_url, attributes) as owner:
        query = "SELECT count(*), current_user <> session_user FROM mentions"
        assert run_sql(owner, query).rows() == [(0, uses_role)]


def test_refuses_a_privileged_user_that_cannot_create_the_role(context, empty_database_url):
    with (
        run_as_new_owner(context, empty_database_url, "REPLICATION") as owner,
        pytest.raises(ConfigurationError, match="CREATEROLE"),
    ):
        run_sql(owner, "SELECT 1")


def test_command_prints_a_csv_header_without_rows_and_unusual_values_as_text(hubbub):
    no_rows = hubbub("sql", "SELECT keyword, post_id FROM mentions", "--format", "csv")
    assert no_rows.stdout.split() == ["keyword,post_id"]
    query = r"SELECT '\x01'::bytea AS a, date '12345-01-01' AS a, 'NaN'::numeric AS b"
    assert hubbub.read_rows("sql", query) == [{"a": r"\x01", "a_2": "12345-01-01", "b": None}]


def test_interrupt_cancels_the_query_on_the_server(hubbub, database):
    sleeping = "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    process = hubbub.start("sql", "SELECT pg_sleep(600)")
    wait_until(lambda: execute_sql(database, sleeping))
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    assert execute_sql(database, sleeping) == []
