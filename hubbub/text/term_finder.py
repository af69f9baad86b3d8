"""Finds query terms in texts, with their spelling variants and punctuation constraints."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubbub.text.morphology import attach_proclitics
from hubbub.text.normalization import SINGLE_CHARACTER_WORD_RANGES, fold_character, split_words
from hubbub.text.query_parser import Phrase, Prefix, Tag, Term
from hubbub.text.scanner import Scanner
from hubbub.text.spellings import generate_accent_variants, generate_spellings

_TAG_SIGNS = {"#": "#", "＃": "#", "@": "@", "＠": "@", "$": "$"}
_LINK = re.compile(
    rf"""(?i:https?://|\bwww\.)[^\s{SINGLE_CHARACTER_WORD_RANGES}]+
    | (?<![\w.-]) [\w.+-]++ @ [\w-]++ (?:\.[\w-]++)+                 # an email address
    | (?<![\w.-]) (?:[a-zA-Z0-9-]++\.)+ (?:[a-z]{{2,}}/\S* | (?:com|org|net|io|ru|de)\b)""",
    re.VERBOSE,
)
# How many characters on each side of a hit are searched for an enclosing link.
_MAX_LINK_LENGTH = 2000
# A phrase cannot span the end of a sentence. "Dr." and "Vol." do not end one.
_SENTENCE_END = re.compile(r"(?:\w{4}\.|[!?…]|\.\.)\W*\s")
_AND = re.compile(r"(?<=\w) and (?=\w)", re.IGNORECASE)
_AMPERSAND = re.compile(r"(?<=\w) ?& ?(?=\w)")
_UNSPACED_LETTER = re.compile(rf"(?=\w)[{SINGLE_CHARACTER_WORD_RANGES}]")


@dataclass(frozen=True)
class TagSubstring:
    """Any hashtag or handle that contains `text`, which is one word."""

    text: str


class _Constraints(NamedTuple):
    """The conditions under which a hit of a pattern is an occurrence of a term."""

    term_index: int
    sign: str  # of a tag
    suffix: str  # the ++ of C++
    infix: str  # the & of AT&T
    is_single_sentence: bool
    proclitic_length: int  # leading letters that are not part of the span


class TermFinder:
    def __init__(self, terms: Sequence[Term | TagSubstring]) -> None:
        constraints: dict[str, list[_Constraints]] = defaultdict(list)
        for index, term in enumerate(terms):
            sign = term.sign if isinstance(term, Tag | Prefix) else ""
            suffix = term.text[len(term.text.rstrip("+#")) :]
            is_punctuated = _SENTENCE_END.search(term.text) or _UNSPACED_LETTER.search(term.text)
            for pattern, (infix, proclitic_length) in build_patterns(term).items():
                is_single_sentence = " " in pattern.strip() and not is_punctuated
                constraints[pattern].append(
                    _Constraints(index, sign, suffix, infix, is_single_sentence, proclitic_length)
                )
        self._constraints = list(constraints.values())
        # By pattern, the term index if it is the only term and has no constraint, else -1.
        self._unconstrained_terms = np.array(
            [
                -1 if rest or any(first[1:]) else first.term_index
                for first, *rest in self._constraints
            ],
            np.int64,
        )
        self._scanner = Scanner(list(constraints))

    def find_terms(self, texts: Sequence[str]) -> NDArray[np.int64]:
        """Return a row (text index, term index, start, end) per occurrence, in text order."""
        hits = self._scanner.scan_texts(texts)
        terms = self._unconstrained_terms[hits[:, 1]]
        needs_check = (terms < 0) | (hits[:, 4] == 0)
        checked = chain.from_iterable(self._check_hits(texts, hits[needs_check]))
        hits[:, 1] = terms
        found = np.vstack([hits[~needs_check, :4], np.fromiter(checked, np.int64).reshape(-1, 4)])
        return found[np.lexsort((found[:, 3], found[:, 0]))]

    def _check_hits(
        self, texts: Sequence[str], hits: NDArray[np.integer]
    ) -> Iterator[tuple[int, int, int, int]]:
        """Yield a row of `find_terms` for each term whose constraints a Scanner hit satisfies."""
        constraints = self._constraints
        for index, pattern, start, end, is_delimited in zip(*hits.T.tolist(), strict=True):
            text = texts[index]
            if not is_delimited and _is_embedded(text, start, end):
                continue
            found_sign = _TAG_SIGNS.get(text[start - 1]) if start else None
            for term, sign, suffix, infix, is_single_sentence, proclitic in constraints[pattern]:
                if sign and (sign != found_sign or _is_partial_handle(text, sign, end)):
                    continue
                if suffix and not text.startswith(suffix, end):
                    continue
                if infix and infix not in text[start:end]:
                    continue
                if is_single_sentence and _spans_sentences(text[start:end]):
                    continue
                if found_sign:
                    span_start = start - 1
                else:
                    span_start = _skip_letters(text, start, proclitic) if proclitic else start
                yield index, term, span_start, end + len(suffix)


def build_patterns(term: Term | TagSubstring) -> dict[str, tuple[str, int]]:
    """Map each Scanner pattern of `term` to its required infix and its proclitic length."""
    text = unicodedata.normalize("NFC", term.text)
    left = "" if isinstance(term, TagSubstring) else " "
    right = " " if isinstance(term, Phrase | Tag) else ""
    patterns: dict[str, tuple[str, int]] = {}
    for variant in dict.fromkeys((_AND.sub(" & ", text), text, _AMPERSAND.sub(" and ", text))):
        for spelling in _fold_spellings(variant, isinstance(term, Phrase)):
            infix = "&" if " " in spelling and _AMPERSAND.search(variant) else ""
            is_word = isinstance(term, Phrase) or (isinstance(term, Prefix) and not term.sign)
            for form, length in (attach_proclitics(spelling) if is_word else {spelling: 0}).items():
                patterns[left + form + right] = infix, length
    return patterns


def _fold_spellings(text: str, is_phrase: bool) -> set[str]:
    spellings = generate_spellings(text) if is_phrase else generate_accent_variants(text.lower())
    # Some keyboards produce an accent as a combining character.
    return {
        " ".join(split_words(unicodedata.normalize(form, spelling)))
        for spelling in (text, *spellings)
        for form in ("NFC", "NFD")
    } - {""}


def _skip_letters(text: str, position: int, letter_count: int) -> int:
    """Return the position of the letter that is `letter_count` letters after `position`."""
    while letter_count or not fold_character(text[position]):
        letter_count -= bool(fold_character(text[position]))
        position += 1
    return position


def may_contain_embedded_hit(token: str) -> bool:
    """Return False only if `_is_embedded` rejects no hit in `token`, which contains no space."""
    return "." in token.rstrip(".") or "'t" in token or "’t" in token


def _is_embedded(text: str, start: int, end: int) -> bool:
    """Return whether `text[start:end]` is part of a link, or the "don" of "don't"."""
    if text[end : end + 2] in ("'t", "’t") and not text[end + 2 : end + 3].isalpha():
        return True
    min_left = max(0, start - _MAX_LINK_LENGTH)
    left = max(min_left, text.rfind(" ", min_left, start))
    right = text.find(" ", end, end + _MAX_LINK_LENGTH)
    if right < 0:
        right = end + _MAX_LINK_LENGTH
    if "." not in text[left:right].rstrip("."):
        return False
    # A hit that covers every word of a link is the link itself.
    return any(
        link.start() < end
        and start < link.end()
        and (link.start() < start or any(map(str.isalnum, text[end : link.end()])))
        for link in _LINK.finditer(text, left, right)
    )


def _is_partial_handle(text: str, sign: str, end: int) -> bool:
    """@dune must not match @dune-fans.example."""
    return sign == "@" and text[end : end + 1] == "-" and text[end + 1 : end + 2].isalnum()


@lru_cache(maxsize=4096)  # a name has few distinct spellings
def _spans_sentences(phrase: str) -> bool:
    return bool(
        _SENTENCE_END.search(phrase) or (not phrase.isascii() and _UNSPACED_LETTER.search(phrase))
    )
