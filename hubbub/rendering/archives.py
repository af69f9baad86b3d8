"""Formats the column mapping, preview and result of a replay."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from hubbub.formatting import truncate_text

if TYPE_CHECKING:
    from hubbub.posts import Post, Rejected
    from hubbub.services.archive_preview import ArchivePreview
    from hubbub.services.replay import FileMapping, ReplayResult

MAX_PREVIEW_TEXT_LENGTH = 280
_FLAGS = {
    "columns": "--column",
    "date": "--date",
    "date_order": "--date-order",
    "encoding": "--encoding",
    "tz": "--tz",
}
_OPTION = re.compile(rf"the option `({'|'.join(_FLAGS)})\b([^`]*)`")
_POST_DETAILS = ("author", "followers", "lang", "likes", "reposts", "replies", "repost_of", "url")


def spell_options_as_flags(message: str) -> str:
    """Rewrite "the option `date_order dmy`" in a library message as "--date-order dmy"."""
    return _OPTION.sub(lambda match: _FLAGS[match[1]] + match[2], message)


def format_warning(message: str) -> str:
    return f"Warning: {spell_options_as_flags(message)}"


def format_mapping(mapping: FileMapping) -> str:
    if not mapping.columns:
        return f"{mapping.name}: {mapping.format}"
    columns = ", ".join(f"{field}={column[:80]}" for field, column in mapping.columns.items())
    return f"Columns of {mapping.name}: {columns}"


def format_rejection(record: Rejected) -> str:
    return f"Rejected {record.where}: {record.reason}"


def format_replay_summary(result: ReplayResult) -> str:
    is_truncated = 0 < len(result.rejections) < result.rejected_count
    return (
        f"{result.read_count:,} read, {result.matched_count:,} matched, {result.storage_summary}, "
        f"{result.rejected_count:,} rejected"
        + (f" (the first {len(result.rejections)} are listed above)." if is_truncated else ".")
    )


def format_preview_lines(preview: ArchivePreview) -> Iterator[str]:
    yield from map(format_mapping, preview.mappings)
    for post in preview.posts:
        yield ""
        yield from _format_post_lines(post)


def _format_post_lines(post: Post) -> Iterator[str]:
    kind = " (repost)" if post.is_repost else ""
    yield f"{post.posted_at:%Y-%m-%d %H:%M:%S} UTC  {post.platform}  {post.id}{kind}"
    details = ((name, getattr(post, name)) for name in _POST_DETAILS)
    if line := ", ".join(f"{name}={value}" for name, value in details if value is not None):
        yield f"  {line}"
    yield f"  {truncate_text(post.text, MAX_PREVIEW_TEXT_LENGTH)}"
