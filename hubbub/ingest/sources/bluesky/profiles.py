"""Looks up handles and follower counts, which Jetstream omits."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import timedelta
from itertools import batched
from typing import Annotated

import msgspec
from cachetools import TTLCache

from hubbub.ingest.normalization import MAX_FOLLOWERS
from hubbub.ingest.sources.backoff import RetryableSourceError
from hubbub.ingest.sources.base import SourceContext
from hubbub.ingest.sources.bluesky.appview import AppViewClient, is_valid_did
from hubbub.posts import Post

ACCOUNT_BATCH_SIZE = 25
MAX_CONCURRENT_REQUESTS = 4
# After this, a post is stored without a follower count, which is filled in later.
PROFILE_LOOKUP_TIMEOUT_SECONDS = 0.4
FILL_INTERVAL_SECONDS = 5
FILL_PAGE_INTERVAL_SECONDS = 0.25
# The current count says little about the author's reach when an older post was written.
MAX_FILL_AGE = timedelta(days=7)


class Profile(msgspec.Struct, rename="camel"):
    did: str
    handle: Annotated[str, msgspec.Meta(pattern=r"^[\w.-]{0,253}\Z")] | None = None
    followers_count: Annotated[int, msgspec.Meta(ge=0, le=MAX_FOLLOWERS)] | None = None

    @property
    def author(self) -> str:
        return self.handle if self.handle and self.handle != "handle.invalid" else self.did


class _ProfilesResponse(msgspec.Struct):
    profiles: list[msgspec.Raw]


class ProfileLookup:
    def __init__(self, context: SourceContext, client: AppViewClient) -> None:
        self._context, self._client = context, client
        self._executor = ThreadPoolExecutor(MAX_CONCURRENT_REQUESTS, "profiles")
        self._lock = threading.Lock()
        self._profiles: TTLCache[str, Profile] = TTLCache(100_000, ttl=3600)
        # A new account can be missing at first, so these entries expire sooner.
        self._missing_dids: TTLCache[str, bool] = TTLCache(100_000, ttl=600)
        self._failure_count = 0
        self._retry_at = 0.0

    def start_lookup(self, posts: Sequence[Post]) -> Callable[[], None]:
        """Request the authors of `posts` in the background.

        The returned function waits for the responses until the timeout, and updates `posts`.
        """
        dids = [post.account_id for post in posts if post.account_id]
        futures = [self._executor.submit(self._load, batch) for batch in self._batch_uncached(dids)]
        deadline = time.monotonic() + PROFILE_LOOKUP_TIMEOUT_SECONDS

        def apply_profiles() -> None:
            for future in wait(futures, max(deadline - time.monotonic(), 0)).not_done:
                future.cancel()
            self._apply_cached(posts)

        return apply_profiles

    def load_authors(self, posts: Sequence[Post]) -> None:
        """Update `posts`, without the timeout of `start_lookup`."""
        for batch in self._batch_uncached([post.account_id or "" for post in posts]):
            self._load(batch)
        self._apply_cached(posts)

    def fill_stored_posts(self) -> None:
        """Fill in the follower counts that are still unknown, including those of earlier runs."""
        store, after_did = self._context.state_store, ""
        while self._context.sleep(
            FILL_PAGE_INTERVAL_SECONDS if after_did else FILL_INTERVAL_SECONDS
        ):
            dids = store.list_accounts_without_followers(
                MAX_FILL_AGE, after_did, ACCOUNT_BATCH_SIZE
            )
            for batch in self._batch_uncached(dids):
                self._load(batch)
            with self._lock:
                profiles = [profile for did in dids if (profile := self._profiles.get(did))]
            if profiles:
                rows = [(p.did, p.author, p.followers_count) for p in profiles]
                store.fill_followers(MAX_FILL_AGE, rows)
            after_did = dids[-1] if len(dids) == ACCOUNT_BATCH_SIZE and self._is_available() else ""

    def _apply_cached(self, posts: Sequence[Post]) -> None:
        with self._lock:
            for post in posts:
                if profile := self._profiles.get(post.account_id or ""):
                    post.author, post.followers = profile.author, profile.followers_count

    def _is_available(self) -> bool:
        return time.monotonic() >= self._retry_at

    def _batch_uncached(self, dids: Sequence[str]) -> list[tuple[str, ...]]:
        with self._lock:
            uncached = [
                did
                for did in dict.fromkeys(dids)
                if not (did in self._profiles or did in self._missing_dids) and is_valid_did(did)
            ]
        return list(batched(uncached, ACCOUNT_BATCH_SIZE, strict=False))

    def _load(self, dids: Sequence[str]) -> None:
        if not self._is_available():
            return
        try:
            profiles = self._fetch_profiles(dids)
        except RetryableSourceError as error:
            if not self._failure_count:
                self._context.log_message(f"Follower counts will be filled in later. {error}.")
            delay = self._context.timing.compute_backoff(error, self._failure_count)
            self._retry_at = time.monotonic() + delay
            self._failure_count += 1
            return
        self._failure_count = 0
        by_did = {p.did: p for p in profiles if p.followers_count is not None}
        with self._lock:
            self._profiles.update(by_did)
            self._missing_dids.update({did: True for did in dids if did not in by_did})

    def _fetch_profiles(self, dids: Sequence[str]) -> list[Profile]:
        response = self._client.fetch(
            "app.bsky.actor.getProfiles", {"actors": dids}, _ProfilesResponse
        )
        profiles = []
        for record in response.profiles if response else ():
            with suppress(ValueError):  # an invalid profile counts as missing
                profiles.append(msgspec.json.decode(record, type=Profile))
        return profiles
