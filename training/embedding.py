"""Fits the embedding head, so that an early layer gives the base model's sentence embedding."""

import logging
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from sklearn.linear_model import RidgeCV
from sklearn.metrics.pairwise import paired_cosine_distances
from torch import Tensor
from torch.nn import functional

from training.architecture import EMBEDDING_EXIT_COUNT, EXIT_LAYERS, STUDENT
from training.augmentation import LANGUAGE_SHARES, select_tokens
from training.dataset import TARGET_ID, Dataset
from training.loops import predict_texts
from training.network import SentenceEncoder, Student, load_weights
from training.packing import Batch, count_tokens

logger = logging.getLogger(__name__)

TEXT_COUNT, HELD_OUT_INTERVAL = 9000, 20
MIN_TOKENS, MAX_TOKENS = 4, 28


def embed_with_base_model(work_directory: Path, texts: Tensor) -> Tensor:
    """Embed `texts` without their targets, which say nothing about the topic."""
    model = load_weights(SentenceEncoder(), work_directory / STUDENT.base_filename, texts.device)
    chunks = [select_tokens(chunk, chunk != TARGET_ID) for chunk in texts.split(500_000)]
    embeddings = predict_texts(model.eval(), torch.cat(chunks), STUDENT.hidden_size)
    return functional.normalize(embeddings)


def sample_texts(dataset: Dataset) -> Tensor:
    """Short texts give the most examples for the time."""
    lengths = count_tokens(torch.from_numpy(dataset.token_ids.astype(np.int32))).numpy()
    is_eligible = (lengths >= MIN_TOKENS) & (lengths <= MAX_TOKENS)
    is_eligible &= ~np.isin(dataset.corpora, ("templates", "derived"))
    generator = np.random.default_rng(0)
    rows = [
        generator.permutation(np.flatnonzero(is_eligible & (dataset.langs == lang)))[
            : int(share * TEXT_COUNT)
        ]
        for lang, share in LANGUAGE_SHARES.items()
    ]
    return torch.from_numpy(dataset.token_ids[np.concatenate(rows)].astype(np.int32))


def fit_embedding_head(work_directory: Path, device: torch.device) -> None:
    texts = sample_texts(Dataset.load(work_directory)).to(device)
    expected = embed_with_base_model(work_directory, texts).float().cpu().numpy()
    student = load_weights(Student(), work_directory / "student.safetensors", device).eval()
    layers = EXIT_LAYERS[:EMBEDDING_EXIT_COUNT]

    def pool_early_states(batch: Batch) -> Tensor:
        states = student.encoder(batch, layers[-1])
        return torch.cat([batch.pool_states(states[layer - 1]) for layer in layers], -1)

    size = student.embedding_head.in_features
    inputs = predict_texts(pool_early_states, texts, size).float().cpu().numpy()
    is_held_out = np.arange(len(inputs)) % HELD_OUT_INTERVAL == 0
    regression = RidgeCV(np.logspace(-1, 3, 9)).fit(inputs[~is_held_out], expected[~is_held_out])
    predicted = regression.predict(inputs[is_held_out])
    distances = paired_cosine_distances(predicted, expected[is_held_out])
    logger.info("mean held-out cosine to the base model's embedding: %.3f", 1 - distances.mean())
    weights = student.state_dict()
    weights["embedding_head.weight"] = torch.from_numpy(regression.coef_).float().contiguous()
    weights["embedding_head.bias"] = torch.from_numpy(regression.intercept_).float()
    save_file(weights, work_directory / "student.safetensors")
