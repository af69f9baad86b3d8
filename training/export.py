"""Writes the student as 8-bit ONNX: one graph for each stage, and one for the embedding head."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from training.architecture import EMBEDDING_EXIT_COUNT, EXIT_LAYERS, OUTPUT_SIZE, STUDENT

type Weights = Mapping[str, NDArray[np.float32]]
type TensorType = tuple[int, Sequence[int | str]]  # the element type and the shape
type Declarations = Mapping[str, TensorType]

# On CPUs without VNNI, larger weights saturate the 16-bit sums and change the results.
MAX_MATRIX_WEIGHT = 64
MAX_EMBEDDING_WEIGHT = 127
RUNTIME_DOMAIN = "com.microsoft"
_TOKEN_IDS: TensorType = (TensorProto.INT64, [1, "tokens"])
_STATES: TensorType = (TensorProto.FLOAT, [1, "tokens", STUDENT.hidden_size])
_VECTOR: TensorType = (TensorProto.FLOAT, [1, STUDENT.hidden_size])


class GraphBuilder:
    """Each `add_` method returns the name of its output."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def add_node(
        self, operator: str, *inputs: str | NDArray[Any], output_count: int = 1, **attributes: Any
    ) -> str:
        """Further outputs are named by appending 1, 2 and so on to the first."""
        names = [item if isinstance(item, str) else self._add_constant(item) for item in inputs]
        name = f"node{len(self._nodes)}_"
        outputs = [name, *(f"{name}{number}" for number in range(1, output_count))]
        self._nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return name

    def _add_constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return name

    def add_embeddings(self, token_ids: str) -> str:
        table, scales = quantize_rows(self._weights["encoder.tokens.weight"], MAX_EMBEDDING_WEIGHT)
        rows = self.add_node("Gather", table, token_ids)
        rows = self.add_node("Cast", rows, to=TensorProto.FLOAT)
        tokens = self.add_node("Mul", rows, self.add_node("Gather", scales[:, None], token_ids))
        length = self.add_node("Shape", token_ids, start=1)
        all_positions = self._weights["encoder.positions.weight"]
        positions = self.add_node("Slice", all_positions, np.array([0]), length)
        return self._add_norm("encoder.norm", tokens, positions)

    def add_layer(self, name: str, states: str) -> str:
        context = self._add_attention(f"{name}.query_key_value", states)
        update = self.add_linear(f"{name}.attention_output", context)
        states = self._add_norm(f"{name}.attention_norm", states, update)
        update = self.add_linear(f"{name}.output", self._add_gelu(f"{name}.intermediate", states))
        return self._add_norm(f"{name}.output_norm", states, update)

    def add_head(self, name: str, pooled: str) -> str:
        return self.add_linear(f"{name}.2", self._add_gelu(f"{name}.0", pooled))

    def _add_norm(self, name: str, states: str, update: str) -> str:
        scale, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        # The fused SkipLayerNormalization is several times slower than these two nodes.
        total = self.add_node("Add", states, update)
        return self.add_node("LayerNormalization", total, scale, bias, epsilon=STUDENT.norm_epsilon)

    def add_linear(self, name: str, states: str) -> str:
        matrix, scales = quantize_rows(self._weights[f"{name}.weight"], MAX_MATRIX_WEIGHT)
        inputs = (states, matrix.T, scales, "", self._weights[f"{name}.bias"])
        return self.add_node("DynamicQuantizeMatMul", *inputs, domain=RUNTIME_DOMAIN)

    def _add_gelu(self, name: str, states: str) -> str:
        return self.add_node("Gelu", self.add_linear(name, states), domain=RUNTIME_DOMAIN)

    def _add_attention(self, name: str, states: str) -> str:
        matrix, scales = quantize_rows(self._weights[f"{name}.weight"], MAX_MATRIX_WEIGHT)
        quantized = self.add_node("DynamicQuantizeLinear", states, output_count=3)
        bias, scale, zero_point = self._weights[f"{name}.bias"], f"{quantized}1", f"{quantized}2"
        inputs = (quantized, matrix.T, bias, scale, scales, "", zero_point)
        return self.add_node(
            "QAttention", *inputs, domain=RUNTIME_DOMAIN, num_heads=STUDENT.head_count
        )

    def save_model(self, path: Path, inputs: Declarations, outputs: Declarations) -> None:
        input_infos, output_infos = (
            [helper.make_tensor_value_info(name, *spec) for name, spec in declarations.items()]
            for declarations in (inputs, outputs)
        )
        graph = helper.make_graph(
            self._nodes, path.stem, input_infos, output_infos, self._constants
        )
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


def quantize_rows(
    matrix: NDArray[np.float32], max_value: int
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    scales = np.abs(matrix).max(axis=1) / max_value
    return (matrix / scales[:, None]).round().astype(np.int8), scales


def export_student(work_directory: Path, output_directory: Path) -> None:
    tensors = load_file(work_directory / "student.safetensors")
    weights = {name: tensor.astype(np.float32) for name, tensor in tensors.items()}
    for stage in range(len(EXIT_LAYERS)):
        _export_stage(weights, stage, output_directory / f"encoder-{stage}.onnx")

    graph, inputs = GraphBuilder(weights), [f"pooled{n}" for n in range(EMBEDDING_EXIT_COUNT)]
    embedding = graph.add_linear("embedding_head", graph.add_node("Concat", *inputs, axis=1))
    path = output_directory / "embedding.onnx"
    graph.save_model(path, dict.fromkeys(inputs, _VECTOR), {embedding: _VECTOR})
    shutil.copyfile(work_directory / "tokenizer.json", output_directory / "tokenizer.json")


def _export_stage(weights: Weights, stage: int, path: Path) -> None:
    graph = GraphBuilder(weights)
    states = "input" if stage else graph.add_embeddings("input")
    for layer in range(EXIT_LAYERS[stage - 1] if stage else 0, EXIT_LAYERS[stage]):
        states = graph.add_layer(f"encoder.layers.{layer}", states)
    pooled = graph.add_node("ReduceMean", states, np.array([1]), keepdims=0)
    logits = graph.add_head(f"exit_heads.{stage}", pooled)
    graph.save_model(
        path,
        {"input": _STATES if stage else _TOKEN_IDS},
        {states: _STATES, pooled: _VECTOR, logits: (TensorProto.FLOAT, [1, OUTPUT_SIZE])},
    )
