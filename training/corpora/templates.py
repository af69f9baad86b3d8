"""Generates annotated posts from a grammar.

Real corpora seldom have two posts that differ only in what decides the label: the same thanks after
a refund and after a lost parcel, or one comparison with its names exchanged. A grammar has many.

A grammar file has three tables. `counts` gives the number of posts of each kind, `templates` their
templates, and `phrases` the alternatives for each `{placeholder}`, separated by `|` or a newline.
`X+`, `X0` and `X-` stand for a name with that label; `Y` and `Z` are other names.
"""

import random
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_NAME = re.compile(r"\b([XYZ])([+0-])")
_SYLLABLES = re.findall(
    "..",
    "babebobrcacocldadedidofafigagohahekakilalelilolumameminanenopapirarerirosasesitatetovavizo",
)
_ENDINGS = (
    "",
    "",
    "n",
    "x",
    "ra",
    "ly",
    "tel",
    "on",
    "is",
    "net",
    "go",
    "ck",
    " 2",
    " Pro",
    " One",
)


def expand_templates(path: Path) -> Iterator[tuple[str, str]]:
    """Yield the kind and the annotated text of each post. The output is deterministic."""
    grammar = tomllib.loads(path.read_text(encoding="utf-8"))
    phrases = {name: _split_alternatives(text) for name, text in grammar["phrases"].items()}
    generator = random.Random(path.stem)

    def expand_placeholders(template: str) -> str:
        return _PLACEHOLDER.sub(
            lambda match: expand_placeholders(generator.choice(phrases[match[1]])), template
        )

    for kind, count in grammar["counts"].items():
        for template in generator.choices(_split_alternatives(grammar["templates"][kind]), k=count):
            post = " ".join(annotate_names(expand_placeholders(template), generator).split())
            yield kind, _vary_case(re.sub(r" (?=[,.;،])", "", post), generator)


def _split_alternatives(text: str) -> list[str]:
    return [alternative.strip() for alternative in re.split(r"[|\n]", text.strip())]


def annotate_names(post: str, generator: random.Random) -> str:
    """Replace `X+` and the like by an invented name in the form [[name|+]]."""
    names = {variable: _generate_name(generator) for variable in "XYZ"}
    return _NAME.sub(lambda match: f"[[{names[match[1]]}|{match[2]}]]", post)


def _generate_name(generator: random.Random) -> str:
    stem = "".join(generator.choices(_SYLLABLES, k=generator.randint(2, 3))).capitalize()
    return f"@{stem}" if generator.random() < 0.2 else stem + generator.choice(_ENDINGS)


def _vary_case(post: str, generator: random.Random) -> str:
    if generator.random() < 0.25:
        return post.lower()
    if generator.random() < 0.25:
        return post
    return re.sub(r"(?:^|(?<=[.!?] ))\w", lambda match: match[0].upper(), post)
