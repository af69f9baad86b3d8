"""X's rule language: a space is AND and binds tighter than OR, and words match whole tokens."""

import re
from zlib import crc32

_TOKEN = re.compile(r'-?(?:\w+:)?"[^"]*"|-?\(|\)|[^\s()]+')
_CONJUNCTION_REQUIRED = ("lang:", "is:", "sample:", "-")
_UNSUPPORTED_LANGUAGES = ("he", "id", "zh")


def compile_rule(rule):
    """Return a predicate over a post's fields. Raises ValueError for a rule that X refuses."""
    tokens = _TOKEN.findall(rule)
    predicate, is_standalone = _parse_or(tokens)
    if tokens or not is_standalone:
        raise ValueError("Rules must contain a positive, standalone operator")
    return predicate


def _parse_or(tokens):
    operands = [_parse_and(tokens)]
    while tokens and tokens[0] == "OR":
        tokens.pop(0)
        operands.append(_parse_and(tokens))
    predicates, standalone_flags = zip(*operands, strict=True)
    return (lambda post: any(predicate(post) for predicate in predicates)), all(standalone_flags)


def _parse_and(tokens):
    operands = []
    while tokens and tokens[0] not in ("OR", ")"):
        token = tokens.pop(0)
        if token == "-(":
            raise ValueError("A group cannot be negated")
        if token == "(":
            operands.append(_parse_or(tokens))
            tokens.pop(0)
        else:
            operands.append((_parse_term(token), not token.startswith(_CONJUNCTION_REQUIRED)))
    predicates, standalone_flags = zip(*operands, strict=True)
    return (lambda post: all(predicate(post) for predicate in predicates)), any(standalone_flags)


def _parse_term(token):
    if token.startswith("-"):
        predicate = _parse_term(token[1:])
        return lambda post: not predicate(post)
    match token.partition(":"):
        case "lang", ":", code if code in _UNSUPPORTED_LANGUAGES:
            raise ValueError("Reference to invalid language")
        case "lang", ":", code:
            return lambda post: post["lang"] == code
        case "from", ":", name:
            return lambda post: post["username"].lower() == name.lower()
        case "is", ":", "retweet":
            return lambda post: "retweeted" in post["references"]
        case "sample", ":", percent:
            return lambda post: crc32(post["id"].encode()) % 100 < int(percent)
    if token[0] in "#@$":
        return lambda post: token.lower() in re.findall(r"[#@$]\w+", post["indexed_text"].lower())
    return lambda post: _join_words(token) in _join_words(post["indexed_text"])


def _join_words(text):
    return " " + " ".join(re.findall(r"\w+", text.lower())) + " "
