"""The teacher and the student. Both output three sentiment logits, then six emotion logits."""

from itertools import islice
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from training.architecture import (
    EMBEDDING_EXIT_COUNT,
    EXIT_LAYERS,
    OUTPUT_SIZE,
    STUDENT,
    TEACHER,
    Architecture,
)
from training.dataset import SEQUENCE_LENGTH, VOCABULARY_SIZE
from training.packing import Batch


class Layer(nn.Module):
    def __init__(self, architecture: Architecture, dropout: float) -> None:
        super().__init__()
        size = architecture.hidden_size
        self.head_count = architecture.head_count
        self.query_key_value = nn.Linear(size, 3 * size)
        self.attention_output = nn.Linear(size, size)
        self.attention_norm = nn.LayerNorm(size, architecture.norm_epsilon)
        self.intermediate = nn.Linear(size, 4 * size)
        self.output = nn.Linear(4 * size, size)
        self.output_norm = nn.LayerNorm(size, architecture.norm_epsilon)
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, attention_mask: Tensor) -> Tensor:
        projections = self.query_key_value(states).unflatten(-1, (3, self.head_count, -1))
        query, key, value = projections.permute(2, 0, 3, 1, 4)
        context = functional.scaled_dot_product_attention(query, key, value, attention_mask)
        update = self.attention_output(context.transpose(1, 2).flatten(2))
        states = self.attention_norm(states + self.dropout(update))
        update = self.output(functional.gelu(self.intermediate(states)))
        output: Tensor = self.output_norm(states + self.dropout(update))
        return output


class Encoder(nn.Module):
    """A BERT encoder for packed sequences."""

    def __init__(self, architecture: Architecture, dropout: float = 0.0) -> None:
        super().__init__()
        size = architecture.hidden_size
        self.tokens = nn.Embedding(VOCABULARY_SIZE, size)
        self.positions = nn.Embedding(SEQUENCE_LENGTH, size)
        self.norm = nn.LayerNorm(size, architecture.norm_epsilon)
        self.dropout = nn.Dropout(dropout)
        self.layers = nn.ModuleList(
            Layer(architecture, dropout) for _ in range(architecture.layer_count)
        )

    def forward(self, batch: Batch, layer_count: int | None = None) -> list[Tensor]:
        """Return the states after each layer, or after each of the first `layer_count`."""
        attention_mask = batch.slots[:, None, :, None] == batch.slots[:, None, None, :]
        embeddings = self.tokens(batch.token_ids) + self.positions(batch.positions)
        states = [self.dropout(self.norm(embeddings))]
        for layer in islice(self.layers, layer_count):
            states.append(layer(states[-1], attention_mask))
        return states[1:]


def build_head(input_size: int, hidden_size: int, output_size: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(input_size, hidden_size), nn.GELU(), nn.Linear(hidden_size, output_size)
    )


class MaskedLanguageModel(nn.Module):
    """The teacher's base model with its pretraining head."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder(TEACHER)
        self.dense = nn.Linear(TEACHER.hidden_size, TEACHER.hidden_size)
        self.norm = nn.LayerNorm(TEACHER.hidden_size, TEACHER.norm_epsilon)
        self.bias = nn.Parameter(torch.zeros(VOCABULARY_SIZE))

    def forward(self, batch: Batch, is_masked: Tensor) -> Tensor:
        """Return the vocabulary logits of the masked tokens."""
        states = self.norm(functional.gelu(self.dense(self.encoder(batch)[-1][is_masked])))
        return functional.linear(states, self.encoder.tokens.weight, self.bias)


class Teacher(nn.Module):
    def __init__(self, head_count: int) -> None:
        super().__init__()
        self.encoder = Encoder(TEACHER, dropout=0.1)
        self.head = build_head(TEACHER.hidden_size, TEACHER.hidden_size, OUTPUT_SIZE)
        self.residual_heads = nn.Linear(TEACHER.hidden_size, head_count * OUTPUT_SIZE)
        nn.init.zeros_(self.residual_heads.weight)
        nn.init.zeros_(self.residual_heads.bias)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the logits, and each residual head's correction to them."""
        pooled = batch.pool_states(self.encoder(batch)[-1])
        residuals = self.residual_heads(pooled).unflatten(-1, (-1, OUTPUT_SIZE))
        return self.head(pooled).float(), residuals.float()


class SentenceEncoder(nn.Module):
    """The student's base model, whose sentence embeddings the student imitates."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder(STUDENT)

    def forward(self, batch: Batch) -> Tensor:
        return batch.pool_states(self.encoder(batch)[-1])


class Student(nn.Module):
    def __init__(self, dropout: float = 0.0) -> None:
        super().__init__()
        size = STUDENT.hidden_size
        self.encoder = Encoder(STUDENT._replace(layer_count=EXIT_LAYERS[-1]), dropout)
        self.exit_heads = nn.ModuleList(build_head(size, 256, OUTPUT_SIZE) for _ in EXIT_LAYERS)
        self.embedding_head = nn.Linear(EMBEDDING_EXIT_COUNT * size, size)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the logits by exit, sequence and slot, and the sentence embeddings."""
        states = self.encoder(batch)
        pooled = [batch.pool_states(states[layer - 1]) for layer in EXIT_LAYERS]
        logits = torch.stack([head(pooled[index]) for index, head in enumerate(self.exit_heads)])
        embeddings = self.embedding_head(torch.cat(pooled[:EMBEDDING_EXIT_COUNT], -1))
        return logits.float(), embeddings.float()


def load_weights[M: nn.Module](model: M, path: Path, device: torch.device) -> M:
    """Load the tensors that `path` has for `model`, which must include the whole encoder."""
    model.to(device)
    result = model.load_state_dict(load_file(path, str(device)), strict=False)
    if missing := [name for name in result.missing_keys if name.startswith("encoder.")]:
        raise ValueError(f"{path} has no tensor named {missing[0]}")
    if device.type == "cuda":
        for module in model.modules():
            if isinstance(module, Layer):
                module.compile(dynamic=False)
    return model
