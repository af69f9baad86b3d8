"""Reads the rows of a Parquet file, page by page. Polars would load a whole row group."""

from collections.abc import Iterator
from pathlib import Path

from arro3.io import read_parquet

from hubbub.errors import get_first_line
from hubbub.fileio.data_frames import ROW_BATCH_SIZE, read_polars_table
from hubbub.fileio.discovery import InputFile
from hubbub.fileio.table import Table
from hubbub.polars_compat import pl

MAX_BATCH_BYTES = 2_000_000
SAMPLE_ROW_COUNT = 20


def read_parquet_tables(file: InputFile) -> Iterator[Table]:
    with file.as_seekable_path() as path:
        sample = next(_convert_errors(_read_batches(path, SAMPLE_ROW_COUNT)), pl.DataFrame())
        row_bytes = int(sample.estimated_size()) // max(sample.height, 1) + 1
        batch_size = min(ROW_BATCH_SIZE, MAX_BATCH_BYTES // row_bytes + 1)
        table = read_polars_table(sample.schema, _read_batches(path, batch_size), file.name)
        table.source = _convert_errors(table.source)
        yield table


def _read_batches(path: Path, batch_size: int) -> Iterator[pl.DataFrame]:
    # Validates the footer, for which arro3 would print a Rust panic.
    pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False).collect_schema()
    yield from map(pl.DataFrame, read_parquet(path, batch_size=batch_size))


def _convert_errors[T](items: Iterator[T]) -> Iterator[T]:
    try:
        yield from items
    except GeneratorExit, KeyboardInterrupt, SystemExit, MemoryError:
        raise
    except BaseException as error:  # arro3 raises a plain Exception, and a Rust panic is not one
        raise OSError(get_first_line(error)) from error
