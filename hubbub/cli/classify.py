"""`hubbub classify`: reads one text per line and prints one JSON object per line."""

import sys
from typing import Annotated

import typer

commands = typer.Typer()

FileArgument = Annotated[
    str, typer.Argument(help="A text file, or - for standard input.", metavar="[FILE]")
]
ModelOption = Annotated[str | None, typer.Option(help="The model to use. Default: balanced.")]
LangOption = Annotated[
    str | None, typer.Option(help="The language of every line, such as en. Default: detect.")
]
KeywordOption = Annotated[
    list[str] | None,
    typer.Option(help="Score sentiment toward this name. Repeat it for aliases of the name."),
]
EncodingOption = Annotated[
    str | None, typer.Option(help="The file's encoding, such as cp1251. Default: detect.")
]


@commands.command("classify")
def classify_lines(
    file: FileArgument = "-",
    model: ModelOption = None,
    lang: LangOption = None,
    keyword: KeywordOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Score one text per line, and print one JSON object per line, in order."""
    from hubbub.services.classification import classify_file

    for scores in classify_file(file, keyword or (), lang=lang, model=model, encoding=encoding):
        sys.stdout.write(scores.write_ndjson())
        sys.stdout.flush()
