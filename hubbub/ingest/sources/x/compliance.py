"""Finds deleted posts through X's batch compliance jobs. The stream does not report deletes."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import batched

import msgspec

from hubbub.errors import HubbubError, UnavailableError
from hubbub.ingest.decoders.x_v2 import COMPLIANCE_DECODER
from hubbub.ingest.sources.backoff import RetryableSourceError
from hubbub.ingest.sources.base import SourceContext
from hubbub.ingest.sources.http import (
    build_http_error,
    create_session,
    parse_response,
    translate_network_errors,
)
from hubbub.ingest.sources.state_store import SourceStateStore
from hubbub.ingest.sources.timing import Timing
from hubbub.ingest.sources.x.client import BadRequestError, XClient
from hubbub.ingest.sources.x.post_ids import select_x_post_ids
from hubbub.posts import Batch, Removal
from hubbub.retry import retry_with_backoff

log = logging.getLogger(__name__)

ROUTE = "/2/compliance/jobs"
JOB_NAME = "hubbub"
CURSOR_NAME = "deletions checked at"  # in Unix seconds
MAX_IDS_PER_JOB = 500_000
REMOVAL_BATCH_SIZE = 5000
MAX_ATTEMPTS = 4
TRANSFER_TIMEOUT_SECONDS = 120
JOB_TIMEOUT_SECONDS = 6 * 3600
FAILED_CHECK_DELAY_SECONDS = 1800
ACTIVE_STATUSES = ("created", "in_progress")


class _Job(msgspec.Struct):
    id: str
    name: str = ""
    status: str = "created"
    upload_url: str = ""
    download_url: str = ""


class _JobResponse(msgspec.Struct):
    data: _Job


class _JobListResponse(msgspec.Struct):
    data: list[_Job] = []


class DeletionChecker:
    def __init__(self, client: XClient, timing: Timing, stop_event: threading.Event) -> None:
        self._client, self._timing, self._stop_event = client, timing, stop_event

    def check_stored_posts(
        self, store: SourceStateStore, trust_platform: bool = False
    ) -> Iterator[tuple[int, list[Batch]]]:
        """Yield, for each job, the number of ids checked and the removals in batches.

        See `select_x_post_ids` for `trust_platform`.
        """
        for posts in store.iterate_numeric_post_ids(MAX_IDS_PER_JOB):
            if not (post_ids := select_x_post_ids(posts, trust_platform)):
                continue
            chunks = batched(self._find_deleted_posts(post_ids), REMOVAL_BATCH_SIZE, strict=False)
            yield len(post_ids), [Batch(removals=list(chunk)) for chunk in chunks]

    def _find_deleted_posts(self, post_ids: Sequence[str]) -> list[Removal]:
        """Posts of protected, suspended and deactivated accounts count as deleted."""
        job = self._retry(self._create_job)
        self._retry(lambda: _transfer_file("PUT", job.upload_url, "\n".join(post_ids) + "\n"))
        log.info("Checking %s X posts for deletions. This takes minutes.", f"{len(post_ids):,}")
        if (status := self._wait_for_job(job.id)) != "complete":
            raise UnavailableError(f"X's compliance job ended as {status!r}. Run the check again.")
        lines = self._retry(lambda: _transfer_file("GET", job.download_url)).splitlines()
        try:
            events = [event for line in lines if line for event in COMPLIANCE_DECODER.decode(line)]
        except ValueError as error:
            raise UnavailableError(
                f"X's compliance result is malformed ({error}). Run the check again."
            ) from None
        requested_ids = set(post_ids)
        return [e for e in events if isinstance(e, Removal) and e.post_id in requested_ids]

    def _create_job(self) -> _Job:
        """X runs one job at a time, and an interrupted check leaves its job behind."""
        body = {"type": "tweets", "name": JOB_NAME}
        try:
            return self._request_job("POST", ROUTE, body)
        except BadRequestError:
            listing = self._client.send_request("GET", ROUTE, type="tweets")
            jobs = parse_response(listing, _JobListResponse).data
            if not (active := next((j for j in jobs if j.status in ACTIVE_STATUSES), None)):
                raise
        if (active.name, active.status) == (JOB_NAME, "created"):
            return active
        log.info("Waiting for X's compliance job %s to end.", active.id)
        self._wait_for_job(active.id)
        return self._request_job("POST", ROUTE, body)

    def _wait_for_job(self, job_id: str) -> str:
        """Return the job's final status, or its current one after a timeout or a stop."""
        started_at = time.monotonic()
        while True:
            status = self._retry(lambda: self._request_job("GET", f"{ROUTE}/{job_id}")).status
            elapsed = time.monotonic() - started_at
            if status not in ACTIVE_STATUSES or elapsed > JOB_TIMEOUT_SECONDS:
                return status
            if self._stop_event.wait(min(0.5 + elapsed / 4, 30) * self._timing.interval_scale):
                return status

    def _request_job(self, method: str, route: str, body: object = None) -> _Job:
        return parse_response(self._client.send_request(method, route, body), _JobResponse).data

    def _retry[T](self, operation: Callable[[], T]) -> T:
        def run_attempt() -> T:
            try:
                return operation()
            except RetryableSourceError as error:
                if error.kind == "billing":  # lasts far longer than a caller can wait
                    raise UnavailableError(str(error)) from None
                raise

        return retry_with_backoff(
            run_attempt,
            retry_on=RetryableSourceError,
            backoff=lambda error, count: self._timing.compute_backoff(error, count - 1),
            cancelled=self._stop_event,
            max_attempts=MAX_ATTEMPTS,
        )


def run_scheduled_checks(context: SourceContext, client: XClient, interval_seconds: float) -> None:
    """Remove deleted posts every `interval_seconds`, counted across restarts."""
    checker = DeletionChecker(client, context.timing, context.stop_event)
    checked_at = int(context.state_store.get_cursors().get(CURSOR_NAME, 0))
    due_at = checked_at + context.scale_interval(interval_seconds)
    # The wall clock is compared at each tick, because timers pause while a machine sleeps.
    while context.wait_tick():
        if (started_at := time.time()) < due_at:
            continue
        try:
            _run_check(context, checker, started_at)
            due_at = started_at + context.scale_interval(interval_seconds)
        except HubbubError as error:
            if not context.is_stopping:
                context.log_message(f"The deletion check failed; retrying in 30 minutes. {error}")
            due_at = time.time() + context.scale_interval(FAILED_CHECK_DELAY_SECONDS)


def _run_check(context: SourceContext, checker: DeletionChecker, started_at: float) -> None:
    checked_count = deleted_count = 0
    for id_count, batches in checker.check_stored_posts(context.state_store):
        checked_count += id_count
        for batch in batches:
            deleted_count += len(batch)
            context.deliver(batch)
    if checked_count:
        context.deliver(cursors={CURSOR_NAME: str(int(started_at))})
        context.log_message(f"Removed {deleted_count:,} deleted posts of {checked_count:,} stored.")


def _transfer_file(method: str, url: str, body: str | None = None) -> bytes:
    """`url` belongs to a storage service, which must not receive the token."""
    headers = {"Content-Type": "text/plain"} if body else {}
    with translate_network_errors(), create_session() as session:
        response = session.request(
            method, url, data=body, headers=headers, timeout=TRANSFER_TIMEOUT_SECONDS
        )
    if not response.ok:
        raise build_http_error(response.status_code, response.headers)
    return response.content
