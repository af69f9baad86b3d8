"""Converts Polars and pandas frames to tables of text cells, without importing pandas."""

from collections.abc import Iterable, Iterator
from typing import Any

from hubbub.fileio.table import Row, Table
from hubbub.polars_compat import pl
from hubbub.posts import Rejected

ROW_BATCH_SIZE = 1000


def is_data_frame(value: object) -> bool:
    is_pandas = hasattr(value, "itertuples") and hasattr(value, "iloc")
    return is_pandas or isinstance(value, pl.DataFrame | pl.LazyFrame)


def read_frame_table(frame: Any, name: str) -> Table:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        batches = frame.lazy().collect_batches(chunk_size=ROW_BATCH_SIZE)
        return read_polars_table(frame.collect_schema(), batches, name)
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index()
    return Table(name, [str(label) for label in frame.columns], _read_pandas_blocks(frame), "row")


def read_polars_table(schema: pl.Schema, batches: Iterable[pl.DataFrame], name: str) -> Table:
    cells: dict[str, pl.Expr] = {}
    for index, (column_name, dtype) in enumerate(schema.items()):
        cells.update(_cast_to_text(column_name, pl.nth(index), dtype))
    blocks = _read_polars_blocks(batch.select(**cells) for batch in batches)
    return Table(name, list(cells), blocks, "row")


def _cast_to_text(name: str, column: pl.Expr, dtype: object) -> Iterator[tuple[str, pl.Expr]]:
    if isinstance(dtype, pl.Struct):
        for field in dtype.fields:
            yield from _cast_to_text(f"{name}.{field.name}", column.struct[field.name], field.dtype)
    elif isinstance(dtype, pl.List):
        if not dtype.inner.is_nested() and dtype.inner not in (pl.Binary, pl.Duration):
            yield name, column.cast(pl.List(pl.String)).list.join(",").fill_null("")
    elif not isinstance(dtype, pl.Array | pl.Duration | pl.Object):
        yield name, column.cast(pl.String).str.replace_all("\0", "", literal=True).fill_null("")


def _read_polars_blocks(batches: Iterable[pl.DataFrame]) -> Iterator[list[Row | Rejected]]:
    row_count = 0
    for batch in batches:
        yield list(enumerate(map(list, batch.rows()), row_count + 1))
        row_count += batch.height


def _read_pandas_blocks(frame: Any) -> Iterator[list[Row | Rejected]]:
    for start in range(0, len(frame), ROW_BATCH_SIZE):
        batch = frame.iloc[start : start + ROW_BATCH_SIZE]
        rows = batch.astype(object).where(batch.notna(), "").to_numpy().tolist()
        yield [(number, list(map(_format_cell, row))) for number, row in enumerate(rows, start + 1)]


def _format_cell(value: object) -> str:
    text = str(value)
    return text if text.isascii() else text.encode(errors="ignore").decode()  # lone surrogates
