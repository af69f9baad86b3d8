"""Producers and workers against Apache Kafka."""

import re
import signal
import time
from contextlib import closing
from pathlib import Path

import pytest
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType

from devtools.archives import generate_tweets, write_lines
from devtools.kafka_broker import SASL_PASSWORD, SASL_SESSION_SECONDS, SASL_USERNAME
from devtools.support import assert_totals_match_rows, build_post, execute_sql, wait_until
from hubbub.ingest.keyword_matcher import FixedKeywordMatcher
from hubbub.settings import KafkaSettings
from hubbub.stream.kafka.admin import open_topic_admin
from hubbub.stream.kafka.envelope import decode_record
from hubbub.stream.kafka.producer import KafkaSink

SELECT_MENTIONS = "SELECT * FROM mentions ORDER BY post_id"
RELEASED_RECORD = Path(__file__).parents[1] / "releases/0.1.0/record.msgpack"
HOUR_MS = 3_600_000


@pytest.fixture
def topic(broker, kafka):
    """The settings of the `kafka` fixture's topic."""
    return KafkaSettings(servers=broker.address, topic=kafka["HUBBUB_KAFKA_TOPIC"], partitions=2)


@pytest.fixture
def admin_client(broker):
    with closing(KafkaAdminClient(bootstrap_servers=broker.address)) as client:
        yield client


def publish_records(topic, *records, **options):
    with closing(KafkaProducer(bootstrap_servers=topic.servers)) as producer:
        for record in records:
            producer.send(topic.topic, record, key=b"k", partition=0, **options).get(60)


def publish_posts(topic, post_ids):
    with closing(KafkaSink(topic, "fast", live=False)) as sink:
        sink.send(FixedKeywordMatcher("Nimbus").match_events(list(map(build_post, post_ids))))
        sink.flush()


def create_topic(admin_client, topic, configs):
    options = {"num_partitions": topic.partitions, "configs": configs}
    admin_client.create_topics({topic.topic: options}, wait_for_metadata=True)


def get_max_record_age_hours(admin_client, topic):
    resource = ConfigResource(ConfigResourceType.TOPIC, topic.topic)
    configs = admin_client.describe_configs([resource], config_filter="all")["topic"][topic.topic]
    return sum(int(configs[name]["value"]) for name in ("retention.ms", "segment.ms")) / HOUR_MS


def wait_for_log(process, text):
    wait_until(lambda: text in process.log.read_text(), description=f"the log contains {text!r}")


def wait_for_mentions(database, count):
    wait_until(
        lambda: execute_sql(database, "SELECT count(*) FROM mentions") == [(count,)],
        description=f"{count} mentions are stored",
    )


def test_two_workers_share_the_load_and_store_the_rows_of_direct_mode(
    hubbub, kafka, database, tmp_path
):
    archive = write_lines(tmp_path / "posts.jsonl", generate_tweets(2000))
    replay = ("replay", archive, "--as", "Nimbus", "--model", "fast")
    hubbub(*replay)
    expected = execute_sql(database, SELECT_MENTIONS)
    hubbub("untrack", "Nimbus", "--purge")

    hubbub.env |= kafka | {"HUBBUB_KAFKA_SESSION_TIMEOUT_SECONDS": "6"}
    workers = [hubbub.start("worker") for _ in range(2)]
    for worker in workers:
        wait_for_log(worker, "Working on 6 partitions")
    for _ in range(2):
        assert "2,000 published" in hubbub(*replay, "--wait").stderr
        assert execute_sql(database, SELECT_MENTIONS) == expected
    assert_totals_match_rows(database)
    assert hubbub.read_rows("status")[-1]["lag"] == 0

    for worker in workers:
        worker.terminate()
    for worker in workers:
        assert worker.wait() == 0
        [count] = re.findall(r"Stopped after ([\d,]+)", worker.log.read_text())
        assert int(count.replace(",", "")) > 1000
    assert "No worker" in hubbub.read_error("worker", "--check")


def test_worker_reads_released_records_and_fails_its_check_when_stalled(
    hubbub, kafka, topic, database
):
    hubbub.env |= kafka | {"HUBBUB_KAFKA_PARTITIONS": "1"}
    worker = hubbub.start("worker")
    wait_for_log(worker, "Joining")
    publish_records(topic, b"not an envelope", None, RELEASED_RECORD.read_bytes())
    wait_for_mentions(database, 3)
    assert len(hubbub.read_rows("set-aside")) == 2
    wait_until(lambda: execute_sql(database, "SELECT FROM workers"), description="a heartbeat")
    assert hubbub("worker", "--check").stderr == "Healthy.\n"

    worker.send_signal(signal.SIGSTOP)
    age_heartbeat = "UPDATE workers SET progressed_at = now() - interval '3 minutes'"
    execute_sql(database, age_heartbeat)
    assert "no progress" in hubbub.read_error("worker", "--check")


