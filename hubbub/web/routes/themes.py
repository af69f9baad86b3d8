"""Routes that list, save, rename and remove a keyword's themes."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from hubbub.posts import Sentiment
from hubbub.services import themes
from hubbub.web.dependencies import ContextDependency, KeywordFilter, Text

router = APIRouter(tags=["themes"])

REFRESH_BUDGET_SECONDS = 2


class ThemeName(BaseModel):
    keyword: Text
    name: Text


class ThemeDefinition(ThemeName):
    query: Text | None = Field(None, description="Give either a query or examples.")
    examples: list[Text] = []


class ThemeRenaming(ThemeName):
    new_name: Text


@router.get("/themes")
def get_themes(
    context: ContextDependency,
    mention_filter: KeywordFilter,
    sentiment: Annotated[Sentiment | None, Query(description="Only these posts.")] = None,
) -> themes.ThemeReport:
    """What `hubbub themes` lists. While `pending_posts` is above 0, another request continues."""
    subset = replace(mention_filter, sentiment=sentiment)
    return themes.get_theme_report(context, subset, time_budget_seconds=REFRESH_BUDGET_SECONDS)


@router.post("/themes", status_code=204)
def save_theme(context: ContextDependency, theme: ThemeDefinition) -> None:
    """Save a theme. A saved theme with the same name is replaced."""
    themes.save_theme(context, theme.keyword, theme.name, theme.query, theme.examples)


@router.post("/themes/rename", status_code=204)
def rename_theme(context: ContextDependency, theme: ThemeRenaming) -> None:
    """Rename a saved or a discovered theme."""
    themes.rename_theme(context, theme.keyword, theme.name, theme.new_name)


@router.post("/themes/remove", status_code=204)
def remove_theme(context: ContextDependency, theme: ThemeName) -> None:
    """Remove a saved theme. Its posts stay."""
    themes.remove_theme(context, theme.keyword, theme.name)
