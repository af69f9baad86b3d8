"""The sink for direct mode: scores and stores batches in this process."""

from collections import deque
from concurrent.futures import Future
from pathlib import Path

from hubbub.posts import Batch
from hubbub.storage.database import Database
from hubbub.storage.mentions import WriteResult
from hubbub.stream.alert_scheduler import AlertScheduler
from hubbub.stream.processor import BatchProcessor
from hubbub.stream.scoring_pool import ScoringPool


class DirectSink:
    def __init__(self, database: Database, home: Path, model: str | None, live: bool) -> None:
        self._result = WriteResult()
        self._processor = BatchProcessor(database, home, ScoringPool())
        self._model, self._live = model, live
        self._pending: deque[Future[WriteResult]] = deque()
        self._alert_scheduler = AlertScheduler(database, notify=live)

    def send(self, batch: Batch) -> None:
        if batch:
            self._pending.append(self._processor.submit_batch(batch, self._model, self._live))
        while self._pending and self._pending[0].done():
            self._collect_oldest_result()

    def flush(self) -> None:
        while self._pending:
            self._collect_oldest_result()

    def wait_until_stored(self) -> None:
        self.flush()

    def get_write_result(self) -> WriteResult:
        return self._result

    def format_summary(self) -> str:
        result = self._result
        parts = [f"{result.inserted_count:,} new", f"{result.duplicate_count:,} already stored"]
        if result.deleted_count:
            parts.append(f"{result.deleted_count:,} dropped as deleted or edited")
        if result.rejected_count:
            parts.append(f"{result.rejected_count:,} refused by Postgres")
        return ", ".join(parts)

    def close(self) -> None:
        self._alert_scheduler.stop()
        self._processor.close()

    def _collect_oldest_result(self) -> None:
        # A failed batch stays in the queue, so that every later flush raises too.
        self._result = self._result.combine(self._pending[0].result())
        self._pending.popleft()
