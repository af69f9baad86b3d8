"""Parses keyword queries: X's rule syntax, plus NEAR/n and a trailing wildcard."""

import re
from dataclasses import dataclass
from typing import NoReturn

from hubbub.errors import InvalidInputError
from hubbub.text.normalization import split_words

MAX_QUERY_LENGTH = 4096
MAX_QUERY_DEPTH = 32
MAX_NEAR_DISTANCE = 100
MIN_PREFIX_LENGTH = 2


@dataclass(frozen=True)
class Phrase:
    """One word, or several consecutive words."""

    text: str


@dataclass(frozen=True)
class Tag:
    """A #hashtag, @handle or $cashtag."""

    sign: str
    text: str


@dataclass(frozen=True)
class Prefix:
    """A word that starts with `text`. With a `sign`, only a tag of that kind."""

    text: str
    sign: str = ""


@dataclass(frozen=True)
class From:
    author: str


@dataclass(frozen=True)
class Lang:
    code: str


@dataclass(frozen=True)
class IsRepost:
    pass


@dataclass(frozen=True)
class Not:
    part: Query


@dataclass(frozen=True)
class And:
    parts: tuple[Query, ...]


@dataclass(frozen=True)
class Or:
    parts: tuple[Query, ...]


@dataclass(frozen=True)
class Near:
    """Both parts, in either order, with at most `distance` words between them."""

    parts: tuple[Query, Query]
    distance: int


Term = Phrase | Tag | Prefix
Query = Term | From | Lang | IsRepost | Not | And | Or | Near

_QUOTES = '"“”„«»'
_TOKEN = re.compile(rf"[()]|-|[{_QUOTES}](?:\\.|[^{_QUOTES}\\])*[{_QUOTES}]?|[^\s(){_QUOTES}]+")
_TAG = re.compile(r"[#@]\w.*|\$[^\W\d].*")
_FIELD_OPERATOR = re.compile(r"([a-z_]+|(?i:from|lang|is)):(.*)")
_LANGUAGE_CODE = re.compile(r"[a-zA-Z]{2,3}(-\w+)*")
_NEAR_OPERATOR = re.compile(r"NEAR/([0-9]+)", re.IGNORECASE)
# Syntax of other search tools, which would otherwise be matched as ordinary words.
_FOREIGN_OPERATOR = re.compile(
    r"""O?NEAR\d* | ADJ\d* | AROUND | XOR | ANDNOT | WITHIN     # named operators
    | (?i:o?near|w|pre|adj|within)/.* | [A-Z]+/\d+[a-z]?        # proximity
    | .*~[\d.]* | .*\^[\d.]+                                    # fuzziness, slop and boost
    | [+!~{\[].* | .*[}\]] | .*(?:\||&&|\w\?\w|\*).*            # symbols and wildcards
    | (?i:author|title|url|site|source|country|language|has|to|text|lang\w+):.+""",
    re.VERBOSE,
)


def validate_keyword_query(name: str, query: str | None) -> None:
    """Raise InvalidInputError unless a user may save `query`, or with none, track `name`."""
    if query:
        parse_query(query)
    else:
        build_name_query(name)


def build_keyword_query(name: str, query: str | None = None) -> Query:
    """Return what a stored keyword matches: `query` or, without one, `name`."""
    if query is None:
        return build_name_query(name)
    try:
        return parse_query(query)
    except InvalidInputError:
        # Version 0.1.0 stored queries with unknown operators, and matched those as words.
        return _Parser(query, is_strict=False).parse()


def build_name_query(name: str) -> Query:
    """Return a query for `name` as a phrase, hashtag or handle."""
    name = name.strip()
    if not split_words(name):
        raise InvalidInputError(f"The name {name!r} contains no word to match. Give it a query.")
    if _TAG.fullmatch(name) and " " not in name:
        return Tag(name[0], name[1:])
    parts = re.findall(r"\w+", name)
    if len(parts) < 2:
        return Phrase(name)
    joined = ["".join(parts), "_".join(parts)]
    if " & " in name:
        joined.append(re.sub(r"\W", "", name.replace("&", "And")))
    return Or((Phrase(name), *(Tag(sign, text) for text in joined for sign in "#@")))


