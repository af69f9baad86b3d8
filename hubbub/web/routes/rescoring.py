"""Routes that rescore stored mentions with the models now in use."""

from functools import partial

from fastapi import APIRouter

from hubbub.services import models, trends
from hubbub.services.filters import MentionFilter
from hubbub.web.dependencies import ContextDependency, JobRunnerDependency, KeywordsFilter
from hubbub.web.jobs import JobStatus

router = APIRouter(tags=["models"])


def _get_job_key(mention_filter: MentionFilter) -> tuple[str | None, ...]:
    return "rescore", mention_filter.project, *sorted(mention_filter.keywords)


@router.post("/rescore", status_code=202)
def start_rescoring(
    context: ContextDependency, jobs: JobRunnerDependency, mention_filter: KeywordsFilter
) -> JobStatus[int]:
    """Start `hubbub reclassify` in the background. The result is the number of mentions."""
    trends.list_keyword_spans(context, mention_filter)  # an unknown name is an error of the request
    rescore = partial(models.reclassify_mentions, context, mention_filter, None)
    return jobs.start_job(_get_job_key(mention_filter), rescore)


@router.get("/rescore")
def get_rescoring_status(
    jobs: JobRunnerDependency, mention_filter: KeywordsFilter
) -> JobStatus[int] | None:
    """The latest job that this server started for these keywords, if any."""
    return jobs.get_status(_get_job_key(mention_filter))
