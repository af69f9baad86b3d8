"""Matches and delivers statuses, and finds their later edits and deletes."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Annotated

import msgspec
from cachetools import LRUCache

from hubbub.ingest.decoders import mastodon
from hubbub.ingest.sources.base import SourceContext
from hubbub.ingest.sources.http import decode_json
from hubbub.ingest.sources.mastodon.client import STATUS_BATCH_SIZE, MastodonClient
from hubbub.posts import Batch, Post, Removal

MIN_RECHECK_SECONDS = 60
# Servers may purge their copies of older remote posts, which would look like deletes.
MAX_RECHECK_AGE = timedelta(days=7)
VERSION_CACHE_SIZE = 50_000


class _StatusVersion(msgspec.Struct):
    """The fields that make a repeated status worth delivering again when they change."""

    id: Annotated[str, msgspec.Meta(pattern=r"^[\w-]{1,100}\Z")]
    edited_at: object = None
    favourites_count: object = None
    reblogs_count: object = None
    replies_count: object = None


def get_local_id(status: bytes) -> str:
    """Return "" for a malformed status, which `StatusHandler` counts."""
    version = _parse_version(status)
    return version.id if version else ""


def _parse_version(status: bytes) -> _StatusVersion | None:
    try:
        return decode_json(status, _StatusVersion)
    except ValueError:
        return None


class StatusHandler:
    def __init__(self, context: SourceContext, client: MastodonClient) -> None:
        self._context, self._client = context, client
        self._keywords = context.keywords
        # A status repeats in each poll, and in each timeline that contains it.
        self._versions: LRUCache[str | int, _StatusVersion | None] = LRUCache(VERSION_CACHE_SIZE)
        self.can_recheck = True

    def deliver_statuses(self, statuses: Sequence[bytes], is_recheck: bool = False) -> None:
        """Deliver the statuses that are new or have changed."""
        if self._keywords is not self._context.keywords:
            self._keywords = self._context.keywords
            self._versions.clear()
        versions: dict[str | int, _StatusVersion | None] = {}
        new: dict[str, bytes] = {}
        changed: dict[str, bytes] = {}
        for status in statuses:
            version = _parse_version(status)
            key = version.id if version else hash(status)
            if key in self._versions and self._versions[key] == version:
                continue
            versions[key] = version
            if version is None:
                self._context.skip_record("the status has no valid id")
            else:
                (changed if is_recheck or key in self._versions else new)[version.id] = status
        self._deliver(new, is_update=False)
        self._deliver(changed, is_update=True)
        self._versions.update(versions)

    def _deliver(self, statuses: dict[str, bytes], is_update: bool) -> None:
        context = self._context
        posts = {
            local_id: event
            for local_id, status in statuses.items()
            for event in context.decode_records([status], mastodon.DECODER.decode)
            if isinstance(event, Post)
        }
        batch = self._keywords.match_events(list(posts.values()))
        matched_ids = {mention.post.id for mention in batch.mentions}
        if post_ids := {key: post.id for key, post in posts.items() if post.id in matched_ids}:
            context.state_store.save_local_ids(self._client.server_name, post_ids)
        context.deliver(batch, is_update=is_update)

    def deliver_deletes(self, local_ids: Sequence[str]) -> None:
        if local_ids:
            store = self._context.state_store
            post_ids = store.resolve_local_ids(self._client.server_name, local_ids)
            self._context.deliver(Batch(removals=[Removal("mastodon", id) for id in post_ids]))

    def recheck_stored_posts(self, acquire_request: Callable[[], bool]) -> None:
        """Fetch one batch of stored posts again. `acquire_request` gates each further request."""
        context, server = self._context, self._client.server_name
        local_ids = context.state_store.list_due_local_ids(server, STATUS_BATCH_SIZE)
        if not local_ids:
            return
        statuses = self._client.fetch_statuses(local_ids)
        if statuses is None:
            self.can_recheck = False
            context.log_message("This server is older than 4.3: only its stream reports deletes.")
            return
        self.deliver_statuses(statuses, is_recheck=True)
        for local_id in sorted(set(local_ids).difference(map(get_local_id, statuses))):
            if not acquire_request():
                return
            if self._client.is_status_deleted(local_id):
                self.deliver_deletes([local_id])
        min_delay = timedelta(seconds=context.scale_interval(MIN_RECHECK_SECONDS))
        context.state_store.postpone_checks(server, local_ids, min_delay, MAX_RECHECK_AGE)
