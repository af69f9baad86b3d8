"""Splits JSON into records: lines, array items, or pretty-printed or concatenated objects."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec
import numpy as np

from hubbub.fileio.discovery import CORRUPT_FILE_ERRORS
from hubbub.posts import Rejected

MAX_RECORD_BYTES = 32 << 20

_ASSIGNMENT = rb"(?:window|Grailbird)\.[\w.]+\s*="  # how X's account archives begin
_LOOKS_LIKE_JSON = re.compile(rb'\s*(?:\d+\s+)?(?:\[\s*)*(?:\{|"\{\\"|\]|%b)' % _ASSIGNMENT)
_JSON_AFTER_PREAMBLE = re.compile(rb'(?:[^\n]*+\n){1,5}?(?:\[\s*)?\{\s*"[\w$]+"\s*:')
# Brackets of top-level arrays, byte-order marks, and the lengths in a delimited stream.
_SEPARATORS = re.compile(
    rb"(?:[\s,;\[\]\0\x1a\x1e]++|\xef\xbb\xbf|\d+\r?\n|null|%b)*+" % _ASSIGNMENT
)
_FIRST_KEY = re.compile(rb'\{\s*("[^"\n]{1,80}")')
_TRAILING = re.compile(r"trailing characters \(byte (\d+)\)")
_SURROGATES = re.compile("[\ud800-\udfff]")
_RAW_DECODER = msgspec.json.Decoder(msgspec.Raw)
_LENIENT_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda name: None)

_MAX_BOUNDARY_ATTEMPTS = 8
_INVALID_RECORD_MESSAGE = "the record is cut off or is not valid JSON"

RawRecord = tuple[int, memoryview]  # line number and bytes
# Receives many records, and whether they form an array. Returns whether it decoded them all.
BulkDecoder = Callable[[bytes | memoryview, bool], bool]


def looks_like_json(start: bytes) -> bool:
    """Return whether `start` is JSON, possibly after a few lines of a collector's log."""
    return bool(_LOOKS_LIKE_JSON.match(start) or _JSON_AFTER_PREAMBLE.match(start))


def parse_json(record: bytes | memoryview | str) -> Any:
    """Parse `record`, tolerating the invalid JSON that collectors write. Raises ValueError."""
    try:
        try:
            value = msgspec.json.decode(record)
        except ValueError:
            text = record if isinstance(record, str) else str(record, "utf-8", "replace")
            value = _parse_leniently(text)
        # A record that was encoded twice.
        return parse_json(value) if isinstance(value, str) and value.startswith("{") else value
    except (RecursionError, MemoryError) as error:
        raise ValueError("the record is nested too deeply") from error


def _parse_leniently(text: str) -> Any:
    """Accept lone surrogates, NaN, raw control characters and Python dict reprs."""
    try:
        if text.startswith(("{'", "{u'", "['")):
            with warnings.catch_warnings(action="ignore"):
                value = ast.literal_eval(re.sub(r"datetime\.datetime\(.*?\)+", "None", text))
        else:
            value = _LENIENT_DECODER.decode(text)
        return json.loads(_SURROGATES.sub("", json.dumps(value, ensure_ascii=False)))
    except (ValueError, SyntaxError, TypeError) as error:
        raise ValueError("the record is not valid JSON") from error


