"""Ranks keywords by net sentiment, with 95% intervals."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist

from hubbub.storage.reports import ReportRow

Z_95 = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class RankedKeyword:
    rank: int
    keyword: str
    posts: int
    net: float
    low: float
    high: float
    is_corrected: bool  # otherwise the interval covers sampling error only, not model error
    project: str | None  # set only in a report on every keyword


def rank_keywords(rows: Sequence[ReportRow]) -> list[RankedKeyword]:
    """Rank the keywords of a report without periods, highest net first, within each project."""
    totals_by_project = defaultdict(list)
    for row in rows:
        if row["segment"] == "all" and row["net"] is not None:
            totals_by_project[row.get("project")].append(row)
    projects = sorted(totals_by_project, key=lambda project: (project is None, project))
    return [entry for project in projects for entry in _rank_totals(totals_by_project[project])]


def _rank_totals(totals: Sequence[ReportRow]) -> Iterator[RankedKeyword]:
    # A corrected net is not comparable with the model's, so it is used only if all have one.
    is_corrected = all(row.get("corrected_net") is not None for row in totals)
    get_interval = _get_corrected_interval if is_corrected else _compute_net_interval
    for rank, row in enumerate(sorted(totals, key=lambda row: -get_interval(row)[0]), 1):
        yield RankedKeyword(
            rank, row["keyword"], row["posts"], *get_interval(row), is_corrected, row.get("project")
        )


def _get_corrected_interval(row: ReportRow) -> tuple[float, float, float]:
    return row["corrected_net"], row["corrected_low"], row["corrected_high"]


def _compute_net_interval(row: ReportRow) -> tuple[float, float, float]:
    # One added post of each sign keeps the variance positive when every post agrees.
    count = row["posts"] - row["unscored"] + 2
    positive, negative = (row["positive"] + 1) / count, (row["negative"] + 1) / count
    margin = Z_95 * sqrt((positive + negative - (positive - negative) ** 2) / count)
    return row["net"], max(-1, row["net"] - margin), min(1, row["net"] + margin)
