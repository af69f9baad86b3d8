"""`hubbub mute`, `unmute`, `muted`, `excluded` and `restore`."""

from dataclasses import fields
from typing import Annotated, Literal

import typer

from hubbub.cli.options import FormatOption, OutputFormat, open_context
from hubbub.formatting import format_count
from hubbub.rendering.terminal import print_rows, print_stderr

commands = typer.Typer()

KeywordArgument = Annotated[str, typer.Argument(help="The keyword.")]
AuthorArgument = Annotated[str, typer.Argument(help="A handle, with or without @.")]
# Not posts.ExclusionReason: importing that module would slow down --help.
ReasonOption = Annotated[
    Literal["query", "irrelevant", "predicted_irrelevant", "muted"] | None,
    typer.Option(help="Only those excluded for this reason."),
]
LimitOption = Annotated[int, typer.Option(min=1, max=10**6, help="How many of the newest to list.")]


@commands.command("mute")
def mute_author(keyword: KeywordArgument, author: AuthorArgument) -> None:
    """Exclude an author's mentions of a keyword, past and future."""
    from hubbub.services import exclusions

    with open_context() as context:
        posts = format_count(exclusions.mute_author(context, keyword, author), "stored post")
    print_stderr(f"Muted {author} for {keyword}, which excludes {posts} and any future ones.")


@commands.command("unmute")
def unmute_author(keyword: KeywordArgument, author: AuthorArgument) -> None:
    """Count a muted author's mentions again."""
    from hubbub.services import exclusions

    with open_context() as context:
        posts = format_count(exclusions.unmute_author(context, keyword, author), "post")
    print_stderr(f"Unmuted {author} for {keyword}, with {posts}.")


@commands.command("muted")
def list_muted_authors(keyword: KeywordArgument, format: FormatOption = OutputFormat.table) -> None:
    """List a keyword's muted authors."""
    from hubbub.services import exclusions

    with open_context() as context:
        authors = exclusions.list_muted_authors(context, keyword)
    print_rows(map(vars, authors), format, [field.name for field in fields(exclusions.MutedAuthor)])


@commands.command("excluded")
def list_excluded_mentions(
    keyword: KeywordArgument,
    reason: ReasonOption = None,
    limit: LimitOption = 50,
    format: FormatOption = OutputFormat.table,
) -> None:
    """List the mentions that are excluded from a keyword's totals."""
    from hubbub.services import exclusions

    with open_context() as context:
        page = exclusions.list_excluded_mentions(context, keyword, reason, limit)
    columns = [field.name for field in fields(exclusions.ExcludedMention)]
    print_rows(map(vars, page.mentions), format, columns)
    if page.counts:
        counts = ", ".join(f"{name} {count:,}" for name, count in sorted(page.counts.items()))
        print_stderr(f"Excluded in total, by reason: {counts}.")


@commands.command("restore")
def restore_mention(
    keyword: KeywordArgument,
    post_id: Annotated[str, typer.Argument(help="As 'hubbub excluded' lists it.")],
    platform: Annotated[str | None, typer.Option(help="If several have a post of this id.")] = None,
) -> None:
    """Count one excluded mention again."""
    from hubbub.services import exclusions

    with open_context() as context:
        exclusions.restore_mention(context, keyword, post_id, platform)
    print_stderr(f"Restored post {post_id} to {keyword}.")