def flatten_record(record: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """Return `record` as table cells, with names such as user.followers_count."""
    cells = {}
    for key, value in record.items():
        if isinstance(value, str):
            cells[prefix + key] = value
        elif isinstance(value, dict):
            if prefix.count(".") < 3:
                cells.update(flatten_record(value, f"{prefix}{key}."))
        else:
            cells[prefix + key] = "" if value is None else msgspec.json.encode(value).decode()
    return cells


def _skip_separators(buffer: bytes, position: int) -> int:
    return gap.end() if (gap := _SEPARATORS.match(buffer, position)) else position


class JsonSplitter:
    """After an invalid record, splitting resumes at the likely start of the next one."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._buffer = b""
        self._line = 1  # of the buffer's start
        self._preceding_bytes = b"\n"  # the last bytes that were consumed
        self._resume: re.Pattern[bytes] | None = None  # set while an invalid record is skipped
        self._as_text = ""

    def split(
        self, blocks: Iterable[bytes], decode_bulk: BulkDecoder | None = None
    ) -> Iterator[list[RawRecord | Rejected]]:
        """Yield, for each block, the records that `decode_bulk` did not consume."""
        pending_blocks: list[bytes] = []
        try:
            for block in blocks:
                pending_blocks.append(block)
                # Reparsing a huge record after every block would take quadratic time.
                if (
                    len(self._buffer) > 1 << 20
                    and sum(map(len, pending_blocks)) < len(self._buffer) / 2
                ):
                    continue
                self._buffer = b"".join([self._buffer, *pending_blocks])
                pending_blocks.clear()
                if decode_bulk and not self._resume and len(self._buffer) < MAX_RECORD_BYTES:
                    self._try_bulk_decode(decode_bulk)
                yield list(self._split_buffer(final=False))
        except CORRUPT_FILE_ERRORS:
            self._buffer = b"".join([self._buffer, *pending_blocks])
            yield list(self._split_buffer(final=True))
            raise
        self._buffer = b"".join([self._buffer, *pending_blocks])
        yield list(self._split_buffer(final=True))

    def _try_bulk_decode(self, decode_bulk: BulkDecoder) -> None:
        """Pass all but the last record to `decode_bulk`. A wrong boundary makes decoding fail."""
        buffer = self._buffer
        start = _skip_separators(buffer, 0)
        if not (opening := _FIRST_KEY.match(buffer, start)):
            return
        end = buffer.rfind(b"\n{", start) + 1 or len(buffer)
        for _ in range(_MAX_BOUNDARY_ATTEMPTS):
            before = buffer[max(start, end - 64) : end].rstrip()
            if before.endswith((b"}", b"},")) and buffer.startswith(b"{", end):
                run = memoryview(buffer)[start : buffer.rfind(b"}", start, end) + 1]
                is_array = before.endswith(b",")
                if decode_bulk(b"".join([b"[", run, b"]"]) if is_array else run, is_array):
                    self._advance(end)
                return
            if (end := buffer.rfind(opening[0], start + 1, end)) < 0:
                return

    def _advance(self, position: int) -> None:
        passed = np.frombuffer(self._buffer, np.uint8, position)
        self._line += int(np.count_nonzero(passed == ord("\n")))
        self._preceding_bytes = self._get_preceding_bytes(position)
        self._buffer = self._buffer[position:]

    def _get_preceding_bytes(self, position: int) -> bytes:
        return (self._preceding_bytes + self._buffer[max(0, position - 64) : position])[-64:]

    def _split_buffer(self, final: bool) -> Iterator[RawRecord | Rejected]:
        buffer, view = self._buffer, memoryview(self._buffer)
        newlines = np.flatnonzero(np.frombuffer(buffer, np.uint8) == ord("\n"))
        self._as_text = ""
        position = 0
        while True:
            if self._resume:
                if not (found := self._resume.search(buffer, position)):
                    position = max(position, len(buffer) - 256)
                    break
                position, self._resume = found.start(), None
            position = _skip_separators(buffer, position)
            if position == len(buffer):
                break
            line = self._line + int(newlines.searchsorted(position))
            try:
                end = self._find_record_end(view, position, final)
                if (end or len(buffer)) - position > MAX_RECORD_BYTES:
                    raise ValueError(f"the record is over {MAX_RECORD_BYTES >> 20} MB")
                if end is None and final:
                    raise ValueError(_INVALID_RECORD_MESSAGE)
            except ValueError as error:
                yield Rejected(f"{self._name}, line {line}", str(error))
                self._resume = self._build_resume_pattern(position)
                position += 1
                continue
            if end is None:
                break
            yield line, view[position:end]
            position = end
        self._advance(position)

    def _find_record_end(self, view: memoryview, start: int, final: bool) -> int | None:
        """Return the end offset, or None if the record extends past the buffer."""
        if view[start] not in b'{"' or self._buffer.startswith(b"{'", start):
            newline = self._buffer.find(b"\n", start)
            return newline if newline >= 0 else len(view) if final else None
        try:
            try:
                _RAW_DECODER.decode(view[start:])
            except msgspec.DecodeError as error:
                # msgspec has no call that reads one value of many, but it says where the next is.
                if trailing := _TRAILING.search(str(error)):
                    return start + int(trailing[1]) - 1
                return None if "truncated" in str(error) else self._find_record_end_leniently(start)
        except RecursionError as error:
            raise ValueError("the record is nested too deeply") from error
        return len(view)

    def _find_record_end_leniently(self, start: int) -> int | None:
        self._as_text = self._as_text or self._buffer.decode("latin-1")  # keeps the positions
        try:
            return _LENIENT_DECODER.raw_decode(self._as_text, start)[1]
        except json.JSONDecodeError as error:
            if error.msg.startswith("Unterminated") or error.pos > len(self._as_text) - 10:
                return None
            raise ValueError(_INVALID_RECORD_MESSAGE) from error

    def _build_resume_pattern(self, invalid_position: int) -> re.Pattern[bytes]:
        """Match a record that has the same indent or, on one long line, the same first key."""
        _, newline, indent = self._get_preceding_bytes(invalid_position).rpartition(b"\n")
        starts = [rb"\n%b\{" % indent if newline and not indent.strip() else rb"\n\{"]
        is_flat = b"\n" not in self._buffer[invalid_position : invalid_position + 3]
        if is_flat and (key := _FIRST_KEY.match(self._buffer, invalid_position)):
            starts.append(rb"\{(?<=[\s\S][^:\[]\{)(?<!: \{)" + re.escape(key[1]))
        return re.compile(b"|".join(starts))
