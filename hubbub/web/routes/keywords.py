"""Routes that list, track and preview keywords, and group them in projects."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from hubbub.services import keywords, projects, query_preview, trends
from hubbub.web.dependencies import ContextDependency, Text

router = APIRouter(tags=["keywords"])


class KeywordName(BaseModel):
    name: Text


class KeywordDefinition(KeywordName):
    query: Text | None = Field(None, description="Empty matches the name; null keeps the old one.")


class TrackRequest(KeywordDefinition):
    expected_query: Text | None = Field(
        None, description="Respond with 409 unless this is the stored query. Empty expects none."
    )
    project: Text | None = Field(None, description="Also add the keyword to this project.")
    rematch: bool = Field(False, description="Exclude the stored mentions that do not match.")


class PreviewRequest(KeywordDefinition):
    examples: Annotated[list[Text], Field(max_length=20)] = []


class ProjectMembership(BaseModel):
    project: Text
    keyword: Text


@router.get("/keywords")
def list_keywords(context: ContextDependency) -> list[trends.KeywordSpan]:
    """Every keyword, tracked or not, with the times of its first and last post."""
    return trends.list_keyword_spans(context)


@router.post("/keywords", name="track")
def track_keyword(context: ContextDependency, request: TrackRequest) -> KeywordDefinition:
    """Track a keyword or change its query, as `hubbub track` does. No post is deleted."""
    keyword = keywords.track_keyword(context, **request.model_dump()).keyword
    return KeywordDefinition(name=keyword.name, query=keyword.query)


@router.post("/keywords/untrack", name="untrack", status_code=204)
def untrack_keyword(context: ContextDependency, keyword: KeywordName) -> None:
    """Stop collecting posts for a keyword. Stored posts are kept."""
    keywords.untrack_keyword(context, keyword.name)


@router.post("/keywords/preview")
def preview_query(
    context: ContextDependency, request: PreviewRequest
) -> query_preview.QueryPreview:
    """Run a query on the latest stored posts and on example texts. Changes nothing."""
    return query_preview.preview_query(context, request.name, request.query, request.examples)


@router.post("/keywords/rematch/preview")
def preview_rematch(
    context: ContextDependency, keyword: KeywordDefinition
) -> keywords.RematchResult:
    """Count the stored mentions that a query would exclude and restore. Changes nothing."""
    return keywords.preview_rematch(context, keyword.name, keyword.query)


@router.get("/projects")
def list_projects(context: ContextDependency) -> list[projects.Project]:
    """Every project with its keywords."""
    return projects.list_projects(context)


@router.post("/projects/remove", status_code=204)
def remove_from_project(context: ContextDependency, membership: ProjectMembership) -> None:
    """Remove a keyword from a project. It stays tracked."""
    projects.remove_from_project(context, membership.project, membership.keyword)
