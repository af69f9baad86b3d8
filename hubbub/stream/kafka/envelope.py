"""The Kafka record format: a versioned MessagePack envelope that contains many posts."""

from collections import defaultdict
from collections.abc import Iterator
from zlib import crc32

import msgspec

from hubbub.errors import ConfigurationError, InvalidInputError
from hubbub.posts import Batch

ENVELOPE_VERSION = 1
TARGET_RECORD_BYTES = 128 * 1024  # workers buffer a fixed number of records, so this bounds memory


class RecordDecodeError(InvalidInputError):
    """A record is not an envelope of a supported version."""


class _EnvelopeHeader(msgspec.Struct):
    version: int


class Envelope(_EnvelopeHeader):
    batch: Batch
    model: str | None = None  # overrides the selected model
    live: bool = False


def partition_batch(batch: Batch, partition_count: int) -> dict[int, Batch]:
    """Split `batch` by post id, so that a post and its edits and deletes stay in order."""
    parts: dict[int, Batch] = defaultdict(Batch)
    for mention in batch.mentions:
        parts[crc32(mention.post.id.encode()) % partition_count].mentions.append(mention)
    for removal in batch.removals:
        parts[crc32(removal.post_id.encode()) % partition_count].removals.append(removal)
    # An account's tombstone also applies to posts that are stored after it.
    for account in batch.account_removals:
        parts[crc32(account.account_id.encode()) % partition_count].account_removals.append(account)
    return parts


def encode_records(batch: Batch, model: str | None, live: bool, max_bytes: int) -> Iterator[bytes]:
    """Encode `batch`, in order, as records of at most `max_bytes` bytes."""
    record = msgspec.msgpack.encode(Envelope(ENVELOPE_VERSION, batch, model, live))
    if len(record) <= (min(max_bytes, TARGET_RECORD_BYTES) if len(batch) > 1 else max_bytes):
        yield record
        return
    if len(batch) <= 1:
        raise ConfigurationError(
            f"One post takes {len(record):,} bytes, and the Kafka topic allows {max_bytes:,}. "
            "Raise the topic's max.message.bytes."
        )
    for half in _bisect_batch(batch):
        yield from encode_records(half, model, live, max_bytes)


def decode_record(record: bytes) -> Envelope:
    try:
        version = msgspec.msgpack.decode(record, type=_EnvelopeHeader).version
        if version != ENVELOPE_VERSION:
            raise RecordDecodeError(
                f"The record has format version {version}, and this release reads version "
                f"{ENVELOPE_VERSION}. Upgrade the worker."
            )
        return msgspec.msgpack.decode(record, type=Envelope)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise RecordDecodeError(f"Not a Hubbub envelope: {error}") from error


def _bisect_batch(batch: Batch) -> tuple[Batch, Batch]:
    mention_count = len(batch) // 2
    removal_count = max(mention_count - len(batch.mentions), 0)
    account_count = max(removal_count - len(batch.removals), 0)
    return (
        Batch(
            batch.mentions[:mention_count],
            batch.removals[:removal_count],
            batch.account_removals[:account_count],
        ),
        Batch(
            batch.mentions[mention_count:],
            batch.removals[removal_count:],
            batch.account_removals[account_count:],
        ),
    )
