"""Checks for deleted X posts on demand. `watch` runs the same check on a schedule."""

import threading
from typing import NamedTuple

from hubbub.ingest.sources.timing import Timing
from hubbub.ingest.sources.x.client import XClient
from hubbub.ingest.sources.x.compliance import DeletionChecker
from hubbub.ingest.sources.x.settings import XSettings
from hubbub.services.context import Context
from hubbub.storage.mentions import write_removals
from hubbub.stream.live.state_store import PostgresStateStore


class DeletionCheck(NamedTuple):
    checked_count: int
    deleted_count: int


def remove_deleted_posts(
    context: Context,
    dry_run: bool = False,
    settings: XSettings | None = None,
    timing: Timing | None = None,
) -> DeletionCheck:
    """Remove the stored X posts that are deleted, protected or suspended. Can take minutes."""
    timing = timing or Timing()
    checker = DeletionChecker(XClient(settings or XSettings(), timing), timing, threading.Event())
    checked_count = deleted_count = 0
    store = PostgresStateStore(context.database, "x")
    for id_count, batches in checker.check_stored_posts(store, trust_platform=True):
        checked_count += id_count
        for batch in batches:
            deleted_count += len(batch)
            # Bypassing Kafka is safe: the tombstone also blocks a post that is still queued.
            if not dry_run:
                write_removals(context.database, batch.removals)
    return DeletionCheck(checked_count, deleted_count)
