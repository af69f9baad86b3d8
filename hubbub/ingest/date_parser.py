"""Parses times in the formats that sources and spreadsheets use."""

import re
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Literal

from hubbub.errors import InvalidInputError
from hubbub.time_parsing import UNIX_EPOCH

DateOrder = Literal["dmy", "mdy", "ymd"]

_MONTH_NAMES = (  # three-letter prefixes in English, German and Russian
    *("jan jän янв", "feb фев", "mar mär mrz мар", "apr апр", "may mai мая май", "jun июн"),
    *("jul июл", "aug авг", "sep сен", "oct okt окт", "nov ноя", "dec dez дек"),
)
_MONTHS = {name: f"{n:02}" for n, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
# CST and IST are left out: each names several zones.
_ZONE_HOURS = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "BST": 1, "WEST": 1, "CET": 1, "MEZ": 1, "CEST": 2},
    **{"MESZ": 2, "EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11},
    **{"EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
}
_CLOCK = re.compile(
    r"""(?<![\d:+-]) T? (\d\d?):(\d\d) (?::(\d\d) (?:[.,](\d{1,6})\d*)? )?
    (?:\s* (?i:([ap])\.?m\b\.?) )? (?:\s*Uhr)?
    \s* ( (?:GMT|UTC)? [+-]\d\d?(?::?\d\d)?\b | [A-Z]{1,5}\b | [A-Z][\w. ]+\ Time\b )?""",
    re.VERBOSE,
)
_OFFSET = re.compile(r"(?:GMT|UTC)?([+-])(\d\d?):?(\d\d)?")
_NUMERIC_DAY = re.compile(r"\s*(\d\d?)[/-](\d\d?)[/-]\d\d")
_NUMBER = re.compile(r"\d{5,19}([.,]\d*)?")
_GROUPED_SECONDS = re.compile(r"\d([,.\s])\d{3}(?:\1\d{3}){2,3}")
_OFFSETS_WITHIN_HOUR = {f"{s // 60:02}:{s % 60:02}": timedelta(seconds=s) for s in range(3600)}
_X_EPOCH_MILLISECONDS = 1288834974657
# The digit counts of a Unix time in seconds, milliseconds, microseconds and nanoseconds.
_UNIX_TIME_UNITS = {9: 1, 10: 1, 12: 10**3, 13: 10**3, 15: 10**6, 16: 10**6, 18: 10**9, 19: 10**9}
_MAX_FAST_MICROSECONDS = 4 * 10**15
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


class AmbiguousDateError(InvalidInputError):
    """The order of day and month is unknown. Aborts the file: any date could be misread."""


@lru_cache(maxsize=256, typed=True)  # consecutive posts of a large archive share their second
def parse_source_time(value: str | int | float) -> datetime:
    """Parse a time from a JSON record. A naive time is UTC. Raises ValueError."""
    if type(value) is int and 10**15 <= value < _MAX_FAST_MICROSECONDS:  # Jetstream's time_us
        return UNIX_EPOCH + timedelta(microseconds=value)
    if type(value) is str:
        try:
            if len(value) == 30 and value[19:21] == " +":  # Thu Apr 30 21:34:06 +0000 2015
                return (
                    _parse_twitter_hour(value[:14], value[19:]) + _OFFSETS_WITHIN_HOUR[value[14:19]]
                )
            if (parsed_time := datetime.fromisoformat(value)).tzinfo:
                return parsed_time
        except ValueError, KeyError:
            pass
    try:
        return DateParser().parse(str(value))
    except AmbiguousDateError as error:
        raise ValueError(f"the time {value!r} could have its day or its month first") from error


@lru_cache(maxsize=1024)
def _parse_twitter_hour(start: str, end: str) -> datetime:
    month = _MONTHS[start[4:7].lower()]
    return datetime.fromisoformat(f"{end[7:]}-{month}-{start[8:10]}T{start[11:13]}{end[1:6]}")


def get_snowflake_timestamp(post_id: int) -> int:
    """Return the Unix time that an X id encodes. Ids have done so since November 2010."""
    return ((post_id >> 22) + _X_EPOCH_MILLISECONDS) // 1000


def get_snowflake_time(post_id: str | None) -> datetime | None:
    if post_id and post_id.isdecimal() and 17 <= len(post_id) <= 19:
        return UNIX_EPOCH + timedelta(seconds=get_snowflake_timestamp(int(post_id)))
    return None


class DateParser:
    """Parses the times of one file, which share one order of day and month."""

    def __init__(self, zone: tzinfo | None = None, order: DateOrder | None = None) -> None:
        self.zone = zone
        self.order = order

    def copy_in_other_zone(self) -> DateParser:
        """Return a parser whose results differ from this one's exactly for naive times."""
        return DateParser(timezone(timedelta(minutes=1)), self.order)

    def infer_order(self, value: str) -> bool:
        """Infer the order from a date such as 25/03/2024. Return False if `value` is ambiguous."""
        if self.order or not (numbers := _NUMERIC_DAY.match(value)):
            return True
        first, second = int(numbers[1]), int(numbers[2])
        if (first > 12) != (second > 12):
            self.order = "dmy" if first > 12 else "mdy"
        return first == second or max(first, second) > 12

    def parse(self, value: str, zone_name: str = "") -> datetime:
        """Parse `value`. `zone_name`, from a zone column, applies if `value` has no zone."""
        try:
            if value[4:5] == "-" and not zone_name:
                try:
                    if len(value) == 19 and value[16] == ":" and not self.zone:
                        return datetime.fromisoformat(value + "Z")
                    parsed_time = datetime.fromisoformat(value)
                    if parsed_time.tzinfo:
                        return parsed_time
                    return datetime.combine(parsed_time, parsed_time.time(), self.zone or UTC)
                except ValueError:
                    pass
            value = value.strip().lstrip("'")
            if grouped := _GROUPED_SECONDS.fullmatch(value):
                value = value.replace(grouped[1], "")
            if _NUMBER.fullmatch(value):
                return self._parse_number(value.replace(",", "."))
            return self._parse_text(value[:100], zone_name)
        except _UnknownZoneError:
            raise
        except (ValueError, OverflowError) as error:
            raise ValueError(f"cannot read the time {value[:60]!r}") from error

    def parse_many(self, values: list[str]) -> list[datetime]:
        """Parse every value, with a fast path for columns in one of the commonest formats."""
        lengths = set(map(len, values))
        with suppress(ValueError):
            if lengths == {19} and not self.zone and {value[16] for value in values} == {":"}:
                return [datetime.fromisoformat(value + "Z") for value in values]
            if lengths == {10} and "".join(values).isdecimal() and max(values) < "19":
                return [datetime.fromtimestamp(int(value), UTC) for value in values]
            if lengths == {30} and {value[19:21] for value in values} == {" +"}:
                return list(map(parse_source_time, values))
            if values[0][4:5] == "-":
                times = list(map(datetime.fromisoformat, values))
                if None not in {parsed_time.tzinfo for parsed_time in times}:
                    return times
        return list(map(self.parse, values))

    def _parse_number(self, value: str) -> datetime:
        """Parse a spreadsheet serial, a Unix time, or YYYYMMDD with optional HH, MM and SS."""
        digits, zone = value.partition(".")[0], self.zone or UTC
        if len(digits) == 5:
            seconds = round(float(value) * 86400)
            parsed_time = (_SPREADSHEET_EPOCH + timedelta(seconds=seconds)).replace(tzinfo=zone)
        elif len(digits) in (8, 10, 12, 14) and _is_compact_date(digits):
            parsed_time = datetime.fromisoformat(f"{digits[:8]}T{digits[8:] or '00'}")
            return parsed_time.replace(tzinfo=zone)
        elif units := _UNIX_TIME_UNITS.get(len(digits)):
            parsed_time = UNIX_EPOCH + timedelta(seconds=float(value) / units)
        else:
            raise ValueError("not a time")
        if parsed_time.year > _get_latest_year():
            raise ValueError("not a time")
        return parsed_time

    def _parse_text(self, value: str, zone_name: str) -> datetime:
        hour = minute = second = fraction = meridiem = written_zone = None
        if clock := _CLOCK.search(value):
            hour, minute, second, fraction, meridiem, written_zone = clock.groups()
            value = f"{value[: clock.start()]} {value[clock.end() :]}"
        if not self.infer_order(value):
            raise AmbiguousDateError(
                f"the date {value.strip()!r} could have its day or its month first. "
                "Specify it with the option `date_order dmy` or the option `date_order mdy`"
            )
        hours = int(hour or 0)
        if meridiem:
            hours = hours % 12 + 12 * (meridiem in "pP")
        zone = _parse_zone_name(written_zone) or _parse_zone_name(zone_name) or self.zone
        if zone is None and written_zone:
            raise _UnknownZoneError(
                f"the time zone {written_zone!r} is ambiguous; name it with the option `tz`"
            )
        micros = int(fraction.ljust(6, "0")) if fraction else 0
        year, month, day = _parse_date(value, self.order)
        return datetime(
            year, month, day, hours, int(minute or 0), int(second or 0), micros, zone or UTC
        )


def _is_compact_date(digits: str) -> bool:
    """From 2030, a Unix time also starts with 19 or 20; it then takes precedence."""
    is_past_unix_time = len(digits) == 10 and int(digits) < time.time() + 86_400
    return digits.startswith(("19", "20")) and not is_past_unix_time


class _UnknownZoneError(ValueError):
    pass


@lru_cache(maxsize=64)
def _parse_zone_name(name: str | None) -> tzinfo | None:
    if name in _ZONE_HOURS:
        return timezone(timedelta(hours=_ZONE_HOURS[name]))
    if name and (offset := _OFFSET.fullmatch(name)):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(size if offset[1] == "+" else -size)
    return None


@lru_cache(maxsize=4096)
def _parse_date(value: str, order: DateOrder | None) -> tuple[int, int, int]:
    value = re.sub(r"\(.*\)", "", value)  # JavaScript ends with the zone's long name
    numbers = re.findall(r"\d+", value)
    months = [_MONTHS[w[:3]] for w in re.findall(r"[^\W\d]+", value.lower()) if w[:3] in _MONTHS]
    year_first = order == "ymd" or (bool(numbers) and len(numbers[0]) == 4)
    if months:
        month = months[0]
        day, year = reversed(numbers) if year_first else numbers
    elif year_first:
        year, month, day = numbers
    elif order == "mdy":
        month, day, year = numbers
    else:  # with no order known, these are dotted dates, or the same either way
        day, month, year = numbers
    if len(year) == 2:
        return (
            int(year) + (2000 if 2000 + int(year) <= _get_latest_year() else 1900),
            int(month),
            int(day),
        )
    return int(year), int(month), int(day)


def _get_latest_year() -> int:
    """Return the bound that decides between two readings of an abbreviated or numeric date."""
    return time.gmtime().tm_year + 1
