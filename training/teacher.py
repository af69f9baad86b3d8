"""Fine-tunes the teacher on all labelled corpora."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor

from training.architecture import OUTPUT_SIZE, TEACHER
from training.dataset import Dataset
from training.loops import fit_model, load_texts, log_validation_scores, predict_texts
from training.network import Teacher, load_weights
from training.packing import Batch
from training.supervised import SupervisedLoss, sample_epochs

EPOCH_COUNT = 3
# The mean number of times that an epoch includes each row of a corpus. The default is 1.
SAMPLING_RATES = {
    "written": 1.3,
    "templates": 0.15,
    "relabelled": 1.5,
    "semeval": 0.7,
    "semeval-topic": 0.35,
    "tse": 0.25,
    "goemotions": 0.15,
    "sentfin": 0.25,
    "mams": 0.4,
    "dong": 0.35,
    "newsmtsc": 0.5,
    "rusentne": 0.5,
    "arsarcasm": 0.5,
    "potts": 0.5,
    "rusentitweet": 1.2,
    **{f"umsab-{lang}": 1.5 for lang in ("es", "fr", "pt", "it", "ar")},
    **{f"brighter-{lang}": 1.6 for lang in ("deu", "rus", "esp", "ptbr")},
}
# These corpora follow other annotation guidelines. In training, each has a linear head that is
# added to the shared one, so the shared head keeps the label definition of the model card.
RESIDUAL_HEAD_CORPORA = (
    *("semeval-topic", "dong", "newsmtsc", "mams", "sentfin", "rusentne"),
    *("tse", "potts", "arsarcasm", "goemotions"),
)


def load_teacher(path: Path, device: torch.device) -> Teacher:
    with device:
        return load_weights(Teacher(len(RESIDUAL_HEAD_CORPORA)), path, device)


def predict_with_teacher(teacher: Teacher, texts: Tensor) -> Tensor:
    return predict_texts(lambda batch: teacher(batch)[0], texts, OUTPUT_SIZE)


def train_teacher(work_directory: Path, device: torch.device, time_limit_seconds: float) -> None:
    dataset = Dataset.load(work_directory)
    texts = load_texts(dataset, device)
    teacher = load_teacher(work_directory / TEACHER.base_filename, device)
    loss = SupervisedLoss(dataset, device)
    uses_head = torch.from_numpy(dataset.corpora[:, None] == RESIDUAL_HEAD_CORPORA).to(device)

    def compute_loss(batch: Batch) -> Tensor:
        rows = batch.text_indexes
        logits, residuals = teacher(batch)
        logits = logits + (residuals * uses_head[rows, :, None]).sum(-2)
        return batch.average_loss(loss.compute_losses(logits, rows))

    fit_model(
        teacher,
        compute_loss,
        texts,
        sample_epochs(dataset, texts, SAMPLING_RATES, EPOCH_COUNT),
        batch_size=40,
        learning_rate=3e-5,
        layer_decay=0.95,
        time_limit_seconds=time_limit_seconds,
    )
    save_file(teacher.state_dict(), work_directory / "teacher.safetensors")
    validation_texts = texts[torch.from_numpy(dataset.find_rows("validation"))]
    log_validation_scores(
        dataset, predict_with_teacher(teacher.bfloat16(), validation_texts)[:, None]
    )
