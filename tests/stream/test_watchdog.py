import pytest

from hubbub.stream.kafka.admin import PartitionOffsets
from hubbub.stream.kafka.watchdog import MAX_BATCH_SECONDS, ConsumerRestartError, Watchdog


def build_offsets(committed, end):
    """Partition 0 has the given offsets, and partition 1 is empty."""
    return {0: PartitionOffsets(committed, 0, end), 1: PartitionOffsets(None, 0, 0)}


def test_worker_without_partitions_is_unhealthy_while_lag_grows():
    watchdog = Watchdog(stall_timeout=30, now=0)
    assert watchdog.is_caught_up([], build_offsets(5, 5))
    assert not watchdog.is_caught_up([], build_offsets(5, 6))
    assert not watchdog.is_caught_up([], build_offsets(5, 90))


def test_spare_worker_is_healthy_while_the_group_commits():
    watchdog = Watchdog(stall_timeout=30, now=0)
    assert not watchdog.is_caught_up([], build_offsets(5, 90))
    assert watchdog.is_caught_up([], build_offsets(6, 99))


def test_assigned_worker_is_judged_by_its_own_partitions():
    watchdog = Watchdog(stall_timeout=30, now=0)
    assert watchdog.is_caught_up([1], build_offsets(5, 90))
    assert not watchdog.is_caught_up([0], build_offsets(6, 90))
    assert not watchdog.is_caught_up([0], {})  # the topic is missing


@pytest.mark.parametrize(("has_pending_batches", "limit"), [(False, 30), (True, MAX_BATCH_SECONDS)])
def test_worker_without_progress_restarts_after_the_limit(has_pending_batches, limit):
    watchdog = Watchdog(stall_timeout=30, now=0)
    watchdog.check_liveness(True, has_pending_batches, now=5000)
    watchdog.check_liveness(False, has_pending_batches, now=5000 + limit)
    with pytest.raises(ConsumerRestartError):
        watchdog.check_liveness(False, has_pending_batches, now=5001 + limit)
