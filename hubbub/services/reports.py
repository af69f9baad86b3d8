"""Reports on sentiment, and on the terms, authors and campaigns behind it."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from hubbub.analytics import campaigns, drivers
from hubbub.analytics.campaigns import Campaign, Campaigns
from hubbub.analytics.drivers import Authors, EmotionShare, Term, Topics
from hubbub.analytics.ranking import RankedKeyword, rank_keywords
from hubbub.analytics.report import Report, ReportAction, build_report
from hubbub.formatting import format_net
from hubbub.posts import SENTIMENTS
from hubbub.services.context import Context
from hubbub.services.themes import refresh_filtered_themes
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.post_sampling import DEFAULT_SAMPLE_SIZE
from hubbub.storage.rankings import Author, RankingOrder

if TYPE_CHECKING:
    from hubbub.polars_compat import pl

__all__ = [
    "CAMPAIGN_COLUMNS",
    "DRIVER_COLUMNS",
    "REPORT_COLUMNS",
    "THOROUGH_SAMPLE_SIZE",
    "Author",
    "Authors",
    "Campaign",
    "Campaigns",
    "EmotionShare",
    "RankedKeyword",
    "RankingOrder",
    "Report",
    "ReportAction",
    "Term",
    "Topics",
    "add_campaign_notes",
    "get_campaigns",
    "get_distinctive_terms",
    "get_emotion_mix",
    "get_report",
    "get_report_frame",
    "get_top_authors",
    "iter_campaign_rows",
    "iter_driver_rows",
    "rank_keywords",
    "split_by_keyword",
]

THOROUGH_SAMPLE_SIZE = 20_000  # for commands, which may take longer than a page
# A report of at most this many keywords checks this many posts, in total, for campaigns.
MAX_SCREENED_KEYWORDS, SCREENING_SAMPLE_SIZE = 4, 2000

# The columns that every report has, and their types.
REPORT_COLUMNS: dict[str, type] = {
    "keyword": str,
    "segment": str,
    **dict.fromkeys(("posts", *SENTIMENTS, "unscored"), int),
    "net": float,
    "reach": int,
    "net_by_reach": float,
    "authors": int,
    "authors_estimated": bool,
    "share_of_posts": float,
    "share_of_reach": float,
}
DRIVER_COLUMNS = (
    "keyword",
    "group",
    "kind",
    "term",
    "posts",
    "share",
    "reach",
    "net",
    "engagement",
)
CAMPAIGN_COLUMNS = (
    *("keyword", "text", "accounts", "posts", "reposts", "first_at", "last_at", "sentiment"),
    *(f"{figure}_{side}" for side in ("with", "without") for figure in (*SENTIMENTS, "net")),
    "search",
)


def get_report(
    context: Context,
    mention_filter: MentionFilter,
    count_authors: bool = True,
    exact_authors: bool = False,
) -> Report:
    """Return a row for each keyword, period and segment, with each keyword's notes."""
    refresh_filtered_themes(context, mention_filter)
    return build_report(context.database, mention_filter, count_authors, exact_authors)


def get_report_frame(
    context: Context, mention_filter: MentionFilter, exact_authors: bool = False
) -> pl.DataFrame:
    """Return the rows of `get_report`. A column keeps its type when all its values are null."""
    from hubbub.polars_compat import pl

    rows = get_report(context, mention_filter, exact_authors=exact_authors).rows
    columns = list(rows[0] if rows else REPORT_COLUMNS)
    if mention_filter.by and not rows:
        columns.insert(1, "period")
    types: dict[str, Any] = REPORT_COLUMNS | {"labels": int, "labels_needed": int, "project": str}
    types["period"] = pl.Datetime("us", mention_filter.tz)
    return pl.DataFrame(rows, schema={name: types.get(name, float) for name in columns})


def get_distinctive_terms(
    context: Context,
    mention_filter: MentionFilter,
    count: int = 10,
    sample_size: int = DEFAULT_SAMPLE_SIZE,
) -> Topics:
    return drivers.find_distinctive_terms(context.database, mention_filter, count, sample_size)


def get_top_authors(
    context: Context, mention_filter: MentionFilter, count: int = 10, order: RankingOrder = "reach"
) -> Authors:
    return drivers.get_top_authors(context.database, mention_filter, count, order)


def get_campaigns(
    context: Context, mention_filter: MentionFilter, sample_size: int = DEFAULT_SAMPLE_SIZE
) -> Campaigns:
    return campaigns.find_campaigns(context.database, mention_filter, sample_size)


def get_emotion_mix(context: Context, mention_filter: MentionFilter) -> list[EmotionShare]:
    return drivers.get_emotion_mix(context.database, mention_filter)


def split_by_keyword(mention_filter: MentionFilter, report: Report) -> list[MentionFilter]:
    """Return a filter, without periods, for each keyword that has mentions in `report`."""
    return [replace(mention_filter, keywords=[keyword], by=None) for keyword in report.notes]


def add_campaign_notes(context: Context, mention_filter: MentionFilter, report: Report) -> None:
    """Add a note to each keyword in which a small sample reveals a campaign."""
    if len(report.notes) > MAX_SCREENED_KEYWORDS:
        return
    for keyword_filter in split_by_keyword(mention_filter, report):
        result = get_campaigns(context, keyword_filter, SCREENING_SAMPLE_SIZE // len(report.notes))
        if result.campaigns:
            share = 1 - result.without_them.posts / result.with_them.posts
            qualifier = "at least " if result.posts_read < result.posts_total else ""
            report.notes[keyword_filter.keywords[0]].append(
                f"Copy-and-paste campaigns make {qualifier}{share:.1%} of the posts. "
                f"Without them, net is {format_net(result.without_them.net) or 'unknown'}."
            )


def iter_driver_rows(
    context: Context, keyword_filter: MentionFilter, order: RankingOrder = "reach"
) -> Iterator[dict[str, Any]]:
    """Yield one keyword's distinctive terms and top authors, as rows of DRIVER_COLUMNS."""
    blank = dict.fromkeys(DRIVER_COLUMNS) | {"keyword": keyword_filter.keywords[0]}
    topics = get_distinctive_terms(context, keyword_filter, sample_size=THOROUGH_SAMPLE_SIZE)
    for group, terms in (("negative", topics.negative), ("positive", topics.positive)):
        for term in terms:
            values = {"kind": term.kind, "term": term.term, "posts": term.posts}
            yield blank | values | {"group": group, "share": term.share}
    for author in get_top_authors(context, keyword_filter, order=order).authors:
        yield blank | {
            "group": "authors",
            "kind": "author",
            "term": author.author,
            "posts": author.posts,
            "reach": None if author.followers is None else author.reach,
            "net": author.net,
            "engagement": author.engagement,
        }


def iter_campaign_rows(context: Context, keyword_filter: MentionFilter) -> Iterator[dict[str, Any]]:
    """Yield one keyword's campaigns, as rows of CAMPAIGN_COLUMNS."""
    result = get_campaigns(context, keyword_filter, THOROUGH_SAMPLE_SIZE)
    shared = {"keyword": keyword_filter.keywords[0]} | {
        f"{figure}_{side}": value
        for side, shares in (("with", result.with_them), ("without", result.without_them))
        for figure, value in asdict(shares).items()
    }
    for campaign in result.campaigns:
        values = shared | asdict(campaign)
        yield {name: values[name] for name in CAMPAIGN_COLUMNS}
