"""Converts a source's events into a batch of mentions and removals."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from unicodedata import normalize
from zlib import crc32

from msgspec import Struct

from hubbub.ingest.tag_suggestions import TagSuggestion, rank_tag_suggestions
from hubbub.posts import AccountRemoval, Batch, Event, Keyword, Mention, Post, Removal, Span
from hubbub.text.masking import find_name_spans
from hubbub.text.matcher import Matchable, QuerySet
from hubbub.text.query_parser import build_keyword_query

MAX_TAG_LENGTH = 100

# Returns each text's language, given the texts and their source tags.
type LanguageResolver = Callable[[Sequence[str], Sequence[str | None]], Sequence[str | None]]


class _ResolvedPost(Struct, gc=False):
    text: str
    author: str | None
    lang: str | None
    is_repost: bool


class KeywordMatcher:
    """Assigns each post to every keyword that it matches."""

    def __init__(
        self,
        keywords: Sequence[Keyword],
        resolve_languages: LanguageResolver | None = None,
        count_unmatched_tags: bool = False,
        covers_tracked: bool = False,
        project: str | None = None,
    ) -> None:
        """With `resolve_languages`, lang: also matches posts that have no source tag.

        `covers_tracked` states that `keywords` are all tracked keywords, or all those of `project`,
        so that the removal for an edited post need not list them.
        """
        self._covers_tracked, self._project = covers_tracked, project
        self._query_hashes = list(map(compute_query_hash, keywords))
        self._names = [keyword.name for keyword in keywords]
        self._keywords = keywords
        queries = [build_keyword_query(keyword.name, keyword.query) for keyword in keywords]
        self._tag_counts: dict[int, Counter[str]] = defaultdict(Counter)
        self._query_set = QuerySet(
            queries, self._names, self._count_tag if count_unmatched_tags else None
        )
        self._resolve_languages = resolve_languages if self._query_set.uses_language else None

    def match_posts(self, posts: Sequence[Matchable]) -> Iterator[tuple[int, str, list[Span]]]:
        """Yield (post index, keyword name, target spans) for each match, in post order."""
        for index, query, spans in self._query_set.find_matches(self._apply_languages(posts)):
            yield index, self._names[query], spans

    def match_events(self, events: Sequence[Event]) -> Batch:
        posts, batch = _split_events(events)
        names, hashes = self._names, self._query_hashes
        matches = self._query_set.find_matches(self._apply_languages(posts))
        batch.mentions = [
            Mention(posts[index], names[query], spans, False, hashes[query])
            for index, query, spans in matches
        ]
        # An edit also removes the earlier version from the keywords that it no longer matches.
        edits: dict[int, set[str]] = {i: set() for i, post in enumerate(posts) if post.revision}
        for index, query, _ in matches if edits else ():
            if index in edits:
                edits[index].add(names[query])
        for index, matched in edits.items():
            if len(matched) < len(names):
                post = posts[index]
                missed = None if self._covers_tracked else [n for n in names if n not in matched]
                removal = Removal(post.platform, post.id, post.revision, missed)
                removal.version_ids, removal.project = post.version_ids, self._project
                batch.removals.append(removal)
        return batch

    def list_tag_suggestions(self) -> list[TagSuggestion]:
        """Return each keyword's most frequent unmatched tags. Needs `count_unmatched_tags`."""
        return [
            suggestion
            for index, counts in sorted(self._tag_counts.items())
            for suggestion in rank_tag_suggestions(self._keywords[index], counts)
        ]

    def _count_tag(self, query: int, tag: str) -> None:
        if len(tag) <= MAX_TAG_LENGTH:
            self._tag_counts[query][normalize("NFKC", tag)] += 1

    def _apply_languages(self, posts: Sequence[Matchable]) -> Sequence[Matchable]:
        if self._resolve_languages is None or not posts:
            return posts
        languages = self._resolve_languages([p.text for p in posts], [p.lang for p in posts])
        return [
            _ResolvedPost(post.text, post.author, language, post.is_repost)
            for post, language in zip(posts, languages, strict=True)
        ]


class FixedKeywordMatcher:
    """Assigns every post to one keyword, for archives that were collected by keyword."""

    def __init__(self, name: str) -> None:
        self._name = name

    def match_events(self, events: Sequence[Event]) -> Batch:
        posts, batch = _split_events(events)
        name_spans = find_name_spans([post.text for post in posts], self._name)
        batch.mentions = [
            Mention(post, self._name, spans, True)
            for post, spans in zip(posts, name_spans, strict=True)
        ]
        return batch


def compute_query_hash(keyword: Keyword) -> int:
    """Return the `Mention.query_hash` for matches of `keyword`. It is never 0."""
    return crc32((keyword.query or "").encode(errors="surrogatepass")) + 1


def _split_events(events: Sequence[Event]) -> tuple[list[Post], Batch]:
    """Return the posts, and a batch that contains the removals."""
    posts = [event for event in events if type(event) is Post]
    if len(posts) == len(events):
        return posts, Batch()
    return posts, Batch(
        removals=[event for event in events if type(event) is Removal],
        account_removals=[event for event in events if type(event) is AccountRemoval],
    )
