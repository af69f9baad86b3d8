"""Compiles keywords to X's rule syntax. X does no stemming, so every word form is listed."""

import re
from collections.abc import Iterator
from itertools import product
from math import prod
from typing import NamedTuple

from hubbub.errors import InvalidInputError
from hubbub.ingest.sources.base import build_remote_query
from hubbub.posts import Keyword
from hubbub.text.query_parser import And, From, IsRepost, Lang, Not, Or, Phrase, Query, Tag
from hubbub.text.spellings import generate_spellings

MAX_RULE_LENGTH = 1024
MAX_SEARCH_LENGTH = 512
MAX_RULES_PER_KEYWORD = 50  # a project has 1,000 in total
# Languages for which X does not use the ISO 639-1 code.
LANGUAGE_CODES = {"he": ("iw",), "id": ("in",), "zh": ("zh-CN", "zh-TW")}

_SAMPLED_RULE = "({}) sample:{}"
_HANDLE = r"(?a)\w{1,15}"


class _Clause(NamedTuple):
    """Requires one term of each group, and every filter. X accepts no filter without a term."""

    groups: tuple[tuple[str, ...], ...] = ()
    filters: tuple[str, ...] = ()

    def __str__(self) -> str:
        if len(self.groups) == 1 and not self.filters:
            return " OR ".join(self.groups[0])
        groups = [f"({' OR '.join(group)})" if group[1:] else group[0] for group in self.groups]
        return " ".join((*groups, *self.filters))


def compile_stream_rules(keyword: Keyword, percent: int = 100) -> list[str]:
    rules = _compile_keyword(keyword, MAX_RULE_LENGTH - len(_SAMPLED_RULE.format("", 99)))
    return rules if percent == 100 else [_SAMPLED_RULE.format(rule, percent) for rule in rules]


def compile_search_queries(keyword: Keyword) -> list[str]:
    return _compile_keyword(keyword, MAX_SEARCH_LENGTH)


def _compile_keyword(keyword: Keyword, max_length: int) -> list[str]:
    """Return rules whose union matches every post that `keyword` matches."""
    query = build_remote_query(keyword)
    rules: list[str] = []
    for clause in _to_clauses(query) if query else [_Clause()]:
        if not clause.groups:
            raise InvalidInputError(
                "X needs a whole word, a tag or from: in each alternative of the query."
            )
        for rule in _split_clause(clause, max_length):
            if rules and _measure_rule(joined := f"{rules[-1]} OR {rule}") <= max_length:
                rules[-1] = joined
            else:
                rules.append(rule)
            _check_rule_count(len(rules))
    return rules


def _to_clauses(query: Query, is_negated: bool = False) -> list[_Clause]:
    """Convert `query` to a disjunction of clauses, because X cannot negate a group."""
    match query:
        case Not(part):
            return _to_clauses(part, not is_negated)
        case And(parts) | Or(parts):
            operands = [_to_clauses(part, is_negated) for part in parts]
            if isinstance(query, Or) != is_negated:
                return _merge_clauses([clause for clauses in operands for clause in clauses])
            _check_rule_count(prod(map(len, operands)))
            return [
                _Clause(sum((c.groups for c in chosen), ()), sum((c.filters for c in chosen), ()))
                for chosen in product(*operands)
            ]
    forms = _expand_term(query)
    if is_negated:
        return [_Clause(filters=tuple(f"-{form}" for form in forms))]
    if isinstance(query, Lang | IsRepost):
        return [_Clause(filters=(form,)) for form in forms]
    return [_Clause((forms,))]


def _merge_clauses(alternatives: list[_Clause]) -> list[_Clause]:
    plain = [clause for clause in alternatives if len(clause.groups) == 1 and not clause.filters]
    terms = tuple(dict.fromkeys(term for clause in plain for term in clause.groups[0]))
    return [_Clause((terms,))] * bool(terms) + [c for c in alternatives if c not in plain]


def _expand_term(term: Query) -> tuple[str, ...]:
    match term:
        case From(author):
            return (f"from:{author if re.fullmatch(_HANDLE, author) else _quote_term(author)}",)
        case Lang(code):
            return tuple(f"lang:{x_code}" for x_code in LANGUAGE_CODES.get(code, (code,)))
        case Tag(sign, text):
            return (_format_tag(sign, text),)
        case Phrase(text):
            spellings = generate_spellings(text)
            tags = [_format_tag("#", word) for word in spellings if re.fullmatch(r"\w+", word)]
            return tuple(dict.fromkeys([*map(_quote_term, spellings), *tags]))
    return ("is:retweet",)


def _format_tag(sign: str, text: str) -> str:
    """Fall back to a phrase for a tag that is invalid on X, which would fail the whole rule."""
    pattern = {"#": r"(?!\d+$)\w+", "@": _HANDLE, "$": r"[A-Za-z]{1,6}"}[sign]
    return (sign + text).lower() if re.fullmatch(pattern, text) else _quote_term(text.lower())


def _quote_term(text: str) -> str:
    if text.isalnum() and text not in ("and", "or"):
        return text
    return '"' + " ".join(re.sub(r'["\\]', " ", text).split()) + '"'


def _split_clause(clause: _Clause, max_length: int) -> Iterator[str]:
    """Yield `clause` as rules, halving its longest group until each rule fits `max_length`."""
    if _measure_rule(str(clause)) <= max_length:
        yield str(clause)
        return
    splittable = [group for group in clause.groups if group[1:]]
    if not splittable:
        raise InvalidInputError(
            f"With all word forms, the query exceeds X's {max_length} characters. Shorten it."
        )
    group = max(splittable, key=lambda group: sum(map(len, group)))
    index, half = clause.groups.index(group), len(group) // 2
    for part in (group[:half], group[half:]):
        groups = (*clause.groups[:index], part, *clause.groups[index + 1 :])
        yield from _split_clause(_Clause(groups, clause.filters), max_length)


def _measure_rule(rule: str) -> int:
    """Count UTF-16 code units, in which an emoji takes two."""
    return len(rule.encode("utf-16-le")) // 2


def _check_rule_count(rule_count: int) -> None:
    if rule_count > MAX_RULES_PER_KEYWORD:
        raise InvalidInputError(
            f"The query needs over {MAX_RULES_PER_KEYWORD} of X's rules. Split it into keywords."
        )
