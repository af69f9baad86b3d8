"""Reads every post under a list of paths, in chunks of bounded size, whatever the formats."""

import select
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from hubbub.errors import HubbubError, InvalidInputError
from hubbub.fileio.delimited import read_delimited_table
from hubbub.fileio.discovery import (
    CORRUPT_FILE_ERRORS,
    STANDARD_INPUT,
    InputFile,
    find_files,
    get_input_size,
    reject_corrupt_file,
)
from hubbub.fileio.encoding import validate_encoding
from hubbub.fileio.json_splitter import looks_like_json
from hubbub.fileio.table_reader import open_text, read_binary_tables
from hubbub.ingest.archives.chunking import ChunkBuffer, EventChunk
from hubbub.ingest.archives.column_mapping import NoPostsError, get_known_names
from hubbub.ingest.archives.observer import ReadObserver
from hubbub.ingest.archives.options import ArchiveOptions
from hubbub.ingest.archives.paired_files import PairedFiles
from hubbub.ingest.archives.record_reader import RecordReader
from hubbub.ingest.archives.table_events import read_table_events
from hubbub.ingest.decoders import x_account_archive
from hubbub.posts import Post, Rejected

# A file that starts with more invalid records than this is not an archive.
MAX_LEADING_REJECTIONS = 10_000
MAX_SKIPPED_FILE_WARNINGS = 20

_UNSUPPORTED_FILE_SIGNATURES = {
    "an image": (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"RIFF"),
    "a PDF": (b"%PDF",),
    "a web page or XML": (b"<!doctype", b"<!DOCTYPE", b"<html", b"<?xml", b"<svg"),
    "a 7z or RAR archive; unpack it first": (b"7z\xbc\xaf", b"Rar!"),
    "an SQLite database; export its table as CSV": (b"SQLite format",),
    "a font": (b"wOF", b"\x00\x01\x00\x00"),
    "a Git LFS pointer; fetch the file with git lfs pull": (b"version https://git-lfs",),
}


def read_archives(
    paths: Sequence[str | Path],
    options: ArchiveOptions | None = None,
    observer: ReadObserver | None = None,
) -> Generator[EventChunk]:
    """Yield chunks of events and rejected records, in file order.

    A missing path raises HubbubError before anything is read. A path that holds no posts, or
    that needs an option, raises InvalidInputError after all other chunks have been yielded.
    """
    options, observer = options or ArchiveOptions(), observer or ReadObserver()
    if options.encoding:
        validate_encoding(options.encoding)
    sizes = [get_input_size(path) for path in paths]
    total_bytes = None if None in sizes else sum(filter(None, sizes))
    reader, buffer = _PathReader(options, observer), ChunkBuffer(options.lang)
    for path, size in zip(paths, sizes, strict=True):
        for events in reader.read_path(path):
            buffer.extend(events)
            if buffer.is_ready() or (size is None and _may_block(path)):
                observer.on_progress(reader.bytes_read, total_bytes)
                yield from buffer.drain()
    observer.on_progress(total_bytes or reader.bytes_read, total_bytes)
    yield from buffer.drain()
    if reader.errors:
        for message in reader.errors[1:]:
            observer.on_warning(message)
        raise InvalidInputError(reader.errors[0])


def _may_block(path: str | Path) -> bool:
    """Return whether the next read from the pipe `path` may block and delay buffered events."""
    try:
        return str(path) != STANDARD_INPUT or not select.select([sys.stdin], [], [], 0.05)[0]
    except OSError, ValueError:
        return True


