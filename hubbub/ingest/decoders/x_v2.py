"""X's API v2: pages, stream lines, flattened posts and compliance deletes.

The API's specification has two spellings, with "tweet" and with "post". Both are read.
"""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from hubbub.ingest.date_parser import get_snowflake_time, parse_source_time
from hubbub.ingest.decoders.base import Decoder, JsonObject
from hubbub.ingest.normalization import (
    RawCount,
    build_post,
    build_removal,
    decode_entities,
    mark_edit,
    mark_repost,
    set_engagement,
    strip_repost_prefix,
)
from hubbub.posts import Event, Post


class _Metrics(Struct, gc=False):
    followers_count: RawCount = None


class _PostMetrics(Struct, gc=False):
    like_count: RawCount = None
    retweet_count: RawCount = None
    repost_count: RawCount = None
    reply_count: RawCount = None


class _User(Struct, gc=False):
    id: str | int | None = None
    username: str | None = None
    public_metrics: _Metrics | None = None


class _Note(Struct, gc=False):
    text: str | None = None


class _TweetBase(Struct, gc=False):
    id: str | int | None = None
    text: str | None = None
    note_tweet: _Note | None = None
    note_post: _Note | None = None

    def get_full_text(self) -> str | None:
        note = self.note_tweet or self.note_post
        return (note and note.text) or self.text


class _Reference(_TweetBase, gc=False):
    type: str | None = None


class _RNull(Struct, forbid_unknown_fields=True, gc=False):
    """R's jsonlite writes a missing list as {}."""

    def __bool__(self) -> Literal[False]:
        return False


class _Delete(Struct, gc=False):
    tweet: _TweetBase | None = None
    post: _TweetBase | None = None


class Tweet(_TweetBase, gc=False):
    created_at: str | int | float | None = None
    lang: str | None = None
    public_metrics: _PostMetrics | None = None
    author_id: str | int | None = None
    author: _User | None = None  # once flattened
    username: str | None = None
    referenced_tweets: list[_Reference] | _RNull | None = None
    referenced_posts: list[_Reference] | None = None
    edit_history_tweet_ids: list[str | int] | None = None
    edit_history_post_ids: list[str | int] | None = None
    delete: _Delete | None = None  # in the compliance stream


class _Includes(Struct):
    users: list[_User] = []
    tweets: list[_TweetBase] = []
    posts: list[_TweetBase] = []


class Page(Struct):
    """A page of results, or one line of a stream."""

    data: list[Tweet] | Tweet
    includes: _Includes | None = None


class _ComplianceResult(Struct):
    """A line in the result of a batch compliance job."""

    id: str | int
    action: str
    reason: str = ""


def decode_page(page: Page) -> list[Event]:
    includes = page.includes or _Includes()
    users = {user.id: user for user in includes.users}
    originals = {tweet.id: tweet for tweet in includes.tweets + includes.posts}
    events: list[Event] = []
    for tweet in page.data if isinstance(page.data, list) else [page.data]:
        if tweet.delete and (deleted := tweet.delete.tweet or tweet.delete.post):
            events.append(build_removal("x", deleted.id or ""))
        else:
            events.append(
                _decode_tweet(tweet, users.get(tweet.author_id) or tweet.author, originals)
            )
    return events


def _decode_flat_tweet(tweet: Tweet) -> list[Event]:
    versions = tweet.edit_history_tweet_ids or tweet.edit_history_post_ids
    if not (tweet.author_id or versions or tweet.referenced_tweets or tweet.referenced_posts):
        raise ValueError("the post has no author_id")
    return [_decode_tweet(tweet, tweet.author, {})]


