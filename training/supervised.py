"""The loss on annotated labels, and the sampling of labelled rows."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from training.architecture import SENTIMENT_COUNT
from training.dataset import Dataset
from training.packing import pack_texts

EMOTION_LOSS_WEIGHT = 0.7


class SupervisedLoss:
    """Adds each corpus's log prior ratios to the logits, so the model does not learn them."""

    def __init__(self, dataset: Dataset, device: torch.device) -> None:
        self._is_disallowed = torch.from_numpy(~dataset.allowed_labels).to(device)
        self._emotions = torch.from_numpy(dataset.emotions).to(device, torch.float)
        adjustments = dataset.compute_log_prior_ratios()
        self._adjustments = torch.from_numpy(adjustments).to(device)

    def compute_losses(self, logits: Tensor, rows: Tensor) -> Tensor:
        """Return a loss for each vector of `logits`. `rows` are their indexes in the dataset."""
        adjusted = logits[..., :SENTIMENT_COUNT] + self._adjustments[rows]
        allowed = adjusted.log_softmax(-1).masked_fill(self._is_disallowed[rows], -1e4)
        emotion_logits, expected = logits[..., SENTIMENT_COUNT:], self._emotions[rows]
        emotion_losses = functional.binary_cross_entropy_with_logits(
            emotion_logits, expected.clamp(min=0).expand_as(emotion_logits), reduction="none"
        )
        return EMOTION_LOSS_WEIGHT * (emotion_losses * (expected >= 0)).sum(-1) - allowed.logsumexp(
            -1
        )


def sample_epochs(
    dataset: Dataset, texts: Tensor, sampling_rates: Mapping[str, float], epoch_count: int
) -> Tensor:
    """Return packed sequences. An epoch has each row `sampling_rates[corpus]` times on average."""
    rows = dataset.find_rows("train")
    rates = np.array([sampling_rates.get(corpus, 1) for corpus in dataset.corpora[rows]])
    generator = np.random.default_rng(0)
    epochs = [
        np.repeat(rows, (rates + generator.random(len(rows))).astype(int))
        for _ in range(epoch_count)
    ]
    return torch.cat(
        [pack_texts(texts, torch.from_numpy(epoch).to(texts.device)) for epoch in epochs]
    )
