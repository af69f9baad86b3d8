"""Passes many values to Postgres in one round trip."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import msgspec
from sqlalchemy import Connection

if TYPE_CHECKING:
    from hubbub.polars_compat import pl

FLOAT_DECIMALS = 4


def encode_json(values: Sequence[object]) -> str:
    """Encode a parameter for `json_to_recordset` or `json_array_elements_text`."""
    return msgspec.json.encode(values).decode()


def copy_rows(connection: Connection, table: str, rows: pl.DataFrame) -> None:
    """Append `rows` to `table`. A column with only nulls gets its default, which is cheaper."""
    if rows.is_empty():
        return
    # Rounding is twice as fast as write_csv's float_precision.
    columns = [
        column.round(FLOAT_DECIMALS) if column.dtype.is_float() else column
        for column in rows
        if column.null_count() < len(rows)
    ]
    rows, csv = type(rows)(columns), io.BytesIO()
    rows.write_csv(csv, include_header=False)
    size = csv.tell()
    csv.seek(0)
    cursor: Any = connection.connection.cursor()
    # One read for the whole buffer: each read must reacquire the GIL.
    cursor.copy_expert(
        f"COPY {table} ({', '.join(rows.columns)}) FROM STDIN (FORMAT csv)", csv, size + 1
    )
