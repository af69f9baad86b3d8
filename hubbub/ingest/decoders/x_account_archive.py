"""The archive that X gives an account's owner."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain

from msgspec import Struct, convert

from hubbub.fileio.json_splitter import JsonSplitter, flatten_record, parse_json
from hubbub.ingest.date_parser import parse_source_time
from hubbub.ingest.decoders.base import Decoder, JsonObject
from hubbub.ingest.normalization import (
    MAX_TEXT_LENGTH,
    RawCount,
    build_post,
    decode_entities,
    mark_edit,
    mark_repost,
    set_engagement,
    strip_repost_prefix,
)
from hubbub.posts import Event, Post

_PART = re.compile(rb"\s*window\.YTD\.(\w+)\.part\d+")
_REPLY_TO = re.compile(r"^(?:@\w+ )+")


class _Edits(Struct, rename="camel"):
    """The list of versions is in `initial`, or in `edit.editControlInitial`."""

    edit_tweet_ids: list[str] = []
    initial: _Edits | None = None
    edit: _Edits | None = None
    edit_control_initial: _Edits | None = None


class _Tweet(Struct):
    tweet: _Tweet | None = None  # the wrapper that archives have had since 2020
    id_str: str | None = None
    created_at: str = ""
    full_text: str | None = None
    display_text_range: list[int] | None = None
    lang: str | None = None
    favorite_count: RawCount = None
    retweet_count: RawCount = None
    edit_info: _Edits | None = None
    user: None = None  # a tweet with a user is from the API


def get_non_post_part_name(start: bytes) -> str | None:
    """Return the part's name if it holds no public posts: likes, messages, deleted tweets."""
    part = _PART.match(start)
    is_other = part and part[1] not in (b"tweet", b"tweets", b"community_tweet")
    return part[1].decode() if part and is_other else None


class AccountMetadata:
    """The author and the full text of long posts, which are in other parts than the tweets.

    In order of name, those parts come before tweets.js.
    """

    def __init__(self) -> None:
        self._handle: str | None = None
        self._long_texts: dict[int, list[str]] = {}  # by the second of posting

    def load_part(self, part: str, blocks: Iterable[bytes]) -> None:
        if part not in ("account", "note_tweet"):
            return
        for record in chain.from_iterable(JsonSplitter(part).split(blocks)):
            if isinstance(record, tuple):
                with suppress(ValueError):
                    self._load_record(flatten_record(convert(parse_json(record[1]), JsonObject)))

    def _load_record(self, fields: dict[str, str]) -> None:
        if handle := fields.get("account.username"):
            self._handle, self._long_texts = handle.replace("\0", "")[:300], {}
        elif text := fields.get("noteTweet.core.text", "")[:MAX_TEXT_LENGTH]:
            second = int(parse_source_time(fields.get("noteTweet.createdAt", "")).timestamp())
            self._long_texts.setdefault(second, []).append(decode_entities(text.replace("\0", "")))

    def complete_post(self, post: Post) -> None:
        """Fill in author and text. A long post's two records share only time and first words."""
        post.author = post.author or self._handle
        if self._long_texts and "…" in post.text:
            second = int(post.posted_at.timestamp())
            body = _REPLY_TO.sub("", post.text)
            handles, start = post.text.removesuffix(body), body.partition("…")[0][:20]
            for candidate_second in (second, second - 1, second + 1):
                for text in self._long_texts.get(candidate_second, ()):
                    if _REPLY_TO.sub("", text).startswith(start):
                        post.text = text if text[0] == "@" else handles + text
                        return


def matches_schema(fields: JsonObject) -> bool:
    if isinstance(tweet := fields.get("tweet"), dict):
        return "full_text" in tweet and "user" not in tweet
    return "full_text" in fields and "display_text_range" in fields and "user" not in fields


def decode_events(record: _Tweet) -> list[Event]:
    tweet = record.tweet or record
    if tweet.full_text is None or not (record.tweet or tweet.display_text_range):
        raise ValueError("the tweet has no full_text")
    text = strip_repost_prefix(tweet.full_text)
    posted_at = parse_source_time(tweet.created_at)
    post = build_post("x", tweet.id_str, posted_at, decode_entities(text), None, None, tweet.lang)
    set_engagement(post, tweet.favorite_count, tweet.retweet_count, None)
    edits = tweet.edit_info
    while edits and not edits.edit_tweet_ids:
        edits = edits.initial or edits.edit or edits.edit_control_initial
    if text != tweet.full_text:
        mark_repost(post, None)
    elif edits:
        mark_edit(post, edits.edit_tweet_ids)
    return [post]


DECODER = Decoder("X account archive", matches_schema, _Tweet, decode_events)
