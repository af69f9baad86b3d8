"""Reads X's filtered stream within a daily budget."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import partial

from hubbub.coverage import CoverageInterval, CoverageState
from hubbub.errors import InvalidInputError
from hubbub.ingest.decoders import x_v2
from hubbub.ingest.sources.base import KeywordSnapshot, Source, SourceContext
from hubbub.ingest.sources.state_store import SourceStateStore
from hubbub.ingest.sources.x.backfill import Backfiller
from hubbub.ingest.sources.x.budget import RESUME_FRACTION, Budget, Sampler
from hubbub.ingest.sources.x.client import XClient
from hubbub.ingest.sources.x.compliance import run_scheduled_checks
from hubbub.ingest.sources.x.responses import PostsResponse, assign_keywords
from hubbub.ingest.sources.x.rules import RuleManager
from hubbub.ingest.sources.x.settings import XSettings
from hubbub.ingest.sources.x.stream import FilteredStream, open_stream
from hubbub.posts import Event
from hubbub.pricing import estimate_dollars

# X allows 100 rule changes in 15 minutes, and a new sampling rate takes two.
RATE_DECREASE_INTERVAL_SECONDS = 20
# Sampling rates rise at this interval, and rules that someone deleted are recreated.
RULE_SYNC_INTERVAL_SECONDS = 300
# X keeps sending at the previous sampling rate for about this long.
RULE_DELAY_SECONDS = 20
PAUSE_POLL_TICKS = 4


class XSource(Source[XSettings]):
    settings_class = XSettings

    def __init__(self, context: SourceContext, settings: XSettings) -> None:
        super().__init__(context, settings)
        self._client = XClient(settings, context.timing)
        context.secrets.add(self._client.token)
        context.daily_cap = settings.daily_posts
        self._budget = Budget(context.state_store, settings.daily_posts)
        self._sampler = Sampler(settings.daily_posts)
        self._rules = RuleManager(self._client)
        self._backfiller = Backfiller(context, self._client, self._budget)
        self._pending_since = context.since
        self._has_logged_cost = False
        # The rules as last synchronized.
        self._keywords: KeywordSnapshot | None = None
        self._percents: dict[str, int] = {}
        self._previous_percents: dict[str, int] = {}
        self._rule_errors: dict[str, str] = {}
        self._synced_at = self._decreased_at = -float(RULE_SYNC_INTERVAL_SECONDS)
        self._covered_until: datetime | None = None
        self._is_paused = False

    @classmethod
    def is_configured(cls, settings: XSettings, state_store: SourceStateStore) -> bool:
        return settings.bearer_token is not None

    def get_background_tasks(self) -> Mapping[str, Callable[[], None]]:
        tasks: dict[str, Callable[[], None]] = {"backfill": self._backfiller.run}
        if hours := self.settings.deletion_check_hours:
            tasks["deletion check"] = partial(
                run_scheduled_checks, self.context, self._client, hours * 3600
            )
        return tasks

    def listen(self) -> None:
        self._budget.refresh()
        self._log_cost()
        self._keywords = self._covered_until = None
        self._is_paused = False
        while not self.context.is_stopping:
            self._update_rules()
            if self._budget.get_remaining() and any(self._percents.values()):
                self._read_stream()
            else:
                self._pause()

    def _log_cost(self) -> None:
        if not self._has_logged_cost:
            self._has_logged_cost = True
            low, high = estimate_dollars(self._budget.daily_cap)
            self.context.log_message(
                f"Reading at most {self._budget.daily_cap:,} posts a day: ${low:,.2f}, or up to "
                f"${high:,.2f} if authors are billed. HUBBUB_X_DAILY_POSTS sets this cap."
            )

    def _update_rules(self) -> None:
        """Apply changes of the tracked keywords and of the sampling rates."""
        context, keywords, now = self.context, self.context.keywords, time.monotonic()
        percents = self._sampler.compute_percents(keywords.names, self._budget.get_remaining())
        is_sync_due = now - self._synced_at >= context.scale_interval(RULE_SYNC_INTERVAL_SECONDS)
        if keywords is self._keywords and not is_sync_due:
            current = {name: self._sampler.get_percent(name) for name in percents}
            percents = {name: min(percents[name], current[name]) for name in percents}
            min_interval = context.scale_interval(RATE_DECREASE_INTERVAL_SECONDS)
            if percents == current or now - self._decreased_at < min_interval:
                return
            self._decreased_at = now
        errors = self._rules.sync_rules({k: percents[k.name] for k in keywords.keywords})
        for name, reason in errors.items() - self._rule_errors.items():
            context.log_message(f"Not listening for {name}. {reason}")
        if errors and len(errors) == len(percents):
            raise InvalidInputError("X accepts none of the tracked keywords. Edit their queries.")
        if self._covered_until:
            self._extend_coverage(datetime.now(UTC))
        self._sampler.set_percents(percents)
        self._previous_percents = self._percents
        self._percents = {name: percents[name] for name in percents if name not in errors}
        self._rule_errors, self._synced_at = errors, now
        if self._covered_until and keywords is not self._keywords:
            self._begin_coverage(self._covered_until)
        self._keywords = keywords

    def _read_stream(self) -> None:
        """Return when the budget is exhausted or every keyword is paused."""
        with open_stream(self._client, self._budget) as stream:
            try:
                while not (stream.closed_event.is_set() or self.context.is_stopping):
                    started_at = time.monotonic()
                    stream.closed_event.wait(self.context.timing.tick_seconds)
                    names = self._deliver_lines(stream)
                    self._sampler.record_arrivals(time.monotonic() - started_at, names)
                    self._update_rules()
                    if not any(self._percents.values()):
                        break
            finally:
                stream.close_connection()
                self._deliver_lines(stream)  # these are billed too
        if stream.error:
            raise stream.error

    def _deliver_lines(self, stream: FilteredStream) -> list[str]:
        """Deliver the queued lines. Returns each keyword once per post billed for it."""
        context, lines = self.context, stream.drain_lines()
        if not lines:
            return []
        if self._covered_until is None:
            self._begin_coverage(lines[0].received_at)
        elif self._is_paused:
            self._extend_coverage(lines[0].received_at)
        self._is_paused = False
        if billed_count := sum(line.billed_count for line in lines):
            self._budget.commit(billed_count, reserved_count=billed_count)
        events: list[tuple[Event, set[str]]] = []
        billed_names: list[str] = []
        for line in lines:
            if line.content and (response := context.parse_record(line.content, PostsResponse)):
                if response.data:
                    names = self._rules.get_keywords(response.matching_rules)
                    decoded = context.decode_records([line.content], x_v2.DECODER.decode)
                    events += [(event, names) for event in decoded]
                    billed_names += [*names] * line.billed_count
                elif response.errors:
                    context.log_message(f"X reports: {response.errors[0]}.")
        unsampled = {name for name, percent in self._percents.items() if percent == 100}
        context.deliver(assign_keywords(context.keywords, events, unsampled))
        self._extend_coverage(lines[-1].received_at)
        self._report_sampling()
        return billed_names

    def _pause(self) -> None:
        """Wait until some quota has accrued, or briefly if no keyword is tracked."""
        context, budget = self.context, self._budget
        if self._percents:
            context.set_state(
                "paused", "The daily budget, HUBBUB_X_DAILY_POSTS, is used up for now."
            )
        else:
            context.set_state("paused", "No keyword is tracked.")
        self._is_paused = True
        if self._covered_until is None:
            self._begin_coverage(datetime.now(UTC))
        while not context.stop_event.wait(PAUSE_POLL_TICKS * context.timing.tick_seconds):
            self._extend_coverage(datetime.now(UTC))
            budget.refresh()
            if budget.get_remaining() >= max(RESUME_FRACTION * budget.daily_cap, 1):
                break

    def _begin_coverage(self, start: datetime) -> None:
        """Save the start of coverage, which is also the end of the gap to backfill."""
        self._covered_until = start
        self._extend_coverage(start)
        if self._pending_since:
            since, self._pending_since = min(self._pending_since, start), None
            gap = CoverageInterval(tuple(self._percents), since, start, "down", 0)
            self.context.deliver(coverage=[gap])
        self.context.flush_checkpoint()
        self._backfiller.schedule()

    def _extend_coverage(self, end: datetime) -> None:
        start = self._covered_until or end
        self._covered_until = end = max(start, end)
        names_by_percent = defaultdict(list)
        # Recording a lower rate too early would make reports scale up unsampled posts.
        delay = self.context.scale_interval(RULE_DELAY_SECONDS)
        previous = self._previous_percents if time.monotonic() < self._synced_at + delay else {}
        for name, percent in self._percents.items():
            effective_percent = max(percent, previous.get(name, 0))
            names_by_percent[0 if self._is_paused else effective_percent].append(name)
        coverage = [
            CoverageInterval(tuple(names), start, end, _get_coverage_state(percent), percent / 100)
            for percent, names in names_by_percent.items()
        ]
        self.context.deliver(coverage=coverage)

    def _report_sampling(self) -> None:
        sampled = [
            f"{name} at {percent}%" if percent else f"{name} paused"
            for name, percent in self._percents.items()
            if percent < 100
        ]
        if sampled:
            self.context.set_state("sampled", f"Within the daily budget: {', '.join(sampled)}.")
        else:
            self.context.set_state("connected")


def _get_coverage_state(percent: int) -> CoverageState:
    return "connected" if percent == 100 else "sampled" if percent else "paused"
