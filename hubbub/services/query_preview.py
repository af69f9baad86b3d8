"""Shows what a query would match, before it is saved."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from hubbub.ingest.keyword_matcher import KeywordMatcher
from hubbub.ingest.tag_suggestions import rank_tag_suggestions
from hubbub.models.language_detection import resolve_languages
from hubbub.posts import Keyword, Post, Span
from hubbub.services.context import Context
from hubbub.services.keywords import validate_keyword
from hubbub.services.trends import KeywordSpan, list_keyword_spans
from hubbub.storage.keywords import fold_name
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.post_search import find_posts
from hubbub.storage.tag_suggestions import get_tag_counts
from hubbub.text.query_parser import extend_keyword_query

SAMPLE_SIZE = 1000
MAX_SAMPLED_KEYWORDS = 10
EXAMPLE_COUNT = 3
SUGGESTION_COUNT = 8


@dataclass(frozen=True)
class MatchResult:
    text: str
    matches: bool
    spans: list[Span]


@dataclass(frozen=True)
class QuerySuggestion:
    tag: str  # a hashtag or handle that contains the name
    posts: int  # unmatched posts with it, in one replay or among other keywords' latest posts
    query: str  # the previewed query, extended with the tag


@dataclass(frozen=True)
class QueryPreview:
    tried: int  # the latest posts of this keyword or, if it has none, of other keywords
    own_posts: bool
    matched: int
    some_matched: list[MatchResult]
    some_missed: list[MatchResult]
    examples: list[MatchResult]
    existing: KeywordSpan | None  # the stored keyword with this name, in any case
    suggestions: list[QuerySuggestion]


def preview_query(
    context: Context, name: str, query: str | None, examples: Sequence[str] = ()
) -> QueryPreview:
    keyword = validate_keyword(name, (query or "").strip() or None)
    matcher = KeywordMatcher([keyword], resolve_languages)
    spans = list_keyword_spans(context)
    existing = next((span for span in spans if fold_name(span.name) == fold_name(name)), None)
    own = [existing] if existing and existing.last_post else []
    other_posts = _load_latest_posts(context, [span for span in spans if span not in own])
    results = _match_posts(matcher, _load_latest_posts(context, own) if own else other_posts)
    now = datetime.now(UTC)
    example_posts = [Post("x", str(index), now, text) for index, text in enumerate(examples)]
    return QueryPreview(
        tried=len(results),
        own_posts=bool(own),
        matched=sum(result.matches for result in results),
        some_matched=_select_examples(results, matches=True),
        some_missed=_select_examples(results, matches=False) if own else [],
        examples=_match_posts(matcher, example_posts),
        existing=existing,
        suggestions=_suggest_tags(context, keyword, other_posts),
    )


def _suggest_tags(
    context: Context, keyword: Keyword, posts: Sequence[Post]
) -> list[QuerySuggestion]:
    """Rank the unmatched tags that replays recorded or, if there are none, those in `posts`."""
    if tag_counts := get_tag_counts(context.database, keyword.name):
        suggestions = rank_tag_suggestions(keyword, tag_counts)
    else:
        matcher = KeywordMatcher([keyword], resolve_languages, count_unmatched_tags=True)
        matcher.match_events(posts)
        suggestions = matcher.list_tag_suggestions()
    return [
        QuerySuggestion(tag, post_count, extend_keyword_query(keyword.name, keyword.query, tag))
        for _, tag, post_count in suggestions[:SUGGESTION_COUNT]
    ]


def _load_latest_posts(context: Context, spans: Sequence[KeywordSpan]) -> list[Post]:
    by_recency = sorted(
        ((span.last_post, span.name) for span in spans if span.last_post), reverse=True
    )
    names = [name for _, name in by_recency[:MAX_SAMPLED_KEYWORDS]]
    posts = {
        (post.platform, post.post_id): post
        for name in names
        for post in find_posts(context.database, MentionFilter([name]), SAMPLE_SIZE // len(names))
    }
    return [
        Post(
            post.platform,
            str(index),
            post.posted_at,
            post.text,
            author=post.author,
            lang=post.lang,
            is_repost=post.is_repost,
        )
        for index, post in enumerate(posts.values())
    ]


def _match_posts(matcher: KeywordMatcher, posts: Sequence[Post]) -> list[MatchResult]:
    spans = {mention.post.id: mention.spans for mention in matcher.match_events(posts).mentions}
    return [MatchResult(post.text, post.id in spans, spans.get(post.id, [])) for post in posts]


def _select_examples(results: Sequence[MatchResult], matches: bool) -> list[MatchResult]:
    distinct = {result.text: result for result in results if result.matches == matches}
    return list(distinct.values())[:EXAMPLE_COUNT]