def extend_keyword_query(name: str, query: str | None, term: str) -> str:
    """Return the source of a query that matches what the keyword does, or `term`."""
    if query is None:
        name_query = build_name_query(name)
        terms = name_query.parts if isinstance(name_query, Or) else (name_query,)
        query = " OR ".join(
            dict.fromkeys(_format_term(t) for t in terms if isinstance(t, Phrase | Tag))
        )
    return f"{query} OR {term}"


def _format_term(term: Phrase | Tag) -> str:
    if isinstance(term, Tag):
        return term.sign + term.text
    is_plain = term.text.isalpha() and not term.text.isupper()  # operators are upper-case
    return term.text if is_plain else '"' + re.sub(rf"([\\{_QUOTES}])", r"\\\1", term.text) + '"'


def parse_query(source: str) -> Query:
    """Parse `source`. A syntax error raises InvalidInputError with a caret at its position."""
    return _Parser(source, is_strict=True).parse()


def parse_search(source: str) -> Query:
    """Like `parse_query`, but `source` may consist of exclusions, and a URL needs no quotes."""
    quoted = _TOKEN.sub(lambda token: _quote_url(token[0]), source)
    return _Parser(quoted, is_strict=True).parse(allow_negation_only=True)


def _quote_url(token: str) -> str:
    return quote_phrase(token) if token.lower().startswith(("http://", "https://")) else token


def quote_phrase(text: str) -> str:
    """Return the query that matches the words of `text` in a row, whatever else it contains."""
    return '"' + re.sub(rf"[{_QUOTES}\\*]", " ", text) + '"'


def _is_negation_only(query: Query) -> bool:
    match query:
        case And(parts):
            return all(map(_is_negation_only, parts))
        case Or(parts):
            return any(map(_is_negation_only, parts))
    return isinstance(query, Not)


def _is_near_operand(query: Query) -> bool:
    if isinstance(query, Or):
        return all(map(_is_near_operand, query.parts))
    return isinstance(query, Term | Near)


