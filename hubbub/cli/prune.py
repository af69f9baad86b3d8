"""`hubbub prune`."""

from typing import TYPE_CHECKING, Annotated

import typer

from hubbub.cli.options import FormatOption, OutputFormat, open_context
from hubbub.errors import InvalidInputError
from hubbub.formatting import format_count
from hubbub.rendering.terminal import print_rows, print_stderr

if TYPE_CHECKING:
    from hubbub.services.context import Context
    from hubbub.services.retention import PruneResult

commands = typer.Typer()

AgeOption = Annotated[str | None, typer.Option(help="Delete posts older than this: 90d, 12w.")]
KeywordsOption = Annotated[
    list[str] | None,
    typer.Option("--keyword", help="With --older-than: only this one. Repeatable."),
]
PlatformOption = Annotated[
    str | None, typer.Option(help="With --older-than: only this platform, such as bluesky.")
]
CheckDeletedOption = Annotated[
    bool, typer.Option("--check-deleted", help="Delete the X posts that X reports as deleted.")
]
DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="Only count them, by keyword and platform.")
]


@commands.command("prune")
def prune_posts(
    older_than: AgeOption = None,
    keywords: KeywordsOption = None,
    platform: PlatformOption = None,
    check_deleted: CheckDeletedOption = False,
    dry_run: DryRunOption = False,
    format: FormatOption = OutputFormat.table,
) -> None:
    """Delete old posts, or those deleted on X, from rows and totals."""
    from hubbub.services.retention import parse_age, prune_mentions, release_disk_reserve
    from hubbub.settings import Settings

    if older_than is None and not check_deleted:
        raise InvalidInputError("Give --older-than 90d, --check-deleted, or both.")
    if older_than is None and (keywords or platform):
        raise InvalidInputError("--keyword and --platform apply only to --older-than.")
    age = None if older_than is None else parse_age(older_than)
    release_disk_reserve(Settings())
    with open_context() as context:
        if age:
            result = prune_mentions(context, age, keywords or (), platform, dry_run)
            _print_prune_result(result, dry_run, format)
        if check_deleted:
            _check_deleted_posts(context, dry_run)


def _print_prune_result(result: PruneResult, dry_run: bool, format: OutputFormat) -> None:
    if result.groups or format != OutputFormat.table:
        print_rows(map(vars, result.groups), format)
    mentions = format_count(result.mention_count, "mention")
    print_stderr(
        f"{'Would remove' if dry_run else 'Removed'} {mentions} "
        f"posted before {result.cutoff:%Y-%m-%d %H:%M} UTC."
    )


def _check_deleted_posts(context: Context, dry_run: bool) -> None:
    from hubbub.services.deleted_posts import remove_deleted_posts

    check = remove_deleted_posts(context, dry_run)
    print_stderr(
        f"{'Would remove' if dry_run else 'Removed'} {check.deleted_count:,} of "
        f"{check.checked_count:,} X posts, which X reports as deleted."
    )
