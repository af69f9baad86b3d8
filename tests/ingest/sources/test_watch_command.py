"""`hubbub watch` as a process, with the production timing."""

import re
import signal

import pytest
import requests

from devtools.support import assert_totals_match_rows, execute_sql, wait_until
from hubbub.services.models import select_model
from hubbub.storage.source_state import get_source_statuses
from tests.fakes.base import TOKEN


@pytest.fixture(autouse=True)
def select_fast_model(context):
    select_model(context, "fast")


def get_stored_ids(database):
    return sorted(post_id for (post_id,) in execute_sql(database, "SELECT post_id FROM mentions"))


def wait_for_connections(database, source_count):
    expected = ["connected"] * source_count
    wait_until(lambda: [row["state"] for row in get_source_statuses(database)] == expected)


@pytest.mark.parametrize(
    "mode", ["direct", pytest.param("kafka", marks=pytest.mark.xdist_group("kafka"))]
)
def test_sigkill_and_a_restart_lose_and_duplicate_nothing(
    mode, request, hubbub, database, x, bluesky, mastodon
):
    servers = (x, bluesky, mastodon)
    hubbub.env |= x.env | bluesky.env | mastodon.env | {"HUBBUB_MASTODON_POLL_SECONDS": "1"}
    if mode == "kafka":
        hubbub.env |= request.getfixturevalue("kafka")
        hubbub.start("worker")
    post_ids = []

    def create_posts(count):
        post_ids.extend(s.create_post("#Nimbus is here") for _ in range(count) for s in servers)

    process = hubbub.start("watch", "Nimbus")
    wait_for_connections(database, 3)
    create_posts(20)
    wait_until(lambda: len(get_stored_ids(database)) >= 20)
    create_posts(30)  # in flight when the process dies
    process.kill()
    process.wait()
    create_posts(60)
    assert len(get_stored_ids(database)) < len(post_ids)

    process = hubbub.start("watch")
    wait_until(lambda: x.connection_count == 2)
    create_posts(10)
    wait_until(lambda: len(get_stored_ids(database)) >= len(post_ids))
    assert get_stored_ids(database) == sorted(post_ids)
    assert_totals_match_rows(database)

    billed_count = x.billed_count
    last_id = x.create_post("#Nimbus, just before the end")
    wait_until(lambda: x.billed_count > billed_count)
    process.send_signal(signal.SIGINT if mode == "direct" else signal.SIGTERM)
    assert process.wait(30) == 0
    wait_until(lambda: last_id in get_stored_ids(database))
    assert {row["state"] for row in get_source_statuses(database)} == {"stopped"}
    assert not re.search(f"Traceback|Unexpected|\x1b|{TOKEN}", process.log.read_text())


def test_the_dashboard_is_served_while_no_keyword_is_tracked(hubbub, database, x, bluesky, rss):
    hubbub.env |= x.env | bluesky.env
    article_id = rss.create_post("Nimbus")
    process = hubbub.start("watch", "--port", "0", "--feed", rss.get_url())
    url = wait_until(lambda: re.search(r"dashboard is at (\S+)", process.log.read_text()))[1]
    assert requests.get(f"{url}/healthz", timeout=60).ok
    wait_until(lambda: "Waiting for one" in process.log.read_text())
    hubbub("track", "Nimbus")
    wait_for_connections(database, 3)
    post_ids = sorted([article_id, *(x.create_post("Nimbus") for _ in range(4))])
    wait_until(lambda: get_stored_ids(database) == post_ids)
    assert "Read 4 of 2,000 posts today: about $0.02" in hubbub("status", "--check").stdout
    process.terminate()
    assert process.wait(30) == 0


def test_the_exit_status_is_1_when_every_source_fails(hubbub, x):
    hubbub.env |= x.env | {"HUBBUB_X_BEARER_TOKEN": "wrong"}
    result = hubbub("watch", "Nimbus", "--source", "x", check=False)
    assert result.returncode == 1
    assert "Set HUBBUB_X_BEARER_TOKEN" in result.stderr.splitlines()[-1]


def test_the_exit_status_is_1_when_a_write_blocks_the_shutdown(hubbub, database, bluesky):
    hubbub.env |= bluesky.env
    process = hubbub.start("watch", "Nimbus")
    wait_for_connections(database, 1)
    with database.transaction() as connection:
        connection.exec_driver_sql("LOCK stored_mentions IN EXCLUSIVE MODE")
        bluesky.create_post("Nimbus")
        wait_until(lambda: get_source_statuses(database)[0]["mentions"])
        process.terminate()
        assert process.wait(30) == 1
    assert "The next run" in process.log.read_text()
