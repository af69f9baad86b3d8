import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from devtools.archive_formats import encode_csv
from hubbub.ingest.archives.text_repair import find_damaged_texts, repair_text


def encode_texts(*texts, **cells):
    return encode_csv({"date": "2026-03-06", "text": text} | cells for text in texts)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("<U+201C>Nimbus<U+201D> <U+0001F621>", "“Nimbus” 😡"),
        ("gr<U+00FC><U+00DF>t", "grüßt"),
        ("ha <ed><U+00A0><U+00BD><ed><U+00B8><U+0082>", "ha 😂"),
        ("it<e2><80><99>s <f0><U+009F><U+0098><U+0082>", "it’s 😂"),
        (r"Sch\u00f6n \ud83d\ude0d\nNimbus \ud83d", "Schön 😍\nNimbus "),
        (json.dumps('„Nimbus“ ist "öde"'), '„Nimbus“ ist "öde"'),
        (r"First\nNimbus", "First\nNimbus"),
        (r"it\xe2\x80\x99s", "it’s"),
        ("Nimbusâ€™s endingâ€¦ ðŸ˜¡", "Nimbus’s ending… 😡"),
        ("Schön, größer".encode().decode("latin-1"), "Schön, größer"),
        ("Дюна хороша".encode().decode("cp1251"), "Дюна хороша"),
        ('{"text":"a"},{"text":"\\n"},{"text":"b"}', "a\nb"),
    ],
)
def test_damaged_text_is_repaired(read, cell, expected):
    assert read(encode_texts("A plain text", cell)).get_values("text")[1] == expected


@pytest.mark.parametrize(
    "text", [r"C:\new\table", r"¯\_(ツ)_/¯", "<3 <dd> <U+>", "NÃO é “café”", "Voilà…", '"Quoted"']
)
def test_intact_text_is_unchanged(read, text):
    assert read(encode_texts(text)).get_values("text") == [text]


def test_backslash_n_is_literal_if_the_table_has_line_breaks(read):
    texts = ["two\nlines", r"print \n here"]
    assert read(encode_texts(*texts)).get_values("text") == texts


def test_json_strings_from_twarc_lose_their_quotes(read):
    content = encode_texts('"Nimbus"', r'"a \"b\""', **{"__twarc.version": "2.1"})
    assert read(content).get_values("text") == ["Nimbus", 'a "b"']


def test_hubbub_export_is_not_repaired(read):
    text = r"<U+00FC> \u00fc &amp;"
    assert read(encode_texts(text, platform="x", p_negative=0.1)).get_values("text") == [text]


FRAGMENTS = [*"a\"'<>é€Ã", r"\u", r"\ud83d", r"\x", "ff", "<U+D83D>", "<U+FFFFFFFF>", "<ed>", "b'"]


@given(st.lists(st.sampled_from([*FRAGMENTS, '{"text"', ":", "}", "1", r"\n"])).map("".join))
def test_repair_yields_encodable_text_and_agrees_with_the_fast_check(text):
    repaired = repair_text(text, has_escaped_line_breaks=True)
    assert repaired.encode().decode() == repaired
    assert repaired == text or find_damaged_texts(["other", text]) == {1}
