"""Ranks the hashtags and handles that contain a keyword's name but that its query misses."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from hubbub.posts import Keyword
from hubbub.text.query_parser import build_keyword_query
from hubbub.text.targets import list_positive_terms
from hubbub.text.term_finder import TermFinder

MAX_TAG_SUGGESTIONS = 20  # per keyword


class TagSuggestion(NamedTuple):
    keyword: str
    tag: str  # with its sign, in its most frequent spelling
    post_count: int


def rank_tag_suggestions(keyword: Keyword, tag_counts: Mapping[str, int]) -> list[TagSuggestion]:
    """Merge the tags that differ only in case, and return the most frequent."""
    spellings: dict[str, str] = {}
    totals: Counter[str] = Counter()
    for tag, count in sorted(tag_counts.items(), key=lambda item: (-item[1], item[0])):
        totals[spellings.setdefault(tag.casefold(), tag)] += count
    # A post with a tag that is already a term failed another part of the query.
    tags = list(totals)
    terms = list_positive_terms(build_keyword_query(keyword.name, keyword.query))
    for index in TermFinder(terms).find_terms(tags)[:, 0].tolist():
        totals.pop(tags[index], None)
    return [TagSuggestion(keyword.name, *pair) for pair in totals.most_common(MAX_TAG_SUGGESTIONS)]
