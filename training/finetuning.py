"""Trains the student directly on the annotated labels. Unlike distillation, a CPU suffices."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor

from training.architecture import STUDENT
from training.dataset import Dataset
from training.loops import fit_model, load_texts
from training.network import Student, load_weights
from training.packing import Batch
from training.supervised import SupervisedLoss, sample_epochs

EXIT_LOSS_WEIGHTS = (0.1, 0.25, 0.3, 0.35)
# The mean number of times that the pass includes each row of a corpus. The default is 1.
SAMPLING_RATES = {
    "written": 2.3,
    "relabelled": 1.8,
    "complaints": 1.3,
    "templates": 0.15,
    "semeval": 0.25,
    "banks": 0.55,
    "rusentitweet": 0.9,
    "sb10k": 0.8,
    "mams": 0.2,
    "potts": 0.2,
    "goemotions": 0.04,
    "tse": 0.05,
    **dict.fromkeys(
        ("semeval-topic", "sentfin", "dong", "newsmtsc", "rusentne", "arsarcasm"), 0.12
    ),
    **dict.fromkeys(("brighter-ary", "brighter-arq"), 0.15),
    "brighter-eng": 0.6,
}


def finetune_student(work_directory: Path, device: torch.device, time_limit_seconds: float) -> None:
    dataset = Dataset.load(work_directory)
    texts = load_texts(dataset, device)
    student = load_weights(Student(dropout=0.05), work_directory / STUDENT.base_filename, device)
    # Frozen token embeddings stay aligned across languages, and halve the optimizer's work.
    student.encoder.tokens.requires_grad_(False)
    loss = SupervisedLoss(dataset, device)
    exit_weights = torch.tensor(EXIT_LOSS_WEIGHTS, device=device)

    def compute_loss(batch: Batch) -> Tensor:
        losses = loss.compute_losses(student(batch)[0], batch.text_indexes)
        return (batch.average_loss(losses) * exit_weights).sum()

    fit_model(
        student,
        compute_loss,
        texts,
        sample_epochs(dataset, texts, SAMPLING_RATES, epoch_count=1),
        batch_size=10,
        learning_rate=1.2e-4,
        layer_decay=0.95,
        time_limit_seconds=time_limit_seconds,
    )
    save_file(student.state_dict(), work_directory / "student.safetensors")
