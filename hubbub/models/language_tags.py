"""Parses the language tags of sources and users into ISO 639 codes."""

import re
from functools import lru_cache

from hubbub.errors import InvalidInputError

_TAG = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]+)*")
_PLACEHOLDER_TAGS = {"un", "xx", "zz", "na"}
_ALIASES_BY_CODE = {
    "en": "eng english",
    "de": "deu ger german deutsch",
    "ru": "rus russian русский",
    "es": "spa spanish español",
    "fr": "fra fre french français",
    "pt": "por portuguese português",
    "it": "ita italian italiano",
    "ar": "ara arabic العربية",
    "uk": "ukr ua",
    "id": "in",
    "he": "iw",
    "yi": "ji",
}
DIALECTS = {"ary": "ar", "arz": "ar"}
_ALIASES = DIALECTS | {
    alias: code for code, names in _ALIASES_BY_CODE.items() for alias in names.split()
}
# Most other three-letter tags (und, zxx, qme, art) name no language.
_THREE_LETTER_LANGUAGES = {"ceb", "chr", "ckb", "fil", "gsw", "haw", "nds", "sco", "tok", "yue"}


@lru_cache(maxsize=1024)
def parse_language_tag(tag: str | None) -> str | None:
    """Return the ISO 639 code in a tag such as `en-US`, or None if `tag` names no language."""
    tag = (tag or "").strip().lower()
    code = match[1] if (match := _TAG.fullmatch(tag)) else tag
    if code in _ALIASES:
        return _ALIASES[code]
    is_valid = code in _THREE_LETTER_LANGUAGES or (len(code) == 2 and code not in _PLACEHOLDER_TAGS)
    return code if match and is_valid else None


def validate_language_tag(tag: str) -> str:
    """Return the ISO 639 code in `tag`. Raise InvalidInputError if it names no language."""
    if (code := parse_language_tag(tag)) is None:
        raise InvalidInputError(f"{tag!r} is not a language code. Use one such as en, de or ru.")
    return code
