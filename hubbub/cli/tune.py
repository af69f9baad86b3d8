"""`hubbub tune`."""

from dataclasses import asdict
from typing import Annotated

import typer

from hubbub.cli.options import FormatOption, OutputFormat, open_context
from hubbub.formatting import format_count
from hubbub.rendering.progress import open_progress_bar
from hubbub.rendering.terminal import print_note, print_rows, print_stderr

commands = typer.Typer()

ResetOption = Annotated[
    bool, typer.Option("--reset", help="Remove the keyword's tuning, and rescore its mentions.")
]


@commands.command("tune")
def tune_keyword(
    keyword: Annotated[str, typer.Argument(help="The keyword.")],
    reset: ResetOption = False,
    format: FormatOption = OutputFormat.table,
) -> None:
    """Fit the default model to a keyword's labels and corrections, and rescore its mentions."""
    try:
        if reset:
            _reset_tuning(keyword)
        else:
            _run_tuning(keyword, format)
    except KeyboardInterrupt:
        print_stderr("Interrupted. To finish rescoring, run 'hubbub reclassify' for this keyword.")
        raise


def _run_tuning(keyword: str, output_format: OutputFormat) -> None:
    from hubbub.rendering.tuning import describe_tuning
    from hubbub.services import tuning

    with open_context() as context, open_progress_bar() as progress:
        result = tuning.tune_keyword(context, keyword, progress)
    if output_format is OutputFormat.table:
        for paragraph in describe_tuning(result):
            print_note(paragraph)
    else:
        print_rows([asdict(result)], output_format)
    print_stderr(f"Rescored {format_count(result.rescored, 'mention')}.")


def _reset_tuning(keyword: str) -> None:
    from hubbub.rendering.tuning import describe_reset
    from hubbub.services import tuning

    with open_context() as context, open_progress_bar() as progress:
        count = tuning.reset_tuning(context, keyword, progress)
    print_stderr(describe_reset(keyword, count))
