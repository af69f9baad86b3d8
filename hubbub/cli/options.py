"""Options that several commands share, and the database that they all open."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from hubbub.rendering.terminal import OutputFormat as OutputFormat

if TYPE_CHECKING:
    from hubbub.services.context import Context


KeywordsArgument = Annotated[list[str] | None, typer.Argument(help="Default: every keyword.")]
ProjectOption = Annotated[str | None, typer.Option(help="Only the keywords of this project.")]
SearchOption = Annotated[str | None, typer.Option(help="Only the posts that match this query.")]
RepostsOption = Annotated[bool, typer.Option(help="Count reposts.")]
FormatOption = Annotated[OutputFormat, typer.Option("--format", help="How to print the rows.")]
SinceOption = Annotated[
    str | None,
    typer.Option(help="From this time: 2027-01-04, 2027-01-04T18:00, or an age such as 7d or 12h."),
]
UntilOption = Annotated[
    str | None, typer.Option(help="Up to, but not including, this time. Written like --since.")
]
ZoneOption = Annotated[
    str, typer.Option("--tz", help="The time zone, such as Europe/Berlin, of times that give none.")
]


@contextmanager
def open_context() -> Iterator[Context]:
    """`services.context.open_context`, imported on first use so that --help starts quickly."""
    from hubbub.services import context

    with context.open_context() as opened:
        yield opened
