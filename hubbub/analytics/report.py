"""The report: the model's totals, shares of voice, corrected figures and notes."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection

from hubbub.analytics.labeling.bias_correction import (
    Evidence,
    add_corrected_columns,
    select_evidence,
)
from hubbub.analytics.report_notes import (
    describe_coverage,
    describe_labels,
    describe_model_differences,
    describe_models,
)
from hubbub.storage.database import Database
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.projects import get_first_projects
from hubbub.storage.reports import (
    ReportRow,
    add_author_counts,
    aggregate_totals,
    format_report_rows,
    get_row_key,
    set_repeatable_read,
)
from hubbub.storage.sampled_mentions import estimate_omitted_mentions
from hubbub.storage.score_totals import get_model_usage
from hubbub.storage.source_state import CoveragePeriod, get_coverage

ReportAction = Literal["label", "rescore"]


@dataclass(frozen=True)
class Report:
    rows: list[dict[str, Any]]
    notes: dict[str, list[str]]  # by keyword; every keyword in `rows` has at least one
    actions: dict[str, list[ReportAction]]  # by keyword: what would resolve its notes


def build_report(
    database: Database,
    mention_filter: MentionFilter,
    authors: bool = True,
    exact_authors: bool = False,
) -> Report:
    """The number of queries depends only on how many keywords have labels."""
    coverage: dict[str, list[CoveragePeriod]] = defaultdict(list)
    for period in get_coverage(database, mention_filter.since, mention_filter.until):
        coverage[period.keyword].append(period)
    with database.transaction() as connection:
        set_repeatable_read(connection)
        rows = aggregate_totals(connection, mention_filter)
        estimated_totals = _add_estimated_volumes(connection, mention_filter, rows, coverage)
        if authors:
            add_author_counts(connection, mention_filter, rows, exact_authors)
        if not mention_filter.keywords and mention_filter.project is None:
            _add_projects(rows, get_first_projects(connection))
        model_usage = get_model_usage(connection, mention_filter)
        evidence = select_evidence(connection, mention_filter, rows)
        keyword_evidence: dict[str, list[Evidence]] = {row["keyword"]: [] for row in rows}
        for (keyword, _, _), row_evidence in evidence.items():
            keyword_evidence[keyword].append(row_evidence)
        notes = {
            keyword: describe_labels(connection, mention_filter, candidates)
            for keyword, candidates in keyword_evidence.items()
        }
    _add_shares(rows, has_several_keywords=len(notes) > 1)
    if evidence:
        add_corrected_columns(rows, evidence)

    differences = describe_model_differences(
        model_usage, {row["keyword"]: row.get("project") for row in rows}
    )
    actions: dict[str, list[ReportAction]] = {keyword: [] for keyword in notes}
    for keyword, keyword_notes in notes.items():
        models = model_usage.get(keyword, [])
        keyword_notes += describe_coverage(coverage[keyword], estimated_totals.get(keyword))
        keyword_notes += describe_models(models, mention_filter.tz)
        keyword_notes += differences.get(keyword, [])
        if all(candidate.problem for candidate in keyword_evidence[keyword]):
            actions[keyword].append("label")
        if len(models) > 1 or keyword in differences:
            actions[keyword].append("rescore")
    return Report(format_report_rows(rows, mention_filter), notes, actions)


def _add_estimated_volumes(
    connection: Connection,
    mention_filter: MentionFilter,
    rows: Sequence[ReportRow],
    coverage: Mapping[str, Sequence[CoveragePeriod]],
) -> dict[str, int]:
    """Scale sampled posts by their rate, if there are any. Returns each such keyword's total."""
    keywords = {row["keyword"] for row in rows}
    sampled = [p for name in keywords for p in coverage.get(name, ()) if p.state == "sampled"]
    omitted = estimate_omitted_mentions(connection, mention_filter, sampled) if sampled else {}
    totals = {keyword: 0 for keyword, _, _ in omitted}
    for row in rows if omitted else ():
        posts, reach = omitted.get(get_row_key(row), (0, 0))
        row["estimated_posts"] = row["posts"] + round(posts)
        row["estimated_reach"] = row["reach"] + round(reach)
        if row["segment"] == "all" and row["keyword"] in totals:
            totals[row["keyword"]] += row["estimated_posts"]
    return totals


def _get_volumes(row: ReportRow) -> dict[str, int]:
    return {name: row.get(f"estimated_{name}") or row[name] for name in ("posts", "reach")}


def _add_projects(rows: Sequence[ReportRow], projects: Mapping[str, str]) -> None:
    """Add the project within which each keyword is compared, if any project exists."""
    for row in rows if projects else ():
        row["project"] = projects.get(row["keyword"])


def _get_market(row: ReportRow) -> tuple[Any, ...]:
    return row.get("project"), row["period"], row["segment"]


def _add_shares(rows: Sequence[ReportRow], has_several_keywords: bool) -> None:
    """Add each segment's share of its keyword, and each keyword's share of voice."""
    keyword_totals = {(r["keyword"], r["period"]): r for r in rows if r["segment"] == "all"}
    market_totals: dict[tuple[Any, ...], Counter[str]] = defaultdict(Counter)
    for row in rows if has_several_keywords else ():
        market_totals[_get_market(row)].update(_get_volumes(row))
    for row in rows:
        keyword_total = keyword_totals[row["keyword"], row["period"]]
        row["share_of_posts"] = _divide_or_none(row["posts"], keyword_total["posts"])
        row["share_of_reach"] = _divide_or_none(row["reach"], keyword_total["reach"])
        if has_several_keywords:
            volumes, market_total = _get_volumes(row), market_totals[_get_market(row)]
            row["share_of_voice"] = _divide_or_none(volumes["posts"], market_total["posts"])
            row["share_of_voice_by_reach"] = _divide_or_none(
                volumes["reach"], market_total["reach"]
            )


def _divide_or_none(numerator: int, denominator: int) -> float | None:
    return numerator / denominator if denominator else None
