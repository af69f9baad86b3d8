"""Replays posts at the pace of their own timestamps."""

import time
from collections.abc import Callable, Iterable, Iterator

from hubbub.errors import InvalidInputError
from hubbub.posts import Event, Post, Rejected

# Posts that are due within this many seconds of each other are yielded together.
TICK_SECONDS = 0.1


def pace_events(
    chunks: Iterable[list[Event | Rejected]],
    speed: float,
    clock: Callable[[], float] = time.monotonic,
    sleep: Callable[[float], object] = time.sleep,
) -> Iterator[list[Event | Rejected]]:
    """Yield the same events in the same order, `speed` times faster than real time.

    Search results run from newest to oldest, so the clock follows the time range covered so far,
    in whichever direction it grows. A post inside that range is yielded immediately.
    """
    if not speed > 0:
        raise InvalidInputError(
            f"The speed must be above zero, not {speed}. 60 plays an hour in a minute."
        )
    return _pace_chunks(chunks, speed, clock, sleep)


def _pace_chunks(
    chunks: Iterable[list[Event | Rejected]],
    speed: float,
    clock: Callable[[], float],
    sleep: Callable[[float], object],
) -> Iterator[list[Event | Rejected]]:
    earliest, latest, started = float("inf"), float("-inf"), None
    for chunk in chunks:
        sent_count = 0
        for index, event in enumerate(chunk):
            if not isinstance(event, Post):
                continue
            timestamp = event.posted_at.timestamp()
            earliest, latest = min(earliest, timestamp), max(latest, timestamp)
            started = clock() if started is None else started
            due = started + (latest - earliest) / speed
            if due - clock() > TICK_SECONDS:
                if index > sent_count:
                    yield chunk[sent_count:index]
                    sent_count = index
                while (remaining_seconds := due - clock()) > 0:
                    sleep(min(remaining_seconds, 3600))
        yield chunk[sent_count:]