class _PathReader:
    def __init__(self, options: ArchiveOptions, observer: ReadObserver) -> None:
        self._options = options
        self._observer = observer
        self._known_names = get_known_names(options.columns)
        self._account = x_account_archive.AccountMetadata()
        self._skipped: list[str] = []  # what the current path holds instead of posts
        self._has_posts = False
        self.bytes_read = 0
        self.errors: list[str] = []

    def read_path(self, path: str | Path) -> Iterator[EventChunk]:
        self._account = x_account_archive.AccountMetadata()
        self._skipped, self._has_posts, error_count = [], False, len(self.errors)
        with closing(PairedFiles()) as pairs:
            for file in find_files(path, self._count_bytes):
                if isinstance(file, Rejected):
                    reason = file.reason
                    self._skipped.append(f"that {reason}" if "file" in reason else reason)
                    yield [file]
                else:
                    yield from self._read_file(file, pairs)
            for name, data_path, page in pairs.iter_pages():
                for file in find_files(data_path):
                    if isinstance(file, InputFile):
                        yield from self._read_file(replace(file, name=name), None, page)
        if self._has_posts:
            for description in self._skipped[:MAX_SKIPPED_FILE_WARNINGS]:
                self._observer.on_warning(f"Skipped {description}.")
        elif len(self.errors) == error_count and not pairs.is_companion(path):
            name = "standard input" if str(path) == STANDARD_INPUT else str(path)
            found = self._skipped[0] if self._skipped else "nothing"
            self.errors.append(f"No posts in {name}: found {found}.")

    def _count_bytes(self, size: int) -> None:
        self.bytes_read += size

    def _read_file(
        self, file: InputFile, pairs: PairedFiles | None, page: bytes | None = None
    ) -> Iterator[EventChunk]:
        """Read `file`, or `page` in its place, and record why if it holds no posts."""
        try:
            if pairs and pairs.defer(file):
                return
            sources = [self._read_json(file.name, page, iter([page]))] if page else self._open(file)
            for source in sources:
                try:
                    yield from _require_events(source)
                    self._has_posts = True
                except NoPostsError as error:
                    self._skipped.append(
                        f"{error} in {file.name}" if file.is_member else str(error)
                    )
        except CORRUPT_FILE_ERRORS as error:
            rejected = reject_corrupt_file(file.name, error)
            self._skipped.append(f"that {rejected.reason}")
            yield [rejected]
        except NoPostsError as error:
            if not file.is_member:
                self._skipped.append(str(error))
        except HubbubError as error:
            self.errors.append(str(error))

    def _open(self, file: InputFile) -> Iterator[Iterator[EventChunk]]:
        """Yield one event source per file or sheet. Raises NoPostsError for other file types."""
        # Directories hold unrelated tables, in which a prose column is not evidence of posts.
        read_table = partial(
            read_table_events,
            options=self._options,
            observer=self._observer,
            infer_text=not file.is_member,
        )
        if file.kind != "text":
            yield from map(read_table, read_binary_tables(file, self._known_names))
            return
        if description := _describe_unsupported_file(file):
            raise NoPostsError(description)
        head, blocks = open_text(file, self._options.encoding)
        if part_name := x_account_archive.get_non_post_part_name(head):
            self._account.load_part(part_name, blocks)
            raise NoPostsError(
                f"the {part_name} part of an account archive; the posts are in tweets.js"
            )
        if looks_like_json(head):
            yield self._read_json(file.name, head, blocks)
        else:
            yield read_table(read_delimited_table(file.name, blocks, self._known_names))

    def _read_json(self, name: str, head: bytes, blocks: Iterator[bytes]) -> Iterator[EventChunk]:
        reader = RecordReader(name, self._options, self._observer)
        for events in reader.read(head, blocks):
            if reader.decoder is x_account_archive.DECODER:
                for post in events:
                    if isinstance(post, Post):
                        self._account.complete_post(post)
            yield events


def _describe_unsupported_file(file: InputFile) -> str | None:
    head = file.stream.peek(64)
    if head[4:8] == b"ftyp":
        return "a video"
    if file.is_member and file.name.endswith((".js", ".css")) and not looks_like_json(head):
        return "a script"
    signatures = _UNSUPPORTED_FILE_SIGNATURES.items()
    return next((description for description, magic in signatures if head.startswith(magic)), None)


def _require_events(source: Iterator[EventChunk]) -> Iterator[EventChunk]:
    """Raise NoPostsError, and yield no rejections, if `source` holds no valid event."""
    rejected: list[Rejected] = []
    for events in source:
        if not all(isinstance(event, Rejected) for event in events):
            yield [*rejected, *events]
            yield from source
            return
        rejected += (event for event in events if isinstance(event, Rejected))
        if len(rejected) > MAX_LEADING_REJECTIONS:
            break
        yield []
    if not rejected:
        raise NoPostsError("nothing, or only notices and non-public posts")
    first = rejected[0]
    count = f"{len(rejected):,} unreadable record{'s' * (len(rejected) > 1)}"
    raise NoPostsError(f"{count}, such as {first.where.rpartition(', ')[2]}: {first.reason}")
