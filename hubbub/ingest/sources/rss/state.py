"""What is saved for each feed, as JSON in the source's values, keyed by the feed's URL."""

from datetime import datetime

import msgspec


class EntryState(msgspec.Struct, array_like=True, frozen=True):
    text_digest: str
    revision: int
    first_seen_at: datetime  # the post's time, if the entry has none


class FeedState(msgspec.Struct, omit_defaults=True, frozen=True):
    location: str | None = None  # the target of a permanent redirect
    etag: str | None = None
    last_modified: str | None = None
    title: str | None = None
    polled_at: datetime | None = None  # the start of the last successful poll
    retry_at: datetime | None = None  # from Retry-After
    error: str | None = None
    ttl_seconds: int = 0
    keywords_digest: str = ""  # of the keywords that `entries` were matched against
    entries: dict[str, EntryState] = {}  # the last window, by post id


def encode_feed_state(state: FeedState) -> str:
    return msgspec.json.encode(state).decode()


def decode_feed_state(value: str | None) -> FeedState:
    return msgspec.json.decode(value, type=FeedState) if value else FeedState()
