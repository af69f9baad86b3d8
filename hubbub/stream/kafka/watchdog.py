"""Decides whether a worker is making progress, and when it must restart."""

from collections.abc import Collection, Mapping

from hubbub.stream.kafka.admin import PartitionOffsets

# A batch that is pending for this long is stuck. A restart releases the worker's partitions.
MAX_BATCH_SECONDS = 1000


class ConsumerRestartError(Exception):
    """The consumer skipped an offset, stalled or lost its broker connection.

    The process must restart from the committed offsets.
    """


class Watchdog:
    def __init__(self, stall_timeout: float, now: float) -> None:
        self._stall_timeout = stall_timeout
        self._committed_total: int | None = None
        self.reset(now)

    def reset(self, now: float) -> None:
        self._progressed_at = self._active_at = now

    def is_caught_up(
        self, assigned_partitions: Collection[int], offsets: Mapping[int, PartitionOffsets]
    ) -> bool:
        """Return whether a worker with nothing to process is idle for a valid reason.

        With partitions, those must have no lag. With none, it is a spare only if the topic has no
        lag or the rest of the group has committed since the previous call.
        """
        previous_total = self._committed_total
        self._committed_total = sum(partition.committed or 0 for partition in offsets.values())
        if not offsets:
            return False
        if not assigned_partitions and previous_total not in (None, self._committed_total):
            return True
        partitions = assigned_partitions or offsets.keys()
        return not any(offsets[index].lag for index in partitions if index in offsets)

    def check_liveness(self, is_progressing: bool, has_pending_batches: bool, now: float) -> None:
        """Raise ConsumerRestartError if the worker has been stalled for too long at `now`."""
        if is_progressing:
            self._progressed_at = now
        if is_progressing or has_pending_batches:
            self._active_at = now
        if now - self._active_at > self._stall_timeout:
            raise ConsumerRestartError(f"No record arrived for {self._stall_timeout:g} seconds.")
        if now - self._progressed_at > max(MAX_BATCH_SECONDS, self._stall_timeout):
            raise ConsumerRestartError(f"No batch was stored for {MAX_BATCH_SECONDS} seconds.")
