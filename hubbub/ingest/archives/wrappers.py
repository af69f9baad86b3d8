"""Extracts records from the wrappers that APIs, databases and data frames put around them."""

from contextlib import suppress
from typing import Any

from hubbub.fileio.json_splitter import parse_json
from hubbub.ingest.decoders.base import JsonObject

_WRAPPER_KEYS = (
    *("statuses", "results", "tweets", "posts", "feed", "thread", "comments", "data", "items"),
    *("hits", "_source", "tweet", "doc", "payload", "value", "id"),
)
_MONGODB_INTEGER_TYPES = ("$numberLong", "$numberInt")
_MONGODB_TYPES = (*_MONGODB_INTEGER_TYPES, "$numberDouble", "$numberDecimal", "$oid", "$date")


def extract_wrapped_records(fields: JsonObject) -> list[Any]:
    for key in _WRAPPER_KEYS:
        inner = fields.get(key)
        if isinstance(inner, str) and inner.startswith("{"):
            inner = parse_json(inner)
        if inner and isinstance(inner, dict | list):
            return inner if isinstance(inner, list) else [inner]
    is_keyed_by_id = "".join(fields).isdecimal()
    return [record for record in fields.values() if record] if is_keyed_by_id else []


def extract_frame_rows(fields: JsonObject) -> list[Any]:
    """Transpose {column: {row number: value}}, the default layout of pandas' to_json."""
    first = next(iter(fields.values()), None)
    if not (isinstance(first, dict) and "".join(first).isdecimal()):
        return []
    if not all(isinstance(c, dict) and c.keys() == first.keys() for c in fields.values()):
        return []
    return [{name: column[row] for name, column in fields.items()} for row in first]


def convert_extended_json(fields: JsonObject) -> JsonObject:
    """Replace mongoexport's typed values, such as {"$numberLong": "7"}, with plain ones."""
    return {key: _convert_value(value) for key, value in fields.items()}


def _convert_value(value: Any) -> Any:
    if isinstance(value, list):
        return [_convert_value(item) for item in value]
    if not isinstance(value, dict):
        return value
    if len(value) != 1 or (key := next(iter(value))) not in _MONGODB_TYPES:
        return convert_extended_json(value)
    if key in _MONGODB_INTEGER_TYPES:
        with suppress(TypeError, ValueError):
            return int(value[key])
    return _convert_value(value[key])
