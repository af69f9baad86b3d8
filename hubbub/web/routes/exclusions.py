"""Routes for excluded mentions and muted authors."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from hubbub.posts import ExclusionReason
from hubbub.services import exclusions
from hubbub.web.dependencies import ContextDependency, Offset, Text
from hubbub.web.routes.posts import MAX_PAGE_SIZE, PostKey

router = APIRouter(tags=["exclusions"])


class Mute(BaseModel):
    keyword: Text
    author: Text


@router.get("/exclusions")
def list_excluded_mentions(
    context: ContextDependency,
    keyword: Text,
    reason: ExclusionReason | None = None,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_SIZE)] = 50,
    offset: Offset = 0,
) -> exclusions.ExcludedPage:
    """A page of a keyword's excluded mentions, newest first, and their counts by reason."""
    return exclusions.list_excluded_mentions(context, keyword, reason, limit, offset)


@router.post("/exclusions/restore", status_code=204)
def restore_mention(context: ContextDependency, key: PostKey) -> None:
    """Include an excluded mention again, whatever the reason."""
    exclusions.restore_mention(context, key.keyword, key.post_id, key.platform)


@router.get("/mutes")
def list_muted_authors(context: ContextDependency, keyword: Text) -> list[exclusions.MutedAuthor]:
    """A keyword's muted authors."""
    return exclusions.list_muted_authors(context, keyword)


@router.post("/mutes", status_code=204)
def mute_author(context: ContextDependency, mute: Mute) -> None:
    """Exclude an author's past and future mentions, as `hubbub mute` does."""
    exclusions.mute_author(context, mute.keyword, mute.author)


@router.post("/mutes/remove", status_code=204)
def unmute_author(context: ContextDependency, mute: Mute) -> None:
    """Restore a muted author's mentions, as `hubbub unmute` does."""
    exclusions.unmute_author(context, mute.keyword, mute.author)
