"""Stores posts from archives, from an iterable or from a data frame."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from hubbub.analytics.alerts.updates import update_alerts
from hubbub.errors import InvalidInputError
from hubbub.fileio.discovery import get_input_size
from hubbub.ingest.archives.chunking import EventChunk
from hubbub.ingest.archives.in_memory import read_posts
from hubbub.ingest.archives.observer import FileMapping, RecordingObserver
from hubbub.ingest.archives.options import ArchiveOptions, build_archive_options
from hubbub.ingest.archives.pacing import pace_events
from hubbub.ingest.archives.reader import read_archives
from hubbub.ingest.keyword_matcher import FixedKeywordMatcher
from hubbub.ingest.tag_suggestions import TagSuggestion
from hubbub.posts import Keyword, Post, Rejected
from hubbub.services.context import Context
from hubbub.services.keywords import track_keyword, validate_keyword
from hubbub.services.projects import add_to_project
from hubbub.storage import keywords as keyword_storage
from hubbub.storage.identities import has_legacy_rows
from hubbub.storage.projects import get_project_keywords
from hubbub.storage.tag_suggestions import save_tag_suggestions
from hubbub.stream.reloading_matcher import ReloadingMatcher
from hubbub.stream.replay import ReplayCounts, ReplayObserver, replay_chunks
from hubbub.stream.sinks import open_sink

__all__ = [
    "ArchiveOptions",
    "FileMapping",
    "IncompleteReplayError",
    "NoKeywordsError",
    "ReplayCounts",
    "ReplayObserver",
    "ReplayOptions",
    "ReplayResult",
    "build_archive_options",
    "ingest_posts",
    "replay_archives",
    "validate_paths",
]

MAX_SUGGESTION_WARNINGS, MAX_TAGS_PER_WARNING = 10, 5


@dataclass(frozen=True)
class ReplayOptions:
    """With neither `keywords` nor `as_keyword`, posts are matched against the tracked keywords."""

    keywords: Sequence[str] = ()  # tracked, then matched
    as_keyword: str | None = None  # receives every post, matching or not
    project: str | None = None  # receives the keywords above; otherwise limits the tracked ones
    model: str | None = None  # overrides the selected model
    speed: float | None = None  # paces posts at this multiple of real time
    wait: bool = False  # in Kafka mode, return only when the posts are stored
    notify: bool = False  # send the alerts that the posts raise to the webhook

    def __post_init__(self) -> None:
        if isinstance(self.keywords, str):
            object.__setattr__(self, "keywords", [self.keywords])
        if self.keywords and self.as_keyword is not None:
            raise InvalidInputError("keywords and as_keyword are mutually exclusive.")


@dataclass(frozen=True)
class ReplayResult:
    read_count: int  # posts
    matched_count: int  # mentions: a post counts once for each keyword
    rejected_count: int
    # In Kafka mode the workers store the mentions, and these three are None.
    inserted_count: int | None
    duplicate_count: int | None
    deleted_count: int | None
    rejections: list[Rejected]  # the first few
    mappings: list[FileMapping]  # one for each distinct layout
    warnings: list[str]
    storage_summary: str  # such as "3 new, 1 already stored"
    tag_suggestions: list[TagSuggestion]  # unmatched hashtags and handles that contain a name


class NoKeywordsError(InvalidInputError):
    """There is no keyword to match posts against."""


class IncompleteReplayError(InvalidInputError):
    """Some input could not be read. The rest was stored, and is counted in `result`."""

    def __init__(self, message: str, result: ReplayResult) -> None:
        super().__init__(message)
        self.result = result


def validate_paths(paths: str | Path | Iterable[str | Path]) -> list[str | Path]:
    """Return `paths` as a list. Raises InvalidInputError if one cannot be opened."""
    paths = [paths] if isinstance(paths, str | Path) else list(paths)
    for path in paths:
        get_input_size(path)
    return paths


def replay_archives(
    context: Context,
    paths: str | Path | Iterable[str | Path],
    options: ReplayOptions | None = None,
    archive_options: ArchiveOptions | None = None,
    observer: ReplayObserver | None = None,
) -> ReplayResult:
    """Read, match, score and store the posts in `paths`: files, directories, or "-" for stdin.

    Raises IncompleteReplayError, after storing everything else, if a path holds no posts.
    """
    valid_paths = validate_paths(paths)
    read_options = replace(
        archive_options or ArchiveOptions(),
        add_legacy_identities=context.database.run_with_retry(
            lambda: has_legacy_rows(context.database)
        ),
    )
    recorder = RecordingObserver(observer)
    chunks = read_archives(valid_paths, read_options, recorder)
    return _store_chunks(context, chunks, options or ReplayOptions(), recorder, observer)


def ingest_posts(
    context: Context,
    posts: Iterable[Post] | Any,
    options: ReplayOptions | None = None,
    archive_options: ArchiveOptions | None = None,
    observer: ReplayObserver | None = None,
) -> ReplayResult:
    """Validate, match, score and store `posts`: Post objects, or a Polars or pandas frame.

    A frame's columns are mapped as a table's are. An invalid post is counted as rejected. If the
    iterable raises, the posts that it has already yielded are stored first.
    """
    recorder = RecordingObserver(observer)
    chunks = read_posts(posts, archive_options or ArchiveOptions(), recorder)
    return _store_chunks(context, chunks, options or ReplayOptions(), recorder, observer)


def _store_chunks(
    context: Context,
    chunks: Iterator[EventChunk],
    options: ReplayOptions,
    recorder: RecordingObserver,
    observer: ReplayObserver | None,
) -> ReplayResult:
    settings, database = context.settings, context.database
    counts = ReplayCounts()
    read_errors: list[Exception] = []
    if options.speed is not None:
        chunks = pace_events(chunks, options.speed)
    with open_sink(settings, database, options.model, live=options.notify) as sink:
        matcher = _create_matcher(context, options)
        chunks = _stop_on_error(chunks, read_errors.append)
        replay_chunks(chunks, matcher.match_events, sink, counts, observer or ReplayObserver())
        sink.flush()
        if options.wait:
            sink.wait_until_stored()
    if options.wait or not settings.kafka:
        database.run_with_retry(lambda: update_alerts(database, options.notify))
    if counts.read_count and not counts.matched_count:
        recorder.on_warning(
            f"None of the {counts.read_count:,} posts matched a keyword. "
            "Check the keywords and the text column.",
            is_essential=True,
        )
    suggestions = _report_tag_suggestions(context, matcher, recorder)
    written = sink.get_write_result()
    result = ReplayResult(
        read_count=counts.read_count,
        matched_count=counts.matched_count,
        rejected_count=counts.rejected_count + (written.rejected_count if written else 0),
        inserted_count=written.inserted_count if written else None,
        duplicate_count=written.duplicate_count if written else None,
        deleted_count=written.deleted_count if written else None,
        rejections=counts.rejections,
        mappings=recorder.mappings,
        warnings=recorder.warnings,
        storage_summary=sink.format_summary(),
        tag_suggestions=suggestions,
    )
    for error in read_errors:
        if isinstance(error, InvalidInputError):
            raise IncompleteReplayError(str(error), result) from error
        raise error
    return result


def _stop_on_error(
    chunks: Iterator[EventChunk], on_error: Callable[[Exception], object]
) -> Iterator[EventChunk]:
    try:
        yield from chunks
    except Exception as error:
        on_error(error)


def _create_matcher(
    context: Context, options: ReplayOptions
) -> ReloadingMatcher | FixedKeywordMatcher:
    if options.as_keyword is not None:
        name = keyword_storage.normalize_keyword_name(options.as_keyword)
        keyword_storage.register_keywords(context.database, [name])
        if options.project is not None:
            add_to_project(context, options.project, name)
        return FixedKeywordMatcher(name)
    valid_names = [validate_keyword(name).name for name in options.keywords]  # before tracking any
    names = {track_keyword(context, n, project=options.project).keyword.name for n in valid_names}

    def load_keywords() -> list[Keyword]:
        if options.project is not None and not names:
            with context.database.transaction() as connection:
                return get_project_keywords(connection, options.project, tracked_only=True)
        tracked = keyword_storage.get_tracked_keywords(context.database)
        return [keyword for keyword in tracked if not names or keyword.name in names]

    matcher = ReloadingMatcher(load_keywords, covers_tracked=not names, project=options.project)
    if not matcher.keywords:
        raise NoKeywordsError(
            "No keyword is tracked. Track one, or name a keyword that receives every post."
        )
    return matcher


def _report_tag_suggestions(
    context: Context, matcher: ReloadingMatcher | FixedKeywordMatcher, recorder: RecordingObserver
) -> list[TagSuggestion]:
    """Store the suggestions for the keyword editor, and warn about the most frequent."""
    if isinstance(matcher, FixedKeywordMatcher) or not (found := matcher.list_tag_suggestions()):
        return []
    context.database.run_with_retry(lambda: save_tag_suggestions(context.database, found))
    groups = [list(group) for _, group in groupby(found, key=lambda suggestion: suggestion.keyword)]
    for group in sorted(groups, key=lambda group: -group[0].post_count)[:MAX_SUGGESTION_WARNINGS]:
        tags = ", ".join(f"{tag} ({count:,})" for _, tag, count in group[:MAX_TAGS_PER_WARNING])
        recorder.on_warning(
            f"Posts with {tags} did not match {group[0].keyword}. "
            "If those stand for it, add them to its query with OR, and replay again.",
            is_essential=True,
        )
    return found
