"""The inputs of an adapter's layers."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np

from hubbub.models.datasets.dataset import compute_fingerprint
from hubbub.models.pretrained.balanced import Encoding
from hubbub.posts import TARGET_MARKER

# Stored adapters depend on these values and on the hashing below.
CONTEXT_DIMENSIONS = 1024
_MAX_CONTEXTS = 4
_TOKEN = re.compile(r"\w+|[^\w\s]")


class Features(NamedTuple):
    """One row per text."""

    logits: np.ndarray
    embeddings: np.ndarray
    fingerprints: np.ndarray
    texts: np.ndarray  # masked, with dtype object

    @classmethod
    def from_encoding(cls, texts: Sequence[str], encoding: Encoding) -> Self:
        fingerprints = np.fromiter(map(compute_fingerprint, texts), np.int64, len(texts))
        logits = encoding.logits - encoding.logits.mean(axis=1, keepdims=True)
        return cls(logits, encoding.embeddings, fingerprints, np.array(texts, object))

    def select_rows(self, rows: np.ndarray) -> Features:
        return Features._make(column[rows] for column in self)

    def get_sentiment_inputs(self) -> np.ndarray:
        return np.hstack([self.logits, self.embeddings])

    def get_relevance_inputs(self) -> np.ndarray:
        return np.hstack([self.embeddings, hash_target_contexts(self.texts.tolist())])


def hash_target_contexts(texts: Sequence[str]) -> np.ndarray:
    """Return hashed indicators of the tokens just before and after the target.

    They separate the senses of a name, as in "Apple Watch" and "apple pie".
    """
    indicators = np.zeros((len(texts), CONTEXT_DIMENSIONS), np.float32)
    for row, text in enumerate(texts):
        parts = text.lower().split(TARGET_MARKER, _MAX_CONTEXTS)
        for before, after in pairwise(parts):
            tokens = [f"<{token}" for token in _TOKEN.findall(before[-30:])[-1:]]
            tokens += [f">{token}" for token in _TOKEN.findall(after[:30])[:1]]
            for token in tokens:
                indicators[row, crc32(token.encode()) % CONTEXT_DIMENSIONS] = 1
    return indicators
