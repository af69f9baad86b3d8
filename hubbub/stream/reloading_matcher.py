"""A matcher that follows keyword changes during a long replay."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from hubbub.errors import DatabaseUnavailableError, NotFoundError
from hubbub.ingest.keyword_matcher import KeywordMatcher
from hubbub.ingest.tag_suggestions import TagSuggestion
from hubbub.models.language_detection import resolve_languages
from hubbub.posts import Batch, Event, Keyword

MIN_RELOAD_INTERVAL_SECONDS = 0.1
MAX_RELOAD_TIME_SHARE = 0.01  # a slow reload, as of many keywords, lengthens the interval


class ReloadingMatcher:
    def __init__(
        self,
        load_keywords: Callable[[], list[Keyword]],
        covers_tracked: bool,
        project: str | None = None,
    ) -> None:
        """`covers_tracked` and `project` are passed to KeywordMatcher."""
        self._load_keywords, self._covers_tracked = load_keywords, covers_tracked
        self._project = project
        self._reload_at = 0.0
        self._set_keywords(load_keywords())

    def match_events(self, events: Sequence[Event]) -> Batch:
        if (started_at := time.monotonic()) >= self._reload_at:
            keywords = self.keywords
            # Kafka mode publishes through an outage, and a project can be removed meanwhile.
            with suppress(DatabaseUnavailableError, NotFoundError):
                keywords = self._load_keywords()
            interval = (time.monotonic() - started_at) / MAX_RELOAD_TIME_SHARE
            self._reload_at = started_at + min(max(interval, MIN_RELOAD_INTERVAL_SECONDS), 60)
            if keywords != self.keywords:
                self._set_keywords(keywords)
        return self._matcher.match_events(events)

    def list_tag_suggestions(self) -> list[TagSuggestion]:
        """Return the suggestions from the posts since the keywords last changed."""
        return self._matcher.list_tag_suggestions()

    def _set_keywords(self, keywords: list[Keyword]) -> None:
        self.keywords = keywords
        self._matcher = KeywordMatcher(
            keywords,
            resolve_languages,
            count_unmatched_tags=True,
            covers_tracked=self._covers_tracked,
            project=self._project,
        )
