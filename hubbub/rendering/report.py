"""Prints reports, drivers, campaigns and alerts as terminal tables and text."""

import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import typer

from hubbub.formatting import (
    format_count,
    format_list,
    format_net,
    format_percent,
    format_timestamp,
)
from hubbub.posts import SENTIMENTS
from hubbub.rendering.terminal import format_table, print_heading, print_note, print_stderr
from hubbub.services.reports import (
    Authors,
    Campaigns,
    EmotionShare,
    RankedKeyword,
    Report,
    Topics,
    rank_keywords,
)

if TYPE_CHECKING:
    from hubbub.services.alerts import Alert
    from hubbub.services.net_changes import NetChange

type Row = Mapping[str, Any]

BAR_WIDTH = 12
# A shade and a colour for each sentiment, so that the bar is readable without colour.
BAR_STYLES = (("negative", "█", 208), ("neutral", "░", 247), ("positive", "▓", 33))
LEFT_ALIGNED = {"period", "segment", "shares", "keyword", "most posts", "most reach", "author"}
LEFT_ALIGNED |= {"term", "theme", "shares of"}
OPTIONAL_COLUMNS = ("shares", "reach", "authors")  # dropped, in order, from a narrow terminal
MAX_NOTE_REPEATS = 3  # a note that more keywords share is printed once
MAX_LISTED_CAMPAIGNS = 10
ACTION_HINTS = {
    "label": "To correct the figures, label a random sample: 'hubbub label KEYWORD'.",
    "rescore": "To rescore stored posts with the current model, run 'hubbub reclassify'.",
}
AUTHORS_NOTE = "Authors are estimated, and omitted where too few. --exact-authors counts them."


def print_report_tables(
    report: Report, emotions: Mapping[str, Sequence[EmotionShare]] | None = None
) -> None:
    """Print the ranking, each keyword's table and notes, and the share of voice."""
    rows = report.rows
    markets = _split_by_project(rows)
    for suffix, market_rows in markets.items():
        if "period" not in rows[0]:
            _print_ranking(rank_keywords(market_rows), suffix)
    notes = {keyword: list(keyword_notes) for keyword, keyword_notes in report.notes.items()}
    for keyword in {row["keyword"] for row in rows if row["authors_estimated"]}:
        notes[keyword].append(AUTHORS_NOTE)
    own_notes, shared_notes = _separate_shared_notes(notes)
    for keyword, group in groupby(rows, key=itemgetter("keyword")):
        print_heading(keyword)
        _print_keyword_tables(list(group))
        if mix := (emotions or {}).get(keyword):
            shares = (f"{each.emotion} {format_percent(each.share)}" for each in mix)
            print_note(f"Emotions: {', '.join(shares)}.")
        for note in own_notes[keyword]:
            print_note(note)
        print()
    for suffix, market_rows in markets.items():
        print_heading(f"Share of voice{suffix}")
        _print_table(_format_voice_rows(market_rows))
    _print_closing_notes(report, shared_notes, print_note)


def print_report_notes(report: Report) -> None:
    """Print the notes to standard error, beside JSON or CSV output."""
    own_notes, shared_notes = _separate_shared_notes(report.notes)
    for keyword, notes in own_notes.items():
        for note in notes:
            print_stderr(f"{keyword}: {note}")
    _print_closing_notes(report, shared_notes, print_stderr)


def print_drivers(keyword: str, topics: Topics, authors: Authors) -> None:
    for sentiment, terms in (("negative", topics.negative), ("positive", topics.positive)):
        print_heading(f"{keyword}: what {sentiment} posts talk about")
        rows = [
            {"term": term.term, "posts": f"{term.posts:,}", "share": format_percent(term.share)}
            for term in terms
        ]
        _print_table(rows, "No term stands out.")
    print_heading(f"{keyword}: top authors by {authors.ranked_by}")
    rows = [
        {
            "author": author.author,
            "posts": f"{author.posts:,}",
            "total reach": "unknown" if author.followers is None else f"{author.reach:,}",
            "engagement": "unknown" if author.engagement is None else f"{author.engagement:,}",
            "net": format_net(author.net),
        }
        for author in authors.authors
    ]
    _print_table(rows, "These posts have no authors.")


