from playwright.sync_api import expect

from hubbub.ingest.sources.rss.state import FeedState, encode_feed_state
from hubbub.services.feeds import list_feeds
from hubbub.storage.source_state import (
    SourceHeartbeat,
    mark_unused_sources,
    save_heartbeat,
    save_values,
)

URL = "https://news.example/feed.xml"


def test_feeds_are_added_listed_and_removed(page, context, url):
    page.goto("/status")
    card = page.get_by_role("region", name="RSS and Atom feeds")
    card.get_by_label("Feed URL").fill(url)
    card.get_by_role("button", name="Add feed").click()
    expect(card.get_by_role("alert")).to_contain_text("private or loopback")

    state = FeedState(title="<b>Daily</b>", error="HTTP 503.")
    save_values(context.database, "rss", {URL: encode_feed_state(state)})
    card.get_by_label("Feed URL").fill(URL)
    card.get_by_role("button", name="Add feed").click()
    expect(card.get_by_role("row").last).to_contain_text(f"<b>Daily</b>{URL}HTTP 503.Failing")
    expect(card.get_by_label("Feed URL")).to_have_value("")

    card.get_by_role("button", name=f"Remove {URL}").click()
    expect(card).to_contain_text("Add a feed to follow")
    assert list_feeds(context) == []


def test_the_connection_indicator_shows_the_true_state(page, database):
    indicator = page.locator("a.connection")
    save_heartbeat(database, SourceHeartbeat("bluesky", "connected"))
    save_heartbeat(database, SourceHeartbeat("x", "paused"))
    page.goto("/status")
    expect(indicator).to_have_text("X: paused")
    save_heartbeat(database, SourceHeartbeat("x", "failed"))
    expect(indicator).to_have_text("X: failed")
    mark_unused_sources(database, ["bluesky"])
    expect(indicator).to_have_text("Live: Bluesky")
    page.route("**/api/pulse", lambda route: None)  # accepted, and never answered
    expect(indicator).to_have_text("Not responding")
