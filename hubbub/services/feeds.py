"""Saves, lists and removes RSS and Atom feeds. A running `watch` follows the changes."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from hubbub.ingest.sources.rss.addresses import check_public_host, validate_feed_url
from hubbub.ingest.sources.rss.settings import RssSettings
from hubbub.ingest.sources.rss.state import decode_feed_state
from hubbub.services.context import Context
from hubbub.storage import subscriptions
from hubbub.storage.source_state import get_values

SOURCE_NAME = "rss"
MAX_SAVED_FEEDS = 2000


@dataclass(frozen=True)
class FeedSummary:
    url: str
    title: str | None
    is_saved: bool  # False for a feed from HUBBUB_RSS_FEEDS
    polled_at: datetime | None  # of the last successful poll
    error: str | None  # of the last poll


def add_feeds(context: Context, urls: Sequence[str], *, allow_private: bool = False) -> list[str]:
    """Save `urls` and return them normalized.

    Pass `allow_private` only for URLs from the machine's operator. Without it, the feeds are
    never fetched from a private or loopback address.
    """
    normalized = [validate_feed_url(url) for url in urls]
    for url in () if allow_private else normalized:
        check_public_host(url)
    subscriptions.add_subscriptions(
        context.database, SOURCE_NAME, normalized, allow_private, MAX_SAVED_FEEDS
    )
    return normalized


def remove_feed(context: Context, url: str) -> None:
    """Stop polling a saved feed. Its stored mentions are kept."""
    subscriptions.remove_subscription(context.database, SOURCE_NAME, validate_feed_url(url))


def list_feeds(context: Context) -> list[FeedSummary]:
    """Return the saved and the configured feeds, failing ones first."""
    saved = subscriptions.get_subscriptions(context.database, SOURCE_NAME)
    values = get_values(context.database, SOURCE_NAME)
    states = {url: decode_feed_state(values.get(url)) for url in {*saved, *RssSettings().feeds}}
    summaries = [
        FeedSummary(url, state.title, url in saved, state.polled_at, state.error)
        for url, state in states.items()
    ]
    return sorted(summaries, key=lambda feed: (feed.error is None, feed.url))
