"""Groups events into chunks that are bounded in count, text size and age."""

import time
from collections.abc import Iterator, Sequence

from hubbub.posts import Event, Post, Rejected

CHUNK_SIZE = 5000
# Scoring and storing a chunk takes a multiple of its text size in memory.
MAX_CHUNK_CHARACTERS = 2_000_000
MAX_CHUNK_AGE_SECONDS = 1.0

_UNDETERMINED_LANGUAGE_TAGS = (None, "und")

EventChunk = list[Event | Rejected]


class ChunkBuffer:
    """Buffers events. Posts without a language tag get `default_language`, if it is given."""

    def __init__(self, default_language: str | None = None) -> None:
        self._default_language = default_language
        self._events: EventChunk = []
        self._character_count = 0
        self._started_at = time.monotonic()

    def extend(self, events: Sequence[Event | Rejected]) -> None:
        self._events += events
        self._character_count += _count_characters(events)
        if self._default_language:
            for event in events:
                if type(event) is Post and event.lang in _UNDETERMINED_LANGUAGE_TAGS:
                    event.lang = self._default_language

    def is_ready(self) -> bool:
        return (
            len(self._events) >= CHUNK_SIZE
            or self._character_count >= MAX_CHUNK_CHARACTERS
            or time.monotonic() - self._started_at > MAX_CHUNK_AGE_SECONDS
        )

    def drain(self) -> Iterator[EventChunk]:
        """Empty the buffer. A chunk holds at most twice the count and size limits."""
        events, character_count = self._events, self._character_count
        self._events, self._character_count = [], 0
        if events:
            yield from _split_chunk(events, character_count)
        self._started_at = time.monotonic()


def _count_characters(events: Sequence[Event | Rejected]) -> int:
    return sum([len(event.text) for event in events if type(event) is Post])


def _split_chunk(events: EventChunk, character_count: int) -> Iterator[EventChunk]:
    if len(events) <= 2 * CHUNK_SIZE and character_count <= 2 * MAX_CHUNK_CHARACTERS:
        yield events
        return
    middle = len(events) // 2
    for half in (events[:middle], events[middle:]):
        yield from _split_chunk(half, _count_characters(half))
