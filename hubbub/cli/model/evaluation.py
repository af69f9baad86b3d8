"""`hubbub model evaluate` and `explain`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hubbub.cli.model import options
from hubbub.cli.options import FormatOption, OutputFormat
from hubbub.rendering.terminal import print_stderr

if TYPE_CHECKING:
    from hubbub.services.evaluation import DatasetOptions

FilesArgument = Annotated[
    list[Path] | None, typer.Argument(help="Labeled texts. Default: the model's held-out test set.")
]
TextArgument = Annotated[
    str | None, typer.Argument(help="Show the words that determine this text's label.")
]
TextsOption = Annotated[
    Path | None, typer.Option(help="Rank the frequent phrases of this file of one text per line.")
]


@options.add_dataset_options
def evaluate_model(
    name: options.ModelArgument,
    files: FilesArgument = None,
    lang: options.LangOption = None,
    threshold: options.ThresholdOption = None,
    *,
    parsing: DatasetOptions,
    html: options.HtmlOption = None,
    format: FormatOption = OutputFormat.table,
) -> None:
    """Test a model on labeled texts, excluding any that it was trained on."""
    from hubbub.rendering.models import NoteLog, print_evaluation, write_evaluation_page
    from hubbub.services.evaluation import evaluate_model
    from hubbub.settings import Settings

    notes = NoteLog()
    result = evaluate_model(Settings(), name, files or (), parsing, lang, threshold or (), notes)
    print_evaluation(result, format)
    write_evaluation_page(html, [result], notes)


def explain_model(
    name: options.ModelArgument,
    text: TextArgument = None,
    lang: options.LangOption = None,
    keyword: options.KeywordOption = None,
    texts: TextsOption = None,
    top: Annotated[int, typer.Option(min=1, help="The number of rows per class.")] = 20,
    format: FormatOption = OutputFormat.table,
) -> None:
    """Show the strongest n-grams of each class, or the words that determine one text's label."""
    from hubbub.rendering.models import print_weighted_terms
    from hubbub.services.evaluation import explain_text, rank_ngrams
    from hubbub.settings import Settings

    if text is None:
        ngrams = rank_ngrams(Settings(), name, texts, lang, top, print_stderr)
        print_weighted_terms(ngrams, "ngram", format)
    else:
        result = explain_text(Settings(), name, text, keyword or (), lang, top)
        print_stderr(f"{name} labels this {result.sentiment}. A negative weight counts against it.")
        print_weighted_terms({result.sentiment: result.words}, "word", format)
