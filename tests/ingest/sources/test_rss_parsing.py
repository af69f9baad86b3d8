"""Feed URLs, addresses and excerpts. Nothing here opens a connection or resolves a name."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from devtools.support import build_post
from hubbub.errors import ConfigurationError, InvalidInputError
from hubbub.ingest.keyword_matcher import KeywordMatcher
from hubbub.ingest.sources.rss.addresses import check_public_host, validate_feed_url
from hubbub.ingest.sources.rss.entries import parse_feed
from hubbub.ingest.sources.rss.excerpts import MAX_EXCERPT_LENGTH, shorten_mention
from hubbub.ingest.sources.rss.fetcher import FeedResponse
from hubbub.ingest.sources.rss.settings import RssSettings
from hubbub.posts import Keyword

MATCHER = KeywordMatcher([Keyword("Nimbus")])
URL = "https://news.example/feed"


def shorten_text(text):
    [mention] = MATCHER.match_events([build_post(1, text)]).mentions
    return shorten_mention(mention)


def decode_texts(body):
    feed = parse_feed(URL, FeedResponse(URL, URL, {}, body))
    return [feed.decode_entry(entry, {}, datetime.now(UTC))[0].text for entry in feed.entries]


@pytest.mark.parametrize(
    "host",
    [
        *("localhost", "LOCALHOST.", "a.localhost", "intranet", "127.0.0.1", "127.1", "0x7f000001"),
        *("2130706433", "0.0.0.0", "10.0.0.1", "172.16.0.1", "192.168.0.1", "100.64.0.1"),
        *("169.254.0.1", "224.0.0.1", "[::1]", "[::]", "[fd00::1]", "[fe80::1]", "[fec0::1]"),
        *("[::ffff:127.0.0.1]", "[::10.0.0.1]", "[64:ff9b::a00:1]", "[2002:a00:1::]"),
    ],
)
def test_private_hosts_are_rejected(host):
    with pytest.raises(InvalidInputError, match="private or loopback"):
        check_public_host(f"http://{host}:8080/feed")


@pytest.mark.parametrize("host", ["news.example", "11.0.0.1", "[2a00::1]", "[64:ff9b::b00:1]"])
def test_public_hosts_are_accepted(host):
    assert check_public_host(f"https://{host}/feed") is None


@pytest.mark.parametrize(
    "url",
    ["", "file:///feed", "http://", "http://a.example/\0", "http://a.example:x", "http://u:hush@a"],
)
def test_invalid_urls_are_rejected(url):
    with pytest.raises(InvalidInputError) as error:
        validate_feed_url(url)
    assert "hush" not in str(error.value)


def test_the_setting_separates_urls_by_commas_or_whitespace():
    urls = ("http://a.example/?tags=x,y", "https://b.example", "https://c.example/feed")
    assert RssSettings(feeds="{},{}, \n{},".format(*urls)).feeds == urls
    with pytest.raises(ConfigurationError, match="HUBBUB_RSS_FEEDS is invalid"):
        RssSettings(feeds="news.example")


def test_a_malformed_feed_yields_its_entries_and_expands_no_entities():
    body = b"""<?xml version="1.0"?><!DOCTYPE rss [
        <!ENTITY a "aaaaaaaaaa">
        <!ENTITY b "&a;&a;&a;&a;&a;&a;&a;&a;&a;&a;">
        ]><rss version="2.0"><channel><item><title>One &#xD800;&#99999999;&#0;&#233;</title></item>
        <item><title>Two &b;</title></item><item><title>R & D</title></item><item><tit"""
    feed = parse_feed(URL, FeedResponse(URL, URL, {}, body))
    texts = [feed.decode_entry(e, {}, datetime.now(UTC))[0].text for e in feed.entries[:3]]
    assert (texts[0], texts[2]) == ("One é", "R & D")
    assert "a" * 20 not in texts[1]


@pytest.mark.parametrize(
    ("encoding", "title"),
    [("utf-8", "Дюна"), ("windows-1251", "Дюна"), ("utf-16", "Дюна"), ("gb2312", "沙丘电影上映")],
)
def test_the_declared_encoding_survives_a_truncated_character(encoding, title):
    items = f"<item><title>{title}</title></item><item><title>Cut CUT</title></item>"
    feed = f'<?xml version="1.0" encoding="{encoding}"?><rss><channel>{items}</channel></rss>'
    body = feed.encode(encoding).replace(b"CUT", b"\xd0" if encoding == "utf-8" else b"")
    assert decode_texts(body)[0] == title


def test_a_body_that_names_a_file_is_not_opened(tmp_path):
    path = tmp_path / "feed.xml"
    path.write_text('<rss version="2.0"><channel><item><title>Hi</title></item></channel></rss>')
    assert decode_texts(path.read_bytes()) == ["Hi"]
    with pytest.raises(InvalidInputError, match="not an RSS or Atom feed"):
        decode_texts(bytes(path))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Nimbus opens", "Nimbus opens"),
        (
            "Nimbus opens\n\nFirst one. Second one. Third one.",
            "Nimbus opens\n\nFirst one. Second one.",
        ),
        (
            "News\n\nAaa one. Bbb two. Dr. Who likes Nimbus. Ccc! Ddd? Eee. Fff. "
            "Nimbus won. Ggg. Hhh.",
            "News\n\nBbb two. Dr. Who likes Nimbus. Ccc! … Fff. Nimbus won. Ggg.",
        ),
    ],
)
def test_excerpts_keep_the_title_and_neighboring_sentences(text, expected):
    assert shorten_text(text).post.text == expected


@given(
    st.lists(
        st.sampled_from(["Nimbus", "#Nimbus!", "word", "Ends here.", "\n\n", "\n", "long " * 90]),
        max_size=60,
    )
)
def test_an_excerpt_is_bounded_and_its_spans_still_mark_the_keyword(parts):
    mention = shorten_text(" ".join([*parts, "Nimbus"]))
    text = mention.post.text
    assert {text[start:end].lstrip("#") for start, end in mention.spans} == {"Nimbus"}
    assert len(mention.spans) == text.count("Nimbus")
    assert len(text) < MAX_EXCERPT_LENGTH + 400
