"""Writes a sequence of data frames to one file, in memory bounded by the size of a frame."""

import io
import tempfile
from collections.abc import Buffer, Callable, Iterator
from pathlib import Path
from typing import IO, Literal, cast

from hubbub.fileio.csv_escaping import FORMULA_PREFIXES
from hubbub.polars_compat import pl, register_io_source

ExportFormat = Literal["csv", "jsonl", "parquet"]

FORMATS_BY_SUFFIX: dict[str, ExportFormat] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}
MEDIA_TYPES: dict[ExportFormat, str] = {
    "csv": "text/csv",
    "jsonl": "application/jsonl",
    "parquet": "application/vnd.apache.parquet",
}
ISO_DATETIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.f%:z"


def infer_format(path: Path | None) -> ExportFormat:
    return FORMATS_BY_SUFFIX.get(path.suffix.lower() if path else "", "csv")


def write_csv(frames: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    texts = pl.col(pl.String)
    is_formula = texts.str.head(1).is_in(FORMULA_PREFIXES)
    escaped = pl.when(is_formula).then("'" + texts).otherwise(texts).name.keep()
    for index, frame in enumerate(frames):
        lines = frame.with_columns(escaped).write_csv(
            include_header=index == 0, datetime_format=ISO_DATETIME_FORMAT
        )
        file.write(lines.encode())


def write_jsonl(frames: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    for frame in frames:
        file.write(frame.write_ndjson().encode())


def write_parquet(frames: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    """Polars buffers whole row groups, and takes their size in rows before it starts. The frames
    are therefore spooled first: a group as long as the shortest frame spans at most two frames.
    """
    with tempfile.TemporaryFile() as spool:
        byte_counts, row_counts = [], []
        for frame in frames:
            byte_counts.append(
                spool.write(frame.write_ipc_stream(None, compression="lz4").getbuffer())
            )
            row_counts.append(frame.height)
        spool.seek(0)
        source = register_io_source(
            lambda *_: (pl.read_ipc_stream(spool.read(size)) for size in byte_counts),
            schema=frame.schema,
        )
        writer = _ErrorRecordingWriter(file)
        try:
            row_group_size = min(row_counts[:-1], default=None)
            source.sink_parquet(cast(IO[bytes], writer), row_group_size=row_group_size)
        finally:
            if writer.error:
                raise writer.error


class _ErrorRecordingWriter(io.RawIOBase):
    """Records the first `OSError`. Polars would wrap it in its own exception and lose the errno."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.error: OSError | None = None

    def write(self, data: Buffer, /) -> int:
        if self.error is None:
            try:
                self._file.write(data)
            except OSError as error:
                self.error = error
        return len(memoryview(data))


WRITERS: dict[ExportFormat, Callable[[Iterator[pl.DataFrame], IO[bytes]], None]] = {
    "csv": write_csv,
    "jsonl": write_jsonl,
    "parquet": write_parquet,
}
