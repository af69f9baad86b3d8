"""Tweets from snscrape, under its old and new field names, and from twscrape, which copies them."""

from msgspec import Struct, field

from hubbub.ingest.date_parser import parse_source_time
from hubbub.ingest.decoders.base import Decoder, JsonObject
from hubbub.ingest.normalization import (
    RawCount,
    build_post,
    decode_entities,
    get_exact_id,
    mark_repost,
    set_engagement,
)
from hubbub.posts import Event


class _User(Struct, rename="camel", gc=False):
    username: str | None = None
    followers_count: RawCount = None


class _TweetBase(Struct, rename="camel", gc=False):
    id: str | int | float | None = None
    raw_content: str | None = None
    content: str | None = None


class _Tweet(_TweetBase, kw_only=True, gc=False):
    date: str | int | float
    user: _User
    lang: str | None = None
    like_count: RawCount = field(default=None, name="likeCount")
    retweet_count: RawCount = field(default=None, name="retweetCount")
    reply_count: RawCount = field(default=None, name="replyCount")
    retweeted_tweet: _TweetBase | None = None


def matches_schema(fields: JsonObject) -> bool:
    has_text = "rawContent" in fields or "content" in fields
    return has_text and "date" in fields and isinstance(fields.get("user"), dict)


def decode_events(tweet: _Tweet) -> list[Event]:
    original = tweet.retweeted_tweet
    text_source = original if original and (original.raw_content or original.content) else tweet
    text = text_source.content if text_source.raw_content is None else text_source.raw_content
    if text is None:
        raise ValueError("the tweet has no rawContent")
    post = build_post(
        "x",
        get_exact_id(tweet.id),
        parse_source_time(tweet.date),
        decode_entities(text),
        tweet.user.username,
        tweet.user.followers_count,
        tweet.lang,
    )
    set_engagement(post, tweet.like_count, tweet.retweet_count, tweet.reply_count)
    if original:
        mark_repost(post, get_exact_id(original.id))
    return [post]


DECODER = Decoder("snscrape", matches_schema, _Tweet, decode_events)
