"""Creates and configures the topic, and reads the worker group's offsets."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType, OffsetSpec
from kafka.errors import (
    CoordinatorLoadInProgressError,
    CoordinatorNotAvailableError,
    KafkaError,
    NotCoordinatorError,
    TopicAlreadyExistsError,
)

from hubbub.errors import BrokerUnavailableError, ConfigurationError, get_first_line
from hubbub.retry import Backoff, retry_with_backoff
from hubbub.settings import KafkaSettings
from hubbub.stream.kafka.connection import build_client_options

log = logging.getLogger(__name__)

MAX_RECORD_BYTES = 1_000_000
RECORD_OVERHEAD_BYTES = 200  # the batch header, which counts toward max.message.bytes
DEFAULT_RETENTION_HOURS = 24  # X requires deleted posts to be removed within a day
MILLISECONDS_PER_HOUR = 3_600_000
# Kafka deletes whole segments, so a segment's time span is part of the retention period.
SEGMENTS_PER_RETENTION_PERIOD = 24
COORDINATOR_NOT_READY_ERRORS = (
    CoordinatorLoadInProgressError,
    CoordinatorNotAvailableError,
    NotCoordinatorError,
)


class PartitionOffsets(NamedTuple):
    committed: int | None  # None until the worker group commits
    start: int
    end: int

    @property
    def next_offset(self) -> int:
        """The first offset that the broker retains and no worker has committed."""
        return max(self.start, self.committed or 0)

    @property
    def lag(self) -> int:
        return max(self.end - self.next_offset, 0)


class TopicAdmin:
    def __init__(self, kafka: KafkaSettings, client: KafkaAdminClient) -> None:
        self._kafka, self._client = kafka, client

    def ensure_topic(self) -> None:
        """Create the topic unless it exists."""
        if self.list_partitions():
            return
        options = {
            "num_partitions": self._kafka.partitions,
            # Records have no keys, so a broker default of `compact` would not work.
            "configs": {"cleanup.policy": "delete"} | self._build_retention_configs(),
        }
        with suppress(TopicAlreadyExistsError):
            self._client.create_topics({self._kafka.topic: options})
        self._client.wait_for_topics([self._kafka.topic], timeout_ms=30_000)

    def apply_retention(self) -> bool:
        """Set an existing topic's retention. Return False if that must wait for the backlog.

        Without `retention_hours`, a topic's own retention.ms and a shorter broker default are kept.
        """
        expected, configs = self._build_retention_configs(), self._describe_configs()
        if all(configs.get(name, {}).get("value") == value for name, value in expected.items()):
            return True
        current_ms, expected_ms = (
            int(configs["retention.ms"]["value"]),
            int(expected["retention.ms"]),
        )
        is_reduction = not 0 <= current_ms <= expected_ms  # -1 is unlimited
        is_topic_override = configs["retention.ms"]["config_source"] == "DYNAMIC_TOPIC_CONFIG"
        if self._kafka.retention_hours is None and (is_topic_override or not is_reduction):
            return True
        if is_reduction and self._has_backlog_older_than(expected_ms // 2):
            return False
        resource = ConfigResource(ConfigResourceType.TOPIC, self._kafka.topic, expected)
        response = self._client.alter_configs([resource], raise_on_unknown=False)
        if (result := response["topic"][self._kafka.topic]) != "OK":
            log.warning(
                "Cannot set retention.ms=%s on topic %r (%s). Set it with Kafka's own tools.",
                expected_ms,
                self._kafka.topic,
                result,
            )
        return True

    def list_partitions(self) -> list[TopicPartition]:
        partition_count = len(self._describe_topic()["partitions"])
        return [TopicPartition(self._kafka.topic, index) for index in range(partition_count)]

    def get_topic_id(self) -> str | None:
        """Return the id, which changes when the topic is recreated, or None if it is missing."""
        description = self._describe_topic()
        return str(description.get("topic_id")) if description["partitions"] else None

    def get_max_record_bytes(self) -> int:
        topic_limit = int(self._describe_configs()["max.message.bytes"]["value"])
        return min(topic_limit, MAX_RECORD_BYTES) - RECORD_OVERHEAD_BYTES

    def get_offsets(self) -> dict[int, PartitionOffsets]:
        """Return the offsets by partition index."""
        committed = self._fetch_committed_offsets()
        starts, ends = (
            self._fetch_offsets(OffsetSpec.EARLIEST),
            self._fetch_offsets(OffsetSpec.LATEST),
        )
        return {
            index: PartitionOffsets(committed.get(index), starts[index], ends[index])
            for index in starts.keys() & ends.keys()
        }

    def get_total_lag(self) -> int:
        return sum(offsets.lag for offsets in self.get_offsets().values())

    def _build_retention_configs(self) -> dict[str, str]:
        total_ms = (self._kafka.retention_hours or DEFAULT_RETENTION_HOURS) * MILLISECONDS_PER_HOUR
        segment_ms = total_ms // SEGMENTS_PER_RETENTION_PERIOD
        return {"retention.ms": str(total_ms - segment_ms), "segment.ms": str(segment_ms)}

    def _has_backlog_older_than(self, age_ms: int) -> bool:
        offsets = self.get_offsets()
        first_recent = self._fetch_offsets(int(time.time() * 1000) - age_ms)  # -1 if there is none
        return any(
            partition.lag and not 0 <= first_recent[index] <= partition.next_offset
            for index, partition in offsets.items()
        )

    def _describe_topic(self) -> dict[str, Any]:
        [description] = self._client.describe_topics([self._kafka.topic])
        return dict(description)

    def _describe_configs(self) -> dict[str, Any]:
        resource = ConfigResource(ConfigResourceType.TOPIC, self._kafka.topic)
        response = self._client.describe_configs([resource], config_filter="all")
        configs = dict(response["topic"][self._kafka.topic])
        if not configs:
            raise KafkaError(f"no configuration returned for topic {self._kafka.topic!r}")
        return configs

    def _fetch_committed_offsets(self) -> dict[int, int]:
        group = self._kafka.group
        # A new broker creates its offsets topic on the first request.
        response = retry_with_backoff(
            lambda: self._client.list_group_offsets({group: None}),
            retry_on=COORDINATOR_NOT_READY_ERRORS,
            backoff=Backoff(max_seconds=0.25),
            max_attempts=20,
        )
        return {key.partition: value.offset for key, value in response.get(group, {}).items()}

    def _fetch_offsets(self, position: OffsetSpec | int) -> dict[int, int]:
        """Return each partition's offset at an OffsetSpec, or at a time in milliseconds."""
        request = dict.fromkeys(self.list_partitions(), position)
        response = self._client.list_partition_offsets(request) if request else {}
        return {key.partition: value.offset for key, value in response.items()}


@contextmanager
def open_topic_admin(kafka: KafkaSettings) -> Iterator[TopicAdmin]:
    """Connect to the broker. Client errors within the block become BrokerUnavailableError."""
    options = build_client_options(kafka)
    try:
        client = KafkaAdminClient(**options, bootstrap_timeout_ms=4000, request_timeout_ms=15_000)
        with closing(client):
            yield TopicAdmin(kafka, client)
    except ValueError as error:
        raise ConfigurationError(
            f"Invalid Kafka settings: {get_first_line(error)}. "
            "Check HUBBUB_KAFKA (host:port) and HUBBUB_KAFKA_TOPIC."
        ) from error
    except KafkaError as error:
        raise BrokerUnavailableError(
            f"Cannot use Kafka at {kafka.servers} ({get_first_line(error)}). "
            "Check that it is running, and HUBBUB_KAFKA with its TLS and SASL settings."
        ) from error
