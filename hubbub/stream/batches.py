"""Combines batches."""

from collections.abc import Sequence

from hubbub.posts import Batch


def merge_batches(batches: Sequence[Batch]) -> Batch:
    return Batch(
        [mention for batch in batches for mention in batch.mentions],
        [removal for batch in batches for removal in batch.removals],
        [removal for batch in batches for removal in batch.account_removals],
    )
