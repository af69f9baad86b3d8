"""`hubbub model list`, `use` and `remove`, and `hubbub reclassify`."""

from dataclasses import asdict
from typing import Annotated

import typer

from hubbub.cli.model.options import ModelArgument, split_values
from hubbub.cli.options import (
    FormatOption,
    OutputFormat,
    SinceOption,
    UntilOption,
    ZoneOption,
    open_context,
)
from hubbub.rendering.progress import open_progress_bar
from hubbub.rendering.terminal import print_rows, print_stderr

LanguagesOption = Annotated[
    list[str] | None, typer.Option(help="Default: every language that the model covers.")
]


def list_models(format: FormatOption = OutputFormat.table) -> None:
    """List every model, and the languages for which each is in use."""
    from hubbub.services import models

    with open_context() as context:
        print_rows(map(asdict, models.list_models(context, print_stderr)), format)


def select_model(name: ModelArgument, lang: LanguagesOption = None) -> None:
    """Score new posts with this model, in every worker, from the next batch on."""
    from hubbub.services import models

    with open_context() as context:
        languages = ", ".join(models.select_model(context, name, split_values(lang)))
    print_stderr(f"{name} now scores new posts in {languages}. For stored ones: hubbub reclassify")


def remove_model(name: ModelArgument) -> None:
    """Delete a trained or added model. Its languages revert to the default model."""
    from hubbub.services import models

    with open_context() as context:
        languages = ", ".join(models.remove_model(context, name))
    reverted = f" {languages} reverted to {models.DEFAULT_MODEL}." if languages else ""
    print_stderr(f"Removed {name}.{reverted} Stored posts keep their scores.")


def reclassify_mentions(
    keywords: Annotated[list[str] | None, typer.Argument(help="Default: every keyword.")] = None,
    model: Annotated[str | None, typer.Option(help="Default: the selected models.")] = None,
    since: SinceOption = None,
    until: UntilOption = None,
    tz: ZoneOption = "UTC",
) -> None:
    """Score stored posts again. An interrupted run resumes when it is repeated."""
    from hubbub.services import models
    from hubbub.services.filters import build_mention_filter

    mention_filter = build_mention_filter(keywords, since, until, tz)
    try:
        with open_context() as context, open_progress_bar() as progress:
            count = models.reclassify_mentions(context, mention_filter, model, progress)
    except KeyboardInterrupt:
        print_stderr("Interrupted. Run the command again to resume.")
        raise
    print_stderr(f"Rescored {count:,} mentions." if count else "No stored mention needs rescoring.")
