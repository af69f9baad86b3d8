"""Tests whether a sample of a column's non-empty values fits a field of a post."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime

from hubbub.ingest.archives.cell_parsers import FALSE_VALUES, REPOST_VALUES
from hubbub.ingest.date_parser import DateOrder, DateParser
from hubbub.ingest.number_parser import parse_count
from hubbub.ingest.permalinks import parse_permalink

type Values = Sequence[str]

_NOT_TEXT = re.compile(
    r"""https?://\S+ | <a\s[^<>]*>[^<>]*</a> | [\d\W]*\d[\d\WTZE]* | \[['"{].*\] | \[\]
    | \{['"](?!text").*\} | (?i:true|false) | Twitter\ (?:for|Web)\ \w+ | TweetDeck""",
    re.VERBOSE | re.DOTALL,
)
# Two words, or a run of a script that is written without spaces.
_PROSE = re.compile(r"\S\s+\S|[\u0e00-\u0eff\u3040-\u9fff]{4}")
_LANGUAGE = re.compile(r"\W*[^\W\d]{2,20}(?:[-_|, ].{0,20})?\W*")
_POST_TYPES = {"tweet", "post", "original", "reply", "quote", "quoted", "replied_to", "mentions"}


def is_majority(values: Values, predicate: Callable[[str], object]) -> bool:
    """Return whether `values` is not empty and at least half of them satisfy `predicate`."""
    return bool(values) and 2 * sum(bool(predicate(value)) for value in values) >= len(values)


def can_be_text(values: Values) -> bool:
    """Return False for a column of links, numbers, lists or client names."""
    return is_majority(values, lambda value: not _NOT_TEXT.fullmatch(value[:2000]))


def is_prose(values: Values) -> bool:
    # Long values may repeat: a sample can consist of reposts of one text.
    is_varied = 5 * len(set(values)) > len(values) or is_majority(values, lambda v: len(v) > 40)
    return is_varied and can_be_text(values) and is_majority(values, _PROSE.search)


def parse_candidate_times(value: str) -> list[datetime]:
    """Return `value` parsed with the day first and with the month first, where each is valid."""
    times = []
    orders: tuple[DateOrder, ...] = ("dmy", "mdy")
    for order in orders:
        try:
            times.append(DateParser(order=order).parse(value))
        except ValueError:
            continue
    return times


def holds_times(values: Values) -> bool:
    return is_majority(values, lambda value: len(value) < 80 and parse_candidate_times(value))


def _is_count(value: str) -> bool:
    try:
        count = parse_count(value)
    except ValueError:
        return False
    return count is None or count < 10**11


def holds_counts(values: Values) -> bool:
    return is_majority(values, _is_count)


def holds_authors(values: Values) -> bool:
    return is_majority(values, lambda value: len(value) < 100 and not value.isdecimal())


def holds_permalinks(values: Values) -> bool:
    return is_majority(values, parse_permalink)


def holds_links(values: Values) -> bool:
    return is_majority(values, lambda value: value.startswith(("http", "/r/")))


def holds_languages(values: Values) -> bool:
    return is_majority(values, _LANGUAGE.fullmatch)


def holds_repost_flags(values: Values) -> bool:
    flags = {value.lower() for value in values}
    if any(flag.isdecimal() and flag not in "01" for flag in flags):
        return False  # a count of reposts
    return not flags.isdisjoint(REPOST_VALUES | FALSE_VALUES | _POST_TYPES)
