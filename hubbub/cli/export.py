"""`hubbub export`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hubbub.cli.options import (
    ProjectOption,
    SearchOption,
    SinceOption,
    UntilOption,
    ZoneOption,
    open_context,
)
from hubbub.cli.themes import ThemeOption
from hubbub.errors import InvalidInputError
from hubbub.formatting import format_count, replace_control_characters
from hubbub.rendering.terminal import print_stderr

if TYPE_CHECKING:
    from hubbub.services.export import ExportFormat
    from hubbub.services.filters import MentionFilter

commands = typer.Typer()

KeywordArgument = Annotated[str | None, typer.Argument(help="Can be omitted with --project.")]
ExportFormatOption = Annotated[
    Literal["csv", "jsonl", "parquet"] | None,
    typer.Option("--format", help="Default: the extension of --output, else csv."),
]
OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", help="Default: standard output.")
]
IdsOnlyOption = Annotated[
    bool, typer.Option("--ids-only", help="Only platform and post id, for sharing.")
]
SentimentOption = Annotated[
    Literal["negative", "neutral", "positive", "unscored"] | None,
    typer.Option(help="Only posts with this sentiment."),
]
SegmentOption = Annotated[
    Literal["regular", "opinion_leader", "professional", "unknown"] | None,
    typer.Option(help="Only posts from this segment."),
]
LanguageOption = Annotated[
    str | None, typer.Option(help="Only posts in this language, such as de.")
]
PlatformOption = Annotated[
    str | None, typer.Option(help="Only posts from this platform, such as x.")
]
RepostsOption = Annotated[bool, typer.Option(help="Include reposts.")]
CorrectedOption = Annotated[
    bool, typer.Option("--corrected", help="Only posts that you corrected, for training.")
]


@commands.command("export")
def export_mentions(
    keyword: KeywordArgument = None,
    export_format: ExportFormatOption = None,
    output: OutputOption = None,
    ids_only: IdsOnlyOption = False,
    since: SinceOption = None,
    until: UntilOption = None,
    tz: ZoneOption = "UTC",
    project: ProjectOption = None,
    search: SearchOption = None,
    theme: ThemeOption = None,
    sentiment: SentimentOption = None,
    segment: SegmentOption = None,
    lang: LanguageOption = None,
    platform: PlatformOption = None,
    reposts: RepostsOption = True,
    corrected: CorrectedOption = False,
) -> None:
    """Write the stored mentions of a keyword or a project as CSV, JSON Lines or Parquet."""
    from hubbub.services.filters import build_mention_filter

    subset = {"project": project, "search": search, "theme": theme, "corrected": corrected}
    fields = {"sentiment": sentiment, "segment": segment, "lang": lang, "platform": platform}
    selection = build_mention_filter(keyword, since, until, tz, reposts=reposts, **subset, **fields)
    row_count = _write_export(selection, export_format, output, ids_only)
    print_stderr(f"Exported {format_count(row_count, 'mention')}.")


def _write_export(
    mention_filter: MentionFilter,
    export_format: ExportFormat | None,
    path: Path | None,
    ids_only: bool,
) -> int:
    import tempfile

    from hubbub.services import export

    if not (mention_filter.keywords or mention_filter.project):
        raise InvalidInputError("Nothing to export. Give a KEYWORD or --project.")
    export_format = export_format or export.infer_format(path)
    is_terminal = path is None and sys.stdout.isatty()
    if is_terminal and export_format == "parquet":
        raise InvalidInputError("Parquet is binary. Give --output FILE, or redirect the output.")
    with open_context() as context:
        arguments = (context, mention_filter, export_format)
        if path:
            return export.export_to_path(*arguments, path, ids_only=ids_only)
        if not is_terminal:
            return export.export_mentions(*arguments, sys.stdout.buffer, ids_only=ids_only)
        with (
            tempfile.TemporaryFile() as file
        ):  # a post must not send escape sequences to a terminal
            row_count = export.export_mentions(*arguments, file, ids_only=ids_only)
            file.seek(0)
            for line in file:
                print(replace_control_characters(line.decode().rstrip("\n")))
        return row_count
