import io
import json
from datetime import timedelta
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from devtools.support import NOON
from hubbub.formatting import format_count, format_duration, format_list
from hubbub.rendering.terminal import format_table, print_rows

WORDS = st.text(st.sampled_from("abc砂丘😍\x1b"), min_size=1, max_size=30)


def render_rows(rows, output_format, columns=()):
    print_rows(rows, output_format, columns, file := io.StringIO())
    return file.getvalue()


@given(st.lists(WORDS, min_size=1, max_size=5))
def test_columns_align_for_wide_characters(names):
    table = format_table([{"name": name, "posts": 12} for name in names])
    assert len({cell_len(line) for line in table.splitlines()}) == 1
    assert "\x1b" not in table


def test_narrow_table_drops_optional_columns_and_then_wraps_without_loss():
    rows = [{"text": "砂丘" * 20, "extra": "x" * 10, "posts": 7}]
    assert "extra" in format_table(rows, optional_columns=["extra"], max_width=200)
    table = format_table(rows, optional_columns=["extra"], max_width=30)
    assert max(map(cell_len, table.splitlines())) <= 30
    assert "extra" not in table and table.count("砂") == table.count("丘") == 20


def test_csv_escapes_formulas_and_has_a_header_without_rows():
    assert render_rows([{"text": "=1+1", "net": -0.5}], "csv") == "text,net\r\n'=1+1,-0.5\r\n"
    assert render_rows([], "csv", ["text", "net"]) == "text,net\r\n"


def test_json_converts_database_types():
    row = {"count": Decimal(3), "share": Decimal("0.5"), "at": NOON, "age": timedelta(minutes=1)}
    expected = {"count": 3, "share": 0.5, "at": "2026-03-06T12:00:00+00:00", "age": 60}
    assert json.loads(render_rows([row, row], "json")) == [expected, expected]
    assert json.loads(render_rows([], "json")) == []


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [(1, "1 second"), (60, "1 minute"), (5400, "90 minutes"), (7200, "2 hours"), (3e5, "3 days")],
)
def test_duration_uses_a_readable_unit(seconds, expected):
    assert format_duration(timedelta(seconds=seconds)) == expected


def test_counts_and_lists_are_grammatical():
    assert [format_count(n, "reply", "replies") for n in (1, 1200)] == ["1 reply", "1,200 replies"]
    lists = [format_list(list("abcde")[:length], limit=3) for length in (0, 1, 3, 5)]
    assert lists == ["", "a", "a, b and c", "a, b, c and 2 more"]
