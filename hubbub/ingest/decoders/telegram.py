"""The result.json that Telegram Desktop exports.

One-to-one chats are never decoded. From the export of a whole account, only public channels and
groups are.
"""

import re
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct, field

from hubbub.ingest.date_parser import parse_source_time
from hubbub.ingest.decoders.base import Decoder, JsonObject
from hubbub.ingest.normalization import (
    RawCount,
    build_post,
    mark_repost,
    normalize_count,
    set_engagement,
)
from hubbub.posts import Event

_GROUP_CHAT_SUFFIXES = ("_channel", "_supergroup", "_group")
_MESSAGES_START = re.compile(rb',\s*"messages"\s*:\s*\[')


class _Entity(Struct, gc=False):
    text: str = ""


class _Reaction(Struct, gc=False):
    count: RawCount = None


class _Message(Struct, gc=False):
    id: int
    type: str
    date: str  # in the exporter's local time
    date_unixtime: str | int | None = None  # since 2022
    edited_unixtime: str | int | None = None
    sender: str | None = field(default=None, name="from")
    forwarded_from: str | None = None
    text: str | list[str | _Entity] = ""
    reactions: list[_Reaction] | None = None


class _ChatHeader(Struct):
    id: int
    type: str
    name: str | None = None


class _Chat(_ChatHeader, kw_only=True):
    messages: list[_Message]


def matches_schema(fields: JsonObject) -> bool:
    return isinstance(fields.get("messages"), list) and "type" in fields and "id" in fields


def decode_events(chat: _Chat) -> list[Event]:
    return [event for message in chat.messages for event in _decode_message(chat, message)]


def _decode_message(chat: _ChatHeader, message: _Message) -> list[Event]:
    text = message.text
    if not isinstance(text, str):
        text = "".join(part if isinstance(part, str) else part.text for part in text)
    if not text or message.type == "service" or not chat.type.endswith(_GROUP_CHAT_SUFFIXES):
        return []
    post_id = f"{chat.id}/{message.id}"  # each chat numbers its messages from 1
    post = build_post(
        "telegram",
        post_id,
        parse_source_time(message.date_unixtime or message.date),
        text,
        message.sender or chat.name,
        None,
        None,
        None if chat.type == "private_group" else f"https://t.me/c/{post_id}",
    )
    if message.reactions:
        likes = sum(normalize_count(reaction.count) or 0 for reaction in message.reactions)
        set_engagement(post, likes, None, None)
    if message.forwarded_from:
        mark_repost(post, None)
    elif message.edited_unixtime:
        post.revision = normalize_count(message.edited_unixtime, 2**40) or 0
    return [post]


def _split_chat(fields: JsonObject) -> list[JsonObject]:
    messages = fields["messages"]
    return [fields | {"messages": [message]} for message in messages] if len(messages) > 1 else []


def _extract_records(fields: JsonObject) -> list[Any] | None:
    chats = fields.get("chats")
    if not isinstance(chats, dict) or not isinstance(chats.get("list"), list):
        return None
    return [
        chat
        for chat in chats["list"]
        if isinstance(chat, dict) and str(chat.get("type")).startswith("public_")
    ]


def _find_array(head: bytes) -> tuple[int, Decoder[Any]] | None:
    if not (start := _MESSAGES_START.search(head, 0, 4096)):
        return None
    try:
        chat = msgspec.json.decode(head[: start.start()] + b"}", type=_ChatHeader)
    except ValueError:
        return None
    decode_message = partial(_decode_message, chat)
    return start.end(), Decoder(DECODER.name, lambda fields: True, _Message, decode_message)


DECODER: Decoder[_Chat] = Decoder(
    "Telegram Desktop export",
    matches_schema,
    _Chat,
    decode_events,
    split=_split_chat,
    extract_records=_extract_records,
    find_array=_find_array,
)
