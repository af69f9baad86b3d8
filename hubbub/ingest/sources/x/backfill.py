"""Fills the gaps in X's coverage from recent search, newest first, as the budget allows."""

import threading
from datetime import UTC, datetime, timedelta

from hubbub.coverage import CoverageInterval, CoveragePeriod
from hubbub.errors import HubbubError
from hubbub.ingest.decoders import x_v2
from hubbub.ingest.sources.backoff import RetryableSourceError
from hubbub.ingest.sources.base import SourceContext
from hubbub.ingest.sources.http import parse_response
from hubbub.ingest.sources.x.budget import PAUSE_FRACTION, RESERVE_FRACTION, Budget
from hubbub.ingest.sources.x.client import BadRequestError, XClient
from hubbub.ingest.sources.x.query_compiler import compile_search_queries
from hubbub.ingest.sources.x.responses import PostsResponse, assign_keywords
from hubbub.posts import Keyword, Post

ROUTE = "/2/tweets/search/recent"
# Search covers 7 days. A gap's search starts with some margin, and restarts when that runs out.
MAX_GAP_AGE = timedelta(days=7, minutes=-10)
MAX_SEARCH_AGE = timedelta(days=7, minutes=-1)
# X refuses an end_time under 10 seconds ago.
MIN_SEARCH_AGE = timedelta(seconds=11)
# The stream lags by some seconds, so the posts just before a disconnect were never delivered.
OVERLAP = timedelta(seconds=30)
MIN_PAGE_SIZE, MAX_PAGE_SIZE = 10, 100

# X's guides use the first set of names, and its specification lists only the second.
# Search returns no reposts, so the first set does not pay for referenced posts.
FIELD_PARAMETERS = (
    {
        "expansions": "author_id",
        "tweet.fields": "author_id,created_at,edit_history_tweet_ids,lang,note_tweet,"
        "public_metrics,referenced_tweets",
        "user.fields": "public_metrics,username",
    },
    {
        "expansions": "author_id,edit_history_post_ids",
        "post.fields": "created_at,lang,note_post,public_metrics",
        "user.fields": "public_metrics,username",
    },
)


class Backfiller:
    """Reads the gaps from the saved coverage, so that a restart continues an interrupted fill."""

    def __init__(self, context: SourceContext, client: XClient, budget: Budget) -> None:
        self._context, self._client, self._budget = context, client, budget
        self._due_event = threading.Event()
        self._field_parameters, self._fallback_parameters = FIELD_PARAMETERS

    def schedule(self) -> None:
        self._due_event.set()

    def run(self) -> None:
        while self._context.wait_tick():
            if not self._due_event.is_set():
                continue
            self._due_event.clear()
            try:
                self._fill_gaps()
            except Exception:
                self.schedule()
                raise

    def _fill_gaps(self) -> None:
        context = self._context
        context.flush_checkpoint()
        periods = context.state_store.get_coverage(datetime.now(UTC) - MAX_GAP_AGE)
        # An overlap would add every post to a sampled period, and look like a surge.
        sample_ends = {(p.keyword, p.end) for p in periods if p.state in ("sampled", "paused")}
        gaps = [period for period in periods if period.state == "down"]
        for gap in sorted(gaps, key=lambda gap: gap.end, reverse=True):
            if self._due_event.is_set() or context.is_stopping:  # a newer gap takes priority
                return
            start = gap.start if (gap.keyword, gap.start) in sample_ends else gap.start - OVERLAP
            for keyword in context.keywords.keywords:
                if keyword.name == gap.keyword:
                    self._fill_gap(keyword, gap, start)

    def _fill_gap(self, keyword: Keyword, gap: CoveragePeriod, start: datetime) -> None:
        context = self._context
        try:
            queries = compile_search_queries(keyword)
        except HubbubError as error:
            context.log_message(f"Cannot fill the gaps of {keyword.name}. {error}")
            return
        end = gap.end.replace(microsecond=0) + timedelta(seconds=1)
        if not context.sleep((end + MIN_SEARCH_AGE - datetime.now(UTC)).total_seconds()):
            return
        try:
            for query in queries:
                if not self._run_search(keyword, gap, query, (start, end), query is queries[-1]):
                    return
        except BadRequestError as error:
            context.log_message(
                f"Cannot fill a gap of {keyword.name}. {error} Check its query and the clock."
            )

    def _run_search(
        self,
        keyword: Keyword,
        gap: CoveragePeriod,
        query: str,
        time_range: tuple[datetime, datetime],
        is_last_query: bool,
    ) -> bool:
        """Return whether every page of the search was read."""
        context, page_token = self._context, None
        start_time, end_time = (f"{t.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" for t in time_range)
        while (page_size := self._wait_for_quota()) and keyword in context.keywords.keywords:
            if time_range[0] < datetime.now(UTC) - MAX_SEARCH_AGE:
                self.schedule()
                break
            page = self._fetch_page(
                page_size,
                query=query,
                start_time=start_time,
                end_time=end_time,
                next_token=page_token,
            )
            records = x_v2.DECODER.split({"data": page.data, "includes": page.includes})
            events = context.decode_records(records, x_v2.DECODER.convert)
            page_token = page.meta.next_token
            # An edited post has two timestamps, and may be listed by the one that it omits.
            timestamps = [e.posted_at for e in events if isinstance(e, Post) and not e.revision]
            oldest = max(min(timestamps, default=gap.end), gap.start) if page_token else gap.start
            filled = CoverageInterval((keyword.name,), oldest, gap.end, "filled")
            # Only local matches count: unlike the stream, search ignores accents.
            batch = assign_keywords(context.keywords, [(e, set()) for e in events], {keyword.name})
            context.deliver(batch, coverage=[filled] if is_last_query and oldest < gap.end else [])
            if not page_token:
                return True
        return False

    def _wait_for_quota(self) -> int:
        """Return the next page size once the quota exceeds the stream's reserve, or 0 to stop."""
        reserve = int((RESERVE_FRACTION + PAUSE_FRACTION) * self._budget.daily_cap)
        has_logged = False
        while not self._context.is_stopping:
            if (surplus := self._budget.get_remaining() - reserve) >= MIN_PAGE_SIZE:
                return min(surplus, MAX_PAGE_SIZE)
            if not has_logged:
                self._context.log_message("Backfill continues when the daily budget allows.")
                has_logged = True
            self._context.wait_tick()
        return 0

    def _fetch_page(self, page_size: int, **parameters: str | None) -> PostsResponse:
        self._budget.reserve(page_size)
        billed_count = 0
        try:
            body = self._send_search({"max_results": str(page_size)} | parameters)
            billed_count = page_size  # an unreadable page is billed too
            page = parse_response(body, PostsResponse)
            billed_count = page.count_billed_posts()
        finally:
            self._budget.commit(billed_count, reserved_count=page_size)
        if page.errors and not page.data:
            raise RetryableSourceError(f"X's search failed: {page.errors[0]}", "http")
        return page

    def _send_search(self, parameters: dict[str, str | None]) -> bytes:
        """On HTTP 400, try the other field names once, and keep them if they work."""
        preferred, fallback = self._field_parameters, self._fallback_parameters
        try:
            return self._client.send_request("GET", ROUTE, None, **parameters, **preferred)
        except BadRequestError:
            body = self._client.send_request("GET", ROUTE, None, **parameters, **fallback)
        self._field_parameters, self._fallback_parameters = fallback, preferred
        return body
