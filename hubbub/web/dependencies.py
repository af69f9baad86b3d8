"""FastAPI dependencies: the application's state, and the filters that routes share."""

from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Query, Request
from pydantic import StringConstraints

from hubbub.services.context import Context
from hubbub.services.filters import MentionFilter, build_mention_filter
from hubbub.web.auth import Authenticator
from hubbub.web.jobs import JobRunner

# Postgres cannot store NUL. Validating a pattern also rejects unpaired surrogates.
Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$", max_length=10_000)]
Offset = Annotated[int, Query(ge=0, le=10**9, description="The number of items to skip.")]


async def _get_context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


async def _get_authenticator(request: Request) -> Authenticator:
    authenticator: Authenticator = request.app.state.authenticator
    return authenticator


async def _get_job_runner(request: Request) -> JobRunner:
    job_runner: JobRunner = request.app.state.job_runner
    return job_runner


JobRunnerDependency = Annotated[JobRunner, Depends(_get_job_runner)]
ContextDependency = Annotated[Context, Depends(_get_context)]
AuthenticatorDependency = Annotated[Authenticator, Depends(_get_authenticator)]


async def _parse_period_filter(
    since: Annotated[
        Text | None, Query(description="An ISO date or time, or an age such as 7d.")
    ] = None,
    until: Annotated[Text | None, Query(description="The exclusive end of the period.")] = None,
    tz: Annotated[Text, Query(description="A time zone, such as Europe/Berlin.")] = "UTC",
    reposts: Annotated[bool, Query(description="Whether reposts count.")] = True,
    project: Annotated[Text | None, Query(description="Only this project's keywords.")] = None,
) -> MentionFilter:
    return build_mention_filter(None, since, until, tz, reposts=reposts, project=project or None)


PeriodFilter = Annotated[MentionFilter, Depends(_parse_period_filter)]


async def _parse_subset_filter(
    period: PeriodFilter,
    search: Annotated[Text | None, Query(description="Only posts that match this query.")] = None,
    theme: Annotated[Text | None, Query(description="Only posts of this theme.")] = None,
) -> MentionFilter:
    return replace(period, search=search, theme=theme or None)


SubsetFilter = Annotated[MentionFilter, Depends(_parse_subset_filter)]


async def _parse_keyword_filter(keyword: Text, subset: SubsetFilter) -> MentionFilter:
    return replace(subset, keywords=(keyword,))


async def _parse_keywords_filter(
    subset: SubsetFilter,
    keyword: Annotated[
        list[Text] | None, Query(description="Repeat for several. Default: all.")
    ] = None,
) -> MentionFilter:
    return replace(subset, keywords=tuple(keyword or ()))


KeywordFilter = Annotated[MentionFilter, Depends(_parse_keyword_filter)]
KeywordsFilter = Annotated[MentionFilter, Depends(_parse_keywords_filter)]
