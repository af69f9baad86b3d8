"""Converts scored mentions to the frame that `write_batch` stores."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any

import msgspec

from hubbub.polars_compat import pl
from hubbub.posts import Mention

SCORE_COLUMNS = ("lang", "sentiment", "p_negative", "p_neutral", "p_positive", "model")
OPTIONAL_SCORE_COLUMNS = ("emotion", "exclusions")
ENGAGEMENT_COLUMNS = ("likes", "reposts", "replies")
# Present only if some post has a value. They are not columns of `stored_mentions`.
IDENTITY_COLUMNS = ("version_ids", "legacy_identity")

# A larger count is stored as unknown: it could overflow the totals and fail later batches.
MAX_COUNTS = {"followers": 10**10} | dict.fromkeys(ENGAGEMENT_COLUMNS, 2**31 - 1)
STRING_FIELDS = ("platform", "text", "author", "url", "repost_of", "account_id")

_POSTGRES_ARRAY_BRACKETS = bytes.maketrans(b"[]", b"{}")


def build_mention_frame(mentions: Sequence[Mention], scores: pl.DataFrame) -> pl.DataFrame:
    """Return the rows in key order, so that overlapping batches cannot deadlock.

    `scores` has a row for each mention, with SCORE_COLUMNS and any of OPTIONAL_SCORE_COLUMNS.
    """
    posts = [mention.post for mention in mentions]

    def get_values(field_name: str) -> list[Any]:
        return list(map(attrgetter(field_name), posts))

    spans = _encode_values([mention.spans for mention in mentions])
    columns = {
        "keyword": pl.Series([mention.keyword for mention in mentions], dtype=pl.String),
        "post_id": pl.Series([post.id for post in posts], dtype=pl.String),
        "posted_at": _format_timestamps([post.posted_at for post in posts]),
        "is_repost": pl.Series([post.is_repost for post in posts], dtype=pl.Boolean),
        "revision": pl.Series([post.revision for post in posts], dtype=pl.Int64, strict=False),
        "spans": _split_lines(spans.translate(_POSTGRES_ARRAY_BRACKETS)),
    }
    if any(assigned := [mention.is_assigned for mention in mentions]):
        columns["is_assigned"] = pl.Series(assigned, dtype=pl.Boolean)
    columns |= {name: pl.Series(get_values(name), dtype=pl.String) for name in STRING_FIELDS}
    for name, max_count in MAX_COUNTS.items():
        if any(values := get_values(name)) or values.count(None) < len(values):
            counts = pl.Series(values, dtype=pl.Int64, strict=False)
            columns[name] = counts.set((counts < 0) | (counts > max_count), None)
    for name in IDENTITY_COLUMNS:
        if any(values := get_values(name)):
            columns[name] = _split_lines(_encode_values(values)).str.json_decode(pl.List(pl.String))
    optional = [name for name in OPTIONAL_SCORE_COLUMNS if name in scores.columns]
    frame = pl.DataFrame(columns | {name: scores[name] for name in (*SCORE_COLUMNS, *optional)})
    if (frame["post_id"][:-1] < frame["post_id"][1:]).all():  # as in a chronological archive
        return frame
    return frame.sort("post_id", "platform", "keyword", maintain_order=True)


def _format_timestamps(timestamps: Sequence[datetime]) -> pl.Series:
    """Format in UTC: Postgres rejects offsets of 16 hours or more."""
    in_utc = [value if value.tzinfo is UTC else _convert_to_utc(value) for value in timestamps]
    return _split_lines(_encode_values(in_utc).translate(None, delete=b'"'))


def _convert_to_utc(timestamp: datetime) -> datetime:
    with suppress(OverflowError):
        return timestamp.astimezone(UTC) if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)
    return timestamp


def _encode_values(values: Sequence[Any]) -> bytes:
    """Encode `values` as JSON Lines, which is several times faster than formatting each one."""
    return msgspec.json.Encoder().encode_lines(values)


def _split_lines(lines: bytes) -> pl.Series:
    values: pl.Series = pl.Series([lines.decode()]).str.split("\n").item()
    return values[:-1]
