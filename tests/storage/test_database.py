import uuid

import pytest
from sqlalchemy import text

from devtools.support import build_post, execute_sql
from hubbub.errors import ConfigurationError
from hubbub.storage.database import Database
from tests.storage.helpers import list_post_ids, store_posts


def test_connections_time_out_on_unacknowledged_data_and_leak_no_setting(database):
    with database.transaction() as connection:
        raw_connection = connection.connection.dbapi_connection
        assert raw_connection.get_dsn_parameters()["tcp_user_timeout"] == "30000"
        assert connection.scalar(text("SHOW jit")) == "off"
    cursor = raw_connection.cursor()
    cursor.execute("SELECT source FROM pg_settings WHERE name = 'jit'")
    assert cursor.fetchall() == [("default",)]


def test_writer_reconnects_after_reaching_a_read_only_node(database_url, database, caplog):
    urls = [f"{database_url}&options=-cdefault_transaction_read_only%3Don"] * 2 + [database_url]
    failing_over = Database(lambda: urls.pop(0))
    failing_over.run_with_retry(lambda: store_posts(failing_over, build_post(1)))
    failing_over.close()
    assert list_post_ids(database) == ["1"]
    assert "read-only transaction" in caplog.text


def test_rejected_login_is_named_and_not_retried(database_url, database):
    role = f"user_{uuid.uuid4().hex}"
    execute_sql(database, f"CREATE ROLE {role} NOLOGIN")
    locked_out = Database(lambda: database_url.replace("//hubbub@", f"//{role}@"))
    with pytest.raises(ConfigurationError, match=f'"{role}" is not permitted to log in'):
        locked_out.run_with_retry(lambda: execute_sql(locked_out, "SELECT 1"))
