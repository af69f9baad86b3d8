"""Masks, scores and writes batches. Every post reaches the database through this module."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection

from hubbub.errors import DatabaseUnavailableError
from hubbub.polars_compat import pl
from hubbub.posts import Batch, Keyword, Mention
from hubbub.storage import workers
from hubbub.storage.database import Database
from hubbub.storage.keyword_queries import get_current_keywords
from hubbub.storage.mentions import (
    WriteResult,
    build_mention_frame,
    filter_changed_mentions,
    write_batch,
)
from hubbub.stream.model_resolver import ModelResolver
from hubbub.stream.query_changes import rematch_stale_mentions
from hubbub.stream.scorer import MentionScorer
from hubbub.stream.scoring_errors import ScoringError, describe_error, score_with_isolation
from hubbub.stream.scoring_pool import ScoringPool

log = logging.getLogger(__name__)

MAX_PENDING_BATCHES = 2
MAX_PENDING_BATCHES_WITH_POOL = 4  # includes those that are being scored
# After this many consecutive batches without a duplicate, the next is expected to have none.
MIN_DUPLICATE_FREE_BATCHES = 8


class _ScoredRows(NamedTuple):
    frame: pl.DataFrame
    keywords: dict[str, Keyword]  # the queries that the rows were checked against


class _QueryChangedError(Exception):
    """A keyword's query was edited between scoring and the write transaction."""


class BatchProcessor:
    """Scores a batch while Postgres writes the previous one. Batches commit in order."""

    def __init__(self, database: Database, home: Path, pool: ScoringPool | None = None) -> None:
        """`pool` scores the batches that it can. It is closed with the processor."""
        self.scoring_failure: str | None = None  # of the last batch that had mentions to score
        self._database = database
        self._model_resolver = ModelResolver(database, home)
        self._writer = ThreadPoolExecutor(1, "writer")
        self._free_slots = threading.Semaphore(
            MAX_PENDING_BATCHES_WITH_POOL if pool else MAX_PENDING_BATCHES
        )
        self._pool = pool
        self._scoring_lock = threading.Lock()  # the writer thread scores after a query edit
        self._keyword_cache: dict[str, Keyword] = {}
        # Duplicates come in runs, as when an interrupted replay is restarted.
        self._expect_duplicates = True
        # The first duplicate-free batch suffices, until a duplicate has occurred.
        self._duplicate_free_batch_count = MIN_DUPLICATE_FREE_BATCHES - 1

    def submit_batch(self, batch: Batch, model: str | None, live: bool) -> Future[WriteResult]:
        """Return a future that completes at the commit. Blocks while the writer is behind.

        Raises ScoringError if no text can be scored; for a batch in the pool, the future does.
        """
        mentions = batch.mentions
        if self._expect_duplicates:  # duplicates need no scoring
            mentions = self._database.run_with_retry(
                partial(filter_changed_mentions, self._database, batch.mentions)
            )
            self._expect_duplicates = 2 * len(mentions) <= len(batch.mentions)
        get_rows = self._start_scoring(mentions, model)
        skipped = WriteResult(duplicate_count=len(batch.mentions) - len(mentions))
        changes = Batch(mentions, batch.removals, batch.account_removals)
        self._free_slots.acquire()
        return self._writer.submit(
            lambda: self._write_rows(changes, get_rows, model, live).combine(skipped)
        )

    def resolve_scorer(self, override: str | None) -> MentionScorer:
        return self._database.run_with_retry(partial(self._model_resolver.resolve_scorer, override))

    def close(self) -> None:
        self._writer.shutdown(wait=False, cancel_futures=True)
        if self._pool:
            self._pool.close()

    def _start_scoring(
        self, mentions: Sequence[Mention], model: str | None
    ) -> Callable[[], _ScoredRows]:
        """Score in the pool, or else now. Return a function that waits for the rows."""
        scorer, score_rows = self.resolve_scorer(model), partial(self._score_rows, mentions)
        if self._pool and (future := self._pool.submit_task(score_rows, scorer, len(mentions))):
            return future.result
        with self._scoring_lock:
            rows = score_rows(scorer)
        return lambda: rows

    def _score_rows(self, mentions: Sequence[Mention], scorer: MentionScorer) -> _ScoredRows:
        keywords = self._get_cached_keywords({m.keyword for m in mentions if m.query_hash})
        failures: list[str] = []

        def record_failure(mention: Mention, reason: str) -> None:
            failures.append(f"Post {mention.post.id!r:.100} is stored unscored: {reason}")

        try:
            mentions, exclusions = rematch_stale_mentions(mentions, keywords)
            scores = score_with_isolation(mentions, scorer, record_failure)
            if exclusions:
                scores = _add_exclusions(scores, pl.Series(exclusions, dtype=pl.Int16))
            frame = build_mention_frame(mentions, scores)
        except ScoringError as error:
            self._set_scoring_failure(str(error))
            raise
        except (ValueError, TypeError, OverflowError) as error:
            self._set_scoring_failure(failure := f"Scoring failed: {describe_error(error)}")
            raise ScoringError(failure) from error
        if failures:
            log.warning("%s (%d of %d in this batch)", failures[0], len(failures), len(frame))
        if mentions:
            self._set_scoring_failure(failures[0] if failures else None)
        return _ScoredRows(frame, keywords)

    def _set_scoring_failure(self, failure: str | None) -> None:
        if failure or self.scoring_failure:
            with suppress(DatabaseUnavailableError):
                workers.set_task_failure(self._database, workers.SCORING_TASK, failure)
        self.scoring_failure = failure

    def _get_cached_keywords(self, names: set[str]) -> dict[str, Keyword]:
        def load_keywords() -> None:
            with self._database.transaction() as connection:
                self._keyword_cache.update(get_current_keywords(connection, names))

        if not names <= self._keyword_cache.keys():
            self._database.run_with_retry(load_keywords)
        return {name: self._keyword_cache[name] for name in names}

    def _check_queries(self, expected: dict[str, Keyword], connection: Connection) -> None:
        if expected and (current := get_current_keywords(connection, expected)) != expected:
            self._keyword_cache.update(current)
            raise _QueryChangedError

    def _write_rows(
        self, batch: Batch, get_rows: Callable[[], _ScoredRows], model: str | None, live: bool
    ) -> WriteResult:
        expect_new_rows = self._duplicate_free_batch_count >= MIN_DUPLICATE_FREE_BATCHES
        result = None
        try:
            rows = get_rows()
            while result is None:
                precondition = partial(self._check_queries, rows.keywords)
                write = partial(
                    write_batch,
                    self._database,
                    batch,
                    rows.frame,
                    live,
                    expect_new_rows,
                    precondition,
                )
                try:
                    result = self._database.run_with_retry(write)
                except _QueryChangedError:
                    with self._scoring_lock:
                        rows = self._score_rows(batch.mentions, self.resolve_scorer(model))
        finally:
            self._free_slots.release()
        self._duplicate_free_batch_count = (
            0 if result.duplicate_count else self._duplicate_free_batch_count + 1
        )
        if result.duplicate_count > result.inserted_count:
            self._expect_duplicates = True
        return result


def _add_exclusions(scores: pl.DataFrame, flags: pl.Series) -> pl.DataFrame:
    if "exclusions" in scores.columns:
        flags |= scores["exclusions"]
    return scores.with_columns(exclusions=flags)
