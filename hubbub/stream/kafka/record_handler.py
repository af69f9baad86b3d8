"""Passes Kafka records to the processor, and dead-letters those that cannot be stored."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from hubbub.errors import DatabaseUnavailableError, HubbubError
from hubbub.storage.database import Database
from hubbub.storage.dead_letters import insert_dead_letter
from hubbub.storage.keywords import normalize_keyword_name
from hubbub.storage.mentions import WriteResult
from hubbub.stream.batches import merge_batches
from hubbub.stream.kafka.envelope import Envelope, decode_record
from hubbub.stream.processor import BatchProcessor
from hubbub.stream.scoring_errors import ScoringError

log = logging.getLogger(__name__)


class Record(NamedTuple):
    origin: str  # topic, partition, offset and timestamp
    content: bytes


class RecordHandler:
    def __init__(self, database: Database, home: Path) -> None:
        self.mention_count = 0
        self._database = database
        self._processor = BatchProcessor(database, home)
        self._processor.resolve_scorer(None)  # a worker that cannot load its models must fail now

    @property
    def scoring_failure(self) -> str | None:
        return self._processor.scoring_failure

    def submit_records(self, records: Sequence[Record]) -> Callable[[], None]:
        """Start processing. The returned function blocks until each is stored or dead-lettered."""
        decoded = [(record, envelope) for record in records if (envelope := self._decode(record))]
        submitted = []
        for _, group in groupby(decoded, key=lambda pair: (pair[1].model, pair[1].live)):
            members, envelopes = zip(*group, strict=True)
            submitted.append((members, self._submit_envelopes(envelopes)))

        def wait_for_commit() -> None:
            for members, future in submitted:
                if self._wait_for_error(future):
                    for record in members:
                        self.store_record(record)

        return wait_for_commit

    def store_record(self, record: Record) -> bool:
        """Store `record` in a batch of its own. Return False if it was dead-lettered."""
        if (envelope := self._decode(record)) is None:
            return False
        if reason := self._wait_for_error(self._submit_envelopes([envelope])):
            self._insert_dead_letter(record, reason)
        return not reason

    def close(self) -> None:
        self._processor.close()

    def _decode(self, record: Record) -> Envelope | None:
        """Return the validated envelope, or dead-letter `record` and return None."""
        try:
            envelope = decode_record(record.content)
            batch = envelope.batch
            names = {mention.keyword for mention in batch.mentions}
            for name in names.union(*(removal.keywords or () for removal in batch.removals)):
                normalize_keyword_name(name)
            if envelope.model:
                self._processor.resolve_scorer(envelope.model)
        except DatabaseUnavailableError:
            raise
        except HubbubError as error:
            self._insert_dead_letter(record, str(error))
            return None
        return envelope

    def _submit_envelopes(self, envelopes: Sequence[Envelope]) -> Future[WriteResult]:
        batch = merge_batches([envelope.batch for envelope in envelopes])
        try:
            return self._processor.submit_batch(batch, envelopes[0].model, envelopes[0].live)
        except ScoringError as error:
            failed: Future[WriteResult] = Future()
            failed.set_exception(error)
            return failed

    def _wait_for_error(self, future: Future[WriteResult]) -> str | None:
        """Return why some post of the batch was not stored. Other errors end the worker."""
        try:
            result = future.result()
        except ScoringError as error:
            return str(error)
        if result.rejected_count:
            return result.rejection_reason
        self.mention_count += result.inserted_count + result.duplicate_count
        return None

    def _insert_dead_letter(self, record: Record, reason: str) -> None:
        self._database.run_with_retry(partial(insert_dead_letter, self._database, *record, reason))
        log.warning("Set aside %s: %r", record.origin, reason)
