"""Keeps the search index up to date. Search results never depend on it; only their speed does."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from hubbub.errors import UnavailableError
from hubbub.services.context import Context
from hubbub.storage import search_index
from hubbub.storage.timeline import get_change_token

log = logging.getLogger(__name__)

POLL_INTERVAL_SECONDS = 15
IDLE_RATIO = 4  # the minimum pause after a pass, relative to its duration
# A keyword that gains more posts than this between polls is being replayed, and is left for later.
MAX_GROWTH_PER_POLL = 20_000


def update_search_index(context: Context) -> int:
    """Index every unindexed period, and return the number of blocks built."""
    block_count = 0
    for keyword_id in search_index.count_posts_by_keyword(context.database):
        while search_index.build_next_block(context.database, keyword_id):
            block_count += 1
    return block_count


@contextmanager
def maintain_search_index(context: Context) -> Iterator[None]:
    """Update the index in a background thread until the block exits."""
    stopped = threading.Event()
    thread = threading.Thread(target=_run_indexer, args=(context, stopped), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join(1)


def _run_indexer(context: Context, stopped: threading.Event) -> None:
    post_counts: dict[int, int] = {}
    indexed_token = None
    while not stopped.is_set():
        started_at = time.monotonic()
        try:
            if (token := get_change_token(context.database)) != indexed_token:
                is_complete = _index_idle_keywords(context, post_counts, stopped)
                indexed_token = token if is_complete else None
        except UnavailableError:
            pass  # requests report the outage
        except Exception:
            log.exception("Failed to update the search index. Searches scan the posts instead.")
        elapsed_seconds = time.monotonic() - started_at
        stopped.wait(max(POLL_INTERVAL_SECONDS, IDLE_RATIO * elapsed_seconds))


def _index_idle_keywords(
    context: Context, post_counts: dict[int, int], stopped: threading.Event
) -> bool:
    """Update `post_counts`, and return whether no keyword was skipped for its growth."""
    is_complete = True
    for keyword_id, count in search_index.count_posts_by_keyword(context.database).items():
        is_idle = count - post_counts.get(keyword_id, count) <= MAX_GROWTH_PER_POLL
        post_counts[keyword_id] = count
        is_complete &= is_idle
        has_more = is_idle
        while has_more and not stopped.is_set():
            has_more = search_index.build_next_block(context.database, keyword_id)
    return is_complete
