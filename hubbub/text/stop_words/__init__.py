"""Stop words of the supported languages.

Saved models depend on the exact contents of de.txt and ru.txt, so those two must not change.
"""

from functools import cache
from importlib.resources import read_text

STOP_WORD_LANGUAGES = ("en", "de", "ru", "es", "fr", "pt", "it", "ar")


@cache
def get_stop_words(lang: str) -> frozenset[str]:
    """Return the lower-case stop words of `lang`, or none if it has no list."""
    if lang not in STOP_WORD_LANGUAGES:
        return frozenset()
    return frozenset(read_text(__name__, f"{lang}.txt", encoding="utf-8").split())
