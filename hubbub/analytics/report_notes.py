"""The caveats of a report, as sentences that suit a terminal, a web page and a document."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import Connection

from hubbub.analytics.labeling.bias_correction import Evidence, collect_evidence
from hubbub.formatting import (
    format_count,
    format_duration,
    format_list,
    format_net,
    format_timestamp,
)
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.score_totals import ModelUsage
from hubbub.storage.source_state import CoveragePeriod

UNCORRECTED_NOTE = "These figures are the model's own, and may be biased."
MIN_REPORTED_GAP = timedelta(minutes=1)
MAX_LISTED_NAMES = 3
GAP_DESCRIPTIONS = {
    "down": "was unavailable for {}",
    "paused": "was paused for {}",
    "sampled": "delivered only a sample of the posts for {}",
    "partial": "could read only some of its feeds for {}",
    "filled": "was backfilled from search, which omits reposts, for {}",
    "history": "has only an incomplete history for {}",
}


def describe_labels(
    connection: Connection, mention_filter: MentionFilter, candidates: Sequence[Evidence]
) -> list[str]:
    """State what the corrected figures rest on, or why there are none."""
    if not candidates:
        return [UNCORRECTED_NOTE]
    best = max(candidates, key=lambda e: (not e.problem, e.priority, e.population.posts))
    since, until = (
        format_timestamp(bound, mention_filter.tz)
        for bound in (best.sample.since, best.sample.until)
    )
    skipped_count = best.text_counts["skipped"]
    match best.problem:
        case "outdated":
            note = (
                f"{UNCORRECTED_NOTE} The labelled sample was drawn from the posts of {since} to "
                f"{until}, and excludes {format_count(best.population.unsampled, 'post')} here. "
                "Labelling more extends it, and keeps the existing answers."
            )
            return [note, *_describe_sample_estimate(connection, mention_filter, best)]
        case "too_many_skipped":
            return [
                f"{UNCORRECTED_NOTE} With {format_count(skipped_count, 'post')} skipped and "
                f"{best.label_count:,} labelled, the sample is not representative. An interval "
                f"needs {format_count(best.labels_needed, 'more label')} with no further skips."
            ]
        case "too_few_labels":
            needed = format_count(best.labels_needed, "more label")
            return [f"{UNCORRECTED_NOTE} An interval needs {needed}."]
    sentences = [
        "Corrected figures, with 95% intervals, are based on a labelled random sample from "
        f"{since} to {until}. The other figures are the model's own."
    ]
    if skipped_count:
        sentences.append(f"Skipped posts ({skipped_count:,}) are assumed to be like the rest.")
    if irrelevant_count := best.text_counts["irrelevant"]:
        sentences.append(
            f"{irrelevant_count:,} of the {best.text_counts.total():,} drawn texts were marked "
            "irrelevant; corrected figures describe the relevant posts only."
        )
    return [" ".join(sentences)]


def _describe_sample_estimate(
    connection: Connection, mention_filter: MentionFilter, best: Evidence
) -> list[str]:
    segment = best.sample.segment or "all"
    evidence = dict(collect_evidence(connection, replace(mention_filter, by=None), best.sample))
    row_evidence = evidence.get((best.sample.keyword, None, segment))
    if not (row_evidence and (estimate := row_evidence.compute_estimate())):
        return []
    value, low, high = map(format_net, estimate.net)
    return [
        f"Within the sample's time range, the corrected net of segment {segment} is {value} "
        f"({low} to {high})."
    ]


def describe_coverage(
    periods: Sequence[CoveragePeriod], estimated_posts: int | None = None
) -> list[str]:
    durations: dict[tuple[str, str], timedelta] = defaultdict(timedelta)
    for period in periods:
        state = period.state
        if state in GAP_DESCRIPTIONS and not (state == "history" and period.share):
            durations[period.source, state] += period.end - period.start
    notes = [
        f"Counts are too low: in this period, the source {source} "
        f"{GAP_DESCRIPTIONS[state].format(format_duration(duration))}."
        for (source, state), duration in durations.items()
        if duration >= MIN_REPORTED_GAP
    ]
    if estimated_posts is not None:
        notes.append(
            f"Allowing for the sampling rate, there were about {estimated_posts:,} mentions. "
            "Share of voice uses this estimate."
        )
    return notes


def describe_models(models: Sequence[ModelUsage], tz: str) -> list[str]:
    """Warn about two-class models, and about a range that several models scored."""
    notes = [
        f"Some posts were scored by the two-class model {usage.model}, which labels every post "
        f"{' or '.join(usage.classes)}. Its shares are not comparable with a three-class model's."
        for usage in models
        if usage.classes and len(usage.classes) == 2
    ]
    if len(models) > 1:
        descriptions = [
            f"{usage.model} ({format_count(usage.posts, 'post')}, "
            f"from {format_timestamp(usage.first_hour, tz)})"
            for usage in sorted(models, key=lambda usage: usage.first_hour)
        ]
        notes.append(
            f"This period was scored by different models: "
            f"{format_list(descriptions, MAX_LISTED_NAMES)}. A change in sentiment may come from "
            "the model and not from a change of opinion. Rescore the older posts to compare them."
        )
    return notes


def describe_model_differences(
    usage: Mapping[str, Sequence[ModelUsage]], projects: Mapping[str, str | None]
) -> dict[str, list[str]]:
    """Warn about each keyword whose main model is not that of most keywords in its project."""
    groups: dict[str | None, dict[str, str]] = defaultdict(dict)
    for keyword, models in usage.items():
        groups[projects.get(keyword)][keyword] = models[0].model
    notes: dict[str, list[str]] = {}
    for main_models in groups.values():
        [(common_model, _)] = Counter(main_models.values()).most_common(1)
        peers = sorted(keyword for keyword, model in main_models.items() if model == common_model)
        peer_names = format_list(peers, MAX_LISTED_NAMES)
        notes |= {
            keyword: [
                f"Scored by a different model ({model}) than {peer_names} ({common_model}), so "
                "part of any difference in sentiment may come from the models."
            ]
            for keyword, model in main_models.items()
            if model != common_model
        }
    return notes
