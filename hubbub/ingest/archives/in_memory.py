"""Reads posts from an iterable of Post objects or from a data frame."""

from collections.abc import Iterable, Iterator
from datetime import UTC
from typing import Any

from hubbub.errors import InvalidInputError
from hubbub.fileio.data_frames import is_data_frame, read_frame_table
from hubbub.ingest.archives.chunking import ChunkBuffer, EventChunk
from hubbub.ingest.archives.column_mapping import NoPostsError
from hubbub.ingest.archives.observer import ReadObserver
from hubbub.ingest.archives.options import ArchiveOptions
from hubbub.ingest.archives.table_events import read_table_events
from hubbub.ingest.normalization import normalize_post
from hubbub.posts import Post, Rejected


def read_posts(posts: Any, options: ArchiveOptions, observer: ReadObserver) -> Iterator[EventChunk]:
    """Return chunks of validated posts and rejected items. Raises if `posts` is not iterable."""
    if is_data_frame(posts):
        return _group_chunks(_read_frame(posts, options, observer), options)
    if isinstance(posts, str | bytes | dict) or not isinstance(posts, Iterable):
        raise InvalidInputError(
            f"posts is of type {type(posts).__name__}. "
            "Pass an iterable of hubbub.Post, or a Polars or pandas DataFrame."
        )
    return _group_chunks(_read_items(posts, options), options)


def _group_chunks(blocks: Iterator[EventChunk], options: ArchiveOptions) -> Iterator[EventChunk]:
    buffer = ChunkBuffer(options.lang)
    try:
        for events in blocks:
            buffer.extend(events)
            if buffer.is_ready():
                yield from buffer.drain()
    except Exception:
        yield from buffer.drain()  # keep what a failing collector has already delivered
        raise
    yield from buffer.drain()


def _read_items(items: Iterable[object], options: ArchiveOptions) -> Iterator[EventChunk]:
    for index, item in enumerate(items):
        event: Post | Rejected
        try:
            if not isinstance(item, Post):
                raise ValueError(f"the item is of type {type(item).__name__}, not hubbub.Post")
            event = normalize_post(item, options.tz or UTC)
        except ValueError as error:
            event = Rejected(f"posts[{index}]", str(error))
        yield [event]


def _read_frame(
    frame: Any, options: ArchiveOptions, observer: ReadObserver
) -> Iterator[EventChunk]:
    table = read_frame_table(frame, "frame")
    if not table.peek_rows(1):
        return
    # A frame that names its platform comes from a program, not from a spreadsheet.
    is_verbatim = table.find_column("platform") is not None
    try:
        yield from read_table_events(table, options, observer, is_verbatim=is_verbatim)
    except NoPostsError as error:
        problem = str(error).partition(";")[0]
        raise InvalidInputError(
            f"The frame is {problem}. Name the columns after the fields of hubbub.Post."
        ) from error