def print_campaigns(keyword: str, result: Campaigns, tz: str) -> None:
    print_heading(f"{keyword}: copy-and-paste campaigns")
    for campaign in result.campaigns[:MAX_LISTED_CAMPAIGNS]:
        print_note(
            f"{format_count(campaign.posts, 'post')} and {format_count(campaign.reposts, 'repost')}"
            f" from {format_timestamp(campaign.first_at, tz)}, by "
            f"{format_count(campaign.accounts, 'account')}: “{campaign.text}”"
        )
    if len(result.campaigns) > MAX_LISTED_CAMPAIGNS:
        print(f"--format json lists all {len(result.campaigns):,}.")
    if result.posts_read < result.posts_total:
        print_note(
            f"Searched {result.posts_read:,} of {result.posts_total:,} mentions, so small "
            "campaigns may be missing."
        )
    if not result.campaigns:
        print("None found.\n")
        return
    print()
    sides = (("all posts", result.with_them), ("the others", result.without_them))
    _print_table(
        [
            {"shares of": name, "posts": f"{shares.posts:,}"}
            | {s[:3]: format_percent(getattr(shares, s)) for s in SENTIMENTS}
            | {"net": format_net(shares.net)}
            for name, shares in sides
        ]
    )


def print_net_change(change: NetChange, tz: str) -> None:
    periods = change.periods
    print_heading(f"{change.keyword}: change in net")
    print_note(
        f"{format_timestamp(periods.since, tz)} to {format_timestamp(periods.until, tz)}, compared "
        f"with the time from {format_timestamp(periods.previous_since, tz)}."
    )
    if change.spans_models:
        print_note("Different models scored these posts, so this may not be a change of opinion.")
    for breakdown, groups in change.breakdowns.items():
        _print_table(
            [
                {
                    breakdown: group.name,
                    "posts before": f"{group.previous_posts:,}",
                    "posts": f"{group.posts:,}",
                    "net before": format_net(group.previous_net),
                    "net": format_net(group.net),
                    "contribution": format_net(group.contribution),
                }
                for group in (*groups, change.total)
            ]
        )


def print_alerts(alerts: Sequence[Alert], tz: str = "UTC") -> None:
    from hubbub.services.alerts import format_attribution

    if not alerts:
        print_stderr("No alerts.")
    for alert in alerts:
        title = f"{alert.keyword}: {alert.kind} alert, {format_timestamp(alert.started_at, tz)}"
        print_heading(f"{title}, still open" if alert.open else title)
        for line in (alert.summary, *format_attribution(alert)):
            print_note(line, indent="  ")
        if alert.delivery:
            print_note(f"Webhook: {alert.delivery}", indent="  ")
        print()


