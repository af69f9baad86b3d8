"""The base class of estimators with TF-IDF features."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import field
from scipy import sparse

from hubbub.models.base import ProgressCallback
from hubbub.models.estimators.base import (
    Count,
    Estimator,
    NgramLength,
    PositiveFloat,
    create_array_field,
    require_ngrams,
)
from hubbub.models.features.preprocessing import Tokens, get_min_token_count
from hubbub.models.features.skipgrams import NgramIndex, find_frequent_ngrams


class TfidfEstimator(Estimator, kw_only=True):
    n: NgramLength = 2
    features: Count = 200_000
    # The weight multiplier per additional word, which keeps long n-grams from dominating.
    decay: PositiveFloat = 0.5

    grams_: list[str] = field(default_factory=list)
    idf_: np.ndarray = create_array_field()

    def _get_skip_count(self) -> int:
        return 0

    def _select_ngrams(self, docs: list[Tokens]) -> list[str]:
        min_count = get_min_token_count(self.lang)
        return find_frequent_ngrams(
            docs, n=self.n, skips=self._get_skip_count(), limit=self.features, min_count=min_count
        )

    @cached_property
    def _ngram_index(self) -> NgramIndex:
        return NgramIndex(self.grams_, self._get_skip_count())

    def _fit_features(self, texts: Sequence[str], progress: ProgressCallback) -> Any:
        docs = self.tokenize_texts(texts, progress)
        progress("Counting", 0, 1)
        self.grams_ = require_ngrams(self._select_ngrams(docs))
        counts = self._ngram_index.count(docs)
        document_frequencies = np.bincount(counts.indices, minlength=len(self.grams_))
        idf = 1 + np.log((1 + len(docs)) / (1 + document_frequencies))
        extra_words = np.array([ngram.count(" ") for ngram in self.grams_])
        self.idf_ = (idf * self.decay**extra_words).astype(np.float32)
        progress("Fitting", 0, 1)
        return self._apply_tfidf(counts)

    def _transform_texts(self, texts: Sequence[str]) -> Any:
        return self._apply_tfidf(self._ngram_index.count(self.tokenize_texts(texts)))

    def _apply_tfidf(self, counts: sparse.csr_matrix) -> Any:
        counts.data = (1 + np.log(counts.data)) * self.idf_[counts.indices]
        lengths = np.sqrt(np.asarray(counts.power(2).sum(axis=1)).ravel())
        counts.data /= np.repeat(lengths, np.diff(counts.indptr))
        return counts
