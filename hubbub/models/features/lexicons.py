"""Lexicons: words and phrases with a score, positive or negative."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean

import regex

from hubbub.errors import InvalidInputError
from hubbub.models.features import emoticons, preprocessing

Lexicon = dict[str, float]

_AFINN_FILES = {"en": "AFINN-en-165.txt", "da": "AFINN-da-32.txt"}
_WORDS = regex.compile(r"[\p{L}\p{M}\p{N} '’-]+")


def load_afinn(lang: str) -> Lexicon | None:
    """Return the AFINN lexicon of `lang` with its scores for ":)" and ":(", or None."""
    if lang not in _AFINN_FILES:
        return None
    path = Path(__file__).with_name("afinn") / _AFINN_FILES[lang]
    rows = (line.split("\t") for line in path.read_text(encoding="utf-8").splitlines())
    return {entry: float(score) for entry, score in rows} | {":)": 2.0, ":(": -2.0}


def preprocess_lexicon(lexicon: Lexicon, lang: str, max_length: int) -> Lexicon:
    """Preprocess the entries like texts. Entries that become equal get their mean score."""
    pipeline, scores = preprocessing.get_pipeline(lang), defaultdict(list)
    for entry, score in lexicon.items():
        # Preprocessing would turn "a+" into the word "a".
        if _WORDS.fullmatch(entry) or not emoticons.remove_emoticons(entry).strip():
            tokens = pipeline(entry)
            if 0 < len(tokens) <= max_length:
                scores[" ".join(tokens)].append(score)
    if not scores:
        raise InvalidInputError(
            "The lexicon is empty after preprocessing. Check the file and `lang`."
        )
    return {ngram: fmean(scores[ngram]) for ngram in sorted(scores)}