def _separate_shared_notes(
    notes: Mapping[str, Sequence[str]],
) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Return the notes by keyword, and the keywords of each note that is repeated too often."""
    keywords_by_note = defaultdict(list)
    for keyword, keyword_notes in notes.items():
        for note in keyword_notes:
            keywords_by_note[note].append(keyword)
    shared = {n: names for n, names in keywords_by_note.items() if len(names) > MAX_NOTE_REPEATS}
    return {key: [n for n in value if n not in shared] for key, value in notes.items()}, shared


def _print_closing_notes(
    report: Report, shared_notes: Mapping[str, Sequence[str]], print_line: Callable[[str], None]
) -> None:
    for note, keywords in shared_notes.items():
        print_line(f"{format_list(keywords, MAX_NOTE_REPEATS)}: {note}")
    for action, hint in ACTION_HINTS.items():
        if any(action in actions for actions in report.actions.values()):
            print_line(hint)


def _print_table(rows: Sequence[Row], empty_message: str = "") -> None:
    text = format_table(rows, LEFT_ALIGNED, OPTIONAL_COLUMNS) if rows else empty_message
    if sys.stdout.isatty():
        text = text.translate({ord(shade): typer.style(shade, fg) for _, shade, fg in BAR_STYLES})
    typer.echo(text + "\n")


def _split_by_project[R: Row](rows: Sequence[R]) -> dict[str, list[R]]:
    """Return each set of several keywords that are compared, by the suffix of its headings."""
    markets: dict[str, list[R]] = {}
    for row in rows:
        suffix = f": {row['project'] or 'no project'}" if "project" in row else ""
        markets.setdefault(suffix, []).append(row)
    return {
        suffix: market_rows
        for suffix, market_rows in markets.items()
        if market_rows[0]["keyword"] != market_rows[-1]["keyword"]
    }


def _print_ranking(ranking: Sequence[RankedKeyword], suffix: str) -> None:
    if not ranking:
        return
    is_corrected = ranking[0].is_corrected
    print_heading(f"Ranking by {'corrected net' if is_corrected else 'net'}{suffix}")
    interval_name = "95% interval" if is_corrected else "95% sampling interval"
    _print_table(
        [
            {
                "rank": entry.rank,
                "keyword": entry.keyword,
                "posts": f"{entry.posts:,}",
                "net": format_net(entry.net),
                interval_name: f"{format_net(entry.low)} to {format_net(entry.high)}",
            }
            for entry in ranking
        ]
    )


def _print_keyword_tables(rows: Sequence[Row]) -> None:
    has_unscored = any(row["unscored"] for row in rows)
    # The total has no known reach if its only segment is that of unknown follower counts.
    has_followers = any(row["segment"] not in ("unknown", "all") for row in rows)
    _print_table([_format_totals(row, has_unscored, has_followers) for row in rows])
    if corrected := [row for row in rows if row.get("corrected_net") is not None]:
        print_heading("Corrected by your labels")
        _print_table(
            [_format_corrected(row) for row in (corrected if "period" in rows[0] else rows)]
        )


def _format_period(row: Row) -> dict[str, str]:
    return {"period": f"{row['period']:%Y-%m-%d %H:%M}"} if "period" in row else {}


def _format_totals(row: Row, has_unscored: bool, has_followers: bool) -> dict[str, str]:
    scored = row["posts"] - row["unscored"]
    bar, cumulative = "", 0
    for sentiment, shade, _ in BAR_STYLES if scored else ():
        cumulative += row[sentiment]
        bar += shade * (round(BAR_WIDTH * cumulative / scored) - len(bar))
    authors = row["authors"]
    return _format_period(row) | {
        "segment": row["segment"],
        "posts": f"{row['posts']:,}",
        "shares": bar,
        **{s[:3]: format_percent(row[s] / scored if scored else None) for s in SENTIMENTS},
        **({"unscored": f"{row['unscored']:,}"} if has_unscored else {}),
        "net": format_net(row["net"]),
        "by reach": format_net(row["net_by_reach"]),
        "reach": f"{row['reach']:,}"
        if has_followers and row["segment"] != "unknown"
        else "unknown",
        "authors": "" if authors is None else f"{'~' * row['authors_estimated']}{authors:,}",
    }


def _format_corrected(row: Row) -> dict[str, str]:
    cells = _format_period(row) | {"segment": row["segment"], "labels": f"{row['labels']:,}"}
    if row["corrected_net"] is None:
        needed = f"needs {row['labels_needed']} more" if row["labels_needed"] else ""
        return cells | {"net": needed} | {sentiment[:3]: "" for sentiment in SENTIMENTS}
    value, low, high = (format_net(row[f"corrected_{name}"]) for name in ("net", "low", "high"))
    cells["net"] = f"{value} ({low} to {high})"
    for sentiment in SENTIMENTS:
        percents = (100 * row[f"corrected_{sentiment}{end}"] for end in ("", "_low", "_high"))
        cells[sentiment[:3]] = "{:.0f}% ({:.0f}–{:.0f})".format(*percents)
    return cells


def _format_voice_rows(rows: Sequence[Row]) -> list[dict[str, str]]:
    """Return each keyword's share of voice, with its largest segment by posts and by reach."""

    def format_largest(segments: Sequence[Row], column: str) -> str:
        largest = max(segments, key=lambda row: row[column] or 0)
        return f"{largest['segment']} {format_percent(largest[column])}" if largest[column] else ""

    voice_rows = []
    for _, group in groupby(rows, key=lambda row: (row["keyword"], _format_period(row))):
        group_rows = list(group)
        segments = [row for row in group_rows if row["segment"] != "all"]
        voice_rows += [
            _format_period(total)
            | {
                "keyword": total["keyword"],
                "by posts": format_percent(total["share_of_voice"]),
                "by reach": format_percent(total["share_of_voice_by_reach"]),
                "most posts": format_largest(segments, "share_of_posts"),
                "most reach": format_largest(segments, "share_of_reach"),
            }
            for total in group_rows
            if total["segment"] == "all"
        ]
    return sorted(voice_rows, key=lambda row: row.get("period", ""))
