"""The Postgres implementation of `SourceStateStore`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from hubbub.coverage import CoverageInterval, CoveragePeriod
from hubbub.ingest.sources.state_store import StoredPostId
from hubbub.storage import source_posts, source_state, subscriptions
from hubbub.storage.database import Database


@dataclass(frozen=True)
class PostgresStateStore:
    database: Database
    source: str
    # A run that is limited to a project has its own cursors: it skips other keywords' posts.
    project: str | None = None

    @property
    def _cursor_namespace(self) -> str:
        return f"{self.source} project {self.project.casefold()}" if self.project else self.source

    def get_cursors(self) -> dict[str, str]:
        return source_state.get_cursors(self.database, self._cursor_namespace)

    def get_values(self) -> dict[str, str]:
        return source_state.get_values(self.database, self.source)

    def get_coverage(self, since: datetime) -> list[CoveragePeriod]:
        periods = source_state.get_coverage(self.database, since)
        return [period for period in periods if period.source == self.source]

    def get_keyword_ids(self) -> dict[str, int]:
        return source_state.get_tracked_keyword_ids(self.database)

    def get_subscriptions(self) -> dict[str, bool]:
        return subscriptions.get_subscriptions(self.database, self.source)

    def get_post_texts(self, since: datetime, until: datetime) -> dict[str, str]:
        return source_posts.get_post_texts(self.database, self.source, since, until)

    def save_checkpoint(
        self,
        coverage: Sequence[CoverageInterval],
        cursors: Mapping[str, str],
        values: Mapping[str, str],
    ) -> None:
        # Coverage first: a cursor saved without its coverage would leave a false gap forever.
        for interval in coverage:
            source_state.record_coverage(self.database, self.source, interval)
        if cursors:
            source_state.advance_cursors(self.database, self._cursor_namespace, cursors)
        if values:
            source_state.save_values(self.database, self.source, values)

    def record_spending(
        self, now: datetime, post_count: int, post_interval: timedelta
    ) -> tuple[int, datetime]:
        return self.database.run_with_retry(
            lambda: source_state.record_spending(
                self.database, self.source, now, post_count, post_interval
            )
        )

    def iterate_numeric_post_ids(self, batch_size: int) -> Iterator[list[StoredPostId]]:
        for rows in source_posts.iterate_numeric_post_ids(self.database, self.source, batch_size):
            yield list(map(StoredPostId._make, rows))

    def list_accounts_without_followers(
        self, max_age: timedelta, after_account_id: str, limit: int
    ) -> list[str]:
        return source_posts.list_accounts_without_followers(
            self.database, self.source, max_age, after_account_id, limit
        )

    def fill_followers(
        self, max_age: timedelta, profiles: Sequence[tuple[str, str, int | None]]
    ) -> None:
        source_posts.fill_followers(self.database, self.source, max_age, profiles)

    def save_local_ids(self, server: str, post_ids: Mapping[str, str]) -> None:
        source_posts.save_local_ids(self.database, server, post_ids)

    def resolve_local_ids(self, server: str, local_ids: Sequence[str]) -> list[str]:
        return source_posts.resolve_local_ids(self.database, server, local_ids)

    def list_due_local_ids(self, server: str, limit: int) -> list[str]:
        return source_posts.list_due_local_ids(self.database, server, limit)

    def postpone_checks(
        self, server: str, local_ids: Sequence[str], min_delay: timedelta, max_age: timedelta
    ) -> None:
        source_posts.postpone_checks(self.database, server, local_ids, min_delay, max_age)
