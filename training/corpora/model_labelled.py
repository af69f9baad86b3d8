"""Posts that a language model wrote or labelled."""

import random
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from hubbub.posts import TARGET_MARKER
from training.corpora.rows import LABELS, Row, Split, clean_text, read_tsv
from training.corpora.templates import annotate_names, expand_templates

HARD_CASES_DIRECTORY = Path(__file__).parents[1] / "hard_cases"

_ANNOTATED_NAME = re.compile(r"\[\[([^\[\]|]*)\|([+0−-])\]\]")
_ANNOTATION_LABELS = {"-": (0,), "−": (0,), "0": (1,), "+": (2,)}


def read_model_labelled(directory: Path) -> Iterator[Row]:
    yield from _read_annotated_files("written", "train", directory.glob("written/*.tsv"))
    yield from _read_annotated_files("behaviour", "test", directory.glob("behaviour-*.tsv"))
    generator = random.Random(0)
    for lang, kind, post in read_tsv(HARD_CASES_DIRECTORY / "written.tsv"):
        post = annotate_names(post, generator)
        yield from parse_annotated_post("written", "train", lang, kind, post)
    for path in sorted(HARD_CASES_DIRECTORY.glob("*.toml")):
        for kind, post in expand_templates(path):
            yield from parse_annotated_post("templates", "train", path.stem, kind, post)
    for domain, sentiment, text in read_tsv(directory / "real_posts.tsv"):
        yield Row("relabelled", "train", "en", clean_text(text), LABELS[sentiment], group=domain)


def parse_annotated_post(
    corpus: str, split: Split, lang: str, kind: str, post: str
) -> Iterator[Row]:
    """Yield one row for each name that `post` annotates as [[name|+]], [[name|0]] or [[name|-]]."""
    parts = _ANNOTATED_NAME.split(post)  # text, name, annotation, text, ...
    for target, annotation in dict(zip(parts[1::3], parts[2::3], strict=True)).items():
        names = [TARGET_MARKER if name == target else name for name in parts[1::3]]
        text = "".join(before + name for before, name in zip(parts[::3], [*names, ""], strict=True))
        yield Row(corpus, split, lang, text, _ANNOTATION_LABELS[annotation], group=kind)


def _read_annotated_files(corpus: str, split: Split, paths: Iterable[Path]) -> Iterator[Row]:
    for path in sorted(paths):
        for lang, kind, post in (fields for fields in read_tsv(path) if len(fields) == 3):
            yield from parse_annotated_post(corpus, split, lang, kind, post)
