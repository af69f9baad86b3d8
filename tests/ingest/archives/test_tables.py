"""A table yields the same posts in every encoding, dialect and cell format."""

import csv
import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from devtools.archive_formats import build_kaggle_row, build_v1_tweet, encode_csv, encode_workbook
from hubbub.errors import HubbubError
from hubbub.ingest.archives.options import parse_column_options
from tests.ingest.archives.samples import build_repost, encode_v1_lines, generate_posts

POSTS = generate_posts()
ROWS = list(map(build_kaggle_row, POSTS))
CLEAN = encode_csv(ROWS, lineterminator="\n").decode()
HEADER, _, BODY = CLEAN.partition("\n")
TIMESTAMP = datetime(2026, 3, 25, 14, 30, tzinfo=UTC)


def encode_dated_rows(*dates, followers=5):
    return encode_csv({"date": date, "text": "hi", "followers": followers} for date in dates)


VARIANTS = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    **{name: CLEAN.encode(name) for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")},
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "Excel for Mac": encode_csv(ROWS, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "Python's csv on Windows": encode_csv(ROWS).replace(b"\n", b"\r\n"),
    "no last line end": CLEAN.rstrip(),
    **{repr(mark): encode_csv(ROWS, delimiter=mark) for mark in ";\t|"},
    "Excel's sep line": b"sep=;\r\n" + encode_csv(ROWS, delimiter=";"),
    "other header case": f"{HEADER.upper().replace('_', ' ')}\n{BODY}",
    "blank rows": f"\n{HEADER}\n,,,,,\n\n{BODY}   \n\n",
    "a title": f"Posts on Nimbus, March\nDate,2026-03-07\n\n{CLEAN}",
    "two files joined": encode_csv(ROWS[:1]) + encode_csv(ROWS[1:]),
    "two files with marks joined": b"".join(
        b"\xef\xbb\xbf" + encode_csv(rows) for rows in (ROWS[:1], ROWS[1:])
    ),
    "pandas' index": encode_csv({"": number} | row for number, row in enumerate(ROWS)),
    "a workbook with dates": encode_workbook(
        build_kaggle_row(post) | {"date": post.posted_at.replace(tzinfo=None)} for post in POSTS
    ),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_file_variants_yield_the_same_posts(read, variant):
    assert read(VARIANTS[variant]).valid_posts == read(CLEAN).valid_posts
    assert read(CLEAN).get_values("text") == [post.text for post in POSTS]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_from_windows(read, encoding):
    assert (
        read(encode_v1_lines(POSTS).decode().replace("\n", "\r\n").encode(encoding)).valid_posts
        == POSTS
    )


@pytest.mark.parametrize("plain_rows", [0, 8000])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Die Brücke war großartig", "cp1252"),
        ("It’s a naïve café film, £5", "cp1252"),
        ("В Дюне всё отлично", "cp1251"),
        ("Świetny film, gorąco polecam każdemu, będzie następna część", "cp1250"),
    ],
)
def test_windows_code_pages(read, text, encoding, plain_rows):
    content = "date,text\n" + "2026-03-06,a plain row of English\n" * plain_rows
    assert read(f'{content}2026-03-06,"{text}"'.encode(encoding)).valid_posts[-1].text == text


