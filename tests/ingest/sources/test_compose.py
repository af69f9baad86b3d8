"""The Compose file, without a Docker engine: its config, and its commands as plain processes."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from devtools.kafka_broker import VERSION, find_free_port
from devtools.support import assert_totals_match_rows, execute_sql, wait_until

COMPOSE_FILE = Path(__file__).parents[3] / "docker-compose.yml"
SECRETS = {"POSTGRES_PASSWORD": "made-up", "HUBBUB_DASHBOARD_TOKEN": "made-up-token-of-some-length"}
HUBBUB_SERVICES = ("worker", "ingest", "dashboard")


@pytest.fixture
def services(tmp_path):
    for compose in (["docker-compose"], ["docker", "compose"]):
        if shutil.which(compose[0]) and not subprocess.call([*compose, "version"]):
            # In a directory of its own, away from the developer's .env.
            copy = shutil.copy(COMPOSE_FILE, tmp_path)
            config = [*compose, "--file", copy, "config", "--format", "json"]
            return json.loads(subprocess.check_output(config, env=os.environ | SECRETS))["services"]
    pytest.skip("Checking the Compose file needs Docker Compose, though no engine.")


def test_every_service_restarts_is_checked_and_listens_on_loopback(services):
    assert services["kafka"]["image"] == f"apache/kafka:{VERSION}"
    for service in services.values():
        assert service["restart"] == "unless-stopped"
        assert service["healthcheck"]["test"]
        assert service["volumes"]
        assert {port["host_ip"] for port in service.get("ports", ())} <= {"127.0.0.1"}


def test_its_commands_carry_a_post_and_pass_their_checks(
    services, hubbub, kafka, database, bluesky
):
    port = str(find_free_port())

    def localize_arguments(words):
        return [word.replace("0.0.0.0", "127.0.0.1").replace("8420", port) for word in words]

    def is_healthy(name):
        _, program, *arguments = localize_arguments(services[name]["healthcheck"]["test"])
        command = [Path(sys.executable).with_name(program), *arguments]
        return not subprocess.call(command, env=os.environ | hubbub.env)

    hubbub.env = services["worker"]["environment"] | hubbub.env | kafka | bluesky.env
    assert not any(map(is_healthy, HUBBUB_SERVICES))
    hubbub("track", "Nimbus")
    for name in HUBBUB_SERVICES:
        hubbub.start(*localize_arguments(services[name]["command"]))
    wait_until(lambda: all(map(is_healthy, HUBBUB_SERVICES)))
    post_id = bluesky.create_post("I love Nimbus", followers=700)
    select_mentions = "SELECT post_id, sentiment, segment FROM mentions"
    expected = [(post_id, "positive", "opinion_leader")]
    wait_until(lambda: execute_sql(database, select_mentions) == expected)
    assert_totals_match_rows(database)
