"""`hubbub themes`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from hubbub.cli.options import (
    FormatOption,
    OutputFormat,
    RepostsOption,
    SearchOption,
    SinceOption,
    UntilOption,
    ZoneOption,
    open_context,
)
from hubbub.errors import InvalidInputError
from hubbub.formatting import format_net, format_percent
from hubbub.rendering.terminal import print_rows, print_stderr

if TYPE_CHECKING:
    from hubbub.services.context import Context
    from hubbub.services.filters import MentionFilter
    from hubbub.services.themes import ThemeSummary

commands = typer.Typer()

MAX_TABLE_EXAMPLE_LENGTH = 100

ThemeOption = Annotated[str | None, typer.Option(help="Only the posts of this theme.")]
KeywordArgument = Annotated[str, typer.Argument(help="The keyword whose mentions to group.")]
SentimentOption = Annotated[
    Literal["negative", "neutral", "positive"] | None, typer.Option(help="Only these posts.")
]
SaveOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Save a theme, defined by --query or --example.")
]
QueryOption = Annotated[str | None, typer.Option(help="With --save: the posts that match this.")]
ExampleOption = Annotated[
    list[str] | None, typer.Option(help="With --save: posts like this one. Can be repeated.")
]
RenameOption = Annotated[
    tuple[str, str] | None, typer.Option(metavar="OLD NEW", help="Rename a theme.")
]
RemoveOption = Annotated[str | None, typer.Option(metavar="NAME", help="Remove a saved theme.")]


@commands.command("themes")
def show_themes(
    keyword: KeywordArgument,
    since: SinceOption = None,
    until: UntilOption = None,
    tz: ZoneOption = "UTC",
    sentiment: SentimentOption = None,
    reposts: RepostsOption = True,
    search: SearchOption = None,
    save: SaveOption = None,
    query: QueryOption = None,
    example: ExampleOption = None,
    rename: RenameOption = None,
    remove: RemoveOption = None,
    format: FormatOption = OutputFormat.table,
) -> None:
    """List what a keyword's mentions are about, or save a theme of your own."""
    from hubbub.services.filters import build_mention_filter

    if save is None and (query is not None or example):
        raise InvalidInputError("--query and --example define a theme. Name it with --save NAME.")
    if sum(option is not None for option in (save, rename, remove)) > 1:
        raise InvalidInputError("Give only one of --save, --rename and --remove.")
    fields = {"sentiment": sentiment, "reposts": reposts, "search": search}
    mention_filter = build_mention_filter(keyword, since, until, tz, **fields)
    with open_context() as context:
        _edit_themes(context, keyword, save, query, example or [], rename, remove)
        _print_themes(context, mention_filter, format)


def _edit_themes(
    context: Context,
    keyword: str,
    save: str | None,
    query: str | None,
    examples: list[str],
    rename: tuple[str, str] | None,
    remove: str | None,
) -> None:
    from hubbub.services import themes

    if save is not None:
        themes.save_theme(context, keyword, save, query, examples)
        print_stderr(f"Saved theme {save}.")
    elif rename is not None:
        themes.rename_theme(context, keyword, *rename)
        print_stderr(f"Renamed theme {rename[0]} to {rename[1]}.")
    elif remove is not None:
        themes.remove_theme(context, keyword, remove)
        print_stderr(f"Removed theme {remove}.")


def _print_themes(
    context: Context, mention_filter: MentionFilter, output_format: OutputFormat
) -> None:
    from hubbub.services.themes import THEME_COLUMNS, list_themes

    summaries = list_themes(context, mention_filter)
    if output_format is not OutputFormat.table:
        print_rows(map(asdict, summaries), output_format, THEME_COLUMNS)
    elif summaries:
        print_rows(map(_format_table_row, summaries), output_format)
    else:
        print_stderr("No themes here. Discovery needs at least 20 mentions with recurring words.")


def _format_table_row(summary: ThemeSummary) -> dict[str, Any]:
    example = " ".join(summary.examples[0].split()) if summary.examples else ""
    if len(example) > MAX_TABLE_EXAMPLE_LENGTH:
        example = f"{example[: MAX_TABLE_EXAMPLE_LENGTH - 1]}…"
    return asdict(summary) | {
        "share": format_percent(summary.share),
        "net": format_net(summary.net),
        "change": None if summary.change is None else f"{100 * summary.change:+.1f} pt",
        "examples": example,
    }