def test_the_encoding_can_be_named(read):
    content = "date,text\n2026-03-06,Дюна\n".encode("koi8-r")
    assert read(content, encoding="koi8-r").get_values("text") == ["Дюна"]
    assert "Unknown encoding" in read(content, encoding="klingon").error


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-03-25 14:30", "2026-03-25T15:30:00+01:00", "2026-03-25 14:30:00 +0000"),
        *("2026/03/25 14:30", "25.03.2026 14:30", "25/03/2026 14:30", "3/25/26 2:30 PM"),
        *("Wed Mar 25 14:30:00 +0000 2026", "Wed Mar 25 07:30:00 PDT 2026", "20260325143000"),
        "202603251430",
        *("March 25, 2026 at 02:30PM", "25 марта 2026 17:30 MSK", "25. März 2026, 14:30 Uhr"),
        *(
            "Mar 25, 2026 · 2:30 PM UTC",
            "1774449000",
            "1,774,449,000",
            "1774449000000",
            "46106.6041666667",
        ),
    ],
)
def test_time_formats(read, cell):
    assert read(encode_dated_rows(cell)).get_values("posted_at") == [TIMESTAMP]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2024032512", "2024-03-25 12"),
        ("20240325", "2024-03-25 00"),
        ("03/25/99", "1999-03-25 00"),
        ("2026-03-25T16:00:00+16:00", "2026-03-25 00"),
    ],
)
def test_abbreviated_times_are_converted_to_utc(read, cell, expected):
    (posted_at,) = read(encode_dated_rows(cell)).get_values("posted_at")
    assert (f"{posted_at:%Y-%m-%d %H}", posted_at.tzinfo) == (expected, UTC)


@pytest.mark.parametrize(
    "cell", ["1234567", "240325", "12345678", "2024133112", "3999999999", "72000", "03/25/85"]
)
def test_numbers_that_are_not_times_are_rejected(read, cell):
    result = read(encode_dated_rows("2026-03-25", cell))
    assert (len(result.posts), len(result.rejected)) == (1, 1)


@pytest.mark.parametrize(
    "text",
    ['They call it "epic"; I call it long', '"Wow"; "great"; he said', 'a "b";"c" d', 'x "; y'],
)
@pytest.mark.parametrize("trailing_cells", [";;", ';;"7"'])
def test_unescaped_quote_before_delimiter_stays_in_text(read, text, trailing_cells):
    content = f'date;text;geo;followers\n2026-03-06;"{text}"{trailing_cells}\n2026-03-06;"b";;\n'
    followers = 7 if "7" in trailing_cells else None
    assert read(content).get_rows("text", "followers") == [(text, followers), ("b", None)]


def test_large_cell_is_read_without_changing_the_global_csv_limit(read):
    limit = csv.field_size_limit()
    content = f'date,text,raw\n2026-03-06,hi,"{"a," * limit}"\n'
    assert (read(content).get_values("text"), limit) == (["hi"], 128 * 1024)


def test_default_language_applies_only_to_untagged_posts(read):
    content = "date,text,lang\n2026-03-06,a,\n2026-03-06,b,und\n2026-03-06,c,ru\n"
    assert read(content, lang="de").get_values("lang") == ["de", "de", "ru"]


def test_tz_is_for_times_that_name_no_zone(read):
    content = encode_dated_rows("2026-03-25 15:30:00", "25.03.2026 15:30", "2026-03-25T14:30:00Z")
    assert read(content, tz=ZoneInfo("Europe/Berlin")).get_values("posted_at") == [TIMESTAMP] * 3


def test_date_order_is_inferred_from_later_row_or_option(read, monkeypatch):
    monkeypatch.setattr("hubbub.fileio.encoding.BLOCK_SIZE", 500)
    ambiguous = ["01/02/2026"] * 200
    assert read(encode_dated_rows(*ambiguous, "13/02/2026")).valid_posts[0].posted_at.month == 2
    assert read(encode_dated_rows("01/02/2026", "01/13/2026")).valid_posts[0].posted_at.month == 1
    assert (
        read(encode_dated_rows("01/02/2026"), date_order="dmy").valid_posts[0].posted_at.month == 2
    )
    result = read(encode_dated_rows("01/02/2026", "02/02/2026"))
    assert not result.posts
    assert all(part in result.error for part in ("line 2", "'01/02/2026'", "`date_order dmy`"))


@pytest.mark.parametrize(
    ("cell", "count"),
    [
        *((cell, 12500) for cell in ("12,500", "12.500", "12 500", "12500.0", "12.5K")),
        *((cell, None) for cell in ("", "n/a", "NaN", "-1", "many")),
        ("0", 0),
    ],
)
def test_count_formats(read, cell, count):
    assert read(encode_dated_rows("2026-03-06", followers=cell)).get_values("followers") == [count]


