"""Labeled texts, and a train/test split that keeps duplicates together."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import regex

from hubbub.models.features.preprocessing import MENTION_PATTERN, URL_PATTERN
from hubbub.posts import SENTIMENTS

# Some corpora shorten every link to a bare "http".
_IGNORED_PARTS = regex.compile(rf"^\W*rt\b|{URL_PATTERN}|\bhttp\b|{MENTION_PATTERN}")
_NON_ALPHANUMERIC = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


def compute_fingerprint(text: str) -> int:
    """Return a 64-bit hash that ignores case, punctuation, links, handles and a leading RT."""
    normalized = _IGNORED_PARTS.sub("", text.casefold())
    normalized = _NON_ALPHANUMERIC.sub("", normalized) or "".join(normalized.split())
    return int.from_bytes(hashlib.blake2b(normalized.encode(), digest_size=8).digest(), signed=True)


@dataclass(frozen=True)
class Dataset:
    texts: Sequence[str]
    labels: np.ndarray  # indexes into `posts.SENTIMENTS`

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def fingerprints(self) -> np.ndarray:
        return np.fromiter(map(compute_fingerprint, self.texts), np.int64, len(self))

    def count_classes(self) -> dict[str, int]:
        classes, counts = np.unique(self.labels, return_counts=True)
        return {SENTIMENTS[n]: int(count) for n, count in zip(classes, counts, strict=True)}

    def select_rows(self, mask: np.ndarray) -> Dataset:
        subset = Dataset(list(compress(self.texts, mask)), self.labels[mask])
        if "fingerprints" in self.__dict__:
            subset.__dict__["fingerprints"] = self.fingerprints[mask]
        return subset

    def sample(self, size: int) -> Dataset:
        return self.select_rows(np.random.default_rng(0).permutation(len(self)) < size)

    def split(self, test_share: float, seed: int = 0) -> tuple[Dataset, Dataset]:
        """Return a stratified (train, test) split. Texts with one fingerprint stay on one side."""
        _, first_rows, groups = np.unique(self.fingerprints, return_index=True, return_inverse=True)
        sizes, is_test = np.bincount(groups), np.zeros(len(first_rows), bool)
        shuffled = np.random.default_rng(seed).permutation(len(first_rows))
        for label in np.unique(self.labels):
            class_groups = shuffled[self.labels[first_rows[shuffled]] == label]
            remaining = round(test_share * sizes[class_groups].sum())
            for group in class_groups[2:]:  # at least two groups remain for training
                if sizes[group] <= remaining:
                    is_test[group], remaining = True, remaining - sizes[group]
        return self.select_rows(~is_test[groups]), self.select_rows(is_test[groups])
