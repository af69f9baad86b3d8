"""Logistic regression on n-grams of up to `n` words, with up to `m` words skipped in each."""

from msgspec import field

from hubbub.models.estimators.base import (
    Count,
    NgramLength,
    PositiveFloat,
    SkipCount,
    get_sample_size_warnings,
)
from hubbub.models.estimators.logreg import LogReg
from hubbub.models.features.lexicons import Lexicon, preprocess_lexicon
from hubbub.models.features.preprocessing import Tokens


class SkipGram(LogReg, kw_only=True):
    n: NgramLength = 4
    m: SkipCount = 3
    features: Count = 50_000
    decay: PositiveFloat = 0.3
    lexicon: Lexicon = field(default_factory=dict)

    def _get_skip_count(self) -> int:
        return self.m

    def _select_ngrams(self, docs: list[Tokens]) -> list[str]:
        if self.lexicon:
            return list(preprocess_lexicon(self.lexicon, self.lang, self.n))
        return super()._select_ngrams(docs)

    def get_warnings(self, text_count: int) -> list[str]:
        return get_sample_size_warnings(text_count, len(self.grams_)) if self.lexicon else []
