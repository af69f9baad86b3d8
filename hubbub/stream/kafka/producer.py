"""The sink for Kafka mode: publishes batches for the workers."""

import logging
import time
from collections import deque
from contextlib import suppress
from typing import Any

from kafka import KafkaProducer
from kafka.errors import KafkaError, KafkaTimeoutError

from hubbub.errors import BrokerUnavailableError, get_first_line
from hubbub.posts import Batch
from hubbub.retry import retry_with_backoff
from hubbub.settings import KafkaSettings
from hubbub.stream.kafka.admin import TopicAdmin, open_topic_admin
from hubbub.stream.kafka.connection import build_client_options
from hubbub.stream.kafka.envelope import encode_records, partition_batch

log = logging.getLogger(__name__)

MAX_IN_FLIGHT_RECORDS = 48  # bounds memory while the broker is unavailable
MAX_BATCH_BYTES = 16_384  # the topic's size limit applies to a whole batch of small records
MAX_TIMEOUT_MS = 2**31 - 1
WARNING_INTERVAL_SECONDS = 15
POLL_INTERVAL_SECONDS = 0.2


class KafkaSink:
    def __init__(self, kafka: KafkaSettings, model: str | None, live: bool) -> None:
        self._kafka, self._model, self._live = kafka, model, live
        with open_topic_admin(kafka) as admin:
            admin.ensure_topic()
            admin.apply_retention()
            self._partition_count = len(admin.list_partitions())
            self._max_record_bytes = admin.get_max_record_bytes()
            # The defaults are idempotence and acks=all, so retries preserve the order.
            self._producer = KafkaProducer(
                **build_client_options(kafka),
                allow_auto_create_topics=False,
                batch_size=min(MAX_BATCH_BYTES, self._max_record_bytes),
                delivery_timeout_ms=MAX_TIMEOUT_MS,
                max_block_ms=MAX_TIMEOUT_MS,
                metrics_enabled=False,
            )
        self._published_count = 0
        self._in_flight: deque[tuple[int, Any]] = deque()  # partition and future
        self._last_offsets: dict[int, int] = {}

    def send(self, batch: Batch) -> None:
        self._published_count += len(batch.mentions)
        for partition, part in partition_batch(batch, self._partition_count).items():
            for record in encode_records(part, self._model, self._live, self._max_record_bytes):
                self._wait_for_acks(max_in_flight=MAX_IN_FLIGHT_RECORDS)
                future = self._producer.send(self._kafka.topic, record, partition=partition)
                self._in_flight.append((partition, future))

    def flush(self) -> None:
        self._wait_for_acks(max_in_flight=0)

    def wait_until_stored(self) -> None:
        """Block until the workers have committed every published record."""
        self.flush()
        retry_with_backoff(self._wait_for_commits, retry_on=BrokerUnavailableError)

    def get_write_result(self) -> None:
        return None

    def format_summary(self) -> str:
        return f"{self._published_count:,} published to {self._kafka.topic}"

    def close(self) -> None:
        with suppress(KafkaError):
            self._producer.close(timeout=1)

    def _wait_for_commits(self) -> None:
        previous_count, changed_at = 0, time.monotonic()
        with open_topic_admin(self._kafka) as admin:
            while pending_count := self._count_pending_records(admin):
                if pending_count != previous_count:
                    previous_count, changed_at = pending_count, time.monotonic()
                elif time.monotonic() - changed_at > WARNING_INTERVAL_SECONDS:
                    log.warning("%d records wait for a worker. See 'hubbub status'.", pending_count)
                    changed_at = time.monotonic()
                time.sleep(POLL_INTERVAL_SECONDS)

    def _count_pending_records(self, admin: TopicAdmin) -> int:
        offsets = admin.get_offsets()
        # A broker that is starting may not list the topic yet.
        next_offsets = {partition: offset.next_offset for partition, offset in offsets.items()}
        return sum(
            max(last_offset + 1 - next_offsets.get(partition, 0), 0)
            for partition, last_offset in self._last_offsets.items()
        )

    def _wait_for_acks(self, max_in_flight: int) -> None:
        while len(self._in_flight) > max_in_flight:
            partition, future = self._in_flight[0]
            try:
                metadata = future.get(timeout=WARNING_INTERVAL_SECONDS)
            except KafkaError as error:
                if isinstance(error, KafkaTimeoutError) and not future.failed():
                    log.warning("Waiting for Kafka at %s.", self._kafka.servers)
                    continue
                raise BrokerUnavailableError(
                    f"Failed to publish to topic {self._kafka.topic!r}, partition {partition}: "
                    f"{get_first_line(error)}. Fix the broker error and rerun; writes are "
                    "idempotent."
                ) from error
            self._last_offsets[partition] = metadata.offset
            self._in_flight.popleft()
