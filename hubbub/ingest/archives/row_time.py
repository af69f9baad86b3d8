"""Parses the time of a table row, and converts local times whose offset an X id reveals."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

from hubbub.ingest.archives.cell_parsers import get_cell
from hubbub.ingest.date_parser import DateParser
from hubbub.ingest.number_parser import MISSING_VALUES

_MAX_ZONE_OFFSET_SECONDS = 14 * 3600
_ZONE_STEP_SECONDS = 900  # every UTC offset is a multiple of 15 minutes
_TOLERANCE_SECONDS = 61  # the time may lack its seconds


class TimeParser:
    def __init__(self, indexes: Mapping[str, int], date_parser: DateParser) -> None:
        self._indexes = indexes
        self._date_parser = date_parser
        self.local_offset: timedelta | None = None  # the last one that an id revealed

    def parse_time(self, cells: Sequence[str], parser: DateParser | None = None) -> datetime | None:
        """Return None if the row has no date. Raises ValueError if it is invalid."""
        date = get_cell(cells, self._indexes, "date")
        if len(date) < 5 and date.strip().lower() in MISSING_VALUES:
            return None
        clock = get_cell(cells, self._indexes, "time")
        if ":" in clock and ":" not in date and not date.isdecimal():
            date = f"{date} {clock}"
        return (parser or self._date_parser).parse(date, get_cell(cells, self._indexes, "zone"))

    def parse_column(self, rows: Sequence[Sequence[str]]) -> list[datetime]:
        """Parse every row's time. Raises ValueError if one is missing or invalid."""
        if "time" not in self._indexes and "date" in self._indexes:
            index = self._indexes["date"]
            return self._date_parser.parse_many([cells[index] for cells in rows])
        times = list(filter(None, map(self.parse_time, rows)))
        if len(times) < len(rows):
            raise ValueError("a row has no time")
        return times

    def convert_local_time(
        self, cells: Sequence[str], posted_at: datetime, id_time: datetime | None
    ) -> datetime:
        """Correct a naive `posted_at` by its offset from `id_time`, or else by the last offset."""
        offset = self.local_offset
        if id_time is not None:
            seconds = (posted_at - id_time).total_seconds()
            zone_seconds = round(seconds / _ZONE_STEP_SECONDS) * _ZONE_STEP_SECONDS
            is_zone_offset = (
                abs(seconds - zone_seconds) <= _TOLERANCE_SECONDS
                and abs(zone_seconds) <= _MAX_ZONE_OFFSET_SECONDS
            )
            offset = timedelta(seconds=zone_seconds) if is_zone_offset else None
        if not offset or not self._is_naive(cells, posted_at):
            return posted_at
        self.local_offset = offset
        return posted_at.astimezone(UTC) - offset

    def _is_naive(self, cells: Sequence[str], posted_at: datetime) -> bool:
        """Return whether the row has a time of day whose zone was assumed to be UTC."""
        date = get_cell(cells, self._indexes, "date")
        is_serial = date[5:6] in (".", ",") and date[:5].isdecimal()
        has_clock = is_serial or ":" in date or ":" in get_cell(cells, self._indexes, "time")
        if self._date_parser.zone or not has_clock:
            return False
        return self.parse_time(cells, self._date_parser.copy_in_other_zone()) != posted_at
