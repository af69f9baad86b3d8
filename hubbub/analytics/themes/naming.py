"""Names a cluster by the phrases that are both frequent in it and specific to it."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from hubbub.analytics.themes.features import Document
from hubbub.analytics.themes.words import extract_phrases

type Phrase = tuple[str, ...]

MAX_NAME_PHRASES = 3
MIN_PHRASE_COUNT = 2
MIN_PHRASE_SHARE = 0.06  # of the cluster's posts
MIN_SPECIFICITY = 0.3  # excludes words that are close to an opinion word
# A phrase is rarer than its words, so each further word multiplies its score.
WORD_COUNT_BONUS = 3
# A further phrase needs this share of the best phrase's score.
MIN_RELATIVE_SCORE = 0.08
STEM_LENGTH = 4


class ClusterNamer:
    def __init__(
        self,
        texts: Sequence[str],
        documents: Sequence[Document],
        get_specificity: Callable[[str], float],
    ) -> None:
        self._phrases = [
            set(extract_phrases(text, [w for w in words if get_specificity(w) >= MIN_SPECIFICITY]))
            for text, words in zip(texts, documents, strict=True)
        ]
        self._counts = Counter(phrase for phrases in self._phrases for phrase in phrases)

    def name_cluster(self, member_indexes: NDArray[np.intp]) -> str | None:
        """Join up to MAX_NAME_PHRASES phrases with no stem in common. None if there is none."""
        counts = Counter(phrase for index in member_indexes for phrase in self._phrases[index])
        scores = {
            phrase: count**2 / self._counts[phrase] * (WORD_COUNT_BONUS if phrase[1:] else 1)
            for phrase, count in counts.items()
            if count >= max(MIN_PHRASE_COUNT, MIN_PHRASE_SHARE * len(member_indexes))
        }
        selected: list[Phrase] = []
        used_stems: set[str] = set()
        for phrase in sorted(scores, key=lambda phrase: (-scores[phrase], len(phrase), phrase)):
            if len(selected) == MAX_NAME_PHRASES or (
                selected and scores[phrase] < MIN_RELATIVE_SCORE * scores[selected[0]]
            ):
                break
            if used_stems.isdisjoint(stems := {_get_stem(word) for word in phrase}):
                selected.append(phrase)
                used_stems |= stems
        return ", ".join(map(" ".join, selected)) or None


def _get_stem(word: str) -> str:
    return word.removesuffix("s")[:STEM_LENGTH]
