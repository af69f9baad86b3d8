"""What a source may read from the database, and the few things that it writes directly."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

from hubbub.coverage import CoveragePeriod


class StoredPostId(NamedTuple):
    post_id: str
    posted_at: datetime
    is_legacy: bool  # stored under a keyword that release 0.1.0 created


class SourceStateStore(Protocol):
    """Bound to one source. Cursors, values and coverage are written by `SourceContext.deliver`.

    Methods raise `UnavailableError` while the database is unavailable.
    """

    def get_cursors(self) -> dict[str, str]: ...

    def get_values(self) -> dict[str, str]: ...

    def get_coverage(self, since: datetime) -> list[CoveragePeriod]: ...

    def get_keyword_ids(self) -> dict[str, int]: ...

    def get_subscriptions(self) -> dict[str, bool]:
        """Map each address that a user saved to whether it may be on a private network."""

    def get_post_texts(self, since: datetime, until: datetime) -> dict[str, str]:
        """Return this platform's stored posts of a time range, by id."""

    def record_spending(
        self, now: datetime, post_count: int, post_interval: timedelta
    ) -> tuple[int, datetime]:
        """Count billed posts, retrying until the database accepts them.

        Returns the total of the UTC day, and the time at which a reader of one post every
        `post_interval` would have read as many.
        """

    def iterate_numeric_post_ids(self, batch_size: int) -> Iterator[list[StoredPostId]]:
        """Yield, in order, the ids of this platform's stored posts that consist of digits."""

    def list_accounts_without_followers(
        self, max_age: timedelta, after_account_id: str, limit: int
    ) -> list[str]: ...

    def fill_followers(
        self, max_age: timedelta, profiles: Sequence[tuple[str, str, int | None]]
    ) -> None:
        """Each profile is an account id, a handle and a follower count."""

    def save_local_ids(self, server: str, post_ids: Mapping[str, str]) -> None:
        """Map ids that are valid only on `server` to post ids, and schedule their first check."""

    def resolve_local_ids(self, server: str, local_ids: Sequence[str]) -> list[str]: ...

    def list_due_local_ids(self, server: str, limit: int) -> list[str]: ...

    def postpone_checks(
        self, server: str, local_ids: Sequence[str], min_delay: timedelta, max_age: timedelta
    ) -> None:
        """Check each id again when its age has doubled, or never if that exceeds `max_age`."""
