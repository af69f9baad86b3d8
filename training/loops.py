"""The optimization and inference loops that the teacher and the student share."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable

import numpy as np
import torch
from sklearn.metrics import f1_score
from torch import Tensor, nn

from training.architecture import SENTIMENT_COUNT
from training.dataset import Dataset
from training.network import Student, Teacher
from training.packing import Batch, iterate_batches, pack_texts

logger = logging.getLogger(__name__)

WARMUP_FRACTION = 0.06
HEAD_LEARNING_RATE_FACTOR = 4


def load_texts(dataset: Dataset, device: torch.device) -> Tensor:
    return torch.from_numpy(dataset.token_ids.astype(np.int32)).to(device)


def get_inference_batch_size(device: torch.device) -> int:
    return 256 if device.type == "cuda" else 8


def enable_autocast(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda")


def fit_model(
    model: Teacher | Student,
    compute_loss: Callable[[Batch], Tensor],
    texts: Tensor,
    sequences: Tensor,
    *,
    batch_size: int,
    learning_rate: float,
    layer_decay: float,
    time_limit_seconds: float,
) -> None:
    """Train for one pass over `sequences`, with a linear warmup and decay.

    If the pass would exceed `time_limit_seconds`, the schedule follows the clock instead.
    """
    groups = _group_parameters(model, learning_rate, layer_decay)
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), eps=1e-6, fused=True)
    peak_rates = [group["lr"] for group in optimizer.param_groups]
    parameters = list(model.train().parameters())
    step_count, start_time = len(sequences) // batch_size, time.monotonic()
    for step, batch in enumerate(iterate_batches(texts, sequences, batch_size)):
        progress = max(step / step_count, (time.monotonic() - start_time) / time_limit_seconds)
        if progress >= 1:
            break
        factor = min(progress / WARMUP_FRACTION, (1 - progress) / (1 - WARMUP_FRACTION))
        for group, peak_rate in zip(optimizer.param_groups, peak_rates, strict=True):
            group["lr"] = peak_rate * factor
        with enable_autocast(texts.device):
            loss = compute_loss(batch)
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        if step == 0:
            start_time = time.monotonic()  # the first step includes compilation
        if step % max(1, step_count // 20) == 0:
            logger.info("step %d of %d, loss %.3f", step, step_count, loss.item())
    model.eval()


def _group_parameters(
    model: Teacher | Student, learning_rate: float, layer_decay: float
) -> list[dict[str, object]]:
    layer_count = len(model.encoder.layers)
    groups: dict[tuple[float, float], list[Tensor]] = defaultdict(list)
    for name, parameter in model.named_parameters():
        factor: float = HEAD_LEARNING_RATE_FACTOR
        if name.startswith("encoder."):
            depth = int(name.split(".")[2]) + 1 if name.startswith("encoder.layers.") else 0
            factor = layer_decay ** (layer_count - depth)
        groups[learning_rate * factor, 0.01 * (parameter.ndim > 1)].append(parameter)
    return [
        {"params": parameters, "lr": rate, "weight_decay": weight_decay}
        for (rate, weight_decay), parameters in groups.items()
    ]


@torch.no_grad()
def predict_texts(predict_batch: Callable[[Batch], Tensor], texts: Tensor, size: int) -> Tensor:
    """Return a vector of `size` for each text. `predict_batch` gives one by sequence and slot."""
    # Empty slots have the index -1, and write to the extra row.
    outputs = torch.zeros(len(texts) + 1, size, dtype=torch.half, device=texts.device)
    sequences = pack_texts(texts, torch.arange(len(texts), device=texts.device))
    for batch in iterate_batches(texts, sequences, get_inference_batch_size(texts.device)):
        with enable_autocast(texts.device):
            outputs[batch.text_indexes] = predict_batch(batch).half()
    return outputs[:-1]


def log_validation_scores(dataset: Dataset, logits: Tensor) -> None:
    """Log each corpus's macro-F1. `logits` are by validation row, exit and output."""
    rows, values = dataset.find_rows("validation"), logits.float().cpu().numpy()
    for corpus in np.unique(dataset.corpora[rows]):
        is_selected = dataset.corpora[rows] == corpus
        allowed_labels = dataset.allowed_labels[rows[is_selected]]
        if allowed_labels.all():
            expected = dataset.emotions[rows[is_selected]] > 0
            predicted = values[is_selected, :, SENTIMENT_COUNT:] > -0.5
        else:
            predicted = values[is_selected, :, :SENTIMENT_COUNT].argmax(-1)
            is_allowed = allowed_labels[np.arange(len(predicted)), predicted[:, -1]]
            expected = np.where(is_allowed, predicted[:, -1], allowed_labels.argmax(1))
        scores = [
            f1_score(expected, by_exit, average="macro", zero_division=0)
            for by_exit in predicted.swapaxes(0, 1)
        ]
        logger.info("%s: %s", corpus, " ".join(f"{100 * score:.1f}" for score in scores))
