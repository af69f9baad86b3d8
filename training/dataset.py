"""The tokenized rows. The steps that use a GPU need only this and the base weights."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

VOCABULARY_SIZE = 56_000
START_ID, PADDING_ID, END_ID, UNKNOWN_ID, TARGET_ID = 0, 1, 2, 3, VOCABULARY_SIZE - 1
SEQUENCE_LENGTH = 128  # includes START_ID and END_ID
MAX_TEXT_TOKENS = SEQUENCE_LENGTH - 2

SOFT_LABELS_FILENAME = "soft-labels.npz"  # row indexes and logits
CLASS_PRIOR = np.array([0.3, 0.4, 0.3])
# The class shares of these corpora are those of real mentions, or part of their design.
UNADJUSTED_CORPORA = ("relabelled", "written", "templates", "complaints", "banks")


@dataclass(frozen=True)
class Dataset:
    """Each array but `is_word_start` has one entry for each row."""

    token_ids: NDArray[np.uint16]  # padded to MAX_TEXT_TOKENS, without START_ID and END_ID
    corpora: NDArray[np.str_]
    splits: NDArray[np.str_]
    langs: NDArray[np.str_]
    groups: NDArray[np.str_]
    allowed_labels: NDArray[np.bool_]  # all true where a row has no sentiment label
    emotions: NDArray[np.int8]  # -1 where unknown
    is_word_start: NDArray[np.bool_]  # by token id

    @classmethod
    def load(cls, work_directory: Path) -> Self:
        with np.load(work_directory / "dataset.npz") as arrays:
            return cls(**arrays)

    def save(self, work_directory: Path) -> None:
        np.savez_compressed(work_directory / "dataset.npz", **vars(self))

    def find_rows(self, *splits: str) -> NDArray[np.intp]:
        return np.flatnonzero(np.isin(self.splits, splits))

    def compute_log_prior_ratios(self) -> NDArray[np.float32]:
        """Return, for each row, the log ratio of its corpus's class shares to CLASS_PRIOR.

        Most corpora's shares reflect how they were sampled, and would bias every brand's net.
        """
        ratios = np.zeros(self.allowed_labels.shape, np.float32)
        for corpus in np.setdiff1d(self.corpora, UNADJUSTED_CORPORA):
            is_selected = self.corpora == corpus
            counts = self.allowed_labels[is_selected].sum(0) + 1
            ratios[is_selected] = np.log(counts / counts.sum() / CLASS_PRIOR)
        return ratios
