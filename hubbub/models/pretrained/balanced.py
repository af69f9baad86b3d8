"""`balanced`: a multilingual transformer with early exits, blended with `fast`."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from hubbub.models.base import Scores
from hubbub.models.ngram.weights import softmax
from hubbub.models.pretrained.calibration import (
    EMOTION_COLUMNS,
    EXITS_FILENAME,
    SENTIMENT_COLUMNS,
    EarlyExit,
    Logits,
    load_exits,
    select_emotions,
)
from hubbub.models.pretrained.fast import LANGUAGES, WEIGHTS_DIRECTORY, FastModel, hash_files
from hubbub.models.windowing import average_windows, split_target_windows
from hubbub.posts import EMOTIONS, SENTIMENTS, TARGET_MARKER

if TYPE_CHECKING:
    from hubbub.models.pretrained.encoder.runtime import Encoder

EMBEDDING_SIZE = 384
# Texts that run one stage consecutively, while its weights are in the CPU cache.
STAGE_BATCH_SIZE = 32
MAX_THREADS = 8  # additional threads only contend for the GIL
# Cache capacities in windows. A post that is being reposted recurs in many batches.
LOGIT_CACHE_SIZE, ENCODING_CACHE_SIZE = 30_000, 10_000

_LOGIT_COUNT = len(SENTIMENTS) + len(EMOTIONS)

type Embeddings = NDArray[np.float32]
type Window = tuple[str, str]  # text and language


class Encoding(NamedTuple):
    logits: Logits  # the logarithms of `Scores.probabilities`
    embeddings: Embeddings
    emotions: NDArray[np.int8]


class BalancedModel:
    name = "balanced"
    languages = LANGUAGES

    def __init__(self, directory: Path = WEIGHTS_DIRECTORY) -> None:
        self._directory = directory
        self._fast = FastModel(directory)
        self._logit_cache: LRUCache[Window, bytes] = LRUCache(LOGIT_CACHE_SIZE)
        self._encoding_cache: LRUCache[Window, bytes] = LRUCache(ENCODING_CACHE_SIZE)
        self._lock = threading.Lock()  # one call already uses all cores

    @cached_property
    def version(self) -> str:
        patterns = ("*.onnx", "ngrams-*.npz", "tokenizer.json", EXITS_FILENAME)
        return hash_files(path for pattern in patterns for path in self._directory.glob(pattern))

    @cached_property
    def _encoder(self) -> Encoder:
        from hubbub.models.pretrained.encoder.runtime import Encoder

        return Encoder(self._directory)

    @cached_property
    def _exits(self) -> list[EarlyExit]:
        return load_exits(self._directory)

    @cached_property
    def _thread_count(self) -> int:
        from joblib import cpu_count  # unlike os.process_cpu_count(), it reads a container's quota

        return min(int(cpu_count()), MAX_THREADS)

    def score(self, texts: Sequence[str], langs: Sequence[str]) -> Scores:
        return _combine_logits(*self._compute_outputs(texts, langs, with_embeddings=False))

    def encode(self, texts: Sequence[str], langs: Sequence[str]) -> Encoding:
        """Return the results of `score` and `embed`, from one pass through the encoder."""
        outputs, window_counts = self._compute_outputs(texts, langs, with_embeddings=True)
        scores = _combine_logits(outputs[:, :_LOGIT_COUNT], window_counts)
        embeddings = _combine_embeddings(outputs[:, _LOGIT_COUNT:], window_counts)
        assert scores.emotions is not None
        return Encoding(np.log(scores.probabilities), embeddings, scores.emotions)

    def embed(self, texts: Sequence[str]) -> Embeddings:
        """Return a unit vector for each text. Texts on one topic are close, in any language."""
        windows, window_counts = split_target_windows(texts)
        with self._lock:
            encoder = self._encoder
            batches = self._map_batches(
                lambda rows: _embed_windows(encoder, windows[rows]), len(windows)
            )
        embeddings = np.array(list(chain.from_iterable(batches)), np.float32)
        return _combine_embeddings(embeddings.reshape(-1, EMBEDDING_SIZE), window_counts)

    def _compute_outputs(
        self, texts: Sequence[str], langs: Sequence[str], *, with_embeddings: bool
    ) -> tuple[NDArray[np.float32], NDArray[np.intp]]:
        """Return each window's logits, then its embedding if requested, and the window counts."""
        window_texts, window_counts = split_target_windows(texts)
        window_langs = np.repeat(np.array(langs, object), window_counts)
        windows: list[Window] = list(zip(window_texts, window_langs, strict=True))
        cache = self._encoding_cache if with_embeddings else self._logit_cache
        with self._lock:
            results = {window: cache.get(window, b"") for window in windows}
            if missing := [window for window, result in results.items() if not result]:
                new_outputs = self._run_in_parallel(missing, with_embeddings)
                for window, output in zip(missing, new_outputs, strict=True):
                    results[window] = cache[window] = output.tobytes()
        outputs = np.frombuffer(b"".join(map(results.__getitem__, windows)), np.float32)
        return outputs.reshape(-1, _LOGIT_COUNT + EMBEDDING_SIZE * with_embeddings), window_counts

    def _run_in_parallel(self, windows: list[Window], with_embeddings: bool) -> NDArray[np.float32]:
        texts, langs = zip(*windows, strict=True)
        encoder, exits, ngram_logits = (
            self._encoder,
            self._exits,
            self._fast.compute_logits(texts, langs),
        )

        def run_batch(rows: slice) -> NDArray[np.float32]:
            return _run_stages(
                encoder, exits, texts[rows], langs[rows], ngram_logits[rows], with_embeddings
            )

        return np.concatenate(self._map_batches(run_batch, len(windows)))

    def _map_batches[T](self, function: Callable[[slice], T], row_count: int) -> list[T]:
        # A small input gets smaller batches, so that it still uses every thread.
        size = min(STAGE_BATCH_SIZE, row_count // self._thread_count + 1)
        batches = (slice(start, start + size) for start in range(0, row_count, size))
        with ThreadPoolExecutor(self._thread_count) as executor:
            return list(executor.map(function, batches))


def _run_stages(
    encoder: Encoder,
    exits: Sequence[EarlyExit],
    windows: Sequence[str],
    langs: Sequence[str],
    ngram_logits: Logits,
    with_embeddings: bool,
) -> NDArray[np.float32]:
    """Return each window's calibrated logits from its first final exit, then its embedding."""
    states = list(map(encoder.tokenize_text, windows))
    has_target = [TARGET_MARKER in window for window in windows]
    pooled: list[list[NDArray[np.float32]]] = [[] for _ in windows]
    logits, stage_logits = np.zeros((2, len(windows), _LOGIT_COUNT), np.float32)
    is_pending = np.ones(len(windows), np.bool_)
    for stage, early_exit in enumerate(exits):
        runs_all = with_embeddings and stage < encoder.embedding_stage_count
        if not (rows := np.flatnonzero(is_pending | runs_all).tolist()):
            break
        for row in rows:
            states[row], stage_pooled, stage_logits[row] = encoder.run_stage(stage, states[row])
            pooled[row].append(stage_pooled)
        calibrated = early_exit.calibrate_logits(stage_logits, ngram_logits, langs, has_target)
        logits[is_pending] = calibrated[is_pending]
        is_pending &= ~early_exit.is_final(logits)
    if not with_embeddings:
        return logits
    return np.hstack([logits, list(map(encoder.compute_embedding, pooled))])


def _embed_windows(encoder: Encoder, windows: Sequence[str]) -> list[NDArray[np.float32]]:
    states, pooled = list(map(encoder.tokenize_text, windows)), []
    for stage in range(encoder.embedding_stage_count):
        outputs = [encoder.run_stage(stage, text_states) for text_states in states]
        states = [output.states for output in outputs]
        pooled.append([output.pooled for output in outputs])
    return list(map(encoder.compute_embedding, zip(*pooled, strict=True)))


def _combine_logits(logits: Logits, window_counts: NDArray[np.intp]) -> Scores:
    probabilities = average_windows(softmax(logits[:, SENTIMENT_COLUMNS]), window_counts)
    start_indexes = window_counts.cumsum() - window_counts
    emotions = select_emotions(np.maximum.reduceat(logits[:, EMOTION_COLUMNS], start_indexes))
    return Scores(probabilities.argmax(axis=1).astype(np.int8), probabilities, emotions)


def _combine_embeddings(embeddings: Embeddings, window_counts: NDArray[np.intp]) -> Embeddings:
    sums: Embeddings = np.add.reduceat(embeddings, window_counts.cumsum() - window_counts)
    sums /= np.linalg.norm(sums, axis=1, keepdims=True)
    return sums
