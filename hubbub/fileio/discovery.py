"""Finds the files behind a path: in directories, zip and tar archives, and under compression."""

import io
import os
import shutil
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any, Literal

from hubbub.errors import InvalidInputError, get_first_line
from hubbub.fileio import compression
from hubbub.posts import Rejected

STANDARD_INPUT = "-"
BLOCK_SIZE = 1 << 18
MAX_NESTING_DEPTH = 8  # of archives and compression, one inside another

CORRUPT_FILE_ERRORS: tuple[type[Exception], ...] = (
    *compression.DECOMPRESSION_ERRORS,
    tarfile.TarError,
    zipfile.BadZipFile,
)

_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"}


@dataclass
class InputFile:
    """A file's content, readable once, and only until the next file is requested."""

    name: str
    stream: io.BufferedReader
    kind: Literal["text", "workbook", "parquet"] = "text"
    path: Path | None = None  # a file on disk with the same bytes, if there is one
    is_member: bool = False  # found in a directory or an archive, not named by the user

    @contextmanager
    def as_seekable_path(self) -> Iterator[Path]:
        """Provide the content as a file on disk, for formats that need random access."""
        if self.path:
            yield self.path
            return
        with tempfile.TemporaryDirectory(prefix="hubbub-") as directory:
            path = Path(directory, "member")
            with path.open("wb") as copy:
                shutil.copyfileobj(self.stream, copy)
            yield path


def get_input_size(path: str | Path) -> int | None:
    """Return the byte count under `path`, or None for a pipe. Raises if `path` is missing."""
    if str(path) == STANDARD_INPUT:
        return None
    try:
        if Path(path).is_dir():
            return sum(file.stat().st_size for file in _walk_directory(Path(path)))
        size = Path(path).stat().st_size
    except OSError as error:
        raise InvalidInputError(f"Cannot open {path}: {error.strerror}. Check the path.") from error
    return size if Path(path).is_file() else None


def find_files(
    path: str | Path, on_read: Callable[[int], object] = lambda size: None
) -> Iterator[InputFile | Rejected]:
    """Yield every file under `path`, typed by content. `on_read` gets each disk read's size."""
    if str(path) == STANDARD_INPUT:
        yield from _unwrap_containers(
            InputFile("standard input", _open_counting_reader(sys.stdin.buffer, on_read))
        )
        return
    get_input_size(path)
    is_directory = Path(path).is_dir()
    for found in _walk_directory(Path(path)) if is_directory else [Path(path)]:
        try:
            stream = found.open("rb")
        except OSError as error:
            yield Rejected(str(found), f"cannot be opened: {error.strerror}")
            continue
        with stream:
            on_disk = found if found.is_file() else None
            file = InputFile(
                str(found), _open_counting_reader(stream, on_read), "text", on_disk, is_directory
            )
            yield from _unwrap_containers(file, on_read=on_read)


def reject_corrupt_file(name: str, error: Exception) -> Rejected:
    return Rejected(name, f"the file is cut off or corrupt: {get_first_line(error)}")


def _walk_directory(directory: Path) -> Iterator[Path]:
    for parent, directories, names in os.walk(directory):
        directories[:] = sorted(name for name in directories if not _is_hidden(name))
        paths = (Path(parent, name) for name in sorted(names) if not _is_hidden(name))
        yield from filter(Path.is_file, paths)


def _is_hidden(name: str) -> bool:
    return any(part.startswith((".", "__MACOSX", "~$")) for part in PurePosixPath(name).parts)


def _unwrap_containers(
    file: InputFile, depth: int = 0, on_read: Callable[[int], object] = lambda size: None
) -> Iterator[InputFile | Rejected]:
    if depth > MAX_NESTING_DEPTH:
        yield Rejected(file.name, f"archives are nested more than {MAX_NESTING_DEPTH} deep")
        return
    try:
        head = file.stream.peek(512)[:512]
        if inner := compression.open_decompressed(file.stream, head):
            yield from _unwrap_containers(
                InputFile(file.name, inner, is_member=file.is_member), depth + 1
            )
        elif head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            yield from _read_zip_members(file, depth + 1, on_read)
        elif head[257:263] in (b"ustar\0", b"ustar "):
            yield from _read_tar_members(file, depth + 1)
        else:
            if head.startswith(b"PAR1"):
                file.kind = "parquet"
            elif head.startswith(b"\xd0\xcf\x11\xe0"):
                file.kind = "workbook"
            yield file
    except CORRUPT_FILE_ERRORS as error:
        yield reject_corrupt_file(file.name, error)


def _read_zip_members(
    file: InputFile, depth: int, on_read: Callable[[int], object]
) -> Iterator[InputFile | Rejected]:
    with file.as_seekable_path() as path, zipfile.ZipFile(path) as archive:
        if _WORKBOOK_PARTS.intersection(archive.namelist()):
            yield InputFile(file.name, file.stream, "workbook", path, file.is_member)
            return
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            if member.is_dir() or _is_hidden(member.filename):
                continue
            name = f"{file.name}/{member.filename}"
            try:
                stream = archive.open(member)
            except (
                RuntimeError,
                zipfile.BadZipFile,
            ) as error:  # encrypted, or an unsupported method
                yield Rejected(name, f"cannot be unpacked: {get_first_line(error)}")
                continue
            compression_ratio = member.compress_size / max(member.file_size, 1)
            with stream:
                content = _open_counting_reader(
                    stream,
                    lambda size, compression_ratio=compression_ratio: on_read(
                        int(size * compression_ratio)
                    ),
                )
                yield from _unwrap_containers(InputFile(name, content, is_member=True), depth)


def _read_tar_members(file: InputFile, depth: int) -> Iterator[InputFile | Rejected]:
    stream: Any = _ForwardOnlyStream(file.stream)
    with tarfile.open(fileobj=stream, mode="r:") as archive:
        for member in archive:
            if member.isfile() and not _is_hidden(member.name):
                stream.end = member.offset_data + member.size
                content = _open_counting_reader(stream, lambda size: None)
                name = f"{file.name}/{member.name}"
                yield from _unwrap_containers(InputFile(name, content, is_member=True), depth)


class _ForwardOnlyStream:
    """Lets tarfile read only the headers: its own readers drop the end of a truncated member."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self._stream = stream
        self._position = 0
        self.end = 0  # of the member being read

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        while position > self._position and self.read(min(position - self._position, BLOCK_SIZE)):
            pass

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self._position += len(data)
        return data

    def readinto1(self, buffer: memoryview) -> int:
        data = self._stream.read1(min(len(buffer), self.end - self._position))
        self._position += len(data)
        buffer[: len(data)] = data
        return len(data)


def _open_counting_reader(
    stream: IO[bytes] | None, on_read: Callable[..., object]
) -> io.BufferedReader:
    return io.BufferedReader(_CountingReader(stream, on_read), BLOCK_SIZE)


class _CountingReader(io.RawIOBase):
    def __init__(self, stream: Any, on_read: Callable[[int], object]) -> None:
        self._stream = stream
        self._on_read = on_read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self._stream.readinto1(buffer)  # does not wait for a slow pipe to fill it
        self._on_read(size)
        return size
