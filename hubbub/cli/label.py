"""`hubbub label` and `hubbub correct`."""

import sys
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hubbub.cli.options import OutputFormat, SinceOption, UntilOption, ZoneOption, open_context
from hubbub.errors import ConflictError, InvalidInputError
from hubbub.formatting import (
    format_count,
    format_net,
    format_timestamp,
    replace_control_characters,
)
from hubbub.rendering.terminal import print_rows, print_stderr

if TYPE_CHECKING:
    from hubbub.services.context import Context
    from hubbub.services.filters import MentionFilter
    from hubbub.services.labeling import Answer, Question

commands = typer.Typer()

ANSWER_KEYS: dict[str, Answer] = {
    "1": "negative",
    "2": "neutral",
    "3": "positive",
    "i": "irrelevant",
    "s": "skipped",
}
PROMPT = "[1] negative  [2] neutral  [3] positive  [i] irrelevant  [s] skip  [u] undo  [q] quit"
CORRECTION_OUTCOMES = {"irrelevant": "excluded as irrelevant", "reset": "uncorrected"}

SampleOption = Annotated[
    int | None, typer.Option(min=1, max=10_000, help="Write a sheet of this many posts to label.")
]
ImportOption = Annotated[Path | None, typer.Option("--import", help="Read a filled-in sheet.")]
OutputOption = Annotated[
    Path | None, typer.Option("--output", "-o", help="Save the sheet, in a form that Excel opens.")
]
SegmentOption = Annotated[
    Literal["regular", "opinion_leader", "professional", "unknown"] | None,
    typer.Option(help="Draw from this segment only."),
]
RepostsOption = Annotated[bool, typer.Option(help="Draw reposts too.")]
SheetFormatOption = Annotated[OutputFormat, typer.Option(help="How to write the sheet.")]


@commands.command("label")
def label_posts(
    keyword: str,
    sample: SampleOption = None,
    sheet: ImportOption = None,
    output: OutputOption = None,
    segment: SegmentOption = None,
    reposts: RepostsOption = True,
    since: SinceOption = None,
    until: UntilOption = None,
    tz: ZoneOption = "UTC",
    format: SheetFormatOption = OutputFormat.csv,
) -> None:
    """Label posts drawn at random, so that reports can correct the model's figures."""
    from hubbub.services.filters import build_mention_filter

    selection = build_mention_filter(keyword, since, until, tz, segment=segment, reposts=reposts)
    _check_options(sample, sheet, output)
    with open_context() as context:
        if sample:
            _write_sheet(context, selection, sample, format, output)
            return
        if sheet:
            _import_sheet(context, keyword, sheet)
        else:
            _label_interactively(context, selection)
        _print_status(context, selection)


@commands.command("correct")
def correct_mention(
    keyword: str,
    post_id: str,
    sentiment: Literal["negative", "neutral", "positive", "irrelevant", "reset"],
    platform: Annotated[str | None, typer.Option(help="If several platforms have this id.")] = None,
) -> None:
    """Set one post's sentiment, exclude it as irrelevant, or reset it to the model's label."""
    from hubbub.services.labeling import correct_post

    with open_context() as context:
        correct_post(context, keyword, platform, post_id, sentiment)
    print_stderr(f"Post {post_id} is now {CORRECTION_OUTCOMES.get(sentiment, sentiment)}.")


def _check_options(sample: int | None, sheet: Path | None, output: Path | None) -> None:
    if sample and sheet:
        raise InvalidInputError(
            "Give --sample to draw posts, or --import to read answers, not both."
        )
    if output and not sample:
        raise InvalidInputError("--output needs --sample N, the number of posts to draw.")
    if output and output.is_file() and output.stat().st_size:
        raise ConflictError(
            f"{output} exists, and may hold answers. Delete it, or change --output."
        )
    if output and output.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InvalidInputError(f"The sheet is written as CSV. Name it {output.stem}.csv.")
    if not (sample or sheet or sys.stdin.isatty()):
        raise InvalidInputError(
            "Interactive labelling needs a terminal. Use --sample N, then --import FILE."
        )


