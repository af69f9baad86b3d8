"""Detects a post's language in two stages.

The word classifier decides, a whole batch at a time, the posts whose words it mostly knows. For
the rest its scores are added to those of py3langid, which knows 139 languages and costs 20 times
as much per post.
"""

import re
from collections.abc import Sequence
from functools import cache
from math import sqrt
from typing import Any

import numpy as np

from hubbub.models.language_tags import DIALECTS, parse_language_tag
from hubbub.models.language_vocabulary import LANGUAGES, Vocabulary, extract_words
from hubbub.models.ngram.features import normalize_nfc
from hubbub.polars_compat import pl

# The language of a post with no words, such as a single emoji.
DEFAULT_LANGUAGE = "en"

# The constants below were chosen on validation data: see benchmarks/language.py.
_MIN_MARGIN = 2  # log-likelihood over the second language
_MIN_NATIVE_SHARES = np.array(
    [{"ar": 0.3, "de": 0.6, "en": 0.6}.get(lang, 0.7) for lang in LANGUAGES]
)
_NON_RUSSIAN_LETTERS = re.compile("[ђѓєѕіїјљњћќўџґғқңүұһәөӣӯҳҷ]")
_NON_ARABIC_LETTERS = re.compile("[یکےٹڈڑںہۀ]")
_FOREIGN_LETTER_PENALTY = 30
# Languages in which most posts contain one of _NON_RUSSIAN_LETTERS.
_EXTENDED_CYRILLIC_LANGUAGES = ("uk", "be", "sr", "mk")
_MISSING_LETTER_PENALTY = 0.1  # per character of a text that has none
_RUSSIAN_PRIOR = 1
_LIBRARY_WEIGHT = 3
# The word score of a language outside the vocabulary: a constant per word, plus a share of the
# best supported language's score, since related languages have words in common.
_OTHER_WORD_SCORE, _OTHER_SHARED_SCORE = 1.5, 0.6
_COMMON_LANGUAGES = (
    *("nl", "sv", "da", "no", "fi", "tr", "pl", "id", "ms", "tl", "ca", "ro", "cs", "hu", "vi"),
    *("ja", "zh", "ko", "th", "hi", "el", "he", "fa", "ur", "bg", *_EXTENDED_CYRILLIC_LANGUAGES),
)
_COMMON_PENALTY, _RARE_PENALTY = 2, 16  # negative log-priors


def resolve_languages(texts: Sequence[str], tags: Sequence[str | None]) -> list[str]:
    """Return each text's language: its tag if that is valid, otherwise the detected one."""
    codes = {tag: parse_language_tag(tag) or "" for tag in set(tags)}
    langs = [codes[tag] for tag in tags]
    if "" in codes.values():
        untagged = [index for index, lang in enumerate(langs) if not lang]
        detected = detect_languages([texts[index] for index in untagged])
        for index, lang in zip(untagged, detected, strict=True):
            langs[index] = lang
    return langs


def detect_languages(texts: Sequence[str]) -> list[str]:
    """Return an ISO 639 code for each text. No result depends on the rest of the batch."""
    normalized = normalize_nfc(texts)
    words = _extract_words_or_hashtags(normalized)
    scores, native_counts, word_counts = _load_vocabulary().score_words(words)
    best, ranked = scores.argmax(axis=1), np.sort(scores, axis=1)
    foreign_letters = f"(?i){_NON_RUSSIAN_LETTERS.pattern}|{_NON_ARABIC_LETTERS.pattern}"
    is_decided = (
        (ranked[:, -1] - ranked[:, -2] > _MIN_MARGIN)
        & (native_counts[np.arange(len(best)), best] >= _MIN_NATIVE_SHARES[best] * word_counts)
        & ~normalized.str.contains(foreign_letters).to_numpy()
    )
    best[word_counts == 0] = LANGUAGES.index(DEFAULT_LANGUAGE)
    langs: list[str] = np.array(LANGUAGES, object)[best].tolist()
    undecided = np.flatnonzero(~is_decided & (word_counts > 0))
    for row, row_words in zip(undecided, words.gather(undecided).to_list(), strict=True):
        langs[row] = _detect_with_library(row_words, scores[row].tolist())
    return langs


def _extract_words_or_hashtags(texts: pl.Series) -> pl.Series:
    """Hashtags count only in a text that has no other words."""
    words = extract_words(texts)
    if (is_empty := words.list.len() == 0).any():
        hashtags = texts.set(~is_empty, "").str.replace_all("#", " ")
        split = extract_words(hashtags.str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2"))
        return split.zip_with(is_empty, words)
    return words


def _detect_with_library(words: Sequence[str], word_scores: Sequence[float]) -> str:
    text = " ".join(words)
    other = _OTHER_WORD_SCORE * len(words) + _OTHER_SHARED_SCORE * max(word_scores)
    bonuses = dict.fromkeys(_COMMON_LANGUAGES, other - _COMMON_PENALTY)
    bonuses.update(zip(LANGUAGES, word_scores, strict=True))
    if _NON_ARABIC_LETTERS.search(text):
        bonuses["ar"] -= _FOREIGN_LETTER_PENALTY
    if _NON_RUSSIAN_LETTERS.search(text):
        bonuses["ru"] -= _FOREIGN_LETTER_PENALTY
    else:
        bonuses["ru"] += _RUSSIAN_PRIOR
        for lang in _EXTENDED_CYRILLIC_LANGUAGES:
            bonuses[lang] -= _MISSING_LETTER_PENALTY * len(text)
    # The library's log-likelihoods are calibrated when divided by the root of the length.
    weight = _LIBRARY_WEIGHT / sqrt(len(text.encode()))
    max_bonus = max(bonuses.values())
    best_lang, best_score = DEFAULT_LANGUAGE, -np.inf
    for label, log_likelihood in _load_identifier().rank(text):
        if weight * log_likelihood + max_bonus <= best_score:
            break
        lang = DIALECTS.get(label, label)
        score = weight * max(log_likelihood, -1e4) + bonuses.get(lang, other - _RARE_PENALTY)
        if score > best_score and lang != "zxx":
            best_lang, best_score = lang, score
    return best_lang


@cache
def _load_vocabulary() -> Vocabulary:
    return Vocabulary.load()


@cache
def _load_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)
