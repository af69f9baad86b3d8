"""Routes that receive an archive, preview it and import it."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

import anyio
from fastapi import APIRouter, Depends, Header, HTTPException, Request
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from hubbub.errors import UnavailableError
from hubbub.rendering.archives import format_rejection
from hubbub.services.replay import ArchiveOptions, ReplayOptions, build_archive_options
from hubbub.services.uploads import UploadManager, UploadStatus
from hubbub.web.dependencies import Text

MAX_PREVIEW_TEXT_LENGTH = 500

router = APIRouter(prefix="/uploads", tags=["uploads"])


async def _get_upload_manager(request: Request) -> UploadManager:
    manager: UploadManager = request.app.state.upload_manager
    return manager


Manager = Annotated[UploadManager, Depends(_get_upload_manager)]


@dataclass(frozen=True)
class UploadLimit:
    max_bytes: int


@dataclass(frozen=True)
class PreviewMapping:
    name: str
    format: str
    columns: Mapping[str, str]


@dataclass(frozen=True)
class PreviewPost:
    platform: str
    post_id: str
    posted_at: datetime
    author: str | None
    followers: int | None
    text: str


@dataclass(frozen=True)
class UploadPreview:
    mappings: list[PreviewMapping]
    posts: list[PreviewPost]
    warnings: list[str]


class ParseOptions(BaseModel):
    """The options of `hubbub replay` that have the same names."""

    encoding: Text | None = None
    columns: list[Text] = Field([], description="Such as text=Body.")
    tz: Text | None = None
    date_order: Text | None = None
    date: Text | None = None
    lang: Text | None = None

    def build_options(self) -> ArchiveOptions:
        return build_archive_options(
            self.encoding, self.columns, self.tz, self.date_order, self.date, self.lang
        )


class ImportOptions(ParseOptions):
    keywords: list[Text] = Field([], description="Tracked, then matched. Default: all tracked.")
    as_keyword: Text | None = Field(None, description="Receives every post, matching or not.")
    project: Text | None = None


@router.get("/limit")
async def get_upload_limit(manager: Manager) -> UploadLimit:
    """The size of the largest upload that is accepted."""
    return UploadLimit(manager.settings.max_bytes)


@router.post("", status_code=201)
async def create_upload(
    manager: Manager,
    request: Request,
    content_length: Annotated[int, Header()],
    name: Text = "upload",
) -> UploadStatus:
    """The request body is the file. It is kept until it is imported or evicted."""
    settings = manager.settings
    if content_length > settings.max_bytes:
        raise HTTPException(
            413,
            f"The file exceeds the limit of {settings.max_mb:,} MB. Compress it, raise "
            f"{settings.get_variable_name('max_mb')}, or use 'hubbub replay'.",
        )
    upload = await run_in_threadpool(manager.create_upload, name)
    try:
        async with await anyio.open_file(upload.path, "wb") as file:
            async for block in request.stream():
                await file.write(block)
        return manager.finish_upload(upload)
    except ClientDisconnect as error:
        raise HTTPException(400, "The upload was interrupted.") from error
    except OSError as error:
        raise UnavailableError(f"Cannot save the upload: {error.strerror}.") from error
    finally:
        if upload.status.state == "receiving":
            manager.discard_upload(upload.status.id)


@router.post("/{upload_id}/preview")
def preview_upload(manager: Manager, upload_id: str, options: ParseOptions) -> UploadPreview:
    """Show the format or column mapping and the first posts, as `replay --dry-run` does."""
    preview = manager.preview_upload(upload_id, options.build_options())
    return UploadPreview(
        [PreviewMapping(each.name, each.format, each.columns) for each in preview.mappings],
        [
            PreviewPost(
                *(post.platform, post.id, post.posted_at, post.author, post.followers),
                post.text[:MAX_PREVIEW_TEXT_LENGTH],
            )
            for post in preview.posts
        ],
        [*preview.warnings, *map(format_rejection, preview.rejections)],
    )


@router.post("/{upload_id}/replay", status_code=202)
def replay_upload(manager: Manager, upload_id: str, options: ImportOptions) -> UploadStatus:
    """Start the import in the background. One runs at a time."""
    replay_options = ReplayOptions(options.keywords, options.as_keyword, options.project)
    return manager.start_replay(upload_id, replay_options, options.build_options())


@router.get("/{upload_id}")
async def get_upload_status(manager: Manager, upload_id: str) -> UploadStatus:
    """The state and progress of an upload."""
    return manager.get_status(upload_id)


@router.delete("/{upload_id}", status_code=204)
def discard_upload(manager: Manager, upload_id: str) -> None:
    """Delete the file and cancel its import. Posts that are already stored remain."""
    manager.discard_upload(upload_id)
