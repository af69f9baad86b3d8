"""Reads the posts of one JSON file, choosing a decoder for each record."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any, NamedTuple, cast

from hubbub.fileio.json_splitter import JsonSplitter, flatten_record, parse_json
from hubbub.fileio.table import Row
from hubbub.ingest.archives.column_mapping import NoPostsError, map_columns
from hubbub.ingest.archives.legacy_identity import add_reddit_identities
from hubbub.ingest.archives.observer import FileMapping, ReadObserver
from hubbub.ingest.archives.options import ArchiveOptions
from hubbub.ingest.archives.row_parser import RowParser
from hubbub.ingest.archives.wrappers import (
    convert_extended_json,
    extract_frame_rows,
    extract_wrapped_records,
)
from hubbub.ingest.date_parser import DateParser
from hubbub.ingest.decoders import x_v1, x_v2
from hubbub.ingest.decoders.base import Decoder, JsonObject
from hubbub.ingest.decoders.registry import DECODERS
from hubbub.posts import Event, Rejected

MAX_WRAPPER_DEPTH = 100  # a reply thread nests up to three objects per level
MAX_ROW_PARSERS = 1000
# A larger document is read item by item if its decoder can locate the array of posts.
MAX_BUFFERED_DOCUMENT_BYTES = 4 << 20


class _PendingRow(NamedTuple):
    """A record of no known schema, which is parsed as a table row at the end of its block."""

    parser: RowParser
    row: Row


type _Item = Event | Rejected | _PendingRow


class RecordReader:
    def __init__(self, name: str, options: ArchiveOptions, observer: ReadObserver) -> None:
        self._name = name
        self._options = options
        self._observer = observer
        self._date_parser = DateParser(options.tz, options.date_order)
        self._row_parsers: dict[tuple[str, ...], RowParser | None] = {}
        self._reported_formats: set[str] = set()
        self._events: list[_Item] = []
        self._item_decoder: Decoder[Any] | None = None  # for the items of one large document
        self.decoder: Decoder[Any] | None = None  # of the previous record

    def read(self, head: bytes, blocks: Iterator[bytes]) -> Iterator[list[Event | Rejected]]:
        """Yield the events of each block. `head` is a prefix of the bytes in `blocks`."""
        splitter = JsonSplitter(self._name)
        for records in splitter.split(self._skip_document_header(head, blocks), self._decode_bulk):
            for record in records:
                if isinstance(record, Rejected):
                    self._events.append(record)
                else:
                    self._decode_record(*record)
            events, self._events = self._parse_pending_rows(), []
            if self._options.add_legacy_identities:
                add_reddit_identities(events)
            yield events
        notes = (note for p in self._row_parsers.values() if p for note in p.iter_notes())
        for note in dict.fromkeys(notes):
            self._observer.on_warning(f"{self._name}: {note}")

    def _skip_document_header(self, head: bytes, blocks: Iterator[bytes]) -> Iterable[bytes]:
        found = next(filter(None, (decoder.find_array(head) for decoder in DECODERS)), None)
        if found is None:
            return blocks
        start = bytearray()
        for block in blocks:
            start += block
            if len(start) > MAX_BUFFERED_DOCUMENT_BYTES:
                offset, self._item_decoder = found
                start[:offset] = b"\n" * start.count(b"\n", 0, offset)  # keeps the line numbers
                break
        return chain([bytes(start)], blocks)

    def _decode_bulk(self, records: bytes | memoryview, is_array: bool) -> bool:
        """The fast path: many consecutive valid records with the previous record's schema."""
        if (decoder := self.decoder) is None:
            return False
        decode_events = decoder.decode_events
        decode = decoder.array_decoder.decode if is_array else decoder.json_decoder.decode_lines
        try:
            self._events = [event for record in decode(records) for event in decode_events(record)]
        except ValueError, RecursionError:
            return False
        return True

    def _decode_record(self, line_number: int, raw: memoryview) -> None:
        if self.decoder:
            try:
                self._events += self.decoder.decode_events(self.decoder.json_decoder.decode(raw))
                return
            except ValueError, RecursionError:
                pass
        if self._item_decoder and raw[0] == ord("}"):  # the end of the enclosing document
            self._item_decoder = self.decoder = None
            return
        try:
            self._events += self._decode_object(parse_json(raw), line_number, MAX_WRAPPER_DEPTH)
        except (ValueError, RecursionError) as error:
            reason = (
                str(error) if isinstance(error, ValueError) else "the record is nested too deeply"
            )
            self._events.append(Rejected(self._format_location(line_number), reason))

    def _decode_object(self, fields: object, line_number: int, depth: int) -> list[_Item]:
        if not isinstance(fields, dict):
            return [Rejected(self._format_location(line_number), "the record is not a JSON object")]
        if "_id" in fields or isinstance(fields.get("id"), dict):
            fields = convert_extended_json(fields)
        self.decoder = decoder = self._select_decoder(fields)
        try:
            if decoder:
                events: list[_Item] = list(decoder.convert(fields))
                self._report_mapping(decoder.name, {})
                return events
            if x_v1.is_notice(fields) or x_v2.is_notice(fields):
                return []
            if (parts := _extract_known_records(fields)) == []:
                return []
            if not parts and not _is_profile(fields):
                cells = flatten_record(fields)
                if parser := self._get_row_parser(cells):
                    return [_PendingRow(parser, (line_number, list(cells.values())))]
            parts = parts or extract_wrapped_records(fields) or extract_frame_rows(fields)
            reason = _describe_record(fields)
        except (ValueError, OverflowError) as error:
            parts = (decoder and decoder.split(fields)) or extract_frame_rows(fields)
            # msgspec writes paths as `$.user.followers_count`.
            reason = str(error).replace("`$.", "`").replace(" - at ", " at ")[:200]
        if not parts or not depth:
            return [Rejected(self._format_location(line_number), reason)]
        return [
            item for part in parts for item in self._decode_object(part, line_number, depth - 1)
        ]

    def _select_decoder(self, fields: JsonObject) -> Decoder[Any] | None:
        if self._item_decoder:
            return self._item_decoder
        if self._options.columns and self._get_row_parser(flatten_record(fields)):
            return None
        return next((decoder for decoder in DECODERS if decoder.matches_schema(fields)), None)

    def _parse_pending_rows(self) -> list[Event | Rejected]:
        """Return the block's events, with each run of rows that share a parser parsed at once."""
        if not self._row_parsers:
            return cast(list[Event | Rejected], self._events)
        events: list[Event | Rejected] = []
        for parser, run in groupby(self._events, lambda item: getattr(item, "parser", None)):
            if parser is None:
                events += cast(Iterable[Event | Rejected], run)
            else:
                rows = [item.row for item in run if isinstance(item, _PendingRow)]
                events += parser.parse_rows(rows, self._format_location)
        return events

    def _format_location(self, line_number: int) -> str:
        return f"{self._name}, line {line_number}"

    def _get_row_parser(self, cells: dict[str, str]) -> RowParser | None:
        if (keys := tuple(cells)) not in self._row_parsers:
            if len(self._row_parsers) >= MAX_ROW_PARSERS:
                self._row_parsers.clear()
            self._row_parsers[keys] = self._create_row_parser(cells)
        return self._row_parsers[keys]

    def _create_row_parser(self, cells: dict[str, str]) -> RowParser | None:
        options = self._options
        try:
            mapping = map_columns([*cells], [[*cells.values()]], options.columns, infer_text=False)
        except NoPostsError:
            return None
        if not ("date" in mapping.indexes or "id" in mapping.indexes or options.default_time):
            return None
        if self._report_mapping("table", mapping.get_field_labels()):
            for warning in mapping.warnings:
                self._observer.on_warning(f"{self._name}: {warning}")
        return RowParser(mapping, self._date_parser, options, is_json=True)

    def _report_mapping(self, format_name: str, columns: dict[str, str]) -> bool:
        """Report the first mapping of each format in the file. Return whether this was one."""
        if is_new := format_name not in self._reported_formats:
            self._reported_formats.add(format_name)
            self._observer.on_mapping(FileMapping(self._name, format_name, columns))
        return is_new


def _extract_known_records(fields: JsonObject) -> list[Any] | None:
    for decoder in DECODERS:
        if (records := decoder.extract_records(fields)) is not None:
            return records
    return None


def _is_profile(fields: JsonObject) -> bool:
    """A profile embeds its latest post, but its own id and time are not that post's."""
    return "screen_name" in fields and isinstance(fields.get("status"), dict)


def _describe_record(fields: JsonObject) -> str:
    is_user = not fields.keys().isdisjoint(("username", "screen_name", "acct"))
    keys = ", ".join(repr(key[:30]) for key in list(fields)[:8])
    return f"{'a user profile' if is_user else 'a record'}, not a post (its keys: {keys})"
