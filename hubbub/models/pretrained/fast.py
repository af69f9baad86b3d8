"""`fast`: a linear n-gram model for each language."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hubbub.models.base import Scores
from hubbub.models.ngram.weights import NgramWeights

WEIGHTS_DIRECTORY = Path(__file__).parent / "weights"
LANGUAGES = frozenset({"en", "de", "ru", "es", "fr", "pt", "it", "ar"})


def hash_files(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted(paths):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:8]


class FastModel:
    name = "fast"
    languages = LANGUAGES

    def __init__(self, directory: Path = WEIGHTS_DIRECTORY) -> None:
        self._directory = directory
        self._weights_by_language: dict[str, NgramWeights] = {}

    @cached_property
    def version(self) -> str:
        return hash_files(self._directory.glob("ngrams-*.npz"))

    def load_weights(self, lang: str) -> NgramWeights:
        if lang not in self._weights_by_language:
            with np.load(self._directory / f"ngrams-{lang}.npz") as arrays:
                self._weights_by_language[lang] = NgramWeights.from_arrays(arrays)
        return self._weights_by_language[lang]

    def score(self, texts: Sequence[str], langs: Sequence[str]) -> Scores:
        probabilities = self._apply_by_language(NgramWeights.predict_probabilities, texts, langs)
        return Scores(probabilities.argmax(axis=1).astype(np.int8), probabilities)

    def compute_logits(self, windows: Sequence[str], langs: Sequence[str]) -> NDArray[np.float32]:
        return self._apply_by_language(NgramWeights.compute_logits, windows, langs)

    def _apply_by_language(
        self,
        method: Callable[[NgramWeights, Sequence[str]], NDArray[np.float32]],
        texts: Sequence[str],
        langs: Sequence[str],
    ) -> NDArray[np.float32]:
        if len(distinct_langs := set(langs)) == 1:
            return method(self.load_weights(langs[0]), texts)
        outputs = np.empty((len(texts), 3), np.float32)
        for lang in distinct_langs:
            rows = [row for row, row_lang in enumerate(langs) if row_lang == lang]
            outputs[rows] = method(self.load_weights(lang), [texts[row] for row in rows])
        return outputs
