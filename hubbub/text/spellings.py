"""The spellings of a phrase, shared by local matching and the rules sent to a platform."""

import re
import unicodedata
from itertools import product

from hubbub.text.morphology import generate_inflections

_INTERNAL_PUNCTUATION = re.compile(r"(?<=\w)['’-](?=\w)")
# Spider-Man is also Spiderman, but We're is not "were".
_MIN_CLOSED_COMPOUND_LENGTH = 6
# Diacritics that Romance-language writers omit. A German umlaut is never dropped.
_UNACCENTED_LETTERS = {
    letter: unicodedata.normalize("NFD", letter)[0] for letter in "áàâãéèêëíìîïóòôõúùûçñ"
} | {"œ": "oe"}
_MIN_UNACCENTED_LENGTH = 4
# With more accented letters than this, only the fully unaccented spelling is added.
_MAX_INDEPENDENT_ACCENTS = 4


def generate_spellings(phrase: str) -> list[str]:
    """Return `phrase` in lower case, followed by its other spellings in sorted order."""
    original = " ".join(unicodedata.normalize("NFC", phrase).lower().split())
    words = tuple(re.findall(r"\w+", original))
    spellings = {original, *(" ".join(form) for form in generate_inflections(words) - {words})}
    if len(closed := _INTERNAL_PUNCTUATION.sub("", original)) >= _MIN_CLOSED_COMPOUND_LENGTH:
        spellings.add(closed)
    spellings = {variant for text in spellings for variant in generate_accent_variants(text)}
    spellings |= {spelling.replace("ё", "е") for spelling in spellings}
    return [original, *sorted(spellings - {original})]


def generate_accent_variants(text: str) -> set[str]:
    """Return lower-case `text` with every subset of its optional accents removed."""
    choices = [{letter, _UNACCENTED_LETTERS.get(letter, letter)} for letter in text]
    accent_count = sum(len(choice) > 1 for choice in choices)
    if not accent_count or len(text) < _MIN_UNACCENTED_LENGTH:
        return {text}
    if accent_count > _MAX_INDEPENDENT_ACCENTS:
        return {text, "".join(_UNACCENTED_LETTERS.get(letter, letter) for letter in text)}
    return set(map("".join, product(*choices)))