def _decode_tweet(
    tweet: Tweet, user: _User | None, originals: Mapping[str | int | None, _TweetBase]
) -> Post:
    text = tweet.get_full_text()
    if text is None or tweet.id is None:
        raise ValueError("the post has no text or no id")
    original = None
    for reference in tweet.referenced_tweets or tweet.referenced_posts or ():
        if reference.type in ("retweeted", "reposted"):
            original = originals.get(reference.id, reference)
            text = original.get_full_text() or strip_repost_prefix(text)
    post_id = str(tweet.id)
    posted_at = (
        parse_source_time(tweet.created_at) if tweet.created_at else get_snowflake_time(post_id)
    )
    if posted_at is None:
        raise ValueError("the post has no created_at")
    author = user.username if user else tweet.username
    followers = user.public_metrics.followers_count if user and user.public_metrics else None
    post = build_post("x", post_id, posted_at, decode_entities(text), author, followers, tweet.lang)
    if original:
        mark_repost(post, original.id)
        return post
    if metrics := tweet.public_metrics:
        reposts = metrics.repost_count if metrics.retweet_count is None else metrics.retweet_count
        set_engagement(post, metrics.like_count, reposts, metrics.reply_count)
    if (versions := tweet.edit_history_tweet_ids or tweet.edit_history_post_ids) and versions[1:]:
        mark_edit(post, versions)
    return post


def _is_page(fields: JsonObject) -> bool:
    data = fields.get("data")
    return any(
        isinstance(item, dict)
        and ("delete" in item or ("text" in item and "id" in item and "user" not in item))
        for item in (data if isinstance(data, list) else [data])
    )


def _split_page(fields: JsonObject) -> list[JsonObject]:
    """Return one page per post, each with only the included objects that it refers to."""
    if not isinstance(fields["data"], list):
        return []
    includes = fields["includes"] if isinstance(fields.get("includes"), dict) else {}
    users = _index_by_id(includes.get("users"))
    tweets = _index_by_id(includes.get("tweets")) | _index_by_id(includes.get("posts"))

    def select_includes(item: object) -> JsonObject:
        if not isinstance(item, dict):
            return {}
        author = users.get(str(item.get("author_id")))
        referenced_ids = _index_by_id(item.get("referenced_tweets") or item.get("referenced_posts"))
        return {
            "users": [author] if author else [],
            "tweets": [tweets[post_id] for post_id in referenced_ids if post_id in tweets],
        }

    return [fields | {"data": item, "includes": select_includes(item)} for item in fields["data"]]


def _index_by_id(objects: object) -> dict[str, JsonObject]:
    if not isinstance(objects, list):
        return {}
    return {str(each.get("id")): each for each in objects if isinstance(each, dict)}


def _is_flat(fields: JsonObject) -> bool:
    """Rows of other tools have an author_id too, but keep their counts under other names."""
    if "text" not in fields or "id" not in fields:
        return False
    if fields.get("author_id") and isinstance(fields.get("author"), dict):
        return True
    lists = (
        "edit_history_tweet_ids",
        "edit_history_post_ids",
        "referenced_tweets",
        "referenced_posts",
    )
    has_lists = any(fields.get(name) and isinstance(fields[name], list) for name in lists)
    return has_lists and not any("followers" in name for name in fields)


def _decode_compliance_result(result: _ComplianceResult) -> list[Event]:
    is_deleted = result.action == "delete" and result.reason != "scrub_geo"
    return [build_removal("x", result.id)] if is_deleted else []


def is_notice(fields: JsonObject) -> bool:
    """Return True for an empty page, an API error, or a compliance event other than a delete."""
    data = fields.get("data")
    if isinstance(data, dict):
        return len(data) == 1 and all(
            isinstance(v, dict) and "event_at" in v for v in data.values()
        )
    return not data and bool(fields) and fields.keys() <= {"data", "meta", "errors", "__twarc"}


DECODER = Decoder("X v2", _is_page, Page, decode_page, split=_split_page)
FLAT_DECODER = Decoder("X v2, flattened", _is_flat, Tweet, _decode_flat_tweet)
COMPLIANCE_DECODER = Decoder(
    "X compliance",
    lambda fields: "action" in fields and "id" in fields and "text" not in fields,
    _ComplianceResult,
    _decode_compliance_result,
)
