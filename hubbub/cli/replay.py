"""`hubbub replay`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from hubbub.cli.options import open_context
from hubbub.errors import InvalidInputError
from hubbub.formatting import replace_control_characters
from hubbub.rendering.archives import (
    format_preview_lines,
    format_rejection,
    format_replay_summary,
    format_warning,
    spell_options_as_flags,
)
from hubbub.rendering.terminal import print_stderr

if TYPE_CHECKING:
    from hubbub.services.context import Context
    from hubbub.services.replay import ArchiveOptions, ReplayOptions

commands = typer.Typer()


class DateOrder(StrEnum):
    dmy = "dmy"
    mdy = "mdy"
    ymd = "ymd"


Paths = Annotated[list[str], typer.Argument(help="Files, directories, or - for standard input.")]
Keywords = Annotated[
    list[str] | None, typer.Option(help="Track this keyword and match it. Can be repeated.")
]
AsKeyword = Annotated[
    str | None, typer.Option("--as", help="Store every post under this name, matching or not.")
]
Project = Annotated[
    str | None,
    typer.Option(help="Match this project's keywords, or add --keyword and --as names to it."),
]
Model = Annotated[str | None, typer.Option(help="Score this replay with this model.")]
Speed = Annotated[
    float | None, typer.Option(min=1e-6, help="Pace posts at this multiple of real time.")
]
Wait = Annotated[bool, typer.Option("--wait", help="In Kafka mode, wait until posts are stored.")]
Notify = Annotated[bool, typer.Option("--notify", help="Send resulting alerts to the webhook.")]
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Show the column mapping and a few posts. Store nothing.")
]
Encoding = Annotated[str | None, typer.Option(help="Such as cp1251. Default: detect.")]
Columns = Annotated[
    list[str] | None, typer.Option(help="Assign a table's column: text=Body. Can be repeated.")
]
Zone = Annotated[str | None, typer.Option(help="The zone of table times that have none.")]
Order = Annotated[DateOrder | None, typer.Option(help="How to read 01/02/2024.")]
Date = Annotated[str | None, typer.Option(help="The time of rows that have none.")]
Language = Annotated[str | None, typer.Option(help="The language of posts that have no tag.")]


@commands.command("replay")
def replay_files(
    paths: Paths,
    keyword: Keywords = None,
    name: AsKeyword = None,
    project: Project = None,
    model: Model = None,
    speed: Speed = None,
    wait: Wait = False,
    notify: Notify = False,
    dry_run: DryRun = False,
    encoding: Encoding = None,
    column: Columns = None,
    tz: Zone = None,
    date_order: Order = None,
    date: Date = None,
    lang: Language = None,
) -> None:
    """Replay archives. With neither --keyword nor --as, match the tracked keywords."""
    from hubbub.services import replay

    if keyword and name is not None:
        raise InvalidInputError("--keyword matches posts and --as takes them all. Give only one.")
    archive_options = replay.build_archive_options(encoding, column, tz, date_order, date, lang)
    options = replay.ReplayOptions(keyword or (), name, project, model, speed, wait, notify)
    _run_command(paths, options, archive_options, dry_run)


def _run_command(
    paths: list[str], options: ReplayOptions, archive_options: ArchiveOptions, dry_run: bool
) -> None:
    from hubbub.services.replay import validate_paths

    validate_paths(paths)  # before the database starts
    try:
        if dry_run:
            _print_preview(paths, archive_options)
            return
        with open_context() as context:
            run_replay(context, paths, options, archive_options)
    except InvalidInputError as error:
        raise InvalidInputError(spell_options_as_flags(str(error))) from error


def _print_preview(paths: list[str], archive_options: ArchiveOptions) -> None:
    from hubbub.services.archive_preview import preview_archives

    preview = preview_archives(paths, archive_options)
    for line in format_preview_lines(preview):
        print(replace_control_characters(line), flush=True)
    for record in preview.rejections:
        print_stderr(spell_options_as_flags(format_rejection(record)))
    for warning in preview.warnings:
        print_stderr(format_warning(warning))
    print_stderr("Dry run: nothing was stored.")


def run_replay(
    context: Context,
    paths: list[str],
    options: ReplayOptions,
    archive_options: ArchiveOptions | None = None,
) -> None:
    """Replay `paths` with a progress bar, then print the summary."""
    from hubbub.cli._replay_progress import ReplayProgress
    from hubbub.services.replay import IncompleteReplayError, NoKeywordsError, replay_archives

    try:
        with ReplayProgress(context, options.model) as progress:
            result = replay_archives(context, paths, options, archive_options, progress)
    except NoKeywordsError as error:
        raise InvalidInputError(
            "No keyword is tracked. Give --keyword NAME, or --as NAME to store every post."
        ) from error
    except IncompleteReplayError as error:
        if error.result.read_count or error.result.rejected_count:
            print_stderr(format_replay_summary(error.result))
        raise
    print_stderr(format_replay_summary(result))
