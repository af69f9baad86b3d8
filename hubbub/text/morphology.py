"""Russian lemmas and inflections, and Arabic proclitics."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import combinations, islice, product
from typing import Any

_RUSSIAN_WORD = re.compile(r"[а-яё]+(-[а-яё]+)*")
_ARABIC_WORD = re.compile("[\u0621-\u064a]+")
_DECLINABLE_PARTS_OF_SPEECH = {"NOUN", "ADJF", "PRTF", "NUMR"}
# Second genitives and locatives ("в лесу") agree with the primary cases.
_PRIMARY_CASES = {"gen2": "gent", "acc2": "accs", "loc2": "loct"}
# Words after this index keep their given form.
_MAX_INFLECTED_WORDS = 8
_MAX_FORMS_PER_RUN = 64

_ARABIC_ARTICLE = "ال"
_ARABIC_CONJUNCTIONS = ("", "و", "ف")
_ARABIC_PREPOSITIONS = ("", "ب", "ك", "ل")
# A proclitic on a shorter word often spells an unrelated word: ف + نون is "arts".
_MIN_PROCLITIC_HOST_LENGTH = 4


@cache
def _load_analyzer() -> Any:
    import pymorphy3

    return pymorphy3.MorphAnalyzer()


@lru_cache(maxsize=200_000)
def lemmatize_word(word: str) -> str:
    """Return the dictionary form of a lower-case Russian word, or any other word unchanged."""
    if not _RUSSIAN_WORD.fullmatch(word):
        return word
    return str(_load_analyzer().parse(word)[0].normal_form)


def generate_inflections(words: Sequence[str]) -> set[tuple[str, ...]]:
    """Return the lower-case `words` as given and in every Russian case and number.

    One contiguous run of words is declined while the others are unchanged, which covers
    "Красной Шапочке", "Властелина колец" and "Яндекс Музыку".
    """
    inflections = {tuple(words)}
    tables = [_build_declension_table(word) for word in words[:_MAX_INFLECTED_WORDS]]
    for slot in {slot for table in tables for slot in table}:
        forms = [table.get(slot, [word]) for table, word in zip(tables, words, strict=False)]
        for start, end in combinations(range(len(tables) + 1), 2):
            for run in islice(product(*forms[start:end]), _MAX_FORMS_PER_RUN):
                inflections.add((*words[:start], *run, *words[end:]))
    return inflections


def attach_proclitics(phrase: str) -> dict[str, int]:
    """Map each form of a lower-case `phrase` to the number of proclitic letters that lead it.

    Arabic joins conjunctions, prepositions and the article to the next word. For a phrase in any
    other script, the only form is `phrase` itself.
    """
    forms = {phrase: 0}
    first_word = phrase.partition(" ")[0]
    if not _ARABIC_WORD.fullmatch(first_word) or len(first_word) < _MIN_PROCLITIC_HOST_LENGTH:
        return forms
    articles = [""] if phrase.startswith(_ARABIC_ARTICLE) else ["", _ARABIC_ARTICLE]
    for conjunction, preposition, article in product(
        _ARABIC_CONJUNCTIONS, _ARABIC_PREPOSITIONS, articles
    ):
        host = article + phrase
        if preposition == "ل" and host.startswith(_ARABIC_ARTICLE):
            host = host[1:]  # ل + ال is written لل
        forms.setdefault(conjunction + preposition + host, len(conjunction + preposition))
    return forms


@lru_cache(maxsize=10_000)
def _build_declension_table(word: str) -> dict[tuple[str, str], list[str]]:
    """Return the forms of a noun or adjective by (case, number)."""
    if len(word) < 3 or not _RUSSIAN_WORD.fullmatch(word):
        return {}
    parses = _load_analyzer().parse(word)
    if parses[0].tag.POS in ("NPRO", "PREP", "CONJ", "PRCL"):
        return {}  # the film "Оно" must not match every "его"
    declinable = [parse for parse in parses if parse.tag.POS in _DECLINABLE_PARTS_OF_SPEECH]
    # Names are given in the nominative, which separates the name "Мира" from the genitive "мира".
    base_parses = [parse for parse in declinable if parse.tag.case == "nomn"] or declinable[:1]
    table: dict[tuple[str, str], set[str]] = defaultdict(set)
    for parse in base_parses:
        for form in parse.lexeme:
            if slot := _get_declension_slot(parse.tag, form.tag):
                table[slot].add(form.word)
    return {slot: sorted(forms) for slot, forms in table.items()}


@cache  # tag properties are slow, and a thousand names share a few hundred tags
def _get_declension_slot(base_tag: Any, form_tag: Any) -> tuple[str, str] | None:
    if not _is_case_form(base_tag, form_tag):
        return None
    return _PRIMARY_CASES.get(str(form_tag.case), str(form_tag.case)), str(form_tag.number)


def _is_case_form(base_tag: Any, form_tag: Any) -> bool:
    """Reject a lexeme's superlatives, abbreviations, patronymics and other genders."""
    return bool(
        form_tag.POS == base_tag.POS
        and form_tag.case
        and (form_tag.gender == base_tag.gender or None in (form_tag.gender, base_tag.gender))
        and all((mark in form_tag) == (mark in base_tag) for mark in ("Supr", "Abbr", "Patr"))
    )
