"""Bluesky's Jetstream events, in both of its wire formats."""

from contextlib import suppress
from datetime import datetime

from msgspec import Struct, field

from hubbub.ingest.date_parser import parse_source_time
from hubbub.ingest.decoders.base import Decoder, JsonObject
from hubbub.ingest.normalization import MIN_YEAR, RawCount, build_post, build_removal, validate_id
from hubbub.ingest.permalinks import BLUESKY_POST_COLLECTION
from hubbub.posts import AccountRemoval, AccountStatus, Event, Post
from hubbub.time_parsing import to_microseconds

POST_COLLECTION = BLUESKY_POST_COLLECTION

_TID_DIGITS = "234567abcdefghijklmnopqrstuvwxyz"


class PostRecord(Struct, gc=False):
    """Anyone can write a record of any shape, so types are checked where they are used."""

    text: object = None
    created_at: object = field(default=None, name="createdAt")
    langs: object = None


class _Account(Struct, gc=False):
    active: bool = True
    status: str | None = None


class _Commit(Struct, gc=False):
    rev: str = ""
    operation: str = ""
    collection: str = ""
    rkey: str = ""
    record: PostRecord | None = None


class Message(_Commit, gc=False):
    """`/subscribe` nests a commit in the event; `subscribeEvents` nests a flat event in a frame."""

    did: str | None = None
    time_us: int | None = None
    commit: _Commit | None = None
    account: _Account | None = None
    payload: Message | None = None
    time: str | None = None
    seq: int | None = None


def matches_schema(fields: JsonObject) -> bool:
    event = payload if isinstance(payload := fields.get("payload"), dict) else fields
    return "did" in event and ("time_us" in event or "seq" in event)


def decode_events(message: Message) -> list[Event]:
    event = message.payload or message
    did, commit = event.did, event.commit or event
    if did is None or (event.time_us is None and event.seq is None):
        raise ValueError("the event has no did or no time")
    if commit.collection != POST_COLLECTION:
        status = event.account and _get_account_status(event.account)
        return [AccountRemoval("bluesky", validate_id(did), status)] if status else []
    if commit.operation == "delete":
        return [build_removal("bluesky", f"at://{did}/{POST_COLLECTION}/{commit.rkey}")]
    received_at = parse_source_time(event.time_us or event.time or "")
    post = build_record_post(did, commit.rkey, commit.record, received_at)
    if commit.operation == "update":
        fallback_revision = max(1, to_microseconds(received_at))
        post.revision = _parse_revision(commit.rev) or fallback_revision
    return [post]


def build_record_post(
    did: str,
    record_key: str,
    record: PostRecord | None,
    received_at: datetime,
    handle: str | None = None,
    followers: RawCount = None,
) -> Post:
    if record is None or not isinstance(record.text, str):
        raise ValueError("the post has no text")
    langs = record.langs
    post = build_post(
        "bluesky",
        f"at://{did}/{POST_COLLECTION}/{record_key}",
        _get_posted_at(record, received_at),
        record.text,
        handle or did,
        followers,
        langs[0] if isinstance(langs, list) and langs and isinstance(langs[0], str) else None,
        f"https://bsky.app/profile/{did}/post/{record_key}",
    )
    post.account_id = validate_id(did)
    return post


def _get_account_status(account: _Account) -> AccountStatus | None:
    if account.status in ("deleted", "takendown"):
        return "deleted"
    if account.status in ("desynchronized", "throttled"):  # the relay's state, not the account's
        return None
    return "active" if account.active else "inactive"


def _get_posted_at(record: PostRecord, received_at: datetime) -> datetime:
    """Return the client-supplied createdAt, capped at `received_at`."""
    if isinstance(record.created_at, str):
        with suppress(ValueError):
            created_at = parse_source_time(record.created_at)
            if created_at.year >= MIN_YEAR:
                return min(created_at, received_at)
    return received_at


def _parse_revision(rev: str) -> int:
    """Return the microsecond timestamp in `rev`, which is equal on every Jetstream server."""
    if len(rev) != 13 or rev.strip(_TID_DIGITS):
        return 0
    return sum(_TID_DIGITS.index(digit) << 5 * n for n, digit in enumerate(reversed(rev[:11])))


DECODER = Decoder("Bluesky Jetstream", matches_schema, Message, decode_events)
