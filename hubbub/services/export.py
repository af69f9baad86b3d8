"""Exports stored mentions as a data frame, or in bounded memory as CSV, JSON Lines or Parquet."""

import shutil
import tempfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO

from hubbub.errors import InvalidInputError, UnavailableError
from hubbub.fileio.frame_writers import MEDIA_TYPES, WRITERS, ExportFormat, infer_format
from hubbub.polars_compat import pl
from hubbub.services.context import Context
from hubbub.services.themes import refresh_filtered_themes
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.post_search import iter_post_batches

__all__ = [
    "MEDIA_TYPES",
    "ExportFormat",
    "export_mentions",
    "export_to_path",
    "get_mentions",
    "infer_format",
    "spool_export",
]

ID_COLUMNS = ("platform", "post_id")
# The `mentions` view.
MENTION_SCHEMA: dict[str, pl.DataType] = {
    "keyword": pl.String(),
    "platform": pl.String(),
    "post_id": pl.String(),
    "posted_at": pl.Datetime("us", "UTC"),
    "author": pl.String(),
    "followers": pl.Int64(),
    "segment": pl.String(),
    "lang": pl.String(),
    "text": pl.String(),
    "url": pl.String(),
    "is_repost": pl.Boolean(),
    "sentiment": pl.String(),
    "p_negative": pl.Float32(),
    "p_neutral": pl.Float32(),
    "p_positive": pl.Float32(),
    "model": pl.String(),
    "emotion": pl.String(),
    "likes": pl.Int32(),
    "reposts": pl.Int32(),
    "replies": pl.Int32(),
    "is_corrected": pl.Boolean(),
}


def get_mentions(context: Context, mention_filter: MentionFilter) -> pl.DataFrame:
    """Return the matching rows of the `mentions` view, oldest first."""
    return pl.concat(_iter_frames(context, mention_filter, ids_only=False))


def export_mentions(
    context: Context,
    mention_filter: MentionFilter,
    export_format: ExportFormat,
    file: IO[bytes],
    *,
    ids_only: bool = False,
) -> int:
    """Write the matching mentions to `file`, oldest first, and return their number."""
    row_count = 0

    def count_rows(frame: pl.DataFrame) -> pl.DataFrame:
        nonlocal row_count
        row_count += frame.height
        return frame

    with (
        _translate_write_errors(),
        closing(_iter_frames(context, mention_filter, ids_only)) as frames,
    ):
        WRITERS[export_format](map(count_rows, frames), file)
        file.flush()
    return row_count


def export_to_path(
    context: Context,
    mention_filter: MentionFilter,
    export_format: ExportFormat,
    path: Path,
    *,
    ids_only: bool = False,
) -> int:
    """Like `export_mentions`. A failure leaves an existing file at `path` unchanged."""
    with _translate_write_errors(), _open_atomically(path) as file:
        return export_mentions(context, mention_filter, export_format, file, ids_only=ids_only)


def spool_export(
    context: Context,
    mention_filter: MentionFilter,
    export_format: ExportFormat,
    *,
    ids_only: bool = False,
) -> IO[bytes]:
    """Return the export as an open temporary file, which the caller must close."""
    with _translate_write_errors(), ExitStack() as stack:
        file = stack.enter_context(tempfile.TemporaryFile())
        export_mentions(context, mention_filter, export_format, file, ids_only=ids_only)
        stack.pop_all()
    return file


def _iter_frames(
    context: Context, mention_filter: MentionFilter, ids_only: bool
) -> Generator[pl.DataFrame]:
    schema = {name: MENTION_SCHEMA[name] for name in ID_COLUMNS} if ids_only else MENTION_SCHEMA
    refresh_filtered_themes(context, mention_filter)
    with closing(iter_post_batches(context.database, mention_filter, list(schema))) as batches:
        for rows in batches:
            yield pl.DataFrame(rows, schema, orient="row")


@contextmanager
def _open_atomically(path: Path) -> Iterator[IO[bytes]]:
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    if not target.parent.is_dir():
        raise InvalidInputError(
            f"Directory {path.parent} does not exist. Create it, or choose another."
        )
    with tempfile.TemporaryDirectory(prefix=".hubbub-", dir=target.parent) as directory:
        partial_path = Path(directory, target.name)
        with partial_path.open("wb") as file:
            yield file
        if target.exists():
            shutil.copymode(target, partial_path)
        partial_path.replace(target)


@contextmanager
def _translate_write_errors() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has exited, as `head` does
    except OSError as error:
        raise UnavailableError(
            f"Cannot write the export: {error.strerror or error}. "
            "Check the destination and its free space, or export fewer mentions."
        ) from error
