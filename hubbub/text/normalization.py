"""Character folding and word splitting: the definition of "the same word"."""

import re
import unicodedata
from functools import cache

# Scripts that are written without spaces, and emoji.
SINGLE_CHARACTER_WORD_RANGES = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\U00020000-\U0003ffff\u2600-\u27bf\u2b50-\u2b55\U0001f000-\U0001f3fa\U0001f400-\U0001faff"
)
_IGNORED_CHARACTER = re.compile(
    "[\xad\u200c\u200d\u2060"  # soft hyphen and zero-width joiners
    "\ufe0e\ufe0f\U0001f3fb-\U0001f3ff"  # emoji variation selectors and skin tones
    "\u0640\u064b-\u065f\u0670]"  # Arabic tatweel and vowel marks
)
_SINGLE_CHARACTER_WORD = re.compile(f"[{SINGLE_CHARACTER_WORD_RANGES}]")
WORD_PATTERN = re.compile(f"[{SINGLE_CHARACTER_WORD_RANGES}]|[^ {SINGLE_CHARACTER_WORD_RANGES}]+")
# Russian ё; Arabic alef, yeh, teh marbuta and kaf variants; Arabic-Indic digits.
_EQUIVALENT_LETTERS = str.maketrans("ёأإآٱىیةک٠١٢٣٤٥٦٧٨٩", "еااااييهك0123456789")


def is_single_character_word(character: str) -> bool:
    return _SINGLE_CHARACTER_WORD.match(character) is not None


@cache
def fold_character(character: str) -> str:
    """Return the canonical letter: "ss" for ß, " " for a separator, "" for an ignored mark."""
    if _IGNORED_CHARACTER.match(character):
        return ""
    if is_single_character_word(character):
        return character
    if character != "_" and unicodedata.category(character)[0] not in "LMN":
        return " "
    # NFKC maps bold and full-width alphabets to plain letters.
    letter = unicodedata.normalize("NFKC", character).casefold()
    return letter if letter == "ss" else letter[0].translate(_EQUIVALENT_LETTERS)


def split_words(text: str) -> list[str]:
    """Return the folded words of `text`. Intended for short strings such as names."""
    return WORD_PATTERN.findall("".join(map(fold_character, text)))
