"""Decompression that returns all data up to the point where a file is truncated."""

import bz2
import io
import lzma
import zlib
from collections.abc import Callable
from compression import zstd
from typing import Any

from isal import igzip_lib

_ISAL_ERROR: Any = igzip_lib.IsalError  # its stubs call it an instance
DECOMPRESSION_ERRORS = (EOFError, OSError, lzma.LZMAError, zlib.error, zstd.ZstdError, _ISAL_ERROR)

# Large public dumps are compressed with `zstd --long=31`.
_LONG_WINDOW_OPTIONS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    b"\x1f\x8b": lambda: igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP),
    **{b"BZh%d" % level: bz2.BZ2Decompressor for level in range(1, 10)},
    b"\xfd7zXZ\x00": lzma.LZMADecompressor,
    b"\x28\xb5\x2f\xfd": lambda: zstd.ZstdDecompressor(options=_LONG_WINDOW_OPTIONS),
}


def open_decompressed(stream: io.BufferedReader, head: bytes) -> io.BufferedReader | None:
    """Return the decompressed stream if `head` has the signature of gzip, bzip2, xz or zstd."""
    for magic, decompressor in _DECOMPRESSORS.items():
        if head.startswith(magic):
            return io.BufferedReader(_DecompressingReader(stream, decompressor), 1 << 18)
    return None


class _DecompressingReader(io.RawIOBase):
    """The libraries' own file objects drop their last buffer when the input ends early."""

    def __init__(self, stream: io.BufferedReader, decompressor: Callable[[], Any]) -> None:
        self._stream = stream
        self._create_decompressor = decompressor
        self._decompressor = decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            compressed = b""
            if self._decompressor.eof:  # files joined with cat hold one stream after another
                compressed = self._decompressor.unused_data
                while not (compressed := compressed.lstrip(b"\0")):
                    if not (compressed := self._stream.read1(1 << 17)):
                        return 0
                self._decompressor = self._create_decompressor()
            elif self._decompressor.needs_input and not (compressed := self._stream.read1(1 << 17)):
                raise EOFError("the compressed data ends early")
            if data := self._decompressor.decompress(compressed, len(buffer)):
                buffer[: len(data)] = data
                return len(data)
