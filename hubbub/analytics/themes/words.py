"""Extracts the words and phrases that can indicate a post's subject."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from hubbub.analytics.terms import URL_PATTERN
from hubbub.text.stop_words import STOP_WORD_LANGUAGES, get_stop_words

MIN_WORD_LENGTH, MAX_WORD_LENGTH = 3, 40
MAX_TEXT_LENGTH = 2000  # the start of a long article identifies its subject
MAX_PHRASE_WORDS = 3

_NON_CONTENT = re.compile(rf"{URL_PATTERN.pattern}|pic\.twitter\.com/\S+|@[\w.-]+", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]+(?:'(?:t|s|d|m|re|ve|ll)\b)?")
_HASHTAG = re.compile(r"#\w+")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-zа-я])(?=[A-ZА-Я])")
_CLAUSE_BOUNDARY = re.compile(r"[^\w '-]|\d")

# Words that express an opinion or occur under any subject. They are never part of a theme, and
# words in any language whose embedding is close to one of them get a low weight.
_GENERIC_WORDS = """
terrible awful horrible worst worse bad poor hate sucks disappointed disappointing angry frustrated
frustrating ridiculous unacceptable pathetic stupid crap shit fuck fucking damn fail sad sorry
great amazing love loved best better good nice awesome excellent wonderful fantastic brilliant
beautiful perfect cool glad happy enjoyed thanks thank thx appreciate lol haha wow omg
please really actually yes yeah okay never always thing things something anything nothing someone
anyone guys make made going getting like know want need think hope sure well way lot see seen
look looks say said tell told take give let since trying
"""
_NON_ENGLISH_GENERIC_WORDS = """
gut toll super danke bitte schlecht schlimm furchtbar schrecklich scheiße liebe leider
хорошо хороший отлично спасибо плохо плохой ужасно ужасный люблю
bueno buena genial gracias malo mala peor mejor
bon bonne génial merci mauvais nul pire meilleur
bom boa ótimo obrigado obrigada ruim péssimo pior melhor
buono bello ottimo grazie brutto pessimo peggio meglio
جيد رائع شكرا سيء ممتاز
"""
# Ignored only as written: their neighbors, such as "hours" and "late", do indicate a subject.
_FILLER_WORDS = """
amp http https www today tomorrow tonight yesterday day days week weeks night morning year years
last next first new people back come came
"""
GENERIC_ANCHORS = _GENERIC_WORDS.split()


def extract_words(text: str, lang: str | None, ignored: frozenset[str]) -> list[str]:
    """Return the distinct lower-case content words of `text`, without `ignored` ones."""
    stop_words = _get_non_content_words(lang)
    return [
        word
        for word in dict.fromkeys(_WORD.findall(_clean_text(text)))
        if MIN_WORD_LENGTH <= len(word) <= MAX_WORD_LENGTH
        and word not in stop_words
        and word not in ignored
        and "'" not in word
    ]


def extract_phrases(text: str, content_words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Yield the word sequences within a clause that start and end with one of `content_words`."""
    content = set(content_words)
    generic = _get_generic_words()
    for clause in _CLAUSE_BOUNDARY.split(_clean_text(text)):
        words = _WORD.findall(clause)
        for start, first in enumerate(words):
            if first in content:
                for end in range(start, min(start + MAX_PHRASE_WORDS, len(words))):
                    if words[end] in generic:
                        break
                    if words[end] in content:
                        yield tuple(words[start : end + 1])


def list_name_words(keyword: str) -> frozenset[str]:
    """Return the words of a keyword's name, and their concatenation as in a hashtag."""
    words = _WORD.findall(keyword.lower())
    return frozenset([*words, "".join(words)])


def _clean_text(text: str) -> str:
    text = _NON_CONTENT.sub(",", text[:MAX_TEXT_LENGTH].replace("’", "'"))
    return _HASHTAG.sub(lambda tag: f",{_CAMEL_CASE_BOUNDARY.sub(' ', tag[0])},", text).lower()


@cache
def _get_generic_words() -> frozenset[str]:
    return frozenset([*GENERIC_ANCHORS, *_NON_ENGLISH_GENERIC_WORDS.split()])


@cache
def _get_non_content_words(lang: str | None) -> frozenset[str]:
    """One language's stop words can be another's content words, such as "war" and "son"."""
    languages = ("en", lang) if lang in STOP_WORD_LANGUAGES else STOP_WORD_LANGUAGES
    return _get_generic_words().union(_FILLER_WORDS.split(), *map(get_stop_words, languages))
