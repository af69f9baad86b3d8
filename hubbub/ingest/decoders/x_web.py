"""Tweets as X's web app receives them: GraphQL responses and Zeeschuimer's exports."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from hubbub.ingest.date_parser import parse_source_time
from hubbub.ingest.decoders.base import Decoder, JsonObject
from hubbub.ingest.decoders.x_v1 import User
from hubbub.ingest.normalization import (
    RawCount,
    build_post,
    decode_entities,
    mark_edit,
    mark_repost,
    set_engagement,
    strip_repost_prefix,
)
from hubbub.posts import Event


class _Counts(Struct):
    followers: int | None = None


class _Profile(Struct):
    legacy: User | None = None
    core: User | None = None  # holds the handle since 2025
    relationship_counts: _Counts | None = None


class _ProfileResult(Struct):
    result: _Profile | None = None


class _Core(Struct):
    user_results: _ProfileResult | None = None


class _Note(Struct):
    """Unwraps note_tweet.note_tweet_results.result.text."""

    note_tweet_results: _Note | None = None
    result: _Note | None = None
    text: str | None = None


class _Edits(Struct):
    edit_tweet_ids: list[str] = []
    edit_control_initial: _Edits | None = None


class _TweetResult(Struct):
    result: _Tweet | None = None


class _Legacy(Struct):
    id_str: str | None = None
    created_at: str = ""
    full_text: str = ""
    lang: str | None = None
    favorite_count: RawCount = None
    retweet_count: RawCount = None
    reply_count: RawCount = None
    retweeted_status_result: _TweetResult | None = None


class _Tweet(Struct):
    data: _Tweet | None = None  # Zeeschuimer's wrapper, which 4CAT removes
    tweet: _Tweet | None = None  # X's wrapper around a tweet of limited visibility
    rest_id: str | None = None
    legacy: _Legacy | None = None
    core: _Core | None = None
    user: User | None = None  # in captures of the older web app
    note_tweet: _Note | None = None
    edit_control: _Edits | None = None

    def unwrap(self) -> _Tweet:
        inner = self.data or self.tweet
        return inner.unwrap() if inner else self

    def get_post_id(self) -> str | None:
        return self.rest_id or (self.legacy.id_str if self.legacy else None)

    def get_full_text(self) -> str:
        note = self.note_tweet
        while note and not note.text:
            note = note.note_tweet_results or note.result
        return (note and note.text) or (self.legacy.full_text if self.legacy else "")


def matches_schema(fields: JsonObject) -> bool:
    for wrapper in ("data", "tweet"):
        if isinstance(inner := fields.get(wrapper), dict):
            fields = inner
    return isinstance(legacy := fields.get("legacy"), dict) and "full_text" in legacy


def decode_events(record: _Tweet) -> list[Event]:
    tweet = record.unwrap()
    if tweet.legacy is None or not tweet.legacy.full_text:
        raise ValueError("the tweet has no text")
    text, reposted = tweet.get_full_text(), tweet.legacy.retweeted_status_result
    original = reposted.result.unwrap() if reposted and reposted.result else _Tweet()
    if reposted:
        text = original.get_full_text() or strip_repost_prefix(text)
    posted_at = parse_source_time(tweet.legacy.created_at)
    author, followers = _get_author(tweet)
    post = build_post(
        "x",
        tweet.get_post_id(),
        posted_at,
        decode_entities(text),
        author,
        followers,
        tweet.legacy.lang,
    )
    legacy = tweet.legacy
    set_engagement(post, legacy.favorite_count, legacy.retweet_count, legacy.reply_count)
    if reposted:
        mark_repost(post, original.get_post_id())
    elif edits := tweet.edit_control:
        mark_edit(post, (edits.edit_control_initial or edits).edit_tweet_ids)
    return [post]


def _get_author(tweet: _Tweet) -> tuple[str | None, RawCount]:
    results = tweet.core.user_results if tweet.core else None
    profile = (results and results.result) or _Profile()
    user = profile.legacy or tweet.user or User()
    followers = user.followers_count
    if followers is None and profile.relationship_counts:
        followers = profile.relationship_counts.followers
    return user.screen_name or (profile.core.screen_name if profile.core else None), followers


def _extract_records(fields: JsonObject) -> list[Any] | None:
    if isinstance(page := fields.get("globalObjects"), dict):
        return _join_global_objects(page)
    if isinstance(data := fields.get("data"), dict):
        return list(_find_tweets(data)) or ([] if _has_timeline(data) else None)
    return None


def _find_tweets(node: object) -> Iterator[JsonObject]:
    """Yield the outermost tweets. Those nested in them are quoted or reposted."""
    if isinstance(node, dict) and matches_schema(node):
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _find_tweets(child)


def _has_timeline(node: object) -> bool:
    return isinstance(node, dict) and (
        "instructions" in node or any(map(_has_timeline, node.values()))
    )


def _join_global_objects(page: JsonObject) -> list[Any] | None:
    """Convert a page of the web app before 2023, which lists tweets and users by id, to v1.1."""
    tweets, users = page.get("tweets"), page.get("users")
    if not (isinstance(tweets, dict) and isinstance(users, dict)):
        return None
    return [
        tweet
        | {
            "user": users.get(str(tweet.get("user_id_str")), {}),
            "retweeted_status": tweets.get(str(tweet.get("retweeted_status_id_str"))),
        }
        for tweet in tweets.values()
        if isinstance(tweet, dict)
    ]


DECODER = Decoder(
    "X web app", matches_schema, _Tweet, decode_events, extract_records=_extract_records
)
