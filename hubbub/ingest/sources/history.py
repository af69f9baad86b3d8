"""Loads a keyword's recent posts from a search service, once for each keyword and query."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import islice

from hubbub.coverage import CoverageInterval
from hubbub.ingest.keyword_matcher import compute_query_hash
from hubbub.ingest.sources.base import KeywordSnapshot, SourceContext
from hubbub.ingest.sources.search_terms import SearchTerm, get_search_terms
from hubbub.posts import Batch, Event, Keyword

HISTORY_DURATION = timedelta(days=30)


@dataclass(frozen=True)
class SearchPage:
    events: list[Event]
    # Every result newer than this has been returned. None on the last page.
    complete_since: datetime | None


# Yields the results for a term between two times, newest first, until the source stops.
type SearchFunction = Callable[[SearchTerm, datetime, datetime], Iterator[SearchPage]]


@dataclass(frozen=True)
class HistoryLoader:
    """A background task. Its time is recorded in the coverage state `history`."""

    context: SourceContext
    search: SearchFunction
    max_pages_per_keyword: int
    # 1 if search finds what the live source does. 0 keeps history out of the alert baselines.
    share: float
    # Whether live coverage of a keyword has begun, so that no gap is left after the history.
    is_live: Callable[[Keyword], bool]
    # The end of each unfinished load, so that a retry covers the same range.
    _end_times: dict[str, datetime] = field(default_factory=dict, init=False)

    def run(self) -> None:
        context, loaded_snapshot = self.context, None
        while context.wait_tick():
            keywords = context.keywords
            if keywords is not loaded_snapshot and all(map(self.is_live, keywords.keywords)):
                self._load_new_keywords(keywords)
                loaded_snapshot = keywords

    def _load_new_keywords(self, keywords: KeywordSnapshot) -> None:
        context = self.context
        markers, keyword_ids = (
            context.state_store.get_values(),
            context.state_store.get_keyword_ids(),
        )
        for keyword in keywords.keywords:
            # By id, so that a keyword that is purged and tracked again is loaded again.
            name, marker = (
                f"history {keyword_ids.get(keyword.name)}",
                str(compute_query_hash(keyword)),
            )
            if context.is_stopping or context.keywords is not keywords:
                return
            if markers.get(name) != marker and (terms := get_search_terms(keyword)):
                self._load_keyword(keywords, keyword.name, terms, {name: marker})

    def _load_keyword(
        self, keywords: KeywordSnapshot, name: str, terms: list[SearchTerm], marker: dict[str, str]
    ) -> None:
        context, until = self.context, self._end_times.setdefault(name, datetime.now(UTC))
        since = complete_since = until - HISTORY_DURATION
        # Saved before the posts, because this state keeps them from raising alerts.
        context.deliver(coverage=[CoverageInterval((name,), since, until, "history", 0)])
        context.flush_checkpoint()
        post_ids: set[str] = set()
        max_pages_per_term = max(self.max_pages_per_keyword // len(terms), 1)
        for term in terms:
            page = None
            for page in islice(self.search(term, since, until), max_pages_per_term):
                mentions = keywords.match_events(page.events).mentions
                new = {
                    m.post.id: m
                    for m in mentions
                    if m.keyword == name and m.post.id not in post_ids
                }
                post_ids.update(new)
                context.deliver(Batch(list(new.values())))
            if page and page.complete_since:  # the search was cut short
                complete_since = max(complete_since, min(page.complete_since, until))
        if context.is_stopping:
            return
        coverage = CoverageInterval((name,), complete_since, until, "history", self.share)
        context.deliver(values=marker, coverage=[coverage])
        del self._end_times[name]
        context.flush_checkpoint()
        context.log_message(
            f"Loaded {len(post_ids):,} posts of {name} since {complete_since:%Y-%m-%d %H:%M} UTC."
        )
