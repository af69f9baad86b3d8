"""Parses ids and counts as spreadsheets and data frames format them."""

import re

MISSING_VALUES = frozenset(
    ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "nat", "-", "–", "—", "\\n", "?")
)

_SCIENTIFIC = re.compile(r"\d([.,]\d+)?[eE]\+?\d+")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([,.'’\s])\d{2,3})??(?:(?(1)\1|[,.'’\s])\d{3})+")
_SCALED = re.compile(r"(\d+(?:[.,]\d+)?(?:e\+?\d\d?)?)\s*(k|m|b|тыс|млн|tsd|mio)?\.?\+?")
_SCALES = {None: 1, "k": 1e3, "тыс": 1e3, "tsd": 1e3, "m": 1e6, "млн": 1e6, "mio": 1e6, "b": 1e9}
# Exporters keep spreadsheets from rounding an id by writing x187…, ID_187… or tweet_id:187….
_AFFIXED_ID = re.compile(r"""(?:[A-Za-z][A-Za-z _.:#=-]{0,15}|\W{1,2})['"]?(\d{17,19})\W{0,2}""")


def parse_id(cell: str) -> str | None:
    """Return the id in `cell`, or None if it is missing or has lost its last digits."""
    if cell.isdecimal():
        return cell
    cell = cell.strip().lstrip("'=").strip('"')
    if cell.lower() in MISSING_VALUES or _SCIENTIFIC.fullmatch(cell):
        return None
    if integer := re.fullmatch(r"(\d+)[.,]0+", cell):
        was_float = len(integer[1]) > 15 and f"{float(integer[1]):.0f}" == integer[1]
        return None if was_float else integer[1]
    if _GROUPED.fullmatch(cell):
        return re.sub(r"\D", "", cell)
    return affixed[1] if (affixed := _AFFIXED_ID.fullmatch(cell)) else cell


def parse_rounded_id(cell: str) -> int | None:
    """Return the approximate value of an id such as 1.37E+18, or None if it is not a number."""
    try:
        return int(float(cell.strip().lstrip("'").replace(",", ".")))
    except ValueError, OverflowError:
        return None


def parse_plain_integers(cells: list[str]) -> list[int | None] | None:
    """Return the values if every cell holds only digits, else None. Faster than `parse_count`."""
    if all(cells) and "".join(cells).isdecimal() and max(map(len, cells)) < 20:
        return list(map(int, cells))
    return None


def parse_count(cell: str) -> int | None:
    """Parse 12500, 12,500, 12.500, 12 500, 12500.0 or 12.5K.

    Returns None for a missing value, and raises ValueError for any other text.
    """
    if cell.isdecimal() and len(cell) < 20:
        return int(cell)
    cell = cell.strip().lstrip("'").lower()
    if cell in MISSING_VALUES or cell in ("unknown", "-1", "-1.0"):
        return None
    if len(cell) < 30:
        if grouped := _GROUPED.fullmatch(re.sub(r"[.,]00?$", "", cell)):
            return int(re.sub(r"\D", "", grouped[0]))
        if scaled := _SCALED.fullmatch(cell):
            count = float(scaled[1].replace(",", ".")) * _SCALES[scaled[2]]
            if abs(count - round(count)) < 1e-6:
                return round(count)
    raise ValueError(f"cannot read the count {cell[:30]!r}")
