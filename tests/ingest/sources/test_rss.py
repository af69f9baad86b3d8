from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from devtools.support import execute_sql
from hubbub.errors import NotFoundError
from hubbub.services.feeds import add_feeds, list_feeds, remove_feed
from hubbub.storage.source_state import get_coverage
from hubbub.storage.subscriptions import add_subscriptions
from tests.fakes.rss import RssServer, respond_endlessly, respond_never, respond_with
from tests.ingest.sources.conftest import FAST_TIMING

ATOM = """<?xml version="1.0"?><feed xmlns="http://www.w3.org/2005/Atom" xml:lang="de">
<title>Wolkenblog</title><entry><id>tag:blog.example,2026:1</id><title>Kino im März</title>
<link rel="alternate" href="/2026/kino"/><author><name>Redaktion</name></author>
<updated>2026-03-06T13:00:00+01:00</updated><summary>Kurz.</summary>
<content type="html">&lt;p&gt;Der Anfang. Es regnet. Wir sahen &lt;b&gt;Nimbus&lt;/b&gt; &amp;amp;
lachten.&lt;/p&gt;&lt;script&gt;Nimbus()&lt;/script&gt;&lt;p&gt;Sehr gut! Das Ende.</content>
</entry></feed>"""


def get_errors(context):
    return {feed.url: feed.error for feed in list_feeds(context) if feed.error}


@pytest.fixture
def treat_loopback_as_public(monkeypatch):
    monkeypatch.setattr(
        "hubbub.ingest.sources.rss.source.is_public_address", lambda address: address == "127.0.0.1"
    )


def test_an_article_is_stored_as_its_title_and_the_sentences_around_the_match(
    rss, start_watch, database
):
    url = rss.add_feed("atom", respond=respond_with(text=ATOM, content_type="application/atom+xml"))
    watch = start_watch(rss, feeds=[url])
    watch.wait_until(watch.get_column)
    columns = "text, author, lang, url, posted_at, platform"
    assert execute_sql(database, f"SELECT {columns} FROM mentions") == [
        (
            "Kino im März\n\nEs regnet. Wir sahen Nimbus & lachten.\n\nSehr gut!",
            "Redaktion",
            "de",
            f"{rss.url}/2026/kino",
            datetime(2026, 3, 6, 12, tzinfo=UTC),
            "rss",
        )
    ]


def test_missing_ids_odd_dates_and_legacy_encodings_are_handled_across_a_restart(
    rss, start_watch, database
):
    feed = rss.feeds["main"]
    feed.encoding, feed.validators = "windows-1251", ()
    started_at = datetime.now(UTC)
    rss.create_post("Nimbus: отличный фильм", overrides={"guid": None, "pubDate": None})
    rss.create_post("Nimbus, no id", overrides={"guid": None, "link": None, "pubDate": "soon"})
    overrides = {"pubDate": "Fri, 01 Jan 2094 00:00:00 GMT", "link": "javascript:alert(1)"}
    rss.create_post("Nimbus, from the future", overrides=overrides)
    for _ in range(2):
        watch = start_watch(rss)
        watch.wait_for_posts(rss.create_post("Nimbus, new"))
        watch.stop()
    assert watch.heartbeat.mentions == 1
    rows = execute_sql(database, "SELECT text, url, posted_at FROM mentions WHERE text !~ 'new'")
    assert {text: url for text, url, _ in rows} == {
        "Nimbus: отличный фильм": "https://news.example/entry-1",
        "Nimbus, no id": None,
        "Nimbus, from the future": None,
    }
    assert len(rows) == 3
    assert all(started_at <= posted_at <= datetime.now(UTC) for _, _, posted_at in rows)


@pytest.mark.parametrize("validator", ["ETag", "Last-Modified"])
def test_an_unchanged_feed_is_downloaded_again_only_for_a_new_keyword(rss, start_watch, validator):
    rss.feeds["main"].validators = (validator,)
    post_id = rss.create_post("Nimbus and Cirrus", age_seconds=3600)
    for _ in range(2):
        watch, poll_count = start_watch(rss), len(rss.statuses)
        watch.wait_until(lambda count=poll_count: len(rss.statuses) > count + 2)
        watch.stop()
    assert rss.statuses.count(200) == 1
    watch = start_watch(rss, keywords=["Cirrus"])
    watch.wait_for_posts(post_id, keyword="Cirrus")
    assert watch.get_coverage("Cirrus")[0] == ("history", 0)


def test_a_window_that_rolls_over_is_a_gap(rss, start_watch, database):
    rss.feeds["main"].window_size = 2
    old = rss.create_post("Nimbus, old")
    watch = start_watch(rss)
    watch.wait_until(lambda: ("connected", 1) in watch.get_coverage())
    watch.stop()
    stopped_at = datetime.now(UTC)
    undated = [rss.create_post("Nimbus", overrides={"pubDate": None}) for _ in range(3)]
    watch = start_watch(rss)
    watch.wait_until(lambda: watch.get_coverage()[-2:] == [("down", 0), ("connected", 1)])
    assert get_coverage(database)[-2].start < stopped_at < get_coverage(database)[-2].end
    assert watch.get_column().keys() == {old, *undated[1:]}


