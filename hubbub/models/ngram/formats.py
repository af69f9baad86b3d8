"""The feature definitions of each weights format.

Stored weights are indexed by feature hashes, so a released format must never change.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubbub.models.features.emoji import EMOJI_REPLACEMENTS

CURRENT_FORMAT = 2
SPACE, LETTER, PUNCTUATION, SYMBOL = range(4)


class FeatureFormat(NamedTuple):
    letter_ranges: tuple[range, ...]
    replacements: tuple[tuple[str, str], ...]  # characters, and the one that replaces them
    deleted_characters: str
    negations: str
    has_target_features: bool


_FORMAT_1 = FeatureFormat(
    letter_ranges=(range(0x180), range(0x400, 0x460)),
    replacements=(
        ("123456789", "0"),
        ("Ёё", "е"),
        ("“”„«»", '"'),
        ("…", "."),
        *EMOJI_REPLACEMENTS.items(),
    ),
    deleted_characters="'’`",
    negations=(
        "not no never cannot cant dont doesnt didnt isnt arent wasnt werent wont wouldnt couldnt "
        "shouldnt havent hasnt aint nothing hardly without nor "
        "nicht kein keine keinen keinem keiner nie niemals nichts nix ohne не нет ни без никогда"
    ),
    has_target_features=False,
)
_FORMAT_2 = FeatureFormat(
    letter_ranges=(*_FORMAT_1.letter_ranges, range(0x620, 0x6D4)),
    replacements=(
        *_FORMAT_1.replacements,
        *(("أإآ", "ا"), ("ى", "ي"), ("ة", "ه"), ("٠١٢٣٤٥٦٧٨٩", "0"), ("،", ","), ("؟", "?")),
    ),
    # Arabic vowel marks and the elongation character are optional within a word.
    deleted_characters="'’`\u0640\u064b\u064c\u064d\u064e\u064f\u0650\u0651\u0652",
    negations=(
        f"{_FORMAT_1.negations} nunca ni sin tampoco pas jamais aucun aucune sans "
        "não nao nem sem non senza لا لم لن ليس مش مو غير بدون"
    ),
    has_target_features=True,
)
FORMATS = {1: _FORMAT_1, 2: _FORMAT_2}


@cache
def build_character_tables(format_version: int) -> tuple[NDArray[np.uint32], NDArray[np.uint8]]:
    """Return the folded form and the character class of each code point."""
    feature_format = FORMATS[format_version]
    folded = np.arange(0x110000, dtype=np.uint32)
    classes = np.full(len(folded), SYMBOL, np.uint8)
    classes[0x21:0x7F] = PUNCTUATION
    for letter_range in feature_format.letter_ranges:
        for code in letter_range:
            if chr(code).isalnum():
                folded[code], classes[code] = ord(chr(code).lower()[0]), LETTER
    for characters, replacement in feature_format.replacements:
        for code in map(ord, characters):
            folded[code], classes[code] = ord(replacement), classes[ord(replacement)]
    invisible = [*range(0x21), *range(0x7F, 0xA1), *range(0x2000, 0x2010), 0xFE0F, 0xFEFF]
    classes[[*invisible, *range(0x1F3FB, 0x1F400), *map(ord, "#_")]] = SPACE
    return folded, classes
