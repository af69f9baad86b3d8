"""Draws posts for labelling, and reports how far a keyword's sample has been labelled."""

import secrets
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection

from hubbub.analytics.labeling.bias_correction import (
    Evidence,
    SampleProblem,
    build_sample_filter,
    collect_evidence,
)
from hubbub.analytics.labeling.estimation import MIN_LABELS
from hubbub.errors import InvalidInputError
from hubbub.storage import label_samples, labels
from hubbub.storage.database import Database
from hubbub.storage.keywords import get_keyword_id
from hubbub.storage.label_samples import Sample, count_population
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.reports import count_scored_mentions, count_sentiments, set_repeatable_read

MIN_DRAWS = 1000  # drawn ahead, because each draw scans the range
MAX_DRAWS = 64_000
MAX_REUSE_DIFFERENCE = 0.005  # the share of posts by which a reused sample may differ


@dataclass(frozen=True)
class Question:
    platform: str
    post_id: str
    text: str
    lang: str | None


@dataclass(frozen=True)
class LabelingStatus:
    """The most advanced sample within a filter. Its figures are for `since` to `until` only."""

    since: datetime | None  # None until a post has been answered
    until: datetime | None
    labels: int  # distinct texts, as are the next two
    skipped: int
    irrelevant: int
    labels_needed: int  # before there is an interval
    problem: SampleProblem | None  # why there is none
    model_net: float | None
    corrected_net: float | None = None
    corrected_low: float | None = None
    corrected_high: float | None = None
    unsampled_posts: int = 0  # scored posts in the filter that the sample could not draw
    labels_to_extend: int = 0  # answers after which the sample represents those too


def draw_questions(
    database: Database, mention_filter: MentionFilter, count: int, for_sheet: bool = False
) -> tuple[Sample, list[Question]]:
    """Return the filter's sample and its next `count` unanswered texts, or all that remain."""
    mention_filter = _keep_sampled_fields(mention_filter)
    with database.transaction() as connection:
        keyword_id = get_keyword_id(connection, mention_filter.keywords[0])
        label_samples.lock_samples(connection, keyword_id)
        sample = _get_or_create_sample(connection, mention_filter)
        size = label_samples.count_draws(connection, sample)
        while len(draws := label_samples.get_pending_draws(connection, sample, count)) < count:
            if size >= min(sample.population, MAX_DRAWS):
                break
            size = min(max(4 * size, 2 * count, MIN_DRAWS), MAX_DRAWS)
            label_samples.replace_draws(connection, sample, size)
        labels.insert_questions(connection, keyword_id, draws, for_sheet)
    return sample, [Question(d.platform, d.post_id, d.text, d.lang) for d in draws]


def compute_labeling_status(
    connection: Connection, mention_filter: MentionFilter
) -> LabelingStatus:
    mention_filter = _keep_sampled_fields(mention_filter)
    candidates = [
        evidence
        for sample in label_samples.find_samples(connection, mention_filter)
        for (_, _, segment), evidence in collect_evidence(connection, mention_filter, sample)
        if segment == "all"
    ]
    scored_count = count_scored_mentions(connection, mention_filter)
    best: Evidence | None = max(candidates, key=lambda evidence: evidence.priority, default=None)
    if best is None:
        net, needed = _compute_model_net(connection, mention_filter), min(MIN_LABELS, scored_count)
        return LabelingStatus(None, None, 0, 0, 0, needed, "too_few_labels", net)

    overlap = mention_filter.intersect_range(best.sample.since, best.sample.until)
    outside_count = scored_count - count_scored_mentions(connection, overlap)
    estimate = best.compute_estimate()
    status = LabelingStatus(
        overlap.since,
        overlap.until,
        best.label_count,
        best.text_counts["skipped"],
        best.text_counts["irrelevant"],
        best.labels_needed,
        best.problem,
        _compute_model_net(connection, overlap),
        unsampled_posts=outside_count + best.population.unsampled,
    )
    if estimate:
        value, low, high = estimate.net
        status = replace(status, corrected_net=value, corrected_low=low, corrected_high=high)
    if status.unsampled_posts:
        missing = label_samples.count_texts_to_extend(connection, best.sample, mention_filter)
        status = replace(status, labels_to_extend=missing)
    return status


def get_labeling_status(database: Database, mention_filter: MentionFilter) -> LabelingStatus:
    with database.transaction() as connection:
        set_repeatable_read(connection)
        return compute_labeling_status(connection, mention_filter)


def _keep_sampled_fields(mention_filter: MentionFilter) -> MentionFilter:
    """A sample is defined by one keyword, a time range, `reposts` and `segment`."""
    if len(mention_filter.keywords) != 1:
        count = len(mention_filter.keywords)
        raise InvalidInputError(f"Labelling needs exactly one keyword, not {count}.")
    return MentionFilter(
        mention_filter.keywords,
        mention_filter.since,
        mention_filter.until,
        reposts=mention_filter.reposts,
        segment=mention_filter.segment,
    )


def _compute_model_net(connection: Connection, mention_filter: MentionFilter) -> float | None:
    counts = count_sentiments(connection, mention_filter)
    scored_count = counts.total() - counts[None]
    return (counts["positive"] - counts["negative"]) / scored_count if scored_count else None


def _get_or_create_sample(connection: Connection, mention_filter: MentionFilter) -> Sample:
    """Reuse a sample of nearly the same posts, or insert a new one."""
    population = count_population(connection, mention_filter)
    if not population:
        raise InvalidInputError(
            f"Cannot sample keyword {mention_filter.keywords[0]!r}: it has no scored mentions in "
            "this time range and segment. Replay an archive, or extend the range."
        )
    for sample in label_samples.find_samples(connection, mention_filter):
        if (sample.segment, sample.reposts) == (mention_filter.segment, mention_filter.reposts):
            current = count_population(connection, build_sample_filter(sample))
            overlap = mention_filter.intersect_range(sample.since, sample.until)
            shared = count_population(connection, overlap)
            late_count = max(0, current - sample.population)
            difference = (population - shared) + (current - shared) + late_count
            if difference <= MAX_REUSE_DIFFERENCE * population:
                return sample
    return label_samples.insert_sample(connection, mention_filter, population, secrets.randbits(63))
