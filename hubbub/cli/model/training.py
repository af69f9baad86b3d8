"""`hubbub model train`, `compare` and `add`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hubbub.cli.model import options
from hubbub.cli.model.management import select_model
from hubbub.cli.model.options import parse_pairs, parse_sweep, split_values
from hubbub.cli.options import FormatOption, OutputFormat
from hubbub.rendering.progress import open_progress_bar
from hubbub.rendering.terminal import print_rows, print_stderr

if TYPE_CHECKING:
    from hubbub.services.training import (
        ComparisonRequest,
        DatasetOptions,
        LabeledData,
        TrainingRequest,
    )

METHOD_HELP = (
    "plusminus, lexicon-logreg, logreg, svm, skipgram, xgboost, cnn, fast, "
    "or fast-adapted, which starts from the pretrained fast model."
)
FILES_HELP = "Labeled tables (CSV, TSV, JSON, Excel, Parquet), or one directory per class."

LexiconOption = Annotated[
    list[Path] | None,
    typer.Option(help="Words with scores, or a list with 'positive' or 'negative' in its name."),
]
TestShareOption = Annotated[
    float, typer.Option(min=0, max=0.99, help="The share of texts held out for testing.")
]
SeedOption = Annotated[int, typer.Option(min=0, help="The seed of the train/test split.")]
MethodOptionsOption = Annotated[
    list[str] | None, typer.Option("--option", "-o", help="An option of the method, such as n=3.")
]
SweepOption = Annotated[
    list[str] | None,
    typer.Option("--sweep", "--option", "-o", help="Values to try, such as m=0,1,2,3."),
]
UseBestOption = Annotated[
    bool, typer.Option("--use-best", help="Select the best model for this language.")
]
WinnerNameOption = Annotated[
    str | None, typer.Option(help="Save a winning method under this name. Default: best-LANG.")
]


@options.add_dataset_options
def train_model(
    method: Annotated[str, typer.Option(help=METHOD_HELP)],
    lang: Annotated[str, typer.Option(help="The language of the texts, such as en, de or ru.")],
    name: Annotated[str, typer.Option(help="The name of the new model.")],
    files: Annotated[list[Path] | None, typer.Argument(help=FILES_HELP)] = None,
    option: MethodOptionsOption = None,
    lexicon: LexiconOption = None,
    threshold: options.ThresholdOption = None,
    test_share: TestShareOption = 0.2,
    seed: SeedOption = 0,
    *,
    parsing: DatasetOptions,
    html: options.HtmlOption = None,
    format: FormatOption = OutputFormat.table,
) -> None:
    """Train a model on your own labeled texts, test it and save it."""
    from hubbub.services.training import LabeledData, TrainingRequest

    values = parse_pairs(option, "--option")
    request = TrainingRequest(name, method, lang, values, lexicon or (), threshold or ())
    _run_training(request, LabeledData(files or (), parsing, test_share, seed), html, format)


@options.add_dataset_options
def compare_models(
    files: Annotated[list[Path], typer.Argument(help=FILES_HELP)],
    model: Annotated[list[str] | None, typer.Option(help="A model to test as it is.")] = None,
    method: Annotated[list[str] | None, typer.Option(help=f"To train: {METHOD_HELP}")] = None,
    sweep: SweepOption = None,
    lang: options.LangOption = None,
    use_best: UseBestOption = False,
    name: WinnerNameOption = None,
    lexicon: LexiconOption = None,
    threshold: options.ThresholdOption = None,
    test_share: TestShareOption = 0.2,
    seed: SeedOption = 0,
    *,
    parsing: DatasetOptions,
    html: options.HtmlOption = None,
    format: FormatOption = OutputFormat.table,
) -> None:
    """Rank models and methods on the same test texts, by macro-F1."""
    from hubbub.services.training import ComparisonRequest, LabeledData

    candidates = split_values(model), split_values(method), parse_sweep(sweep)
    request = ComparisonRequest(*candidates, lang, lexicon or (), threshold or (), name, use_best)
    _run_comparison(request, LabeledData(files, parsing, test_share, seed), html, format)


def add_model(
    source: Annotated[str, typer.Argument(help="hf:OWNER/NAME, or the model's directory.")],
    name: Annotated[
        str | None, typer.Option(help="The model's name. Default: the last part of the source.")
    ] = None,
    lang: Annotated[
        list[str] | None, typer.Option(help="A language that it covers. Default: from its card.")
    ] = None,
    labels: Annotated[
        list[str] | None,
        typer.Option(help="The meaning of its labels, such as LABEL_0=negative,LABEL_1=positive."),
    ] = None,
) -> None:
    """Register a Hugging Face sentiment classifier. Requires the huggingface extra."""
    from hubbub.rendering.models import print_saved_model
    from hubbub.services.training import add_huggingface_model
    from hubbub.settings import Settings

    mapping = parse_pairs(split_values(labels), "--labels")
    saved = add_huggingface_model(Settings(), source, name, split_values(lang), mapping)
    print_saved_model(saved)
    if saved.class_count == 2:
        print_stderr("It has two classes, so it labels every post negative or positive.")
    covered = ", ".join(saved.languages)
    print_stderr(f"To score new posts in {covered} with it, run 'hubbub model use {saved.name}'.")


def _run_training(
    request: TrainingRequest, data: LabeledData, html: Path | None, output_format: OutputFormat
) -> None:
    from hubbub.rendering import models as output
    from hubbub.services import training
    from hubbub.settings import Settings

    notes = output.NoteLog()
    with open_progress_bar() as progress:
        saved, evaluation = training.train_model(Settings(), request, data, notes, progress)
    output.print_saved_model(saved)
    if evaluation:
        output.print_evaluation(evaluation, output_format)
        output.write_evaluation_page(html, [evaluation], notes)
    elif output_format is not OutputFormat.table:
        print_rows([], output_format)
    print_stderr(f"To score new posts with it, run 'hubbub model use {saved.name}'.")


def _run_comparison(
    request: ComparisonRequest, data: LabeledData, html: Path | None, output_format: OutputFormat
) -> None:
    from hubbub.rendering import models as output
    from hubbub.services import training
    from hubbub.settings import Settings

    notes = output.NoteLog()
    with open_progress_bar() as progress:
        comparison = training.compare_models(Settings(), request, data, notes, progress)
    output.print_ranking(comparison.evaluations, output_format)
    output.write_evaluation_page(html, comparison.evaluations, notes)
    if comparison.saved:
        output.print_saved_model(comparison.saved)
    if request.use_best:
        select_model(comparison.winner, [comparison.lang])