def test_columns_can_be_named_or_numbered(read):
    (post,) = read(
        "When,Said,Fans\n2026-03-25 14:30,hi,7\n",
        columns=parse_column_options(["text=said", "date=When", "followers=3"]),
    ).valid_posts
    assert (post.posted_at, post.text, post.followers) == (TIMESTAMP, "hi", 7)
    assert "no column 'Body' among 'id'" in read(CLEAN, columns={"text": "Body"}).error
    with pytest.raises(HubbubError, match="text=Body"):
        parse_column_options(["mood=Body"])


def test_named_columns_apply_to_json_that_has_them(read):
    content = b'{"Said": "hi", "date": "2026-03-06"}\n' + encode_v1_lines(POSTS[:1])
    assert read(content, columns={"text": "Said"}).get_values("text") == ["hi", POSTS[0].text]


def test_rows_with_no_time_take_it_from_their_id_or_from_the_user(read):
    assert read(f"id,text\n{POSTS[0].id},hi\n").valid_posts[0].posted_at.year == 2025
    assert read("text\nhi, there\n", default_time=TIMESTAMP).get_values("posted_at") == [TIMESTAMP]


@pytest.mark.parametrize(
    "header",
    ["TweetId,TweetDate,TweetText,Topic", "tweet_id,tweet_created,text,retweet_count"],
    ids=["Sanders", "airline"],
)
def test_sets_with_no_follower_count(read, header):
    (post,) = read(f"{header}\n{POSTS[0].id},2026-03-25 06:30:00 -0800,hi,0\n").valid_posts
    assert (post.id, post.posted_at, post.followers) == (POSTS[0].id, TIMESTAMP, None)


@pytest.mark.parametrize(
    "row",
    [
        "4,1.47E+18,Wed Mar 25 14:30:00 UTC 2026,NO_QUERY,ann,hi,",
        "4.09E+17;1774449000;ann;hi;-1.0;0;0;0;12;7;3;0;",
    ],
    ids=["Sentiment140", "RuTweetCorp"],
)
def test_headerless_sets_that_went_through_a_spreadsheet(read, row):
    (post,) = read(f"{row}\n").valid_posts
    assert (post.posted_at, post.author, post.text) == (TIMESTAMP, "ann", "hi")


@pytest.mark.parametrize("printed", [repr, json.dumps])
def test_serialized_records_in_cells(read, printed):
    tweet, text = build_v1_tweet(build_repost()), 'It\'s "the" whole {text}\n😍'
    tweet["retweeted_status"] = {
        "quoted_status": {"id": 1, "extended_tweet": {"full_text": "another's"}},
        "id": int(build_repost().repost_of),
        "text": "It's…",
        "extended_tweet": {"full_text": text},
    }
    row = {name: printed(cell) if isinstance(cell, dict) else cell for name, cell in tweet.items()}
    expected = build_repost()
    expected.text = text
    assert read(encode_csv([row])).valid_posts == [expected]


@pytest.mark.parametrize(
    ("cells", "field", "value"),
    [
        ({"id": "x1900000000000000123"}, "id", "1900000000000000123"),
        ({"id": '="1900000000000000123"'}, "id", "1900000000000000123"),
        ({"tweet_type": "retweet"}, "is_repost", True),
        ({"referenced_tweets": '[{"type": "retweeted", "id": "9"}]'}, "repost_of", "9"),
        ({"referenced_tweets": '[{"type": "quoted", "id": "9"}]'}, "is_repost", False),
        ({"text": r"b'caf\xc3\xa9'"}, "text", "café"),
        ({"text": r"C:\new"}, "text", r"C:\new"),
        ({"text": "'@ann hi", "p_negative": 0.1}, "text", "@ann hi"),
        ({"platform": "Mastodon"}, "platform", "mastodon"),
    ],
)
def test_exporter_conventions(read, cells, field, value):
    assert read(encode_csv([{"date": "2026-03-06", "text": "hi"} | cells])).get_values(field) == [
        value
    ]
