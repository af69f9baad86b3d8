"""Columns are chosen by name and content, and the choice is reported."""

import pytest

from devtools.archive_formats import encode_csv, encode_lines
from tests.ingest.archives.samples import encode_zip, generate_posts

POSTS = generate_posts(2, ["Nimbus was great fun", "Nimbus dragged on"])
TEXTS = [post.text for post in POSTS]


def encode_columns(**columns):
    defaults = {"date": ["2026-03-06"] * 2, "content": TEXTS}
    columns = {name: cells for name, cells in (defaults | columns).items() if cells}
    rows = zip(*columns.values(), strict=True)
    return encode_csv(dict(zip(columns, row, strict=True)) for row in rows)


@pytest.mark.parametrize(
    "cells",
    [
        ['<a href="https://client.example">Twitter for Android</a>'] * 2,
        ["Twitter for iPhone", "Twitter Web App"],
        ["https://t.co/a", "https://t.co/b"],
        ["12", "7"],
        ["photo", "video"],
    ],
    ids=lambda cells: cells[0][:12],
)
def test_text_column_without_prose_is_skipped_with_warning(read, cells):
    result = read(encode_columns(text=cells))
    assert result.get_values("text") == TEXTS
    assert result.mappings[0].columns == {"text": "content", "date": "date"}
    assert "column 'text'" in result.warnings[0]


def test_assigned_column_overrides_content_check(read):
    content = encode_columns(text=["12", "7"])
    assert read(content, columns={"text": "text"}).get_values("text") == ["12", "7"]


def test_sparse_long_text_column_completes_the_text_column(read):
    content = encode_columns(**{"note_tweet.text": ["", "The whole long text"]})
    assert read(content).get_values("text") == [TEXTS[0], "The whole long text"]


@pytest.mark.parametrize("date_name", ["date", "Quand"])
def test_unknown_names_are_mapped_by_content(read, date_name):
    columns = {"date": None, "content": None, date_name: ["2026-03-06 12:00"] * 2}
    result = read(encode_columns(**columns, Note=["4", "2"], Verbatim=TEXTS))
    assert result.get_values("text") == TEXTS
    assert result.mappings[0].columns == {"text": "Verbatim", "date": date_name}
    assert "because of its content" in result.warnings[0]


def test_tables_of_other_entities_are_not_read_as_posts(read):
    assert "no text column" in read(encode_columns(content=None, description=TEXTS)).error
    archive = encode_zip({"codebook.csv": encode_columns(content=None, meaning=TEXTS)})
    assert "no text column" in read(archive).error


@pytest.mark.parametrize(
    "name", ["from_user_followercount", "Twitter Followers", "X Followers", "Subscribers"]
)
def test_follower_column_is_found_by_pattern(read, name):
    decoys = {"following": ["1", "2"], "follower_rate": ["3", "4"], "retweet_followers": ["5", "6"]}
    content = encode_columns(id=[post.id for post in POSTS], **decoys, **{name: ["28", "52,000"]})
    assert read(content).get_values("followers") == [28, 52_000]


def test_each_platform_uses_its_own_follower_column(read):
    content = encode_columns(
        source_type=["SOCIALMEDIA,SOCIALMEDIA_TWITTER", "SOCIALMEDIA,SOCIALMEDIA_FACEBOOK"],
        facebook_followers=["0", "900"],
        twitter_followers=["28", "0"],
        **{"attributes.name": ["Ann A", "Bo B"], "attributes.short_name": ["ann", "bo"]},
    )
    rows = read(content).get_rows("platform", "author", "followers")
    assert rows == [("x", "ann", 28), ("facebook", "bo", 900)]


def test_likely_column_that_is_unused_is_reported(read):
    result = read(encode_columns(Fans=["28", "900"]))
    assert result.get_values("followers") == [None, None]
    assert "column 'Fans'" in result.warnings[0]
    assert "`columns followers=NAME`" in result.warnings[0]


def test_id_and_date_columns_must_agree_with_the_link(read):
    ids = [post.id for post in POSTS]
    content = encode_columns(
        ID=["3", "4"],
        created_at=["2011-01-01", "2012-02-02"],
        date=["2025-03-13 01:00"] * 2,
        **{
            "Imported ID": ids,
            "Page": ["", ""],
            "Tweet Link": [f"https://x.com/a/status/{i}" for i in ids],
        },
    )
    columns = read(content).mappings[0].columns
    assert (columns["id"], columns["date"]) == ("Imported ID", "date")


def test_nodexl_edge_list(read):
    content = (
        ",,Visual Properties,Do Not Edit,Other Columns,,,\n"
        "Vertex 1,Vertex 2,Color,ID,Relationship,Tweet,Tweet Date (UTC),Imported ID\n"
        f"ann,bo,,3,Mentions,Nimbus with @bo,25/03/2025 10:15,{POSTS[0].id}\n"
        f"cy,ann,,4,Retweet,Nimbus with @bo,25/03/2025 10:16,{POSTS[1].id}\n"
    )
    rows = read(content).get_rows("id", "author", "is_repost")
    assert rows == [(POSTS[0].id, "ann", False), (POSTS[1].id, "cy", True)]


