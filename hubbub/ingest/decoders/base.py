"""The interface of a decoder: one JSON schema, converted to events."""

from collections.abc import Callable, Sequence
from types import GenericAlias
from typing import Any

import msgspec

from hubbub.fileio.json_splitter import parse_json
from hubbub.posts import Event

JsonObject = dict[str, Any]


class Decoder[RecordT]:
    """Decodes the records of one schema.

    A file's next record is first tried with the decoder of its previous record, without calling
    `matches_schema`. So `schema` and `decode_events` together must raise ValueError for a record
    of any other schema.
    """

    def __init__(
        self,
        name: str,
        matches_schema: Callable[[JsonObject], bool],
        schema: type[RecordT],
        decode_events: Callable[[RecordT], Sequence[Event]],
        *,
        split: Callable[[JsonObject], list[JsonObject]] = lambda fields: [],
        extract_records: Callable[[JsonObject], list[Any] | None] = lambda fields: None,
        find_array: Callable[[bytes], tuple[int, Decoder[Any]] | None] = lambda head: None,
    ) -> None:
        """The optional functions describe how records of `schema` are grouped.

        `split` splits an invalid record into records of one post each, so that the valid
        posts are kept. `extract_records` returns the records nested in a response, or None if
        the object is not such a response. `find_array` takes the first bytes of a document of
        unbounded size, and returns the offset of its array of posts with a decoder for the items.
        """
        self.name = name
        self.matches_schema = matches_schema
        self.schema = schema
        self.decode_events = decode_events
        self.split = split
        self.extract_records = extract_records
        self.find_array = find_array
        self.json_decoder = msgspec.json.Decoder(schema, strict=False)
        self.array_decoder = msgspec.json.Decoder(GenericAlias(list, schema), strict=False)

    def decode(self, raw: bytes | memoryview | str) -> Sequence[Event]:
        """Return the events in the JSON record `raw`. Raises ValueError if it is invalid."""
        try:
            record = self.json_decoder.decode(raw)
        except ValueError, RecursionError:
            return self.convert(parse_json(raw))
        return self.decode_events(record)

    def convert(self, fields: Any) -> Sequence[Event]:
        """Return the events in the parsed record `fields`. Raises ValueError if it is invalid."""
        try:
            return self.decode_events(msgspec.convert(fields, self.schema, strict=False))
        except RecursionError as error:
            raise ValueError("the record is nested too deeply") from error