def test_broken_feeds_are_reported_and_delay_no_other(rss, start_watch, context):
    expected_errors = {
        rss.add_feed("html", respond=respond_with(text="<html><p>Nimbus</html>")): "not an RSS",
        rss.add_feed("gone", respond=respond_with(410)): "HTTP 410",
        rss.add_feed("huge", respond=respond_endlessly(b"x" * 2**20, 0)): "larger than 10 MB",
        rss.add_feed("busy", respond=respond_with(429, headers={"Retry-After": "86400"})): "429",
        rss.add_feed("file", respond=respond_with(302, headers={"Location": "file:///a"})): "not a",
    }
    slow_urls = [rss.add_feed(f"dead{n}", respond=respond_never) for n in range(80)]
    slow_urls.append(rss.add_feed("endless", respond=respond_endlessly(b" ", 0.2)))
    add_feeds(context, [*expected_errors, *slow_urls], allow_private=True)
    rss.env["HUBBUB_RSS_POLL_SECONDS"] = "100"
    watch = start_watch(rss, timing=replace(FAST_TIMING, timeout_scale=10))
    watch.wait_until(lambda: all(rss.count_polls(name) for name in rss.feeds))
    watch.wait_for_posts(rss.create_post("Nimbus"))
    watch.wait_until(lambda: get_errors(context).keys() == expected_errors.keys())
    assert all(expected_errors[url] in error for url, error in get_errors(context).items())
    assert [rss.count_polls(name) for name in ("gone", "busy", "dead0", "endless")] == [1] * 4


def test_an_endless_feed_times_out_and_makes_coverage_partial(rss, start_watch, context):
    url = rss.add_feed("endless", respond=respond_endlessly(b" ", 0.05))
    add_feeds(context, [url], allow_private=True)
    watch = start_watch(rss, timing=replace(FAST_TIMING, timeout_scale=0.015))
    watch.wait_until(lambda: watch.get_coverage()[-1:] == [("partial", 0.5)])
    assert "No complete response within 0.45 s" in get_errors(context)[url]
    assert watch.heartbeat.detail == "1 of 2 feeds are failing."


def test_ttl_and_max_age_lengthen_the_interval(rss, start_watch):
    cached = respond_with(text=ATOM, headers={"Cache-Control": "public, max-age=86400"})
    urls = [rss.add_feed("ttl", channel_xml="<ttl>1440</ttl>"), rss.add_feed("age", respond=cached)]
    start_watch(rss, feeds=urls).wait_until(lambda: rss.count_polls() > 10)
    assert (rss.count_polls("ttl"), rss.count_polls("age")) == (1, 1)


@pytest.mark.usefixtures("treat_loopback_as_public")
def test_only_a_permanent_redirect_is_remembered(rss, start_watch):
    post_id = rss.create_post("Nimbus")
    headers = {"Location": "/feeds/main"}
    urls = [
        rss.add_feed(str(code), respond=respond_with(code, headers=headers)) for code in (301, 302)
    ]
    for _ in range(2):
        watch, poll_count = start_watch(rss, feeds=urls), rss.count_polls("302")
        watch.wait_until(lambda count=poll_count: rss.count_polls("302") > count + 2)
        watch.stop()
    assert rss.count_polls("301") == 1
    assert len(watch.get_column()) == 3
    assert post_id in watch.get_column()


def test_redirects_and_untrusted_feeds_never_connect_to_loopback(rss, start_watch, context):
    with RssServer() as internal:
        internal.create_post("Nimbus, confidential")
        redirect = rss.add_feed(
            "redirect", respond=respond_with(301, headers={"Location": internal.get_url()})
        )
        add_feeds(context, [redirect], allow_private=True)
        # As if a public name, accepted by the dashboard, later resolved to this address.
        untrusted = [internal.get_url(), internal.get_url().replace("127.0.0.1", "localhost")]
        add_subscriptions(context.database, "rss", untrusted, is_trusted=False, max_count=9)
        watch = start_watch(rss)
        watch.wait_until(lambda: get_errors(context).keys() == {redirect, *untrusted})
        assert all("private or loopback" in error for error in get_errors(context).values())
        assert not internal.requests


def test_a_feed_saved_while_watching_starts_the_source(rss, bluesky, start_watch, context):
    watch = start_watch(bluesky, sources=()).wait_for_state()
    post_id = rss.create_post("Nimbus")
    add_feeds(context, [rss.get_url()], allow_private=True)
    watch.wait_for_posts(post_id)
    [feed] = watch.wait_until(lambda: [feed for feed in list_feeds(context) if feed.polled_at])
    assert feed.title == "The Daily Cloud"
    assert datetime.now(UTC) - feed.polled_at < timedelta(minutes=2)
    remove_feed(context, rss.get_url())
    watch.wait_until(lambda: watch.session.get_heartbeats()[1].state == "unused")


def test_the_commands_save_list_and_remove_feeds(rss, hubbub, context):
    assert "is not a feed URL" in hubbub.read_error("feeds", "add", rss.get_url(), "news.example")
    assert list_feeds(context) == []
    hubbub("feeds", "add", rss.get_url())
    [row] = hubbub.read_rows("feeds")
    assert (row["url"], row["is_saved"]) == (rss.get_url(), True)
    hubbub("feeds", "remove", rss.get_url())
    with pytest.raises(NotFoundError, match="is not saved"):
        remove_feed(context, rss.get_url())
