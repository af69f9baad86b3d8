"""`hubbub feeds`."""

from dataclasses import asdict, fields
from typing import Annotated

import typer

from hubbub.cli.options import FormatOption, OutputFormat, open_context
from hubbub.formatting import format_count
from hubbub.rendering.terminal import print_rows, print_stderr

commands = typer.Typer()
feed_commands = typer.Typer()
commands.add_typer(feed_commands, name="feeds")


@feed_commands.callback(invoke_without_command=True)
def print_feeds(invocation: typer.Context, format: FormatOption = OutputFormat.table) -> None:
    """List, add or remove the RSS and Atom feeds that 'watch' polls."""
    from hubbub.services.feeds import FeedSummary, list_feeds

    if invocation.invoked_subcommand is None:
        with open_context() as context:
            feeds = list_feeds(context)
        print_rows(map(asdict, feeds), format, [field.name for field in fields(FeedSummary)])


@feed_commands.command("add")
def save_feeds(urls: Annotated[list[str], typer.Argument(metavar="URL...")]) -> None:
    """Save feeds. A running 'watch' starts polling them within seconds."""
    from hubbub.services.feeds import add_feeds

    with open_context() as context:
        saved_urls = add_feeds(context, urls, allow_private=True)
    print_stderr(f"Saved {format_count(len(set(saved_urls)), 'feed')}.")


@feed_commands.command("remove")
def delete_feed(url: str) -> None:
    """Stop polling a saved feed. Its stored mentions are kept."""
    from hubbub.services.feeds import remove_feed

    with open_context() as context:
        remove_feed(context, url)
    print_stderr("Removed the feed.")