class _Parser:
    """Recursive descent. Precedence, highest first: minus, NEAR/n, implicit AND, OR."""

    def __init__(self, source: str, is_strict: bool) -> None:
        if len(source) > MAX_QUERY_LENGTH:
            raise InvalidInputError(
                f"The query has {len(source):,} characters, and the limit is "
                f"{MAX_QUERY_LENGTH:,}. Split it into several keywords."
            )
        self._source = source
        self._is_strict = is_strict
        self._tokens = list(_TOKEN.finditer(source))
        self._index = 0

    def parse(self, allow_negation_only: bool = False) -> Query:
        query = self._parse_disjunction(depth=0)
        if self._peek_token():
            self._raise_error("This bracket closes nothing. Remove it, or add a ( before it.")
        if _is_negation_only(query) and not allow_negation_only:
            self._raise_error(
                "The query would match every post that lacks a word. Add a term to match.",
                next(token.start() for token in self._tokens if token[0] == "-"),
            )
        return query

    def _peek_token(self) -> str:
        return self._tokens[self._index][0] if self._index < len(self._tokens) else ""

    def _get_position(self) -> int:
        return self._tokens[self._index].start() if self._peek_token() else len(self._source)

    def _raise_error(self, message: str, position: int | None = None) -> NoReturn:
        position = self._get_position() if position is None else position
        start = max(0, position - 60)  # a wrapped line would misalign the caret
        excerpt = "".join(c if c.isprintable() else " " for c in self._source[start : start + 76])
        raise InvalidInputError(f"{message}\n  {excerpt}\n  {' ' * (position - start)}^")

    def _check_depth(self, depth: int) -> None:
        if depth > MAX_QUERY_DEPTH:
            self._raise_error(f"The query nests deeper than {MAX_QUERY_DEPTH} levels. Flatten it.")

    def _parse_disjunction(self, depth: int) -> Query:
        parts = [self._parse_conjunction(depth)]
        while self._peek_token() == "OR":
            self._index += 1
            parts.append(self._parse_conjunction(depth))
        return parts[0] if len(parts) == 1 else Or(tuple(parts))

    def _parse_conjunction(self, depth: int) -> Query:
        parts = [self._parse_proximity(depth)]
        while self._peek_token() not in ("", "OR", ")"):
            parts.append(self._parse_proximity(depth))
        return parts[0] if len(parts) == 1 else And(tuple(parts))

    def _parse_proximity(self, depth: int) -> Query:
        left = self._parse_factor(depth)
        while self._is_strict and (operator := _NEAR_OPERATOR.fullmatch(self._peek_token())):
            position, distance = self._get_position(), int(operator[1])
            if distance > MAX_NEAR_DISTANCE:
                self._raise_error(f"NEAR/n takes a distance of 0 to {MAX_NEAR_DISTANCE} words.")
            self._index += 1
            depth += 1
            right = self._parse_factor(depth)
            if not (_is_near_operand(left) and _is_near_operand(right)):
                self._raise_error(
                    "Each side of NEAR/n must be a word, a phrase, a tag or an OR group of those.",
                    position,
                )
            left = Near((left, right), distance)
        return left

    def _parse_factor(self, depth: int) -> Query:
        token, position = self._peek_token(), self._get_position()
        self._check_depth(depth)
        if token not in ("-", "("):
            term = self._parse_term(token)
            self._index += 1
            return term
        self._index += 1
        if token == "-":
            if self._get_position() != position + 1 or self._peek_token() in ("", "-"):
                self._raise_error("A minus must touch what it excludes, as in -spoiler.", position)
            return Not(self._parse_factor(depth + 1))
        group = self._parse_disjunction(depth + 1)
        if self._peek_token() != ")":
            self._raise_error("This bracket is never closed. Add a ).", position)
        self._index += 1
        return group

    def _parse_term(self, token: str) -> Query:
        if token in ("", "OR", ")") or (self._is_strict and _NEAR_OPERATOR.fullmatch(token)):
            self._raise_error('The query needs a word, a "phrase" or a #tag here.')
        if token == "AND":
            self._raise_error("A space already means AND. Remove the word, or put it in quotes.")
        if token == "NOT":
            self._raise_error("Exclude with a minus, as in -spoiler, or put the word in quotes.")
        if token[0] in _QUOTES:
            if len(token) == 1 or token[-1] not in _QUOTES:
                self._raise_error('This quote is never closed. Add a ".')
            return self._build_term(re.sub(r"\\(.)", r"\1", token[1:-1]))
        if operator := _FIELD_OPERATOR.fullmatch(token):
            return self._parse_field_operator(operator[1].lower(), operator[2])
        if self._is_strict and _FOREIGN_OPERATOR.fullmatch(token.removesuffix("*")):
            self._raise_error(
                "Unknown operator. Use OR, a minus, NEAR/n or a trailing *, or quote the text."
            )
        return self._parse_prefix(token[:-1]) if token.endswith("*") else self._build_term(token)

    def _build_term(self, text: str) -> Phrase | Tag:
        if not split_words(text):
            self._raise_error("This term contains no word to match. Remove it.")
        if _TAG.fullmatch(text) and " " not in text:
            return Tag(text[0], text[1:])
        return Phrase(text)

    def _parse_prefix(self, text: str) -> Prefix:
        if len("".join(split_words(text))) < MIN_PREFIX_LENGTH:
            self._raise_error(f"A * needs at least {MIN_PREFIX_LENGTH} letters before it.")
        term = self._build_term(text)
        return Prefix(term.text, term.sign if isinstance(term, Tag) else "")

    def _parse_field_operator(self, name: str, value: str) -> Query:
        if name == "from":
            if not value.lstrip("@") or (self._is_strict and "*" in value):
                self._raise_error("from: needs one whole handle right after it, as in from:nasa.")
            return From(value.lstrip("@"))
        if name == "lang":
            if not _LANGUAGE_CODE.fullmatch(value):
                self._raise_error("lang: needs a language code right after it, as in lang:en.")
            return Lang(value.lower())
        if name != "is" or value.lower() not in ("retweet", "repost"):
            self._raise_error(
                "Unknown operator. Use from:, lang: or is:retweet, or quote the text."
            )
        return IsRepost()
