"""Routes that the dashboard polls for changes and for the state of the stream."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter

from hubbub.services import models, projects, sources, status, trends
from hubbub.web.dependencies import AuthenticatorDependency, ContextDependency

router = APIRouter(tags=["status"])

DEAD_LETTER_COUNT = 10


@dataclass(frozen=True)
class ChangeStatus:
    mark: str
    keywords: list[trends.KeywordSpan]
    sources: list[dict[str, Any]]
    projects: list[projects.Project]
    platforms: dict[str, str]  # display names
    token_required: bool


@dataclass(frozen=True)
class SystemStatus:
    stream: status.Status
    kafka_topic: str | None
    latest_rejected: list[status.DeadLetter]
    selected_models: list[models.SelectedModel]
    default_model: str  # for the languages that have no selected model
    token_required: bool


@router.get("/pulse", name="pulse")
def get_change_status(
    context: ContextDependency, authenticator: AuthenticatorDependency
) -> ChangeStatus:
    """Cheap enough to poll. `mark` changes whenever anything is stored."""
    return ChangeStatus(
        trends.get_change_token(context),
        trends.list_keyword_spans(context),
        status.list_source_statuses(context),
        projects.list_projects(context),
        sources.get_platform_names(),
        authenticator.is_token_required,
    )


@router.get("/status")
def get_status(context: ContextDependency, authenticator: AuthenticatorDependency) -> SystemStatus:
    """What `hubbub status` shows, and the models in use."""
    kafka = context.settings.kafka
    return SystemStatus(
        status.get_status(context),
        kafka.topic if kafka else None,
        status.list_dead_letters(context, DEAD_LETTER_COUNT),
        models.list_selected_models(context),
        models.DEFAULT_MODEL,
        authenticator.is_token_required,
    )
