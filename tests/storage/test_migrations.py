import gzip
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psycopg2

from devtools.support import assert_totals_match_rows, execute_sql
from hubbub.posts import SENTIMENTS
from hubbub.storage.corrections import apply_correction
from hubbub.storage.database import open_database
from hubbub.storage.query_role import PUBLIC_VIEWS


def test_concurrent_commands_migrate_once(hubbub, empty_database_url):
    hubbub.env["HUBBUB_DATABASE_URL"] = empty_database_url
    processes = [hubbub.start("track", f"Film {n}") for n in range(3)]
    assert [process.wait() for process in processes] == [0] * 3
    assert len(hubbub.read_rows("keywords")) == 3


def test_database_from_a_newer_release_is_rejected_unchanged(hubbub, database):
    execute_sql(database, "UPDATE hubbub_version SET version_num = '9999'")
    assert "newer Hubbub" in hubbub.read_error("track", "Nimbus")
    assert execute_sql(database, "SELECT * FROM hubbub_version") == [("9999",)]
    assert execute_sql(database, "SELECT * FROM keywords") == []


def test_every_column_of_the_public_views_has_a_comment(database):
    columns = execute_sql(
        database,
        """SELECT relname, attname, col_description(attrelid, attnum)
        FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid WHERE relname = ANY(:views)""",
        views=list(PUBLIC_VIEWS),
    )
    assert {"mentions", "excluded_mentions"} <= {view for view, _, _ in columns}
    assert [(view, column) for view, column, comment in columns if not comment] == []


def test_threads_migrate_different_databases_concurrently(settings, new_database_url):
    def count_mentions(url):
        with open_database(settings.model_copy(update={"database_url": url})) as database:
            return execute_sql(database, "SELECT count(*) FROM mentions")

    urls = [new_database_url("template0") for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(count_mentions, urls)) == [[(0,)]] * 3


def test_correction_from_the_first_release_can_be_reset(settings, empty_database_url):
    dump = Path(__file__).parents[1] / "releases/0.1.0/database.sql.gz"
    with closing(psycopg2.connect(empty_database_url)) as connection, connection:
        connection.cursor().execute(gzip.decompress(dump.read_bytes()))
    with open_database(
        settings.model_copy(update={"database_url": empty_database_url})
    ) as database:
        [(keyword_id, platform, post_id, *probabilities)] = execute_sql(
            database,
            """SELECT keyword_id, platform, post_id, p_negative, p_neutral, p_positive
            FROM mention_rows WHERE corrected""",
        )
        with database.transaction() as connection:
            apply_correction(connection, keyword_id, [(platform, post_id)], "reset")
        query = "SELECT sentiment, is_corrected FROM mentions WHERE post_id = :id"
        expected = SENTIMENTS[probabilities.index(max(probabilities))]
        assert execute_sql(database, query, id=post_id) == [(expected, False)]
        assert_totals_match_rows(database)
