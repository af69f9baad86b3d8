"""Twitter's API v1.1: tweets, and the notices in a stream of them."""

from msgspec import Struct

from hubbub.ingest.date_parser import parse_source_time
from hubbub.ingest.decoders.base import Decoder, JsonObject
from hubbub.ingest.normalization import (
    RawCount,
    build_post,
    build_removal,
    decode_entities,
    get_exact_id,
    mark_edit,
    mark_repost,
    set_engagement,
)
from hubbub.posts import Event

_NOTICES = {
    *("limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect", "warning"),
    *("friends", "friends_str", "control", "info", "direct_message"),
}


class User(Struct, gc=False):
    screen_name: str | None = None
    followers_count: RawCount = None


class _Extended(Struct, gc=False):
    full_text: str | None = None


class _TweetBase(Struct, gc=False):
    id_str: str | int | float | None = None
    id: str | int | float | None = None
    text: str | None = None
    full_text: str | None = None
    extended_tweet: _Extended | None = None

    def get_full_text(self) -> str | None:
        extended = self.extended_tweet
        return (extended and extended.full_text) or self.full_text or self.text

    def get_post_id(self) -> str | None:
        return self.id_str if type(self.id_str) is str else get_exact_id(self.id_str or self.id)


class _Edits(Struct, gc=False):
    edit_tweet_ids: tuple[str | int, ...] = ()


class _Delete(Struct, gc=False):
    status: _TweetBase | None = None  # absent when another kind of object is deleted


class _Limit(Struct, gc=False):
    track: int = 0


class Tweet(_TweetBase, gc=False):
    created_at: str | int | float | None = None
    user: User | None = None
    lang: str | None = None
    favorite_count: RawCount = None
    retweet_count: RawCount = None
    reply_count: RawCount = None
    retweeted_status: _TweetBase | None = None
    edit_history: _Edits | None = None
    # These two notices are frequent, so they are decoded on the fast path.
    delete: _Delete | None = None
    limit: _Limit | None = None


def matches_schema(fields: JsonObject) -> bool:
    user = fields.get("user")
    if isinstance(user, dict) and (
        "id_str" in fields or {"screen_name", "followers_count"} & {*user}
    ):
        return "created_at" in fields or "text" in fields or "full_text" in fields
    return isinstance(fields.get("delete"), dict) or (
        len(fields) <= 2 and isinstance(fields.get("limit"), dict)
    )


def decode_events(tweet: Tweet) -> list[Event]:
    user, original = tweet.user, tweet.retweeted_status
    if user is None:
        if tweet.delete:
            status = tweet.delete.status
            return [build_removal("x", status.get_post_id() or "")] if status else []
        if tweet.limit:
            return []
        raise ValueError("the tweet has no user")
    text = (original and original.get_full_text()) or tweet.get_full_text()
    if text is None or tweet.created_at is None:
        raise ValueError("the tweet has no text or no created_at")
    post = build_post(
        "x",
        tweet.get_post_id(),
        parse_source_time(tweet.created_at),
        decode_entities(text),
        user.screen_name,
        user.followers_count,
        tweet.lang,
    )
    if original:
        mark_repost(post, original.get_post_id())
        return [post]
    set_engagement(post, tweet.favorite_count, tweet.retweet_count, tweet.reply_count)
    if tweet.edit_history:
        mark_edit(post, tweet.edit_history.edit_tweet_ids)
    return [post]


def is_notice(fields: JsonObject) -> bool:
    """Return whether `fields` is a control message of the stream."""
    return len(fields) <= 2 and not _NOTICES.isdisjoint(fields)


DECODER = Decoder("Twitter v1.1", matches_schema, Tweet, decode_events)
