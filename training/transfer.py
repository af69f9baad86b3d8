"""Builds the transfer set: real and generated texts with the teacher's logits."""

import logging
import time
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

from training.architecture import TEACHER
from training.augmentation import Augmenter
from training.dataset import SOFT_LABELS_FILENAME, Dataset
from training.loops import load_texts
from training.network import MaskedLanguageModel, load_weights
from training.teacher import load_teacher, predict_with_teacher

logger = logging.getLogger(__name__)

CHUNK_COUNT, CHUNK_SIZE = 24, 250_000


def build_transfer_set(
    work_directory: Path, device: torch.device, time_limit_seconds: float
) -> None:
    """Label the dataset's rows, then generate texts until CHUNK_COUNT or `time_limit_seconds`."""
    deadline = time.monotonic() + time_limit_seconds
    dataset = Dataset.load(work_directory)
    teacher = load_teacher(work_directory / "teacher.safetensors", device).eval()
    with device:
        language_model = MaskedLanguageModel().eval()
    load_weights(language_model, work_directory / TEACHER.base_filename, device)
    if device.type == "cuda":
        teacher.bfloat16()
        language_model.bfloat16()

    texts = [load_texts(dataset, device)]
    logits = [predict_with_teacher(teacher, texts[0])]
    np.savez(
        work_directory / SOFT_LABELS_FILENAME,
        indexes=np.arange(len(texts[0])),
        logits=logits[0].cpu().numpy(),
    )
    augmenter = Augmenter(dataset, texts[0], language_model)
    while len(texts) <= CHUNK_COUNT and time.monotonic() < deadline:
        texts.append(augmenter.generate_texts(CHUNK_SIZE))
        logits.append(predict_with_teacher(teacher, texts[-1]))
        logger.info("labelled %d texts", sum(map(len, texts)))
    tensors = {"texts": torch.cat(texts), "logits": torch.cat(logits)}
    save_file(tensors, work_directory / "transfer.safetensors")