def _write_sheet(
    context: Context,
    mention_filter: MentionFilter,
    count: int,
    output_format: OutputFormat,
    path: Path | None,
) -> None:
    from hubbub.services.labeling import compute_reference, draw_questions

    questions = draw_questions(context, mention_filter, count, for_sheet=True)
    if not questions:
        raise ConflictError("Every post here has been labelled. 'hubbub report' shows the result.")
    is_csv = output_format == OutputFormat.csv
    # CSV is not escaped for display, so control characters are removed on a terminal.
    escape = replace_control_characters if path is None and sys.stdout.isatty() else str
    rows = [
        {"post_id": escape(question.post_id), "text": escape(question.text)}
        | ({"sentiment": ""} if is_csv else {})
        | {"ref": compute_reference(question.text)}
        for question in questions
    ]
    if path is None:
        print_rows(rows, output_format)
    else:
        # Excel reads CSV as UTF-8 only if it begins with a byte order mark.
        with path.open("w", encoding="utf-8-sig" if is_csv else "utf-8", newline="") as file:
            print_rows(rows, output_format, file=file)
    remainder = ", all that are left" if len(questions) < count else ""
    print_stderr(
        f"Drew {format_count(len(questions), 'distinct post')}{remainder}. From the top down, "
        "write negative, neutral, positive, irrelevant or skip, then read the file with --import."
    )


def _import_sheet(context: Context, keyword: str, path: Path) -> None:
    from hubbub.services.labeling import import_labels

    result = import_labels(context, keyword, path)
    print_stderr(
        f"Imported {format_count(result.label_count, 'label')}; {result.skipped_count:,} skipped, "
        f"{result.irrelevant_count:,} irrelevant."
    )
    if locations := result.undrawn_locations:
        print_stderr(
            f"Ignored {format_count(len(locations), 'row')} not drawn at random, "
            f"first {locations[0]}."
        )


def _label_interactively(context: Context, mention_filter: MentionFilter) -> None:
    from hubbub.services.labeling import draw_questions, pin_time_range, record_label

    [keyword] = mention_filter.keywords
    mention_filter = pin_time_range(context, mention_filter)
    print_stderr(f"How does each post reflect on {keyword}? 200 answers give a close estimate.")
    answered: list[Question] = []
    while questions := draw_questions(context, mention_filter):
        [question] = questions
        text = replace_control_characters(question.text)
        print(f"\n{len(answered) + 1}. {text}\n{PROMPT} ", end="", flush=True)
        key = _read_key({*ANSWER_KEYS, "q", *(["u"] if answered else [])})
        print(ANSWER_KEYS.get(key, ""))
        if key == "q":
            return
        if key == "u":
            question = answered.pop()
        else:
            answered.append(question)
        record_label(context, keyword, question.platform, question.post_id, ANSWER_KEYS.get(key))
    print_stderr("Every post here has been labelled.")


def _read_key(allowed_keys: Collection[str]) -> str:
    try:
        while (key := typer.getchar().lower()) and key not in allowed_keys:
            pass
    except EOFError, KeyboardInterrupt:
        return "q"
    return key or "q"


def _print_status(context: Context, mention_filter: MentionFilter) -> None:
    from hubbub.services.labeling import get_labeling_status

    status = get_labeling_status(context, mention_filter)
    needed = format_count(status.labels_needed, "more label")
    if status.problem is None:
        print_stderr(
            f"Corrected net: {format_net(status.corrected_net)} ({format_net(status.corrected_low)}"
            f" to {format_net(status.corrected_high)}), from {format_count(status.labels, 'label')}"
            f". The model's net is {format_net(status.model_net)}."
        )
    elif status.problem == "too_many_skipped":
        print_stderr(f"Over a third of the posts were skipped. An interval needs {needed}.")
    elif status.problem == "too_few_labels":
        print_stderr(f"An interval needs {needed}.")
    if status.unsampled_posts and status.until:
        print_stderr(
            f"The sample ends at {format_timestamp(status.until, mention_filter.tz)} and excludes "
            f"{format_count(status.unsampled_posts, 'post')}. Run 'hubbub label' again to extend "
            f"it, with {format_count(status.labels_to_extend, 'more answer')}."
        )
