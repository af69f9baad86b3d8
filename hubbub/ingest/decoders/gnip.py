"""Gnip's Activity Streams, in which Twitter sold its firehose and history."""

from msgspec import Struct, field

from hubbub.ingest.date_parser import parse_source_time
from hubbub.ingest.decoders.base import Decoder, JsonObject
from hubbub.ingest.normalization import (
    RawCount,
    build_post,
    decode_entities,
    mark_repost,
    set_engagement,
)
from hubbub.posts import Event


class _Actor(Struct, rename="camel", gc=False):
    preferred_username: str | None = None
    followers_count: RawCount = None


class _ActivityBase(Struct, gc=False):
    id: str = ""  # tag:search.twitter.com,2005:123
    body: str = ""
    long_object: _ActivityBase | None = None

    def get_post_id(self) -> str:
        return self.id.rpartition(":")[2]


class _Activity(_ActivityBase, kw_only=True, gc=False):
    verb: str
    actor: _Actor
    posted_time: str = field(name="postedTime")
    twitter_lang: str | None = None
    favorites_count: RawCount = field(default=None, name="favoritesCount")
    retweet_count: RawCount = field(default=None, name="retweetCount")
    object: _ActivityBase | None = None


def matches_schema(fields: JsonObject) -> bool:
    return fields.get("verb") in ("post", "share") and "postedTime" in fields


def decode_events(activity: _Activity) -> list[Event]:
    original = activity.object if activity.verb == "share" else None
    content = original or activity
    if not (text := (content.long_object or content).body):
        raise ValueError("the activity has no body")
    post = build_post(
        "x",
        activity.get_post_id(),
        parse_source_time(activity.posted_time),
        decode_entities(text),
        activity.actor.preferred_username,
        activity.actor.followers_count,
        activity.twitter_lang,
    )
    set_engagement(post, activity.favorites_count, activity.retweet_count, None)
    if original:
        mark_repost(post, original.get_post_id())
    return [post]


DECODER = Decoder("Gnip", matches_schema, _Activity, decode_events)
