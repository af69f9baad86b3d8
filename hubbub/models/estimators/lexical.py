"""The base class of estimators whose features are lexicon entries."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
from msgspec import field

from hubbub.errors import InvalidInputError
from hubbub.models.estimators.base import Count, Estimator, NgramLength, SkipCount, require_ngrams
from hubbub.models.features.lexicons import Lexicon, load_afinn, preprocess_lexicon
from hubbub.models.features.preprocessing import Tokens, get_min_token_count
from hubbub.models.features.skipgrams import NgramIndex, find_frequent_ngrams


class LexiconEstimator(Estimator, kw_only=True):
    lexicon: Lexicon = field(default_factory=dict)
    # The source of entries if `lexicon` is empty. "auto" is AFINN, if it covers the language.
    grams: Literal["auto", "frequent"] = "auto"
    features: Count = 5000
    n: NgramLength = 4
    m: SkipCount = 0

    entries_: Lexicon = field(default_factory=dict)

    def _fit_entries(self, docs: list[Tokens], columns: np.ndarray) -> None:
        if lexicon := self.lexicon or (load_afinn(self.lang) if self.grams == "auto" else None):
            self.entries_ = preprocess_lexicon(lexicon, self.lang, self.n)
        elif docs:
            self.entries_ = self._build_lexicon(docs, columns)
        else:
            raise InvalidInputError(
                f"There is no built-in lexicon for {self.lang!r}. "
                "Set `lexicon`, or provide labeled texts to learn one from."
            )

    def _build_lexicon(self, docs: list[Tokens], columns: np.ndarray) -> Lexicon:
        """Return the frequent n-grams that are twice as common in one outer class as the other."""
        min_count = get_min_token_count(self.lang)
        grams = find_frequent_ngrams(
            docs, n=self.n, skips=self.m, limit=self.features, min_count=min_count
        )
        present = NgramIndex(require_ngrams(grams), self.m).count(docs).sign()
        class_masks = [columns == 0, columns == columns.max()]
        # The prior shrinks the log-ratios of rare n-grams toward zero.
        prior = 2 / sum(class_mask.sum() for class_mask in class_masks)
        low, high = (
            present.T @ class_mask / class_mask.sum() + prior for class_mask in class_masks
        )
        log_ratios = dict(zip(grams, np.log2(high / low).tolist(), strict=True))
        return {
            ngram: log_ratios[ngram]
            for ngram in require_ngrams([g for g in grams if abs(log_ratios[g]) >= 1])
        }

    def get_warnings(self, text_count: int) -> list[str]:
        if self.lexicon or self.grams == "frequent" or load_afinn(self.lang):
            return []
        return [f"There is no built-in lexicon for {self.lang}, so one was learned from the texts."]

    @cached_property
    def _ngram_index(self) -> NgramIndex:
        return NgramIndex(list(self.entries_), self.m)

    def _count_entries(self, docs: list[Tokens]) -> Any:
        return self._ngram_index.count(docs, longest_only=True)
