"""The destination of matched batches: the processor in this process, or Kafka."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Protocol

from hubbub.posts import Batch
from hubbub.settings import Settings
from hubbub.storage.database import Database
from hubbub.storage.mentions import WriteResult
from hubbub.stream.model_resolver import ModelResolver


class Sink(Protocol):
    def send(self, batch: Batch) -> None:
        """Accept `batch`. Blocks while too many are pending, as during an outage."""

    def flush(self) -> None:
        """Block until every batch is durable in Kafka or Postgres."""

    def wait_until_stored(self) -> None:
        """Block until every batch is committed to Postgres."""

    def get_write_result(self) -> WriteResult | None:
        """Return the counts of the committed batches, or None in Kafka mode."""

    def format_summary(self) -> str:
        """Return the stored or published counts as a phrase."""

    def close(self) -> None:
        """Release resources without blocking. Batches that were not flushed may be dropped."""


@contextmanager
def open_sink(
    settings: Settings, database: Database, model: str | None = None, live: bool = False
) -> Iterator[Sink]:
    """`model` overrides the selected model. Only `live` batches send alerts to the webhook."""
    override = ModelResolver(database, settings.home).publish_model(model) if model else None
    sink: Sink
    # Each mode has heavy imports that the other does not need.
    if settings.kafka:
        from hubbub.stream.kafka.producer import KafkaSink

        sink = KafkaSink(settings.kafka, override, live)
    else:
        from hubbub.stream.direct_sink import DirectSink

        sink = DirectSink(database, settings.home, override, live)
    with closing(sink):
        yield sink
