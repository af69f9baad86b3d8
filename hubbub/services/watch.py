"""Runs the live sources until the caller stops them."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from hubbub.errors import InvalidInputError, NotFoundError
from hubbub.ingest.sources.registry import SOURCE_NAMES, load_source_classes
from hubbub.ingest.sources.rss.addresses import validate_feed_url
from hubbub.ingest.sources.rss.settings import RssSettings
from hubbub.ingest.sources.timing import Timing
from hubbub.models.inference import score_texts
from hubbub.posts import Keyword
from hubbub.services.context import Context
from hubbub.services.keywords import track_keyword, validate_keyword
from hubbub.settings import SettingsGroup
from hubbub.storage.keywords import get_tracked_keywords
from hubbub.storage.projects import get_project_keywords
from hubbub.storage.source_state import SourceHeartbeat, get_source_statuses
from hubbub.stream.live.runner import LiveRunner, RunnerConfig, SourceConfig, build_heartbeat
from hubbub.stream.model_resolver import ModelResolver
from hubbub.stream.sinks import open_sink
from hubbub.time_parsing import parse_datetime

__all__ = ["SourceHeartbeat", "Timing", "WatchRequest", "WatchSession", "open_watch", "run_watch"]

MAX_SINCE_AGE = timedelta(days=7)


@dataclass(frozen=True)
class WatchRequest:
    keywords: Sequence[str] = ()  # to track first, in addition to those already tracked
    sources: Sequence[str] = ()  # none means every source that is configured
    since: datetime | str | None = None
    project: str | None = None  # watch only its keywords, and add `keywords` to it
    feeds: Sequence[str] = ()  # for this run, in addition to the saved and configured ones
    # For example XSettings(bearer_token=...). Any other group is read from the environment.
    source_settings: Sequence[SettingsGroup] = ()
    timing: Timing = field(default_factory=Timing)


class WatchSession:
    """Every method except `run` may be called from any thread."""

    def __init__(self, context: Context, runner: LiveRunner) -> None:
        self._context, self._runner = context, runner

    def run(self) -> None:
        """Block until the stop event is set. Raises `HubbubError` if every source fails."""
        self._runner.run()

    def get_heartbeats(self) -> list[SourceHeartbeat]:
        """Return each source's current state and counts, without a database query."""
        return [build_heartbeat(context) for context in self._runner.contexts]

    def get_billed_statuses(self) -> list[dict[str, Any]]:
        """Return the stored status, with today's spending, of each source that has a budget."""
        names = {context.name for context in self._runner.contexts if context.daily_cap}
        statuses = get_source_statuses(self._context.database) if names else []
        return [status for status in statuses if status["source"] in names]

    def get_recent_totals(self, duration: timedelta) -> list[dict[str, Any]]:
        """Return each watched keyword's report row for the last `duration`, largest first."""
        # Imported here because only a terminal shows totals.
        from hubbub.services.filters import build_mention_filter
        from hubbub.services.reports import get_report

        if not (names := self._runner.keywords.names):
            return []
        mention_filter = build_mention_filter(names, since=datetime.now(UTC) - duration)
        rows = get_report(self._context, mention_filter, count_authors=False).rows
        return sorted((row for row in rows if row["segment"] == "all"), key=lambda r: -r["posts"])


def run_watch(context: Context, request: WatchRequest, stop_event: threading.Event) -> None:
    """Store matching live posts until `stop_event` is set."""
    with open_watch(context, request, stop_event) as session:
        session.run()


@contextmanager
def open_watch(
    context: Context, request: WatchRequest, stop_event: threading.Event
) -> Iterator[WatchSession]:
    """Validate `request`, track its keywords and prepare the sources, without connecting them."""
    sources, since = _configure_sources(request), _parse_since(request.since)
    for keyword in [validate_keyword(name) for name in request.keywords]:
        track_keyword(context, keyword.name, project=request.project)
    _load_keywords(context, request.project, must_exist=True)
    load_keywords = partial(_load_keywords, context, request.project)
    config = RunnerConfig(sources, load_keywords, since, request.project, request.timing)
    with open_sink(context.settings, context.database, live=True) as sink:
        runner = LiveRunner(context.database, sink, config, stop_event)
        if not context.settings.kafka:
            _preload_models(context)
        yield WatchSession(context, runner)


def _configure_sources(request: WatchRequest) -> dict[str, SourceConfig]:
    given = {type(settings): settings for settings in request.source_settings}
    names = list(request.sources or SOURCE_NAMES)
    if request.feeds:
        names.append("rss")
        rss = given.get(RssSettings) or RssSettings()
        assert isinstance(rss, RssSettings)
        feeds = (*rss.feeds, *map(validate_feed_url, request.feeds))
        given[RssSettings] = rss.model_copy(update={"feeds": feeds})
    return {
        name: SourceConfig(
            source_class,
            given.get(source_class.settings_class) or source_class.settings_class(),
            is_required=bool(request.sources),
        )
        for name, source_class in load_source_classes(names).items()
    }


def _parse_since(value: datetime | str | None) -> datetime | None:
    earliest = datetime.now(UTC) - MAX_SINCE_AGE
    since = parse_datetime(value) if isinstance(value, str) else value
    if since and not since.tzinfo:
        since = since.replace(tzinfo=UTC)
    if since and not earliest <= since <= datetime.now(UTC):
        raise InvalidInputError(
            f"since={value} is not within the last 7 days. Replay an archive for older posts."
        )
    return since


def _load_keywords(
    context: Context, project: str | None, must_exist: bool = False
) -> list[Keyword]:
    if project is None:
        return get_tracked_keywords(context.database)
    try:
        with context.database.transaction() as connection:
            return get_project_keywords(connection, project, tracked_only=True)
    except NotFoundError:  # a project ends with its last keyword, and returns with the next
        if must_exist:
            raise
        return []


def _preload_models(context: Context) -> None:
    """Load the weights now, so that the first posts do not wait for that."""
    texts = {"en": "Not bad, I suppose", "de": "Na ja, geht so", "ru": "Ну, так себе"}
    models = ModelResolver(context.database, context.settings.home).resolve_models()
    score_texts(list(texts.values()), list(texts), models)
