"""An invalid record is rejected with its location, and its neighbors are kept."""

import pytest

from devtools.archive_formats import FORMAT_WRITERS, build_v1_tweet, encode_lines
from hubbub.fileio import encoding, json_splitter
from tests.ingest.archives.samples import encode_v1_lines, generate_posts

FIRST, SECOND, THIRD = POSTS = generate_posts()
HEADER = "id,date,text,followers\n"


@pytest.mark.parametrize(
    ("invalid_line", "reason"),
    [
        (encode_v1_lines([SECOND])[:70], "not valid JSON"),
        (b"Rate limit reached. Sleeping for: 840", "not valid JSON"),
        (b'{"weather": "fine"}', "not a post (its keys: 'weather')"),
        (
            encode_lines([build_v1_tweet(SECOND) | {"created_at": "soon"}]),
            "cannot read the time 'soon'",
        ),
        (
            encode_lines([build_v1_tweet(SECOND) | {"created_at": "0001-01-01"}]),
            "not within 1990–2099",
        ),
        (encode_lines([build_v1_tweet(SECOND) | {"text": 7}]), "text"),
        (
            encode_lines([build_v1_tweet(SECOND) | {"text": "a" * 100_001}]),
            "over 100,000 characters",
        ),
        (b'{"a":' * 100_000 + b"1" + b"}" * 100_000, "nested too deeply"),
        (b'{"text":"' + b"a" * (2 << 20) + b'"}', "over 1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_line_is_rejected_with_its_location(read, monkeypatch, invalid_line, reason):
    monkeypatch.setattr(json_splitter, "MAX_RECORD_BYTES", 1 << 20)
    result = read(
        encode_v1_lines([FIRST]) + invalid_line.rstrip(b"\n") + b"\n" + encode_v1_lines([THIRD])
    )
    assert result.posts == [FIRST, THIRD]
    (record,) = result.rejected
    assert record.where.endswith("archive, line 2")
    assert reason in record.reason


def test_lines_are_counted_through_the_fast_path(read, monkeypatch):
    monkeypatch.setattr(encoding, "BLOCK_SIZE", 2000)
    result = read(
        encode_v1_lines(generate_posts(100)) + b'{"broken\n' + encode_v1_lines(generate_posts(100))
    )
    assert len(result.posts) == 200
    assert [record.where[-8:] for record in result.rejected] == ["line 101"]


@pytest.mark.parametrize("layout", ["one array", "pretty-printed", "joined"])
def test_invalid_record_does_not_affect_its_neighbors(read, layout):
    content = FORMAT_WRITERS[f"Twitter v1.1, {layout}"].write(POSTS).replace(b'"fan1"', b"fan1")
    result = read(content)
    assert (result.posts, len(result.rejected)) == ([FIRST, THIRD], 1)


def test_deep_nesting_within_the_limit_is_read(read):
    deep = b'{"extra":' + b"[" * 500 + b"]" * 500 + b","
    assert read(encode_v1_lines(POSTS).replace(b"{", deep, 1)).valid_posts == POSTS


@pytest.mark.parametrize("shape", ["Twitter v1.1, lines", "Kaggle, CSV"])
def test_nul_bytes_and_truncated_characters_are_cleaned(read, shape):
    content = FORMAT_WRITERS[shape].write(POSTS).replace(b"again", b"ag\0ain \xf0\x9f")
    texts = read(content).get_values("text")
    assert texts == [FIRST.text, SECOND.text, f"{THIRD.text} \ufffd"]


def test_escaped_nul_and_lone_surrogates_are_removed(read):
    content = encode_v1_lines(POSTS).replace(b"again", rb"ag\u0000ain\ud83d \ud83d\ude0d")
    assert read(content).get_values("text")[2] == f"{THIRD.text} 😍"


@pytest.mark.parametrize("cell", ["1.37E+18", "1,37E+18", "1370000000000000000", "", "#N/A"])
def test_rounded_ids_never_merge_posts(read, cell):
    content = HEADER + "".join(f'"{cell}",2026-03-06,post {n},5\n' for n in (1, 2, 3, 1))
    result = read(content)
    ids = result.get_values("id")
    assert (len(set(ids)), ids[0]) == (3, ids[3])
    assert "rounded by a spreadsheet" in result.warnings[0]


def test_an_id_that_went_through_a_float_in_json_merges_nothing(read):
    records = [build_v1_tweet(post) | {"id_str": None, "id": 1.9e18} for post in POSTS]
    assert len(set(read(encode_lines(records)).get_values("id"))) == 3


def test_a_link_restores_a_rounded_id(read):
    content = f"id,date,text,url\n1.9E+18,2026-03-06,hi,https://x.com/a/status/{FIRST.id}\n"
    assert read(content).get_values("id") == [FIRST.id]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("2,soon,b,5", "cannot read the time 'soon'"),
        ("2,2026-03-06,,5", "no text"),
        ("2,2026-03-06,b,c,5", "5 cells, not 4"),
        ("2,2026-03-06," + "b" * (2 << 20) + ",5", "over 1 MB"),
    ],
    ids=lambda value: value[:25],
)
def test_invalid_row_is_rejected_with_its_location(read, row, reason):
    result = read(f'{HEADER}1,2026-03-06,"a\na",5\n{row}\n3,2026-03-06,c,5\n')
    assert [post.text for post in result.posts] == ["a\na", "c"]
    (record,) = result.rejected
    assert record.where.endswith("line 4")
    assert reason in record.reason


@pytest.mark.parametrize(
    "texts", [('"open', "plain", "last"), ('"open', "plain", 'shut"'), ('a 5" disc', "b", "c")]
)
def test_stray_quotes_do_not_merge_rows(read, texts):
    rows = "".join(f"{n},2026-03-06,{text},5\n" for n, text in enumerate(texts))
    assert read(HEADER + rows).get_values("text") == list(texts)


def test_a_paragraph_with_many_commas_is_one_row(read):
    text = "First this\nthen, that, and, more, still"
    assert read(f'id,date,followers,text\n1,2026-03-06,5,"{text}"\n').get_values("text") == [text]


@pytest.mark.parametrize(
    ("content", "expected_description"),
    [
        (b"", "found nothing"),
        (HEADER, "found nothing"),
        ('{"limit": {"track": 1}}\n', "only notices"),
        ('{"id": "1", "username": "ann"}\n', "a user profile"),
        ("day,visits\n2026-03-06,5\n", "no text column among 'day', 'visits'"),
        ("text,label\nfine,1\n", "the option `date`"),
        ("1900000000000000123\n1900000000000000124\n", "a list of ids"),
        (b"%PDF-1.7", "a PDF"),
        ("<!DOCTYPE html><title>Sign in</title>", "a web page"),
    ],
)
def test_file_without_posts_raises_after_other_files_are_read(read, content, expected_description):
    result = read(content, encode_v1_lines(POSTS))
    assert result.posts == POSTS
    assert result.error.startswith("No posts in")
    assert expected_description in result.error
