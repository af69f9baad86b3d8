"""Applies a query edit to mentions that were matched before it, such as a Kafka backlog."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache

from msgspec.structs import replace

from hubbub.ingest.keyword_matcher import KeywordMatcher, compute_query_hash
from hubbub.models.language_detection import resolve_languages
from hubbub.posts import Exclusion, Keyword, Mention


def rematch_stale_mentions(
    mentions: Sequence[Mention], keywords: Mapping[str, Keyword]
) -> tuple[Sequence[Mention], list[int] | None]:
    """Match again each mention whose `query_hash` is not that of its keyword in `keywords`.

    Returns the mentions with current spans, and their Exclusion flags, or None if none was stale.
    """
    hashes = {name: compute_query_hash(keyword) for name, keyword in keywords.items()}
    stale_indexes: dict[str, list[int]] = defaultdict(list)
    for index, mention in enumerate(mentions):
        if mention.query_hash and mention.query_hash != hashes[mention.keyword]:
            stale_indexes[mention.keyword].append(index)
    if not stale_indexes:
        return mentions, None
    updated, exclusions = list(mentions), [0] * len(mentions)
    for name, indexes in stale_indexes.items():
        matches = _build_matcher(keywords[name]).match_posts([mentions[i].post for i in indexes])
        spans_by_index = {indexes[position]: spans for position, _, spans in matches}
        for index in indexes:
            if index in spans_by_index:
                updated[index] = replace(mentions[index], spans=spans_by_index[index])
            else:
                exclusions[index] = Exclusion.QUERY.value
    return updated, exclusions


@lru_cache(maxsize=16)
def _build_matcher(keyword: Keyword) -> KeywordMatcher:
    return KeywordMatcher([keyword], resolve_languages)
