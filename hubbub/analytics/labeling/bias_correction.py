"""Corrects each row of a report with the sample that best represents it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, cast

from sqlalchemy import Connection

from hubbub.analytics.labeling.estimation import (
    MIN_LABELS,
    Draw,
    Estimate,
    Population,
    estimate_shares,
)
from hubbub.analytics.labeling.out_of_fold import replace_in_sample_scores
from hubbub.posts import SENTIMENTS, Segment
from hubbub.storage import label_samples, labels
from hubbub.storage.database import Database
from hubbub.storage.label_samples import AnsweredDraw, Sample
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.reports import ReportRow, RowKey, aggregate_totals, get_row_key

SampleProblem = Literal["outdated", "too_many_skipped", "too_few_labels"]

# The share of a row that may have been stored after the draw. The interval widens to cover it.
MAX_UNSAMPLED_SHARE = 0.02
# Users skip the hard posts, so the labelled ones are no longer a random sample.
MIN_LABELS_PER_SKIP = 2


@dataclass(frozen=True)
class Evidence:
    """The answers that one sample holds for one row of a report."""

    sample: Sample
    answers: list[AnsweredDraw]
    population: Population

    @cached_property
    def text_counts(self) -> Counter[str]:
        """The number of distinct texts with each answer."""
        return Counter({draw.digest: draw.answer for draw in self.answers}.values())

    @property
    def label_count(self) -> int:
        return sum(self.text_counts[sentiment] for sentiment in SENTIMENTS)

    @property
    def is_current(self) -> bool:
        unsampled = self.population.unsampled
        return unsampled <= MAX_UNSAMPLED_SHARE * (self.population.posts + unsampled)

    @property
    def is_representative(self) -> bool:
        return self.label_count >= MIN_LABELS_PER_SKIP * self.text_counts["skipped"]

    @property
    def labels_needed(self) -> int:
        """The number of further labels after which there is an interval, if none is skipped."""
        answered = sum(draw.answer != "irrelevant" for draw in self.answers)
        to_minimum = min(MIN_LABELS - self.label_count, self.population.posts - answered)
        to_ratio = MIN_LABELS_PER_SKIP * self.text_counts["skipped"] - self.label_count
        return max(0, to_minimum, to_ratio)

    @property
    def problem(self) -> SampleProblem | None:
        """The reason why there is no estimate."""
        if not self.is_current:
            return "outdated"
        if not self.is_representative:
            return "too_many_skipped"
        return "too_few_labels" if self.labels_needed or not self.label_count else None

    @property
    def priority(self) -> tuple[bool, bool, int]:
        """Ranks samples without reference to their sentiments, which would bias the estimate."""
        return self.is_current, self.is_representative, self.label_count

    def compute_estimate(self) -> Estimate | None:
        if self.problem:
            return None
        draws = [
            Draw(draw.digest, draw.answer, draw.p_negative, draw.p_positive)
            for draw in self.answers
            if draw.answer in SENTIMENTS
        ]
        ratio = sum(draw.answer == "irrelevant" for draw in self.answers) / len(draws)
        return estimate_shares(draws, self.population._replace(irrelevant_ratio=ratio))


def select_evidence(
    connection: Connection, mention_filter: MentionFilter, rows: Sequence[ReportRow]
) -> dict[RowKey, Evidence]:
    """Return the best evidence for each of `rows`, from `aggregate_totals`, that has answers."""
    samples = label_samples.find_samples(connection, mention_filter)
    sizes = _count_model_scored(connection, mention_filter, rows, {s.keyword for s in samples})
    candidates: dict[RowKey, list[Evidence]] = defaultdict(list)
    for sample in samples:
        for key, evidence in collect_evidence(connection, mention_filter, sample, sizes):
            candidates[key].append(evidence)
    return {key: max(group, key=lambda e: e.priority) for key, group in candidates.items()}


def collect_evidence(
    connection: Connection,
    mention_filter: MentionFilter,
    sample: Sample,
    row_sizes: Counter[RowKey] | None = None,
) -> Iterator[tuple[RowKey, Evidence]]:
    """Yield the sample's evidence for each row.

    `row_sizes` are the rows' scored posts; by default, those within the sample's own range.
    """
    keyword = sample.keyword
    overlap = mention_filter.select_keyword(keyword).intersect_range(sample.since, sample.until)
    answers = defaultdict(list)
    draws = label_samples.get_answered_draws(connection, sample, overlap)
    for draw in replace_in_sample_scores(connection, draws):
        answers[keyword, draw.period, draw.segment].append(draw)
        if sample.segment in (None, mention_filter.segment):
            answers[keyword, draw.period, "all"].append(draw)
    if not answers:
        return
    # Mentions stored since the draw but dated within its range. All could be in any one row.
    population = label_samples.count_population(connection, build_sample_filter(sample))
    late_count = max(0, population - sample.population)
    totals = aggregate_totals(connection, overlap)
    sizes = _count_model_scored(connection, overlap, totals, {keyword})
    for total in totals:
        if (key := get_row_key(total)) in answers and sizes[key] > 0:
            answered = sum(draw.answer != "irrelevant" for draw in answers[key])
            drawable = max(sizes[key] - late_count, answered)
            row_population = Population(
                posts=drawable,
                p_negative=total["chance_negative"] / 1000 / sizes[key],
                p_positive=total["chance_positive"] / 1000 / sizes[key],
                unsampled=max(0, (sizes if row_sizes is None else row_sizes)[key] - drawable),
            )
            yield key, Evidence(sample, answers[key], row_population)


def build_sample_filter(sample: Sample) -> MentionFilter:
    segment = cast("Segment | None", sample.segment)
    return MentionFilter(
        [sample.keyword], sample.since, sample.until, reposts=sample.reposts, segment=segment
    )


def build_corrected_columns(evidence: Evidence | None, scored_count: int) -> dict[str, Any]:
    current = evidence if evidence and evidence.is_current else None
    estimate = current.compute_estimate() if current else None
    columns: dict[str, Any] = {
        "labels": current.label_count if current else 0,
        "labels_needed": current.labels_needed if current else min(MIN_LABELS, scored_count),
    }
    for index, figure in enumerate(Estimate._fields):
        prefix = "corrected" if figure == "net" else f"corrected_{figure}"
        names = (f"corrected_{figure}", f"{prefix}_low", f"{prefix}_high")
        columns |= zip(names, estimate[index] if estimate else (None,) * 3, strict=True)
    return columns


def add_corrected_columns(rows: Sequence[ReportRow], evidence: dict[RowKey, Evidence]) -> None:
    for row in rows:
        row |= build_corrected_columns(
            evidence.get(get_row_key(row)), row["posts"] - row["unscored"]
        )


def refresh_stored_estimates(database: Database, keyword_id: int) -> None:
    """Store the keyword's all-time corrected figures, which the view sentiment_estimates shows."""
    with database.transaction() as connection:
        if keyword := labels.lock_labelled_keyword(connection, keyword_id):
            # The lock orders refreshes. A write that commits meanwhile queues another one.
            mention_filter = MentionFilter([keyword])
            rows = aggregate_totals(connection, mention_filter)
            evidence = select_evidence(connection, mention_filter, rows)
            add_corrected_columns(rows, evidence)
            labels.replace_estimates(connection, keyword_id, rows if evidence else [])


def _count_model_scored(
    connection: Connection,
    mention_filter: MentionFilter,
    rows: Sequence[ReportRow],
    keywords: set[str],
) -> Counter[RowKey]:
    """Count each row's scored posts, less those of `keywords` that only a user has scored."""
    sizes = Counter({get_row_key(row): row["posts"] - row["unscored"] for row in rows})
    for keyword in keywords:
        keyword_filter = mention_filter.select_keyword(keyword)
        for period, segment, count in label_samples.count_corrected_unscored(
            connection, keyword_filter
        ):
            sizes.subtract({(keyword, period, segment): count, (keyword, period, "all"): count})
    return sizes