def test_worker_recovers_from_a_broker_restart_and_a_deleted_topic(
    hubbub, broker, kafka, topic, database
):
    hubbub.env |= kafka | {"HUBBUB_KAFKA_PARTITIONS": "2"}
    worker = hubbub.start("worker")
    publish_posts(topic, range(10))
    wait_for_mentions(database, 10)

    broker.stop()
    broker.start()
    publish_posts(topic, range(10, 20))
    wait_for_mentions(database, 20)
    wait_until(lambda: hubbub("worker", "--check", check=False).returncode == 0)

    # The broker creates topics on demand, with one partition, unless the client declines.
    with closing(KafkaAdminClient(bootstrap_servers=broker.address)) as client:
        [original] = client.describe_topics([topic.topic])
        client.delete_topics([topic.topic])

        def find_new_partitions():
            [current] = client.describe_topics([topic.topic])
            return current["topic_id"] != original["topic_id"] and current["partitions"]

        assert len(wait_until(find_new_partitions)) == 2
    publish_posts(topic, range(20, 30))
    wait_for_mentions(database, 30)
    assert worker.poll() is None


def test_records_respect_the_size_limit_of_an_existing_topic(topic, admin_client):
    create_topic(admin_client, topic, {"max.message.bytes": "5000"})
    publish_posts(topic, range(500))
    post_ids = []
    with closing(
        KafkaConsumer(bootstrap_servers=topic.servers, consumer_timeout_ms=30_000)
    ) as consumer:
        consumer.assign([TopicPartition(topic.topic, index) for index in range(2)])
        consumer.seek_to_beginning()
        while len(post_ids) < 500:
            record = next(consumer).value
            assert 1000 < len(record) <= 5000
            post_ids += [int(mention.post.id) for mention in decode_record(record).batch.mentions]
    assert sorted(post_ids) == list(range(500))


def test_new_topic_retains_records_for_one_day(topic, admin_client):
    publish_posts(topic, [1])
    assert get_max_record_age_hours(admin_client, topic) == 24


def test_existing_topic_is_bounded_only_after_its_old_backlog_is_consumed(topic, admin_client):
    create_topic(admin_client, topic, {})
    publish_records(topic, b"old", timestamp_ms=int(time.time() * 1000) - 48 * HOUR_MS)
    publish_records(topic, b"recent")
    with open_topic_admin(topic) as admin:
        assert not admin.apply_retention()
        assert get_max_record_age_hours(admin_client, topic) > 7 * 24
        admin_client.reset_group_offsets(topic.group, {TopicPartition(topic.topic, 0): 1})
        assert admin.apply_retention()
    wait_until(lambda: get_max_record_age_hours(admin_client, topic) == 24)


def test_topic_retention_override_is_kept_unless_the_setting_is_given(topic, admin_client):
    create_topic(
        admin_client, topic, {"retention.ms": str(999 * HOUR_MS), "segment.ms": str(HOUR_MS)}
    )
    publish_posts(topic, [1])
    assert get_max_record_age_hours(admin_client, topic) == 1000
    publish_posts(topic.model_copy(update={"retention_hours": 72}), [2])
    wait_until(lambda: get_max_record_age_hours(admin_client, topic) == 72)


def test_tls_with_a_private_ca_and_expiring_sasl_sessions(
    hubbub, broker, kafka, database, tmp_path
):
    hubbub.env |= kafka | {
        "HUBBUB_KAFKA": broker.tls_address,
        "HUBBUB_KAFKA_CA_FILE": str(broker.ca_file),
        "HUBBUB_KAFKA_USERNAME": SASL_USERNAME,
        "HUBBUB_KAFKA_PASSWORD": SASL_PASSWORD,
        "HUBBUB_KAFKA_PARTITIONS": "1",
    }
    worker = hubbub.start("worker")
    wait_for_log(worker, "Working on 1 partitions")
    sessions_expire_at = time.monotonic() + SASL_SESSION_SECONDS

    valid_env, invalid_commands = hubbub.env, []
    for invalid in (
        {"HUBBUB_KAFKA_PASSWORD": "wrong"},
        {"HUBBUB_KAFKA_CA_FILE": "", "HUBBUB_KAFKA_TLS": "true"},
    ):
        hubbub.env = valid_env | invalid
        invalid_commands.append(hubbub.start("worker"))
    hubbub.env = valid_env
    for command in invalid_commands:
        assert command.wait(60) == 1
        [message] = command.log.read_text().splitlines()
        assert "TLS and SASL" in message

    time.sleep(max(sessions_expire_at - time.monotonic(), 0))
    archive = write_lines(tmp_path / "posts.jsonl", generate_tweets(100))
    hubbub("replay", archive, "--as", "Nimbus", "--model", "fast", "--wait")
    assert execute_sql(database, "SELECT count(*) FROM mentions") == [(100,)]
    assert SASL_PASSWORD not in worker.log.read_text()
    assert worker.poll() is None


def test_demo_prints_the_same_report_through_kafka(hubbub, kafka, home, database):
    demo_env = {"HUBBUB_HOME": str(home / "demo"), "HUBBUB_DATABASE_URL": ""}
    user_env, hubbub.env = hubbub.env, demo_env
    hubbub("model", "use", "fast")
    hubbub.env = user_env
    expected = hubbub("demo").stdout
    hubbub.env |= kafka | {"HUBBUB_KAFKA_PARTITIONS": "2"}
    result = hubbub("demo", "--kafka")
    assert "published to hubbub.demo" in result.stderr
    assert "opinion_leader" in expected
    assert result.stdout == expected
    assert execute_sql(database, "SELECT FROM keywords") == []
