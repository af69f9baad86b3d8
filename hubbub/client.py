"""The Python API: a `Client` opens a database and delegates each method to a service."""

import weakref
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self, TypedDict, Unpack

from hubbub.errors import ConflictError, InvalidInputError
from hubbub.polars_compat import pl
from hubbub.posts import Correction, Post, Segment, Sentiment
from hubbub.services import (
    alerts,
    exclusions,
    export,
    labeling,
    models,
    projects,
    replay,
    reports,
    sql,
    themes,
    tuning,
)
from hubbub.services import keywords as keyword_service
from hubbub.services.context import Context, open_context
from hubbub.services.filters import MentionFilter, PeriodUnit, build_mention_filter
from hubbub.settings import Settings

type PathArgument = str | PathLike[str]
type Keywords = str | Sequence[str] | None


class PeriodArguments(TypedDict, total=False):
    since: str | datetime | None
    until: str | datetime | None
    tz: str
    project: str | None


class FilterArguments(PeriodArguments, total=False):
    reposts: bool
    search: str | None
    theme: str | None
    sentiment: Sentiment | Literal["unscored"] | None
    segment: Segment | None
    lang: str | None
    platform: str | None
    author: str | None


class IngestArguments(TypedDict, total=False):
    as_keyword: str | None
    project: str | None
    model: str | None
    wait: bool
    notify: bool
    columns: Mapping[str, str | int] | None
    encoding: str | None
    tz: str | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    date: str | datetime | None
    lang: str | None