@pytest.mark.parametrize(
    ("columns", "original_id"),
    [
        ({"reweet_id": ["", "9"]}, "9"),
        ({"retweet_screen_name": ["", "ann"]}, None),
        ({"sourcetweet_type": ["quoted", "retweeted"], "sourcetweet_id": ["8", "9"]}, "9"),
        ({"Twitter Retweet of": ["", "http://twitter.com/ann/statuses/9"]}, "9"),
        ({"retweet_id": ["0", "9"]}, "9"),
    ],
    ids=str,
)
def test_repost_columns(read, columns, original_id):
    rows = read(encode_columns(**columns)).get_rows("is_repost", "repost_of")
    assert rows == [(False, None), (True, original_id)]


def test_retweet_count_is_not_a_repost_flag(read):
    assert read(encode_columns(retweet=["1", "25"])).get_values("is_repost") == [False, False]


def test_engagement_columns(read):
    content = encode_columns(
        user_favourites=["900", "900"],
        favorites=["1.2K", "0"],
        retweets=["3", ""],
        replyCount=["0", "n/a"],
        score=["1", "1"],
    )
    assert read(content).get_rows("likes", "reposts", "replies") == [(1200, 3, 0), (0, None, None)]


def test_reddit_table_joins_title_and_skips_deleted_comments(read):
    rows = [
        {"id": "1bq2xa", "title": "Nimbus?", "body": "", "author": "ann"},
        {"id": "1bq2xb", "title": "Nimbus!", "body": "So good", "author": "[deleted]"},
        {"id": "kx1a2b", "title": "", "body": "[removed]", "author": "[deleted]"},
    ]
    common = {"created": 1711390500, "created_utc": 1711361700, "subreddit": "movies", "score": 5}
    result = read(encode_csv(row | common for row in rows))
    expected = [("Nimbus?", "ann", 5), ("Nimbus!\n\nSo good", None, 5)]
    assert result.get_rows("text", "author", "likes") == expected
    assert result.valid_posts[0].posted_at.timestamp() == 1711361700


def test_mapping_of_unknown_json_is_reported_once(read):
    records = [{"message": text, "timestamp": "2026-03-06", text: 1} for text in TEXTS]
    (mapping,) = read(encode_lines(records)).mappings
    assert mapping.columns == {"text": "message", "date": "timestamp"}


X_ID = "1772205534213197825"  # 2024-03-25 10:15:00 UTC
VENDOR_TABLES = {
    "TCAT": (
        "id,time,created_at,from_user_name,text,retweet_count,favorite_count,lang,to_user_name,"
        "from_user_realname,from_user_followercount,from_user_friendcount,from_user_created_at\n"
        f"{X_ID},1711361700,2024-03-25 10:15:00,ann,Nimbus is fun,1,2,en,bo,Ann A,28,5,2010-01-01"
    ),
    "Brandwatch": (
        "Report:,Bulk Mentions Download\nFrom:,2024-03-01\n\n"
        "Query Id,Date,Title,Snippet,Url,Domain,Page Type,Language,Author,Full Name,Full Text,"
        "Instagram Followers,Thread Entry Type,Twitter Followers,Twitter Following,Twitter Likes\n"
        f"7,2024-03-25 11:15:00.0,Nimbus…,Nimbus is…,http://twitter.com/ann/statuses/{X_ID},"
        "twitter.com,twitter,en,ann,ann (Ann A),Nimbus is fun,0,post,28,5,2"
    ),
    "Meltwater": (
        "Date\tHeadline\tURL\tHit Sentence\tSource\tTwitter Screen Name\tTwitter Followers\tLikes\n"
        f"25-Mar-2024 10:15AM\t\thttps://twitter.com/ann/statuses/{X_ID}\tNimbus is fun\t"
        "Twitter\t@ann\t28\t2"
    ),
    "academictwitteR": (
        "tweet_id,user_username,text,created_at,author_id,user_name,user_created_at,like_count,"
        "user_followers_count,sourcetweet_type,sourcetweet_id,sourcetweet_text\n"
        f"{X_ID},ann,Nimbus is fun,2024-03-25T10:15:00.000Z,11,Ann A,2010-01-01,2,28,NA,NA,NA"
    ),
}


@pytest.mark.parametrize("vendor", VENDOR_TABLES)
def test_vendor_tables(read, vendor):
    result = read(VENDOR_TABLES[vendor] + "\n")
    rows = result.get_rows("platform", "id", "text", "author", "followers", "likes", "is_repost")
    assert rows == [("x", X_ID, "Nimbus is fun", "ann", 28, 2, False)]
    assert result.valid_posts[0].posted_at.timestamp() == 1711361700
