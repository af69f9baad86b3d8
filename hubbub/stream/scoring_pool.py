"""Scores with `fast` in child processes, because it holds the GIL too often for threads."""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Queue, ShutDown

from hubbub.models.pretrained import load_pretrained
from hubbub.polars_compat import pl
from hubbub.stream.scorer import MentionScorer

log = logging.getLogger(__name__)

POOLED_MODEL = "fast"
MAX_PROCESS_COUNT = 2  # with more, Postgres is the bottleneck
MIN_BATCH_SIZE = 1000  # mentions
MIN_MENTION_COUNT = 30_000  # a shorter replay would not recover the cost of starting a process

type _Process = subprocess.Popen[bytes]


class ScoringPool:
    """Starts on the spare cores once a replay proves long. If a process fails, all are stopped."""

    def __init__(self) -> None:
        self._mention_count = 0
        self._processes: list[_Process] = []
        self._idle_processes: Queue[_Process] = Queue()
        self._is_ready, self._is_stopped = threading.Event(), threading.Event()
        # The extra thread prepares a request while every process is busy.
        self._threads = ThreadPoolExecutor(MAX_PROCESS_COUNT + 1, "scorer")

    def submit_task[T](
        self, task: Callable[[MentionScorer], T], scorer: MentionScorer, mention_count: int
    ) -> Future[T] | None:
        """Call `task` in a thread, with an equivalent of `scorer` that uses the processes.

        Return None, without calling `task`, if the pool is not running or cannot replace `scorer`.
        """
        if mention_count < MIN_BATCH_SIZE or self._is_stopped.is_set() or not _is_pooled(scorer):
            return None
        if self._mention_count < MIN_MENTION_COUNT <= self._mention_count + mention_count:
            self._start_processes()
        self._mention_count += mention_count
        if not self._is_ready.is_set():
            return None
        return self._threads.submit(task, _PooledScorer(scorer.models, pool=self))

    def score_texts(self, texts: Sequence[str], tags: Sequence[str | None]) -> pl.DataFrame | None:
        """Return the frame of `inference.score_texts`, or None if the pool has stopped."""
        request = pickle.dumps((texts, tags))
        with suppress(ShutDown):
            if response := self._send_request(self._idle_processes.get(), request):
                return pl.read_ipc(response)
        return None

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._stop_processes()

    def _start_processes(self) -> None:
        from joblib import cpu_count  # unlike os.process_cpu_count(), it reads a container's quota

        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
            "POLARS_MAX_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
        for _ in range(min(cpu_count() - 1, MAX_PROCESS_COUNT)):
            try:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "hubbub.stream.scoring_process", POOLED_MODEL],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env=environment,
                    process_group=0,  # Ctrl-C is for the parent to handle
                )
            except OSError as error:
                log.warning("Failed to start a scoring process: %s", error)
                return
            self._processes.append(process)
            self._threads.submit(self._wait_until_loaded, process)

    def _wait_until_loaded(self, process: _Process) -> None:
        if self._send_request(process, pickle.dumps((["ok"], ["en"]))):
            self._is_ready.set()

    def _send_request(self, process: _Process, request: bytes) -> bytes | None:
        """Return the response and mark `process` as idle, or return None if it has exited."""
        assert process.stdin and process.stdout
        try:
            process.stdin.write(request)
            process.stdin.flush()
            response: bytes = pickle.load(process.stdout)
            self._idle_processes.put(process)
        except OSError, EOFError, ValueError, pickle.UnpicklingError, ShutDown:
            if not self._is_stopped.is_set():
                log.warning("A scoring process exited. Scoring continues in the main process.")
                self._stop_processes()
            return None
        return response

    def _stop_processes(self) -> None:
        self._is_stopped.set()
        self._idle_processes.shutdown(immediate=True)
        for process in self._processes:
            with suppress(OSError), process:  # closes its pipes and reaps it
                process.kill()


@dataclass(frozen=True)
class _PooledScorer(MentionScorer):
    pool: ScoringPool = field(kw_only=True)

    def score_mentions(
        self, texts: Sequence[str], tags: Sequence[str | None], keywords: Sequence[str]
    ) -> pl.DataFrame:
        scores = self.pool.score_texts(texts, tags)
        return super().score_mentions(texts, tags, keywords) if scores is None else scores


def _is_pooled(scorer: MentionScorer) -> bool:
    """Return whether `scorer` scores every text as POOLED_MODEL alone does."""
    if scorer.tuned_models or scorer.models[0].name != POOLED_MODEL:
        return False
    return scorer.get_model_ids() == MentionScorer([load_pretrained(POOLED_MODEL)]).get_model_ids()
