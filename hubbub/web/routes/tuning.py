"""Routes that tune a keyword, and remove its tuning."""

from collections.abc import Callable

from fastapi import APIRouter
from pydantic import BaseModel, Field

from hubbub.errors import ConflictError
from hubbub.rendering.tuning import describe_reset, describe_tuning
from hubbub.services import tuning
from hubbub.services.context import Context
from hubbub.web.dependencies import ContextDependency, JobRunnerDependency, Text
from hubbub.web.jobs import JobRunner, JobStatus, ProgressCallback

router = APIRouter(tags=["models"])


class TuningRequest(BaseModel):
    keyword: Text


class TuningState(BaseModel):
    stored: tuning.StoredTuning | None = Field(description="Null if the keyword is not tuned.")
    description: list[str]


@router.get("/tuning")
def get_tuning(context: ContextDependency, keyword: Text) -> TuningState:
    """The keyword's tuning, with its cross-validated results."""
    stored = tuning.get_stored_tuning(context, keyword)
    return TuningState(stored=stored, description=describe_tuning(stored.result) if stored else [])


@router.post("/tuning", status_code=202)
def start_tuning(
    context: ContextDependency, jobs: JobRunnerDependency, request: TuningRequest
) -> JobStatus[list[str]]:
    """Start `hubbub tune` in the background. The result describes the outcome."""

    def tune_keyword(progress: ProgressCallback) -> list[str]:
        return describe_tuning(tuning.tune_keyword(context, request.keyword, progress))

    return _start_job(context, jobs, request.keyword, tune_keyword)


@router.post("/tuning/reset", status_code=202)
def start_reset(
    context: ContextDependency, jobs: JobRunnerDependency, request: TuningRequest
) -> JobStatus[list[str]]:
    """Start `hubbub tune --reset` in the background."""

    def reset_tuning(progress: ProgressCallback) -> list[str]:
        rescored_count = tuning.reset_tuning(context, request.keyword, progress)
        return [describe_reset(request.keyword, rescored_count)]

    return _start_job(context, jobs, request.keyword, reset_tuning)


@router.get("/tuning/job")
def get_tuning_job(jobs: JobRunnerDependency, keyword: Text) -> JobStatus[list[str]] | None:
    """The latest tuning or reset that this server started for the keyword, if any."""
    return jobs.get_status(_get_job_key(keyword))


def _get_job_key(keyword: str) -> tuple[str, str]:
    return "tune", keyword.casefold()


def _start_job(
    context: Context,
    jobs: JobRunner,
    keyword: str,
    operation: Callable[[ProgressCallback], list[str]],
) -> JobStatus[list[str]]:
    tuning.get_stored_tuning(context, keyword)  # an unknown keyword is an error of the request
    if (job := jobs.get_status(_get_job_key(keyword))) and job.state == "running":
        raise ConflictError(f"{keyword} is being tuned or reset. Wait until that has finished.")
    return jobs.start_job(_get_job_key(keyword), operation)
