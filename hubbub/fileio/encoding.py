"""Decodes a file's bytes."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from hubbub.errors import InvalidInputError
from hubbub.fileio.discovery import BLOCK_SIZE, CORRUPT_FILE_ERRORS, find_files, reject_corrupt_file
from hubbub.posts import Rejected

# The encodings that Windows and spreadsheets save in.
_CANDIDATES = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", *(f"cp{n}" for n in range(1250, 1258))]
# A few words fit several Latin code pages equally well, and this one is the most common.
_PRIOR_WEIGHTS: dict[str | None, float] = {"Windows-1252": 1.6}
_LINE_END = re.compile(rb"\n|\r(?=[^\r\n])")


def validate_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
    except (LookupError, ValueError) as error:
        raise InvalidInputError(
            f"Unknown encoding {encoding!r}. Use a name such as utf-8, utf-16 or cp1251."
        ) from error


def read_utf8_blocks(stream: io.BufferedReader, encoding: str | None = None) -> Iterator[bytes]:
    """Yield `stream` as UTF-8 without a byte-order mark, each block as soon as it arrives."""
    blocks: Iterator[bytes] = iter(partial(stream.read1, BLOCK_SIZE), b"")
    for first in blocks:
        if encoding or not first.isascii() or b"\0" in first:
            break
        yield first  # ASCII is the same in every candidate encoding
    else:
        return
    if encoding:
        validate_encoding(encoding)
    codec = codecs.lookup(encoding or _detect_encoding(first))
    if codec.name in ("utf-8", "utf-8-sig"):
        yield from chain([first.removeprefix(codecs.BOM_UTF8)], blocks)
        return
    decoder = codec.incrementaldecoder("replace")
    try:
        for block in chain([first], blocks):
            yield decoder.decode(block).encode("utf-8", "replace").removeprefix(codecs.BOM_UTF8)
    except UnicodeError as error:
        raise InvalidInputError(
            f"The file is not {codec.name}: {error}. Check the option `encoding`."
        ) from error


def _detect_encoding(start: bytes) -> str:
    if _is_utf8(start):
        return "utf-8"
    import chardet

    if b"\0" not in start:  # chardet reads a limited prefix, so omit the ASCII lines
        first, *lines = start.splitlines()
        start = b"\n".join([first, *(line for line in lines if not line.isascii())])
    guesses = chardet.detect_all(start, ignore_threshold=True, include_encodings=_CANDIDATES)
    best = max(
        guesses, key=lambda guess: guess["confidence"] * _PRIOR_WEIGHTS.get(guess["encoding"], 1)
    )
    return best["encoding"] or "utf-8"


def _is_utf8(start: bytes) -> bool:
    """Tolerate the truncated characters of real archives, for which chardet rejects UTF-8."""
    text = codecs.utf_8_decode(start, "replace")[0]
    valid_count = len(text) - len(text.encode("ascii", "ignore")) - text.count("\ufffd")
    is_wide = start.replace(b"\0\0\0\0", b"").count(0) > len(start) / 20
    return not is_wide and valid_count >= len(re.findall("\ufffd{1,3}", text))


def split_line_blocks(blocks: Iterable[bytes], limit: int) -> Iterator[list[str]]:
    """Yield each block's complete lines, with line ends, truncated to about `limit` bytes."""
    rest, ends_with_cr = b"", None
    for block in blocks:
        if ends_with_cr is None and (first_end := _LINE_END.search(block)):
            ends_with_cr = b"\n" not in first_end[0]  # Excel for Mac still has \n inside cells
        if ends_with_cr:
            block = block.replace(b"\r", b"\n")
        if len(rest) > limit:
            block = block[block.find(b"\n") :] if b"\n" in block else b""
        whole, newline, rest = (rest + block).rpartition(b"\n")
        yield _split_lines(whole + newline)
    yield _split_lines(rest)


def _split_lines(data: bytes) -> list[str]:
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
    if b"\0" in data:
        data = data.replace(b"\0", b"")
    # Concatenated files keep their byte-order marks.
    data = data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    # Line by line, so that one emoji does not make a whole block four bytes a character.
    return [line.decode("utf-8", "replace") for line in io.BytesIO(data)]


def read_line_blocks(path: str | Path, encoding: str | None = None) -> Iterator[list[str]]:
    """Yield lists of a text file's lines, without line ends. "-" is standard input."""
    limit = 1 << 24
    for file in find_files(path):
        try:
            if not isinstance(file, Rejected):
                for lines in split_line_blocks(read_utf8_blocks(file.stream, encoding), limit):
                    if lines:
                        yield [line.rstrip("\r\n") for line in lines]
        except CORRUPT_FILE_ERRORS as error:
            file = reject_corrupt_file(str(path), error)
        if isinstance(file, Rejected):
            raise InvalidInputError(f"{file.where}: {file.reason}. Check the file.")


def read_lines(path: str | Path, encoding: str | None = None) -> Iterator[str]:
    return chain.from_iterable(read_line_blocks(path, encoding))
