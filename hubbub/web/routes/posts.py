"""Routes that list, count, explain, correct and export posts."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Annotated, Literal

from fastapi import APIRouter, Depends, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from hubbub.posts import Correction, Segment, Sentiment
from hubbub.services import export, labeling, posts
from hubbub.services.filters import MentionFilter
from hubbub.web.dependencies import ContextDependency, KeywordFilter, Text
from hubbub.web.downloads import build_attachment_header

router = APIRouter(tags=["posts"])

MAX_PAGE_SIZE = 500
DOWNLOAD_CHUNK_BYTES = 1 << 20


class PostIdentity(BaseModel):
    platform: Text = Field(min_length=1)
    post_id: Text = Field(min_length=1)


class PostKey(PostIdentity):
    keyword: Text


class PostLookup(BaseModel):
    keyword: Text
    posts: list[PostIdentity] = Field(max_length=MAX_PAGE_SIZE)


class CorrectionRequest(PostKey):
    sentiment: Correction


async def _parse_post_filter(
    keyword_filter: KeywordFilter,
    sentiment: Literal[Sentiment, "unscored"] | None = None,
    segment: Segment | None = None,
    lang: Text | None = None,
    platform: Text | None = None,
    author: Text | None = None,
    emotion: Text | None = None,
    corrected: Annotated[bool, Query(description="Only posts that a user corrected.")] = False,
) -> MentionFilter:
    return replace(
        keyword_filter,
        sentiment=sentiment,
        segment=segment,
        lang=lang,
        platform=platform,
        author=author,
        emotion=emotion,
        corrected=corrected,
    )


PostFilter = Annotated[MentionFilter, Depends(_parse_post_filter)]


@router.get("/posts")
def get_posts(
    context: ContextDependency,
    post_filter: PostFilter,
    order: posts.SortOrder = "newest",
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_SIZE)] = 50,
    after: Annotated[Text | None, Query(description="The `next` of the previous page.")] = None,
) -> posts.PostPage:
    """A page of a keyword's posts."""
    return posts.list_posts(context, post_filter, order=order, limit=limit, after=after)


@router.get("/posts/count")
def count_posts(context: ContextDependency, post_filter: PostFilter) -> posts.PostCounts:
    """The exact number of posts that `/api/posts` lists for the same filters, by sentiment."""
    return posts.count_posts(context, post_filter)


@router.get("/posts/facets")
def get_facets(context: ContextDependency, keyword: Text) -> posts.Facets:
    """The languages and platforms of a keyword's posts."""
    return posts.get_facets(context, keyword)


@router.post("/posts/lookup")
def look_up_posts(context: ContextDependency, lookup: PostLookup) -> list[posts.StoredPost]:
    """The current values of the given posts. Deleted ones are omitted. Changes nothing."""
    identities = [(post.platform, post.post_id) for post in lookup.posts]
    return posts.get_posts_by_id(context, lookup.keyword, identities)


@router.get("/posts/explanation")
def get_explanation(
    context: ContextDependency, key: Annotated[PostKey, Query()]
) -> posts.Explanation:
    """The words that determined the model's label."""
    return posts.explain_stored_post(context, key.keyword, key.platform, key.post_id)


@router.post("/posts/correction", name="correct", status_code=204)
def correct_post(context: ContextDependency, correction: CorrectionRequest) -> None:
    """Set a post's sentiment, exclude it as `irrelevant`, or undo either with `reset`."""
    labeling.correct_post(
        context, correction.keyword, correction.platform, correction.post_id, correction.sentiment
    )


@router.get("/export", response_class=StreamingResponse)
def get_export(
    context: ContextDependency,
    post_filter: PostFilter,
    format: export.ExportFormat = "csv",
    ids_only: bool = False,
) -> StreamingResponse:
    """Every post that matches the filters, as `hubbub export` writes them."""
    # Spooled first, so that a slow download holds no transaction and a failure is not a short file.
    file = export.spool_export(context, post_filter, format, ids_only=ids_only)
    prefix = BOM_UTF8 if format == "csv" else b""  # Excel needs it to detect UTF-8
    headers = build_attachment_header(post_filter.keywords[0], f"{'-ids' * ids_only}.{format}")
    headers["content-length"] = str(len(prefix) + file.seek(0, 2))
    media_type = export.MEDIA_TYPES[format]
    return StreamingResponse(_iter_chunks(prefix, file), media_type=media_type, headers=headers)


def _iter_chunks(prefix: bytes, file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield prefix
        file.seek(0)
        while chunk := file.read(DOWNLOAD_CHUNK_BYTES):
            yield chunk
