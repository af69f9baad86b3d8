"""No source runs here, so none of these URLs is resolved or fetched."""

from hubbub.services.feeds import MAX_SAVED_FEEDS, add_feeds
from hubbub.storage.subscriptions import get_subscriptions

URL = "https://news.example/feed.xml"


def test_a_feed_is_saved_as_untrusted_and_removed(api, database):
    assert api.post("/api/feeds", json={"url": f" {URL}#top"}).json() == {"url": URL}
    assert get_subscriptions(database, "rss") == {URL: False}
    assert api.get("/api/feeds").json() == [
        {"url": URL, "title": None, "is_saved": True, "polled_at": None, "error": None}
    ]
    statuses = [api.post("/api/feeds/remove", json={"url": URL}).status_code for _ in range(2)]
    assert statuses == [204, 404]


def test_private_invalid_and_excess_feeds_are_refused(api, context, url):
    for feed_url in (url, "http://localhost/feed", "file:///feed.xml", "news.example"):
        assert api.post("/api/feeds", json={"url": feed_url}).status_code == 400
    assert api.get("/api/feeds").json() == []
    add_feeds(context, [f"{URL}?{number}" for number in range(MAX_SAVED_FEEDS)])
    assert api.post("/api/feeds", json={"url": URL}).status_code == 409
    assert len(api.get("/api/feeds").json()) == MAX_SAVED_FEEDS
