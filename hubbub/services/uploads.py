"""Keeps uploaded archives on disk, previews them, and replays one at a time in the background."""

import logging
import re
import secrets
import shutil
import tempfile
import threading
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from pydantic import Field
from pydantic_settings import SettingsConfigDict

from hubbub.errors import ConflictError, HubbubError, InvalidInputError, NotFoundError
from hubbub.posts import Batch, Rejected
from hubbub.services.archive_preview import ArchivePreview, preview_archives
from hubbub.services.context import Context
from hubbub.services.replay import (
    ArchiveOptions,
    IncompleteReplayError,
    ReplayCounts,
    ReplayObserver,
    ReplayOptions,
    ReplayResult,
    replay_archives,
)
from hubbub.settings import SettingsGroup

log = logging.getLogger(__name__)

MAX_UPLOADS = 4  # a further upload evicts the oldest that is not in use
UPLOAD_EXPIRY_SECONDS = 3600
SHUTDOWN_TIMEOUT_SECONDS = 2

type UploadState = Literal["receiving", "ready", "running", "done", "failed"]


class UploadSettings(SettingsGroup):
    model_config = SettingsConfigDict(env_prefix="HUBBUB_UPLOAD_")

    max_mb: int = Field(default=500, ge=1)

    @property
    def max_bytes(self) -> int:
        return self.max_mb * 1_000_000


@dataclass(frozen=True)
class UploadStatus:
    id: str
    name: str
    state: UploadState = "receiving"
    progress: float = 0  # the fraction of the file that has been read
    read_count: int = 0
    matched_count: int = 0
    keywords: list[str] = field(default_factory=list)  # that have matched, in order of first match
    summary: str | None = None  # such as "3 new, 1 already stored"
    rejected_count: int = 0
    warnings: list[str] = field(default_factory=list)
    error: str | None = None


class _CancelledError(Exception):
    pass


class Upload(ReplayObserver):
    """One file. `status` is replaced, never mutated, so any thread may read it."""

    def __init__(self, name: str) -> None:
        self._directory = Path(tempfile.mkdtemp(prefix="hubbub-upload-"))
        self.path = self._directory / (re.sub(r"[^\w .-]", "_", name)[-60:].lstrip(".") or "upload")
        self.status = UploadStatus(secrets.token_urlsafe(16), self.path.name)
        self.created_at = time.monotonic()
        self.is_cancelled = False

    def on_progress(self, bytes_read: int, total_bytes: int | None) -> None:
        self.status = replace(self.status, progress=min(bytes_read / (total_bytes or 1), 1))

    def on_batch(self, batch: Batch, counts: ReplayCounts) -> None:
        if self.is_cancelled:
            raise _CancelledError
        keywords = [*self.status.keywords, *(mention.keyword for mention in batch.mentions)]
        self.status = replace(
            self.status,
            read_count=counts.read_count,
            matched_count=counts.matched_count,
            keywords=list(dict.fromkeys(keywords)),
        )

    def strip_directory(self, message: str) -> str:
        """Remove the server's temporary path from `message`."""
        return message.replace(str(self._directory / "_")[:-1], "")

    def delete_file(self) -> None:
        shutil.rmtree(self._directory, ignore_errors=True)


class UploadManager:
    def __init__(self, context: Context, settings: UploadSettings | None = None) -> None:
        self.settings = settings or UploadSettings()
        self._context = context
        self._uploads: dict[str, Upload] = {}
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for upload_id in list(self._uploads):
            self.discard_upload(upload_id)
        if self._thread:
            self._thread.join(SHUTDOWN_TIMEOUT_SECONDS)

    def create_upload(self, name: str) -> Upload:
        """Register an upload. The caller writes `Upload.path`, then calls `finish_upload`."""
        with self._lock:
            for upload in list(self._uploads.values()):
                is_expired = time.monotonic() - upload.created_at > UPLOAD_EXPIRY_SECONDS
                is_evictable = (
                    len(self._uploads) >= MAX_UPLOADS and upload.status.state != "receiving"
                )
                if upload.status.state != "running" and (is_expired or is_evictable):
                    self._uploads.pop(upload.status.id).delete_file()
            if len(self._uploads) >= MAX_UPLOADS:
                raise ConflictError(f"{MAX_UPLOADS} uploads are in progress. Wait for one to end.")
            upload = Upload(name)
            self._uploads[upload.status.id] = upload
        return upload

    def finish_upload(self, upload: Upload) -> UploadStatus:
        upload.status = replace(upload.status, state="ready")
        return upload.status

    def get_status(self, upload_id: str) -> UploadStatus:
        return self._get_upload(upload_id).status

    def preview_upload(self, upload_id: str, options: ArchiveOptions) -> ArchivePreview:
        upload = self._get_ready_upload(upload_id)
        strip = upload.strip_directory
        try:
            preview = preview_archives([upload.path], options)
        except InvalidInputError as error:
            raise InvalidInputError(strip(str(error))) from error
        return ArchivePreview(
            [replace(mapping, name=strip(mapping.name)) for mapping in preview.mappings],
            preview.posts,
            [Rejected(strip(record.where), record.reason) for record in preview.rejections],
            list(map(strip, preview.warnings)),
        )

    def start_replay(
        self, upload_id: str, options: ReplayOptions, archive_options: ArchiveOptions
    ) -> UploadStatus:
        with self._lock:
            upload = self._get_ready_upload(upload_id)
            if any(other.status.state == "running" for other in self._uploads.values()):
                raise ConflictError("Another upload is being imported. Wait for it to finish.")
            upload.status = UploadStatus(upload_id, upload.status.name, "running")
            arguments = upload, options, archive_options
            self._thread = threading.Thread(
                target=self._run_replay, args=arguments, name="upload", daemon=True
            )
            self._thread.start()
        return upload.status

    def discard_upload(self, upload_id: str) -> None:
        """Delete the file and cancel its replay. Posts that are already stored remain."""
        with self._lock:
            if upload := self._uploads.pop(upload_id, None):
                upload.is_cancelled = True
                upload.delete_file()

    def _get_upload(self, upload_id: str) -> Upload:
        if upload := self._uploads.get(upload_id):
            return upload
        raise NotFoundError("The upload has expired or was discarded. Choose the file again.")

    def _get_ready_upload(self, upload_id: str) -> Upload:
        """A failed upload keeps its file, so that it can be retried with other options."""
        upload = self._get_upload(upload_id)
        if upload.status.state not in ("ready", "failed"):
            raise ConflictError(f"The upload's state is {upload.status.state!r}, not 'ready'.")
        return upload

    def _run_replay(
        self, upload: Upload, options: ReplayOptions, archive_options: ArchiveOptions
    ) -> None:
        result: ReplayResult | None = None
        message = None
        try:
            result = replay_archives(self._context, upload.path, options, archive_options, upload)
            upload.delete_file()
        except _CancelledError:
            return
        except HubbubError as error:
            result = error.result if isinstance(error, IncompleteReplayError) else None
            message = upload.strip_directory(str(error))
        except Exception:
            log.exception("The import of %r failed.", upload.status.name)
            message = "The import failed. The server's log has the details."
        status = replace(upload.status, state="failed" if message else "done", error=message)
        if result:
            rejections = (f"Rejected {r.where}: {r.reason}" for r in result.rejections)
            status = replace(
                status,
                summary=result.storage_summary,
                rejected_count=result.rejected_count,
                warnings=list(map(upload.strip_directory, [*result.warnings, *rejections])),
            )
        upload.status = status
