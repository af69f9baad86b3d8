"""Matches chunks of events, sends the batches to a sink, and counts every record."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from hubbub.ingest.archives.chunking import MAX_CHUNK_CHARACTERS, EventChunk
from hubbub.ingest.archives.observer import ReadObserver
from hubbub.posts import Batch, Event, Post, Rejected
from hubbub.stream.sinks import Sink

MAX_REJECTION_EXAMPLES = 10


@dataclass
class ReplayCounts:
    read_count: int = 0  # posts
    matched_count: int = 0  # mentions: a post counts once for each keyword
    rejected_count: int = 0
    rejections: list[Rejected] = field(default_factory=list)  # the first few


class ReplayObserver(ReadObserver):
    def on_batch(self, batch: Batch, counts: ReplayCounts) -> None:
        """Called before `batch` is sent. `counts` includes it."""

    def on_rejection(self, record: Rejected) -> None:
        """Called for the first MAX_REJECTION_EXAMPLES rejected records."""


def replay_chunks(
    chunks: Iterable[EventChunk],
    match_events: Callable[[list[Event]], Batch],
    sink: Sink,
    counts: ReplayCounts,
    observer: ReplayObserver,
) -> None:
    """Send every mention and removal in `chunks` to `sink`, updating `counts`. Does not flush."""
    for chunk in chunks:
        events = filter_valid_events(chunk, counts, observer)
        batch = match_events(events)
        counts.matched_count += len(batch.mentions)
        observer.on_batch(batch, counts)
        for part in _split_batch(batch) if len(batch.mentions) > len(events) else [batch]:
            sink.send(part)


def filter_valid_events(
    chunk: EventChunk, counts: ReplayCounts, observer: ReplayObserver
) -> list[Event]:
    """Return `chunk` without its rejected records, and add both kinds to `counts`."""
    events = [event for event in chunk if not isinstance(event, Rejected)]
    counts.read_count += list(map(type, events)).count(Post)
    counts.rejected_count += len(chunk) - len(events)
    for record in chunk if len(events) < len(chunk) else ():
        if isinstance(record, Rejected) and len(counts.rejections) < MAX_REJECTION_EXAMPLES:
            counts.rejections.append(record)
            observer.on_rejection(record)
    return events


def _split_batch(batch: Batch) -> Iterator[Batch]:
    """Bound the text size of a batch whose posts match several keywords each."""
    start = character_count = 0
    for index, mention in enumerate(batch.mentions):
        character_count += len(mention.post.text)
        if character_count > 2 * MAX_CHUNK_CHARACTERS:
            yield Batch(batch.mentions[start:index])
            start, character_count = index, len(mention.post.text)
    # Removals come last: an edit must replace its row before its removal could delete it.
    yield Batch(batch.mentions[start:], batch.removals, batch.account_removals)
