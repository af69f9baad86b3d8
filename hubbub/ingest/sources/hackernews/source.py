"""Polls Hacker News search for each keyword, and matches the results locally."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from cachetools import LRUCache

from hubbub.coverage import DEFAULT_COVERAGE_LAG, CoverageInterval
from hubbub.ingest.sources.base import (
    KeywordSnapshot,
    Source,
    SourceContext,
)
from hubbub.ingest.sources.hackernews.client import HackerNewsClient, InvalidSearchError
from hubbub.ingest.sources.hackernews.items import decode_hit, decode_item
from hubbub.ingest.sources.hackernews.settings import HackerNewsSettings
from hubbub.ingest.sources.history import HISTORY_DURATION, HistoryLoader, SearchPage
from hubbub.ingest.sources.refresh import run_refreshes
from hubbub.ingest.sources.search_terms import SearchTerm, get_search_terms
from hubbub.ingest.sources.state_store import SourceStateStore
from hubbub.posts import Event, Keyword, Post
from hubbub.time_parsing import from_microseconds, to_microseconds

# Items are indexed some minutes after they are posted.
POLL_OVERLAP = timedelta(minutes=15)
MAX_HISTORY_PAGES = 100
# Authors can edit or delete for two hours, and votes have mostly ended after a day.
REFRESH_AGES = (timedelta(hours=2, minutes=15), timedelta(days=1))
ITEM_INTERVAL_SECONDS = 0.2
HIT_CACHE_SIZE = 20_000


class HackerNewsSource(Source[HackerNewsSettings]):
    settings_class = HackerNewsSettings

    def __init__(self, context: SourceContext, settings: HackerNewsSettings) -> None:
        super().__init__(context, settings)
        self._client = HackerNewsClient(context, settings)
        # By "covered until <keyword>", in microseconds.
        self._cursors: dict[str, str] = {}
        self._started_names: set[str] = set()
        # Polls overlap. By id: a hash of the hit as last delivered, and a hash of its text.
        self._hit_hashes: LRUCache[str, int] = LRUCache(HIT_CACHE_SIZE)
        self._text_hashes: LRUCache[str, int] = LRUCache(HIT_CACHE_SIZE)
        self._keywords = context.keywords

    @classmethod
    def is_configured(cls, settings: HackerNewsSettings, state_store: SourceStateStore) -> bool:
        return settings.url is not None

    def get_background_tasks(self) -> Mapping[str, Callable[[], None]]:
        history = HistoryLoader(
            self.context,
            self._search_history,
            MAX_HISTORY_PAGES,
            share=1,
            is_live=lambda keyword: keyword.name in self._started_names,
        )
        refresh = partial(run_refreshes, self.context, REFRESH_AGES, self._refresh_posts)
        return {"history load": history.run, "post refresh": refresh}

    def listen(self) -> None:
        context = self.context
        self._cursors = self._cursors or context.state_store.get_cursors()
        while not context.is_stopping:
            keywords, started_at = context.keywords, time.monotonic()
            self._begin_keywords(keywords)
            errors = [error for k in keywords.keywords if (error := self._poll_keyword(k))]
            if context.is_stopping:
                return
            round_seconds = max(time.monotonic() - started_at, self.settings.poll_seconds)
            context.coverage_lag = DEFAULT_COVERAGE_LAG + timedelta(seconds=2 * int(round_seconds))
            context.set_state("connected", " ".join(errors))
            due_at = started_at + context.scale_interval(self.settings.poll_seconds)
            context.wait_for_next_poll(keywords, due_at, context.wait_tick)

    def _begin_keywords(self, keywords: KeywordSnapshot) -> None:
        if keywords is not self._keywords:
            self._keywords = keywords
            self._hit_hashes.clear()
        now = str(to_microseconds(datetime.now(UTC)))
        names = map(_get_cursor_name, keywords.keywords)
        if new_cursors := {name: now for name in names if name not in self._cursors}:
            self._cursors |= new_cursors
            self.context.deliver(cursors=new_cursors)
            self.context.flush_checkpoint()

    def _poll_keyword(self, keyword: Keyword) -> str | None:
        """Deliver the posts since the keyword's cursor. Returns why it cannot be searched."""
        context, name, end = self.context, _get_cursor_name(keyword), datetime.now(UTC)
        start = max(from_microseconds(int(self._cursors[name])), end - HISTORY_DURATION)
        error = None if (terms := get_search_terms(keyword)) else "it has no whole word"
        try:
            for term in terms:
                for hits, _ in self._client.search_hits(term, start - POLL_OVERLAP):
                    self._deliver_hits(hits)
        except InvalidSearchError as invalid:
            error = str(invalid)
        self._started_names.add(keyword.name)
        if error:
            return f"Cannot search for {keyword.name}: {error}."
        if not context.is_stopping and start < end:
            self._cursors[name] = str(to_microseconds(end))
            coverage = CoverageInterval((keyword.name,), start, end)
            context.deliver(cursors={name: self._cursors[name]}, coverage=[coverage])
        return None

    def _deliver_hits(self, hits: Sequence[Any]) -> None:
        new: list[Event] = []
        changed: list[Event] = []
        for hit in hits:
            fields = hit if isinstance(hit, dict) else {}
            # Without "_highlightResult" and the like, which depend on the query.
            hit_hash = hash(repr([value for key, value in fields.items() if key[:1] != "_"]))
            key = str(fields.get("objectID"))
            if (previous_hash := self._hit_hashes.get(key)) == hit_hash:
                continue
            self._hit_hashes[key] = hit_hash
            for post in self.context.decode_records([hit], decode_hit):
                assert isinstance(post, Post)
                if self._text_hashes.get(key, hash(post.text)) != hash(post.text):
                    _mark_edited(post)
                self._text_hashes[key] = hash(post.text)
                (new if previous_hash is None else changed).append(post)
        self.context.deliver(self._keywords.match_events(new))
        self.context.deliver(self._keywords.match_events(changed), is_update=True)

    def _search_history(
        self, term: SearchTerm, since: datetime, until: datetime
    ) -> Iterator[SearchPage]:
        try:
            for hits, complete_since in self._client.search_hits(term, since, until):
                yield SearchPage(self.context.decode_records(hits, decode_hit), complete_since)
        except InvalidSearchError:  # the status already reports it
            yield SearchPage([], complete_since=until)

    def _refresh_posts(self, texts: Mapping[str, str]) -> None:
        """Search omits deleted items without notice, so the item API is asked."""
        context = self.context
        for item_id, stored_text in texts.items():
            if not context.sleep(ITEM_INTERVAL_SECONDS):
                return
            if item_id.isdecimal() and (item := self._client.fetch_item(item_id)):
                events = context.decode_records([item], partial(decode_item, item_id))
                for event in events:
                    if isinstance(event, Post) and event.text != stored_text:
                        _mark_edited(event)
                context.deliver(context.keywords.match_events(events), is_update=True)


def _get_cursor_name(keyword: Keyword) -> str:
    return f"covered until {keyword.name}"


def _mark_edited(post: Post) -> None:
    """Hacker News has no edit time, so the time of detection orders the versions."""
    post.revision = to_microseconds(datetime.now(UTC))
