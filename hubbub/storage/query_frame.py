"""Converts the result of a user's query to a data frame."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import msgspec

from hubbub.polars_compat import pl
from hubbub.storage.readonly_query import QueryResult

# By the OIDs of a type and its array type. Every other type, such as json or uuid, becomes text.
SCALAR_TYPES: dict[tuple[int, int], pl.DataType] = {
    (16, 1000): pl.Boolean(),
    (20, 1016): pl.Int64(),
    (21, 1005): pl.Int64(),
    (23, 1007): pl.Int64(),
    (700, 1021): pl.Float64(),
    (701, 1022): pl.Float64(),
    (1700, 1231): pl.Float64(),
    (25, 1009): pl.String(),
    (1043, 1015): pl.String(),
    (1082, 1182): pl.Date(),
    (1083, 1183): pl.Time(),
    (1114, 1115): pl.Datetime("us"),
    (1184, 1185): pl.Datetime("us", "UTC"),
    (1186, 1187): pl.Duration("us"),
}
TYPES_BY_OID = {oid: dtype for (oid, _), dtype in SCALAR_TYPES.items()} | {
    array_oid: pl.List(dtype) for (_, array_oid), dtype in SCALAR_TYPES.items()
}


def build_query_frame(result: QueryResult) -> pl.DataFrame:
    schema = {
        name: TYPES_BY_OID.get(oid, pl.String())
        for name, oid in zip(result.columns, result.type_oids, strict=True)
    }
    chunks: dict[str, list[pl.Series]] = defaultdict(list)
    for page in result.pages:
        for (name, dtype), values in zip(schema.items(), zip(*page, strict=True), strict=True):
            chunks[name].append(_build_column(name, dtype, values))
    return (
        pl.DataFrame(map(_join_chunks, chunks.values())) if chunks else pl.DataFrame(schema=schema)
    )


def _join_chunks(chunks: list[pl.Series]) -> pl.Series:
    """Pages can disagree on a column's type: text takes precedence, then floating point."""
    dtypes = {chunk.dtype for chunk in chunks if chunk.null_count() < len(chunk)}
    if len(dtypes) > 1 and pl.String() in dtypes:
        values = [_format_value(value) for chunk in chunks for value in chunk.to_list()]
        return pl.Series(chunks[0].name, values, pl.String)
    dtype = pl.Float64() if len(dtypes) > 1 else next(iter(dtypes), chunks[0].dtype)
    return pl.concat(chunk.cast(dtype) for chunk in chunks)


def _build_column(name: str, dtype: pl.DataType, values: Sequence[Any]) -> pl.Series:
    """A column is text if `dtype` cannot hold a value, such as the timestamp 'infinity'."""
    types = set(map(type, values)) - {type(None)}
    if dtype == pl.Float64:
        # Postgres sums bigint columns as numeric, and those counts should stay integers.
        is_integral = types == {Decimal} and all(map(_is_integral, values))
        dtype, convert = (pl.Int64(), int) if is_integral else (dtype, float)
        values = [value if value is None else convert(value) for value in values]
    elif isinstance(dtype, pl.List):
        if (column := _build_list_column(name, dtype, values)) is not None:
            return column
        dtype = pl.String()
    elif str in types:
        dtype = pl.String()
    if dtype == pl.String and types - {str}:
        values = list(map(_format_value, values))
    return pl.Series(name, values, dtype)


def _build_list_column(name: str, dtype: pl.List, values: Sequence[Any]) -> pl.Series | None:
    """Return None for multidimensional arrays, and for items that the inner type cannot hold."""
    unrepresentable = (list,) if dtype.inner == pl.String else (list, str)
    if any(isinstance(item, unrepresentable) for value in values for item in value or ()):
        return None
    return pl.Series(name, values, dtype, strict=False)


def _is_integral(value: Decimal | None) -> bool:
    return value is None or (value.as_tuple().exponent == 0 and abs(value) < 2**63)


def _format_value(value: Any) -> str | None:
    if isinstance(value, list | dict | bool):
        return msgspec.json.encode(value, enc_hook=str).decode()
    return value if value is None else str(value)
