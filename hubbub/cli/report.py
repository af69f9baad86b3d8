"""`hubbub report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

import typer

from hubbub.cli.options import (
    FormatOption,
    KeywordsArgument,
    OutputFormat,
    ProjectOption,
    RepostsOption,
    SearchOption,
    SinceOption,
    UntilOption,
    ZoneOption,
    open_context,
)
from hubbub.cli.themes import ThemeOption
from hubbub.errors import InvalidInputError
from hubbub.rendering.terminal import print_rows, print_stderr

if TYPE_CHECKING:
    from hubbub.services.context import Context
    from hubbub.services.filters import MentionFilter
    from hubbub.services.reports import RankingOrder

commands = typer.Typer()

NO_POSTS = "No posts here yet. Replay an archive, or try 'hubbub demo'."
NO_MATCHES = "No posts in this period. 'hubbub keywords --all' shows when there are some."
LIMITING_FIELDS = ("since", "until", "search", "theme")
MAX_KEYWORDS_WITH_EMOTIONS = 20

ByOption = Annotated[
    Literal["hour", "day", "week"] | None, typer.Option(help="A row for each period.")
]
DriversOption = Annotated[
    bool, typer.Option("--drivers", help="Show what posts talk about, and the top authors.")
]
CampaignsOption = Annotated[
    bool, typer.Option("--campaigns", help="Show copy-and-paste campaigns.")
]
ExactAuthorsOption = Annotated[
    bool, typer.Option("--exact-authors", help="Count authors however many posts there are.")
]
RankByOption = Annotated[
    Literal["reach", "engagement", "posts"], typer.Option(help="How --drivers ranks authors.")
]
ChangesOption = Annotated[
    bool, typer.Option("--changes", help="Break down the change in net from the previous period.")
]
HtmlOption = Annotated[
    Path | None, typer.Option(help="Write a self-contained HTML report to this file.")
]


class Sections(NamedTuple):
    """The optional parts of a report. In JSON and CSV, one replaces the totals."""

    author_order: RankingOrder | None  # None omits the drivers
    campaigns: bool
    changes: bool


@commands.command("report")
def show_report(
    keywords: KeywordsArgument = None,
    since: SinceOption = None,
    until: UntilOption = None,
    by: ByOption = None,
    tz: ZoneOption = "UTC",
    reposts: RepostsOption = True,
    project: ProjectOption = None,
    search: SearchOption = None,
    theme: ThemeOption = None,
    drivers: DriversOption = False,
    rank_by: RankByOption = "reach",
    campaigns: CampaignsOption = False,
    changes: ChangesOption = False,
    exact_authors: ExactAuthorsOption = False,
    html: HtmlOption = None,
    format: FormatOption = OutputFormat.table,
) -> None:
    """Sentiment by keyword and follower segment."""
    from hubbub.services.filters import build_mention_filter

    fields = {"by": by, "reposts": reposts, "project": project, "search": search, "theme": theme}
    mention_filter = build_mention_filter(keywords, since, until, tz, **fields)
    sections = Sections(rank_by if drivers else None, campaigns, changes)
    _output_report(mention_filter, sections, exact_authors, html, format)


def _output_report(
    mention_filter: MentionFilter,
    sections: Sections,
    exact_authors: bool,
    html_path: Path | None,
    output_format: OutputFormat,
) -> None:
    is_table = output_format == OutputFormat.table
    if not is_table and sum(map(bool, sections)) > 1:
        raise InvalidInputError(
            f"{output_format.upper()} holds one kind of row. "
            "Give only one of --drivers, --campaigns and --changes."
        )
    with open_context() as context:
        if html_path:
            _write_html(context, mention_filter, html_path)
        if not is_table:
            _print_rows(context, mention_filter, sections, exact_authors, output_format)
        elif any(sections) or not html_path:
            _print_tables(context, mention_filter, sections, exact_authors)


def _write_html(context: Context, mention_filter: MentionFilter, path: Path) -> None:
    from hubbub.rendering.html.report import render_report
    from hubbub.services.report_document import build_report_document

    path.write_text(render_report(build_report_document(context, mention_filter)), "utf-8")
    print_stderr(f"Wrote {path}.")


def _print_tables(
    context: Context, mention_filter: MentionFilter, sections: Sections, exact_authors: bool
) -> None:
    from hubbub.rendering import report as rendering
    from hubbub.services import reports

    report = reports.get_report(context, mention_filter, exact_authors=exact_authors)
    if not report.rows:
        is_limited = any(getattr(mention_filter, name) for name in LIMITING_FIELDS)
        print_stderr(NO_MATCHES if is_limited else NO_POSTS)
    if not sections.campaigns:
        reports.add_campaign_notes(context, mention_filter, report)
    filters = dict(zip(report.notes, reports.split_by_keyword(mention_filter, report), strict=True))
    emotions = {
        keyword: reports.get_emotion_mix(context, keyword_filter)
        for keyword, keyword_filter in filters.items()
        if len(filters) <= MAX_KEYWORDS_WITH_EMOTIONS
    }
    rendering.print_report_tables(report, emotions)
    sample_size = reports.THOROUGH_SAMPLE_SIZE
    for keyword, keyword_filter in filters.items():
        if sections.author_order:
            topics = reports.get_distinctive_terms(context, keyword_filter, sample_size=sample_size)
            authors = reports.get_top_authors(context, keyword_filter, order=sections.author_order)
            rendering.print_drivers(keyword, topics, authors)
        if sections.campaigns:
            result = reports.get_campaigns(context, keyword_filter, sample_size)
            rendering.print_campaigns(keyword, result, mention_filter.tz)
    if sections.changes:
        from hubbub.services.net_changes import get_net_changes

        for change in get_net_changes(context, mention_filter):
            rendering.print_net_change(change, mention_filter.tz)


def _print_rows(
    context: Context,
    mention_filter: MentionFilter,
    sections: Sections,
    exact_authors: bool,
    output_format: OutputFormat,
) -> None:
    from hubbub.rendering.report import print_report_notes
    from hubbub.services import reports

    report = reports.get_report(context, mention_filter, not any(sections), exact_authors)
    filters = reports.split_by_keyword(mention_filter, report)
    if order := sections.author_order:
        rows = [row for each in filters for row in reports.iter_driver_rows(context, each, order)]
        print_rows(rows, output_format, reports.DRIVER_COLUMNS)
    elif sections.campaigns:
        rows = [row for each in filters for row in reports.iter_campaign_rows(context, each)]
        print_rows(rows, output_format, reports.CAMPAIGN_COLUMNS)
    elif sections.changes:
        from hubbub.services import net_changes

        changes = net_changes.get_net_changes(context, mention_filter)
        rows = list(net_changes.iter_change_rows(changes, mention_filter.tz))
        print_rows(rows, output_format, net_changes.CHANGE_COLUMNS)
    else:
        print_rows(report.rows, output_format, list(reports.REPORT_COLUMNS))
        print_report_notes(report)
