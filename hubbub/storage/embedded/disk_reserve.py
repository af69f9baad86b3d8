"""A file that reserves disk space, so that `prune` can run after the disk has filled up."""

import shutil
from contextlib import suppress
from pathlib import Path

MEBIBYTE = 2**20
RESERVE_BYTES = 64 * MEBIBYTE
# Postgres cannot start or commit without room for a 16 MiB segment of its write-ahead log.
MIN_FREE_BYTES = 20 * MEBIBYTE
MIN_WAL_BYTES, MAX_WAL_BYTES = 32 * MEBIBYTE, 2048 * MEBIBYTE


class DiskReserve:
    def __init__(self, home: Path) -> None:
        self._directory = home / "postgres"
        self._path = self._directory / "reserve"

    def get_free_bytes(self) -> int:
        return shutil.disk_usage(self._directory).free

    def is_disk_full(self) -> bool:
        return self.get_free_bytes() < MIN_FREE_BYTES

    def has_spare_space(self) -> bool:
        """Whether allocating the reserve leaves as much again, unlike just after its release."""
        return self.get_free_bytes() >= 2 * RESERVE_BYTES + MIN_FREE_BYTES

    def get_max_wal_bytes(self) -> int:
        """Return a limit that keeps the write-ahead log from filling a small disk."""
        return min(max(self.get_free_bytes() // 4, MIN_WAL_BYTES), MAX_WAL_BYTES)

    def allocate(self) -> None:
        """Grow the reserve to RESERVE_BYTES, or as far as the free space allows."""
        with suppress(OSError), self._path.open("ab", buffering=0) as file:
            size = min(RESERVE_BYTES - file.tell(), self.get_free_bytes() - MIN_FREE_BYTES)
            for _ in range(size // MEBIBYTE):
                file.write(bytes(MEBIBYTE))

    def release_if_needed(self) -> bool:
        """Delete the reserve if the disk is nearly full. Return whether it is."""
        if not self._directory.is_dir() or self.get_free_bytes() >= RESERVE_BYTES:
            return False
        self._path.unlink(missing_ok=True)
        return True
