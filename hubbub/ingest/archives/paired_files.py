"""Joins the data_ID.json and users_ID.json files that academictwitteR writes for each page."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from hubbub.fileio.discovery import InputFile, find_files
from hubbub.fileio.json_splitter import MAX_RECORD_BYTES
from hubbub.posts import Rejected

_FILE_NAME = re.compile(r"(.*[/\\]|)(data|users)_(\d+\.json(?:\.\w+)?)")
_INCLUDES_START = re.compile(rb'\s*\{\s*"(?:users|tweets|media|places|polls)"\s*:\s*\[')


class PairedFiles:
    """Defers the files of each pair, which an archive may list in either order."""

    def __init__(self) -> None:
        self._paths: dict[str, Path] = {}  # by file name
        self._spool: tempfile.TemporaryDirectory[str] | None = None

    def defer(self, file: InputFile) -> bool:
        """Keep `file` for `iter_pages` and return True, if it is one half of a pair."""
        if not (name := _FILE_NAME.fullmatch(file.name)):
            return False
        head = file.stream.peek(64)
        if not (_INCLUDES_START.match(head) if name[2] == "users" else head.lstrip()[:1] == b"["):
            return False
        if Path(file.name).is_file():
            self._paths[file.name] = Path(file.name)
            return True
        self._spool = self._spool or tempfile.TemporaryDirectory(prefix="hubbub-")
        self._paths[file.name] = path = Path(self._spool.name, str(len(self._paths)))
        with path.open("wb") as copy:
            shutil.copyfileobj(file.stream, copy)
        return True

    def iter_pages(self) -> Iterator[tuple[str, Path, bytes | None]]:
        """Yield each data file's name and path, and its API page if it has a users file."""
        for name, path in self._paths.items():
            directory, kind, suffix = _FILE_NAME.findall(name)[0]
            if kind == "data":
                users_name = f"{directory}users_{suffix}"
                yield name, path, _join_page(path, self._paths.get(users_name, Path(users_name)))

    def is_companion(self, path: str | Path) -> bool:
        """Return whether `path` is a users file that is read together with its data file."""
        name = _FILE_NAME.fullmatch(str(path))
        is_users_file = name is not None and name[2] == "users" and str(path) in self._paths
        return bool(name and is_users_file and Path(f"{name[1]}data_{name[3]}").is_file())

    def close(self) -> None:
        if self._spool:
            self._spool.cleanup()


def _join_page(data_path: Path, users_path: Path) -> bytes | None:
    if not users_path.is_file():
        return None
    data, includes = _read_content(data_path), _read_content(users_path)
    is_complete = data.endswith(b"]") and includes.endswith(b"}")
    if not is_complete or not _INCLUDES_START.match(includes):
        return None
    return b'{"data":%b,"includes":%b}' % (data, includes)


def _read_content(path: Path) -> bytes:
    """Return the decompressed content, cut to the size that half of a record may have."""
    for file in find_files(path):
        if not isinstance(file, Rejected):
            return file.stream.read(MAX_RECORD_BYTES // 2 - 32).strip()
    return b""
