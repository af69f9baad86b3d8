"""Text normalization for the encoder. The weights were trained on this form."""

import re
import unicodedata

from hubbub.models.features.emoji import EMOJI_REPLACEMENTS
from hubbub.posts import TARGET_MARKER

_URL = re.compile(r"\bhttps?(?::/*\S*|\b)|\b(?:www\.|pic\.twitter\.com/)\S+")
_REPOST = re.compile(r"^\s*RT @\w+ ?:?")
_PREFIXED_TARGET = re.compile(f"[@#$]{TARGET_MARKER}")
_MENTIONS = re.compile(r"@\w+(?:[.@-]\w+)*+(?:\s*+@\w+(?:[.@-]\w+)*+)*+")
_HASHTAG = re.compile(r"#(\w+)")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-zß-öø-ÿа-яё])(?=[A-ZÀ-ÖØ-ÞА-ЯЁ])|_")
_UPPERCASE_WORD = re.compile(r"\b[A-ZÀ-ÖØ-ÞА-ЯЁ]{4,}\b")
_REPEATED_CHARACTER = re.compile(r"(\D)\1{3,}")
_FROWN = re.compile(r":['-]\(|=\(")
_HEART = re.compile(r"<3+(?![\w.,]?\d)")
_EMOJI_MODIFIERS = "\ufe0f\u200d🏻🏼🏽🏾🏿"
_ARABIC_DIACRITICS = "\u0640\u064b\u064c\u064d\u064e\u064f\u0650\u0651\u0652"
_CHARACTER_TABLE = {
    **str.maketrans("’‘`“”„«»", '\'\'\'"""""', _EMOJI_MODIFIERS + _ARABIC_DIACRITICS),
    **str.maketrans(EMOJI_REPLACEMENTS),
}


def normalize_text(text: str) -> str:
    """Rewrite `text` so that it has fewer and more frequent tokens."""
    text = _REPOST.sub("", unicodedata.normalize("NFC", text).translate(_CHARACTER_TABLE))
    text = _HEART.sub("❤", _FROWN.sub(":(", text))
    text = _URL.sub(" http ", text)
    text = _MENTIONS.sub(" @", _PREFIXED_TARGET.sub(TARGET_MARKER, text))
    text = _HASHTAG.sub(lambda tag: " " + _CAMEL_CASE_BOUNDARY.sub(" ", tag[1]), text)
    text = _UPPERCASE_WORD.sub(lambda word: word[0].lower(), text)
    return " ".join(_REPEATED_CHARACTER.sub(r"\1\1\1", text).split())
