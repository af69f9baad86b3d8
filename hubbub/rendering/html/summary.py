"""States the main findings of the HTML report in sentences."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from hubbub.formatting import format_count, format_list, format_net, format_percent
from hubbub.posts import SENTIMENTS
from hubbub.services.net_changes import NO_THEME
from hubbub.services.report_document import KeywordSection, ReportDocument
from hubbub.services.reports import RankedKeyword

MIN_REPORTED_CHANGE = 0.05
MIN_DESCRIBED_POSTS = 30
MIN_THEME_CONTRIBUTION = 0.3  # as a share of the change


def summarize_document(document: ReportDocument) -> list[str]:
    sections = document.sections
    if len(sections) == 1:
        return summarize_keyword(sections[0])
    post_count = sum(section.total["posts"] for section in sections)
    largest = max(sections, key=lambda section: section.total["posts"])
    sentences = [
        f"{len(sections)} keywords had {format_count(post_count, 'mention')}. {largest.keyword} "
        f"had the most, {format_percent(largest.total['posts'] / post_count)} of them."
    ]
    has_several_projects = len({entry.project for entry in document.ranking}) > 1
    for project, ranking in groupby(document.ranking, key=attrgetter("project")):
        prefix = f"In {project}, " if project and has_several_projects else ""
        sentences += (prefix + sentence for sentence in _describe_ranking(list(ranking)))
    lowest = min(sections, key=lambda section: section.total["net"] or 0)
    sentences += _describe_negative_themes(lowest)
    if comparable := [section for section in sections if _has_comparable_periods(section)]:
        mover = max(comparable, key=lambda section: abs(section.change.total.contribution or 0))
        sentences += _describe_change(mover)
    if alerted := [section for section in sections if section.alerts]:
        alert_count = sum(len(section.alerts) for section in alerted)
        names = format_list([section.keyword for section in alerted], limit=4)
        sentences.append(f"Hubbub raised {format_count(alert_count, 'alert')}, for {names}.")
    if len({usage.model for section in sections for usage in section.models}) > 1:
        sentences.append(
            "These posts were scored by different models, which may explain part of any "
            "difference. Rescore them for a like-for-like comparison."
        )
    return sentences


def summarize_keyword(section: KeywordSection) -> list[str]:
    total = section.total
    sentences = [f"{section.keyword} had {format_count(total['posts'], 'mention')}."]
    if scored_count := total["posts"] - total["unscored"]:
        shares = [f"{format_percent(total[name] / scored_count)} {name}" for name in SENTIMENTS]
        subject = "The scored ones" if total["unscored"] else "They"
        sentences[0] += (
            f" {subject} were {format_list(shares)}: a net sentiment of {format_net(total['net'])}."
        )
    if total.get("corrected_net") is not None:
        sentences.append(
            f"Corrected by {format_count(total['labels'], 'label')}, net is "
            f"{format_net(total['corrected_net'])} (95% interval "
            f"{format_net(total['corrected_low'])} to {format_net(total['corrected_high'])})."
        )
    sentences += _describe_negative_themes(section)
    if _has_comparable_periods(section):
        sentences += _describe_change(section)
    return sentences


def _describe_negative_themes(section: KeywordSection) -> Iterator[str]:
    negative_count = section.total["negative"]
    themes = [theme for theme in section.themes if theme.negative > theme.positive]
    if negative_count >= MIN_DESCRIBED_POSTS and themes:
        subjects = [
            f"“{theme.theme}” ({format_percent(theme.negative / negative_count)})"
            for theme in sorted(themes, key=lambda theme: -theme.negative)[:2]
        ]
        yield (
            f"The main negative themes for {section.keyword}, by share of its negative posts: "
            f"{format_list(subjects)}."
        )


def _describe_ranking(ranking: Sequence[RankedKeyword]) -> Iterator[str]:
    if len(ranking) < 2:
        return
    first, second, last = ranking[0], ranking[1], ranking[-1]
    sentence = (
        f"{first.keyword} has the highest net sentiment ({format_net(first.net)}) and "
        f"{last.keyword} the lowest ({format_net(last.net)})."
    )
    if first.low <= second.high:
        sentence += f" The intervals of {first.keyword} and {second.keyword} overlap."
    yield sentence


def _has_comparable_periods(section: KeywordSection) -> bool:
    total = section.change.total
    is_large = min(total.previous_posts, total.posts) >= MIN_DESCRIBED_POSTS
    return is_large and total.contribution is not None


def _describe_change(section: KeywordSection) -> Iterator[str]:
    change, total = section.change, section.change.total
    difference = total.contribution or 0
    periods = (
        "between the first and second half of the period"
        if change.periods.is_split
        else "from the previous period"
    )
    if abs(difference) < MIN_REPORTED_CHANGE:
        yield f"Net sentiment toward {section.keyword} changed little {periods}."
        return
    sentence = (
        f"Net sentiment toward {section.keyword} {'rose' if difference > 0 else 'fell'} {periods}, "
        f"from {format_net(total.previous_net)} to {format_net(total.net)}."
    )
    themes = [group for group in change.breakdowns.get("theme", []) if group.name != NO_THEME]
    if themes and (themes[0].contribution or 0) / difference >= MIN_THEME_CONTRIBUTION:
        effect = format_net(themes[0].contribution)
        sentence += f" The theme “{themes[0].name}” accounts for {effect} of that."
    if change.spans_models:
        sentence += " Different models scored these posts, so that may not be a change of opinion."
    yield sentence