class Client:
    """A connection to one Hubbub database, which several threads may share.

    With no arguments it uses the HUBBUB_* settings. `home` alone selects the private Postgres in
    that directory, and `database_url` an existing server. Either one also turns off HUBBUB_KAFKA,
    whose workers may write to another database; pass `kafka` to use a broker with them.
    """

    def __init__(
        self,
        home: PathArgument | None = None,
        *,
        database_url: str | None = None,
        kafka: str | None = None,
    ) -> None:
        overrides: dict[str, Any] = {} if home is None else {"home": home}
        if home is not None or database_url is not None:
            overrides |= {"database_url": database_url, "kafka": kafka}
        elif kafka is not None:
            overrides["kafka"] = kafka
        stack = ExitStack()
        self._open_context = stack.enter_context(open_context(Settings(**overrides)))
        # A notebook rarely closes its client, and must not leave a private Postgres running.
        self._finalizer = weakref.finalize(self, stack.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections, and stop the private Postgres unless another process uses it."""
        self._finalizer()

    @property
    def _context(self) -> Context:
        if not self._finalizer.alive:
            raise ConflictError("The client is closed. Create a new hubbub.Client.")
        return self._open_context

    def track_keyword(
        self,
        name: str,
        query: str | None = None,
        *,
        project: str | None = None,
        rematch: bool = False,
    ) -> keyword_service.TrackResult:
        """Track a keyword or change its query. `rematch` applies the query to stored mentions."""
        return keyword_service.track_keyword(
            self._context, name, query, project=project, rematch=rematch
        )

    def untrack_keyword(self, name: str, *, purge: bool = False) -> None:
        """Stop collecting posts for a keyword. `purge` also deletes its mentions."""
        remove = keyword_service.purge_keyword if purge else keyword_service.untrack_keyword
        remove(self._context, name)

    def list_keywords(
        self, *, include_untracked: bool = False, project: str | None = None
    ) -> list[keyword_service.KeywordSummary]:
        """Return the tracked keywords, with their queries and post counts."""
        return keyword_service.list_keywords(self._context, include_untracked, project)

    def list_projects(self) -> list[projects.Project]:
        """Return the projects, with their keywords."""
        return projects.list_projects(self._context)

    def replay_archives(
        self,
        paths: PathArgument | Iterable[PathArgument],
        keywords: Keywords = None,
        **options: Unpack[IngestArguments],
    ) -> replay.ReplayResult:
        """Store the posts in archive files or directories that match `keywords`.

        With neither `keywords` nor `as_keyword`, posts are matched against the tracked keywords.
        """
        path_list = [paths] if isinstance(paths, str | PathLike) else paths
        return replay.replay_archives(
            self._context, map(Path, path_list), *_build_replay_options(keywords, options)
        )

    def ingest_posts(
        self,
        posts: Iterable[Post] | Any,
        keywords: Keywords = None,
        **options: Unpack[IngestArguments],
    ) -> replay.ReplayResult:
        """Like `replay_archives`, for an iterable of `Post`, or a Polars or pandas frame."""
        return replay.ingest_posts(self._context, posts, *_build_replay_options(keywords, options))

    def get_report(
        self,
        keywords: Keywords = None,
        *,
        by: PeriodUnit | None = None,
        exact_authors: bool = False,
        **filters: Unpack[FilterArguments],
    ) -> pl.DataFrame:
        """Return the rows of `hubbub report`: sentiment by keyword and segment."""
        mention_filter = _build_filter(keywords, filters, by=by)
        return reports.get_report_frame(self._context, mention_filter, exact_authors)

    def render_report(self, keywords: Keywords = None, **filters: Unpack[FilterArguments]) -> str:
        """Return the self-contained HTML document of `hubbub report --html`."""
        from hubbub.rendering.html.report import render_report
        from hubbub.services.report_document import build_report_document

        return render_report(build_report_document(self._context, _build_filter(keywords, filters)))

    def get_alerts(
        self,
        keywords: Keywords = None,
        *,
        limit: int | None = None,
        **period: Unpack[PeriodArguments],
    ) -> pl.DataFrame:
        """Return the rows of `hubbub alerts`, newest first."""
        mention_filter = _build_filter(keywords, period, PeriodArguments)
        return alerts.get_alerts_frame(self._context, mention_filter, limit)

    def get_mentions(
        self, keywords: Keywords = None, **filters: Unpack[FilterArguments]
    ) -> pl.DataFrame:
        """Return the matching rows of the `mentions` view, oldest first."""
        return export.get_mentions(self._context, _build_filter(keywords, filters))

    def get_themes(self, keyword: str, **filters: Unpack[FilterArguments]) -> pl.DataFrame:
        """Return the rows of `hubbub themes`, discovering themes first if necessary."""
        return themes.get_themes_frame(self._context, _build_filter(keyword, filters))

    def save_theme(
        self, keyword: str, name: str, *, query: str | None = None, examples: Sequence[str] = ()
    ) -> None:
        """Define a theme by a query, or by a few example texts."""
        themes.save_theme(self._context, keyword, name, query, examples)

    def rename_theme(self, keyword: str, name: str, new_name: str) -> None:
        """Rename a saved or a discovered theme."""
        themes.rename_theme(self._context, keyword, name, new_name)

    def remove_theme(self, keyword: str, name: str) -> None:
        """Remove a saved theme."""
        themes.remove_theme(self._context, keyword, name)

    def run_sql(self, query: str) -> pl.DataFrame:
        """Return the result of one read-only query."""
        return sql.run_sql(self._context, query)

    def correct_post(
        self, keyword: str, post_id: str, correction: Correction, *, platform: str | None = None
    ) -> None:
        """Set a mention's sentiment, exclude it as "irrelevant", or undo either with "reset"."""
        labeling.correct_post(self._context, keyword, platform, post_id, correction)

    def draw_sample(
        self, keyword: str, count: int, **filters: Unpack[FilterArguments]
    ) -> list[labeling.Question]:
        """Return the next `count` unlabelled posts of the keyword's random sample."""
        mention_filter = _build_filter(keyword, filters)
        return labeling.draw_questions(self._context, mention_filter, count, for_sheet=True)

    def record_label(
        self, keyword: str, post: labeling.Question, label: labeling.Answer | None
    ) -> None:
        """Label a post that `draw_sample` returned. None removes its label."""
        labeling.record_label(self._context, keyword, post.platform, post.post_id, label)

    def mute_author(self, keyword: str, author: str) -> int:
        """Exclude an author's past and future mentions. Return the number of past ones."""
        return exclusions.mute_author(self._context, keyword, author)

    def unmute_author(self, keyword: str, author: str) -> int:
        """Undo `mute_author`. Return the number of mentions that are no longer muted."""
        return exclusions.unmute_author(self._context, keyword, author)

    def restore_mention(self, keyword: str, post_id: str, *, platform: str | None = None) -> None:
        """Include an excluded mention again, whatever excluded it."""
        exclusions.restore_mention(self._context, keyword, post_id, platform)

    def tune_keyword(self, keyword: str) -> tuning.TuningResult:
        """Fit the default model and a relevance filter to the keyword's labels, and rescore it."""
        return tuning.tune_keyword(self._context, keyword)

    def reset_tuning(self, keyword: str) -> int | None:
        """Undo `tune_keyword`. Return the number of mentions rescored, or None if not tuned."""
        return tuning.reset_tuning(self._context, keyword)

    def reclassify_mentions(
        self,
        keywords: Keywords = None,
        *,
        model: str | None = None,
        **period: Unpack[PeriodArguments],
    ) -> int:
        """Rescore the mentions that another model scored. Return their number."""
        mention_filter = _build_filter(keywords, period, PeriodArguments)
        return models.reclassify_mentions(self._context, mention_filter, model)


def _validate_argument_names(arguments: Mapping[str, Any], schema: type) -> None:
    """Type checkers enforce a TypedDict, but a notebook has none."""
    expected = schema.__annotations__.keys()
    if unknown := arguments.keys() - expected:
        raise InvalidInputError(
            f"Unknown argument {min(unknown)!r}. Use one of {', '.join(expected)}."
        )


def _build_filter(
    keywords: Keywords, arguments: Mapping[str, Any], schema: type = FilterArguments, **fields: Any
) -> MentionFilter:
    _validate_argument_names(arguments, schema)
    return build_mention_filter(keywords, **arguments, **fields)


def _build_replay_options(
    keywords: Keywords, arguments: Mapping[str, Any]
) -> tuple[replay.ReplayOptions, replay.ArchiveOptions]:
    _validate_argument_names(arguments, IngestArguments)
    archive_arguments: dict[str, Any] = {"wait": True, **arguments}
    replay_arguments: dict[str, Any] = {
        name: archive_arguments.pop(name)
        for name in replay.ReplayOptions.__dataclass_fields__
        if name in archive_arguments
    }
    return (
        replay.ReplayOptions(keywords or (), **replay_arguments),
        replay.build_archive_options(**archive_arguments),
    )
