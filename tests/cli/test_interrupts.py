"""Ctrl-C ends a command, whatever it is waiting for."""

import json
import signal
import subprocess

import pytest

from devtools.archives import generate_tweets
from devtools.support import execute_sql, wait_until

INTERRUPTED = 130

# Importing Polars changes how SIGINT is delivered, so the command must import it itself.
pytestmark = pytest.mark.fresh_interpreter


def send_interrupt(process):
    """Send SIGINT to a blocked process, and return its exit status."""
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.5)
    process.send_signal(signal.SIGINT)
    status = process.wait(30)
    assert "Traceback" not in process.log.read_text()
    return status


def test_serve_exits_cleanly(hubbub):
    server = hubbub.start("serve", "--port", 0)
    wait_until(lambda: "http://" in server.log.read_text())
    assert send_interrupt(server) == 0


def test_classify_waiting_for_a_line(hubbub):
    classify = hubbub.start("classify", "--model", "fast", input="What a lovely film\n")
    wait_until(lambda: "positive" in classify.log.read_text())
    assert send_interrupt(classify) == INTERRUPTED


def test_a_replay_waiting_for_its_pipe(hubbub, database):
    lines = "".join(json.dumps(tweet) + "\n" for tweet in generate_tweets(3))
    replay = hubbub.start("replay", "-", "--as", "Nimbus", "--model", "fast", input=lines)
    wait_until(lambda: execute_sql(database, "SELECT FROM mentions"))
    assert send_interrupt(replay) == INTERRUPTED


def test_a_slow_query_is_cancelled(hubbub, database):
    sleeping = "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    sql = hubbub.start("sql", "SELECT pg_sleep(600)")
    wait_until(lambda: execute_sql(database, sleeping))
    assert send_interrupt(sql) != 0
    assert not execute_sql(database, sleeping)
