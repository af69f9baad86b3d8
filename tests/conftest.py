"""Real servers on loopback, and the `hubbub` command pointed at them."""

import os
import signal
import uuid
from functools import partial

import pytest
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from devtools.command import Hubbub
from devtools.forked_command import ForkedHubbub
from devtools.kafka_broker import Broker, find_missing_tools
from devtools.postgres import (
    create_accessible_directory,
    create_database,
    drop_database,
    run_temporary_postgres,
)
from hubbub.services.context import Context
from hubbub.settings import Settings
from hubbub.storage.database import open_database

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
hypothesis_settings.load_profile("seeded")

# The developer's own settings must never reach a test.
for name in [name for name in os.environ if name.startswith("HUBBUB_")]:
    del os.environ[name]
# Nor may a test reach a real service: unless it sets its own, these are closed loopback ports.
os.environ |= {
    "HUBBUB_X_URL": "http://127.0.0.1:9",
    "HUBBUB_BLUESKY_URL": "ws://127.0.0.1:9",
    "HUBBUB_BLUESKY_API_URL": "http://127.0.0.1:9",
}
# A run in the background or under nohup ignores these, and its commands would inherit that.
for number in (signal.SIGINT, signal.SIGHUP):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@pytest.hookimpl(tryfirst=True)  # xdist reads the marks in its own implementation of this hook
def pytest_collection_modifyitems(items):
    """Run the Kafka tests in one process, which starts one broker. Some of them restart it."""
    for item in items:
        if "broker" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("kafka"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"With CI=true a skip is a failure. {report.longrepr[-1]}"
    return report


@pytest.fixture
def home():
    with create_accessible_directory() as directory:
        yield directory


@pytest.fixture(scope="session")
def postgres():
    with run_temporary_postgres(fsync=False) as server:
        yield server


@pytest.fixture(scope="session")
def new_database_url(postgres):
    return partial(create_database, postgres)


@pytest.fixture
def empty_database_url(postgres):
    yield (url := create_database(postgres, "template0"))
    drop_database(postgres, url)


@pytest.fixture
def database_url(postgres):
    yield (url := create_database(postgres))
    drop_database(postgres, url)


@pytest.fixture
def settings(home, database_url):
    return Settings(home=home, database_url=database_url)


@pytest.fixture
def database(settings):
    with open_database(settings) as database:
        yield database


@pytest.fixture
def context(settings, database):
    return Context(settings, database)


@pytest.fixture(scope="session")
def broker():
    if missing := find_missing_tools():
        pytest.skip(f"Apache Kafka needs Java and Maven. Not found: {', '.join(missing)}.")
    with Broker(tls=True) as broker:
        yield broker


@pytest.fixture
def kafka(broker):
    """The environment for a fresh topic: `hubbub.env |= kafka`."""
    return {
        "HUBBUB_KAFKA": broker.address,
        "HUBBUB_KAFKA_TOPIC": f"test-{uuid.uuid4().hex}",
        "HUBBUB_KAFKA_SESSION_TIMEOUT_SECONDS": "2",
    }


@pytest.fixture
def hubbub(request, home, database_url, tmp_path_factory):
    """The command, on the same database as the `database` fixture."""
    runner = Hubbub if request.node.get_closest_marker("fresh_interpreter") else ForkedHubbub
    env = {"HUBBUB_HOME": str(home), "HUBBUB_DATABASE_URL": database_url}
    command = runner(env, tmp_path_factory.mktemp("logs"))
    yield command
    command.kill_all()
    print(command.read_logs())
