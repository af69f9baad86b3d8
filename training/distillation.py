"""Distils the student: logits from the teacher, and sentence embeddings from its own base model."""

import logging
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

from training.architecture import EXIT_LAYERS, OUTPUT_SIZE, SENTIMENT_COUNT, STUDENT
from training.dataset import Dataset
from training.embedding import embed_with_base_model
from training.loops import fit_model, log_validation_scores, predict_texts
from training.network import Student, load_weights
from training.packing import Batch, pack_texts

logger = logging.getLogger(__name__)

EPOCH_COUNT = 6
EXIT_LOSS_WEIGHTS = (0.1, 0.25, 0.3, 0.35)
EMOTION_LOSS_WEIGHT = 0.5
EMBEDDING_LOSS_WEIGHT = 1.0
TEMPERATURE = 2.0
# The number of times that an epoch includes a row. A generated text is included once.
REPEAT_COUNTS = {"train": 2, "unlabelled": 1, "validation": 0}
HARD_CASE_REPEAT_COUNT = 6


def distil_student(work_directory: Path, device: torch.device, time_limit_seconds: float) -> None:
    dataset = Dataset.load(work_directory)
    transfer_set = load_file(work_directory / "transfer.safetensors", str(device))
    texts, teacher_logits = transfer_set["texts"], transfer_set["logits"]
    student = load_weights(Student(dropout=0.05), work_directory / STUDENT.base_filename, device)
    base_embeddings = embed_with_base_model(work_directory, texts)
    exit_weights = torch.tensor(EXIT_LOSS_WEIGHTS, device=device)

    def compute_loss(batch: Batch) -> Tensor:
        logits, embeddings = student(batch)
        losses = compute_distillation_loss(logits, teacher_logits[batch.text_indexes].float())
        expected = base_embeddings[batch.text_indexes].float()
        cosine_distances = 1 - functional.cosine_similarity(embeddings, expected, -1)
        logit_loss = (batch.average_loss(losses) * exit_weights).sum()
        return logit_loss + EMBEDDING_LOSS_WEIGHT * batch.average_loss(cosine_distances)

    repeat_counts = np.ones(len(texts), np.int64)
    repeat_counts[: len(dataset.splits)] = [REPEAT_COUNTS[split] for split in dataset.splits]
    is_hard_case = np.isin(dataset.corpora, ("written", "relabelled")) & (dataset.splits == "train")
    repeat_counts[np.flatnonzero(is_hard_case)] = HARD_CASE_REPEAT_COUNT
    indexes = torch.repeat_interleave(torch.from_numpy(repeat_counts).to(device))
    fit_model(
        student,
        compute_loss,
        texts,
        torch.cat([pack_texts(texts, indexes) for _ in range(EPOCH_COUNT)]),
        batch_size=256,
        learning_rate=2.5e-4,
        layer_decay=0.97,
        time_limit_seconds=time_limit_seconds,
    )
    weights = {name: tensor.half() for name, tensor in student.state_dict().items()}
    save_file(weights, work_directory / "student.safetensors")

    rows = torch.from_numpy(dataset.find_rows("validation"))
    logits = predict_texts(
        lambda batch: student(batch)[0].movedim(0, 2).flatten(2),
        texts[rows],
        len(EXIT_LAYERS) * OUTPUT_SIZE,
    ).unflatten(1, (len(EXIT_LAYERS), OUTPUT_SIZE))
    log_validation_scores(dataset, logits)
    embeddings = predict_texts(lambda batch: student(batch)[1], texts[rows], STUDENT.hidden_size)
    cosines = functional.cosine_similarity(embeddings.float(), base_embeddings[rows].float())
    logger.info("mean cosine to the base model's embedding: %.3f", cosines.mean().item())


def compute_distillation_loss(logits: Tensor, teacher_logits: Tensor) -> Tensor:
    """Return the cross-entropy to the teacher's softened outputs, without the last axis."""
    logits, teacher_logits = logits / TEMPERATURE, teacher_logits / TEMPERATURE
    expected = teacher_logits[..., :SENTIMENT_COUNT].softmax(-1)
    sentiment_loss = -(expected * logits[..., :SENTIMENT_COUNT].log_softmax(-1)).sum(-1)
    emotion_logits = logits[..., SENTIMENT_COUNT:]
    emotion_loss = functional.binary_cross_entropy_with_logits(
        emotion_logits,
        teacher_logits[..., SENTIMENT_COUNT:].sigmoid().expand_as(emotion_logits),
        reduction="none",
    )
    return TEMPERATURE**2 * (sentiment_loss + EMOTION_LOSS_WEIGHT * emotion_loss.sum(-1))
