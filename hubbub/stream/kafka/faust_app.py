"""Configures Faust as a plain consumer: no tables, web server, leader topic or data directory."""

import asyncio
import logging
from functools import partial
from typing import Any

import aiokafka.client  # type: ignore[import-untyped]
import faust

from hubbub.settings import KafkaSettings
from hubbub.stream.kafka.connection import create_ssl_context

# When its buffer is full, Faust stops fetching for one second. This much work takes longer.
MAX_BUFFERED_RECORDS = 640
REBALANCE_TIMEOUT_SECONDS = 60
# Faust does not poll without partitions, so a finite interval would evict every spare worker.
# The worker's own watchdog detects a stuck batch.
MAX_POLL_INTERVAL_SECONDS = 10**9


class _App(faust.App):
    logger = logging.getLogger("faust.app")  # the default would be under the "hubbub" logger

    def _create_directories(self) -> None:
        """Create nothing: there are no Faust tables."""


def create_faust_app(kafka: KafkaSettings, loop: asyncio.AbstractEventLoop) -> Any:
    _disable_topic_auto_creation()
    session_timeout = kafka.session_timeout_seconds
    return _App(
        kafka.group,
        loop=loop,
        broker=[f"kafka://{address}" for address in kafka.addresses],
        broker_credentials=_build_credentials(kafka),
        broker_client_id="hubbub-worker",
        broker_session_timeout=session_timeout,
        broker_heartbeat_interval=session_timeout / 10,
        broker_request_timeout=REBALANCE_TIMEOUT_SECONDS + session_timeout,
        broker_rebalance_timeout=REBALANCE_TIMEOUT_SECONDS,
        broker_max_poll_interval=MAX_POLL_INTERVAL_SECONDS,
        broker_commit_interval=0.25,
        consumer_auto_offset_reset="earliest",
        consumer_max_fetch_size=2**20,
        # A broker that has just started may list no partitions, and the group then assigns none
        # until the next metadata refresh. The default interval is five minutes.
        consumer_metadata_max_age_ms=int(session_timeout * 1000),
        stream_buffer_maxsize=MAX_BUFFERED_RECORDS,
        stream_recovery_delay=0,
        table_standby_replicas=0,  # selects the round-robin assignor
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
    )


def _disable_topic_auto_creation() -> None:
    """Stop aiokafka's metadata requests from recreating a deleted topic with broker defaults.

    aiokafka has no option for this. The patch is permanent, because the consumer's thread can
    outlive the app.
    """
    aiokafka.client.MetadataRequest = partial(
        aiokafka.client.MetadataRequest, allow_auto_topic_creation=False
    )


def _build_credentials(kafka: KafkaSettings) -> faust.SASLCredentials | faust.SSLCredentials | None:
    if kafka.username:
        return faust.SASLCredentials(
            username=kafka.username,
            password=kafka.password,
            mechanism=kafka.sasl_mechanism,
            ssl_context=create_ssl_context(kafka),
        )
    return faust.SSLCredentials(create_ssl_context(kafka)) if kafka.tls else None
