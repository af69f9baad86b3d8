"""Options that the `model` commands share, and their parsers."""

from annotationlib import Format
from collections.abc import Callable, Sequence
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

import typer

from hubbub.errors import InvalidInputError


def validate_html_path(path: Path | None) -> Path | None:
    """Runs while parsing, so that a typo neither wastes a training run nor overwrites a dataset."""
    if path and (path.suffix.lower() not in (".html", ".htm") or not path.parent.is_dir()):
        raise InvalidInputError(
            f"Cannot write a page to {path}. Name an .html file in a directory that exists."
        )
    return path


ModelArgument = Annotated[str, typer.Argument(help="A name from 'hubbub model list'.")]
LangOption = Annotated[str | None, typer.Option(help="Default: the model's own, or detected.")]
ColumnOption = Annotated[
    str | None, typer.Option(help="The column's name, or its number from 1. Default: detect.")
]
LabelsOption = Annotated[
    str | None, typer.Option(help="The meaning of the labels, such as 1=negative,2=positive.")
]
KeywordOption = Annotated[
    list[str] | None, typer.Option(help="A name to treat as the target, as in the stream.")
]
EncodingOption = Annotated[
    str | None, typer.Option(help="The files' encoding, such as cp1251. Default: detect.")
]
KeepEmoticonsOption = Annotated[
    bool, typer.Option("--keep-emoticons", help="Keep emoticons even if they leak the labels.")
]
ThresholdOption = Annotated[
    list[str] | None,
    typer.Option(help="A class's minimum probability, such as negative=0.35; a sum for plusminus."),
]
HtmlOption = Annotated[
    Path | None,
    typer.Option(
        help="Also write a page with ROC and precision-recall curves to this file.",
        callback=validate_html_path,
    ),
]


# The options that make up `DatasetOptions`, in the order of its fields.
DATASET_PARAMETERS = [
    Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
    for name, annotation, default in [
        ("text_column", ColumnOption, None),
        ("label_column", ColumnOption, None),
        ("labels", LabelsOption, None),
        ("keyword", KeywordOption, None),
        ("keep_emoticons", KeepEmoticonsOption, False),
        ("encoding", EncodingOption, None),
    ]
]


def add_dataset_options(command: Callable[..., None]) -> Callable[..., None]:
    """Expose the keyword-only parameter `parsing` of `command` as DATASET_PARAMETERS."""

    def run_command(**arguments: Any) -> None:
        from hubbub.services.evaluation import DatasetOptions

        values = [arguments.pop(parameter.name) for parameter in DATASET_PARAMETERS]
        command(**arguments, parsing=DatasetOptions(*values))

    original = signature(command, annotation_format=Format.FORWARDREF)
    parameters = [each for each in original.parameters.values() if each.name != "parsing"]
    parameters += DATASET_PARAMETERS
    run_command.__signature__ = original.replace(parameters=parameters)  # type: ignore[attr-defined]
    run_command.__annotations__ = {each.name: each.annotation for each in parameters}
    run_command.__doc__ = command.__doc__
    return run_command


def split_values(items: Sequence[str] | None) -> list[str]:
    """Return the distinct values of a repeatable, comma-separated option."""
    parts = (part.strip() for item in items or () for part in item.split(","))
    return list(dict.fromkeys(filter(None, parts)))


def parse_pairs(items: Sequence[str] | None, flag: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for item in items or ():
        name, _, value = map(str.strip, item.partition("="))
        if not value.strip(",") or name in pairs:
            raise InvalidInputError(f"Invalid {flag} {item}. Use NAME=VALUE, with each name once.")
        pairs[name] = value
    return pairs


def parse_sweep(items: Sequence[str] | None) -> dict[str, list[str]]:
    return {name: split_values([text]) for name, text in parse_pairs(items, "--sweep").items()}
