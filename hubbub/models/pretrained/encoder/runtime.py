"""Runs the encoder one stage at a time. A stage is the layers between two exits."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from hubbub.models.pretrained.encoder.normalization import normalize_text
from hubbub.posts import TARGET_MARKER

MAX_TEXT_TOKENS = 126  # the length limit in training, without the start and end tokens
TOKENS_BEFORE_TARGET = 50

type States = NDArray[Any]  # one text's token ids, or its hidden states after a stage


class StageOutput(NamedTuple):
    states: States
    pooled: NDArray[np.float32]
    logits: NDArray[np.float32]


def truncate_tokens(ids: list[int], target_id: int) -> list[int]:
    """Keep at most MAX_TEXT_TOKENS, including the first target."""
    start = ids.index(target_id) - TOKENS_BEFORE_TARGET if target_id in ids else 0
    return ids[max(0, min(start, len(ids) - MAX_TEXT_TOKENS)) :][:MAX_TEXT_TOKENS]


class Encoder:
    """Thread-safe. Each call uses one core.

    Texts run individually: 8-bit quantization takes its scale from all activations in a call, so
    in a batch one text's result would depend on the others.
    """

    def __init__(self, directory: Path) -> None:
        onnxruntime.disable_telemetry_events()
        self._tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
        _, self._target_id, _ = self._tokenizer.encode(TARGET_MARKER).ids
        self._stages = list(map(_create_session, sorted(directory.glob("encoder-*.onnx"))))
        self._embedding_head = _create_session(directory / "embedding.onnx")
        self.stage_count = len(self._stages)
        self.embedding_stage_count = len(self._embedding_head.get_inputs())

    def tokenize_text(self, text: str) -> States:
        start_id, *ids, end_id = self._tokenizer.encode(normalize_text(text)).ids
        return np.array([[start_id, *truncate_tokens(ids, self._target_id), end_id]], np.int64)

    def run_stage(self, stage: int, states: States) -> StageOutput:
        return StageOutput(*self._stages[stage].run(None, {"input": states}))

    def compute_embedding(self, pooled: Sequence[NDArray[np.float32]]) -> NDArray[np.float32]:
        """Return the sentence embedding, given the `pooled` outputs of the first stages."""
        inputs = {f"pooled{stage}": pooled[stage] for stage in range(self.embedding_stage_count)}
        embedding: NDArray[np.float32] = self._embedding_head.run(None, inputs)[0][0]
        return embedding


def _create_session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every text length
    options.enable_cpu_mem_arena = False  # it would keep a block for every text in progress
    # The exported graphs use fused operators already; the automatic rewrites make them slower.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
