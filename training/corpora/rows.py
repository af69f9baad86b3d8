"""The row type of all corpora, and the parsing that the readers share."""

import csv
import gzip
import html
import io
import re
from pathlib import Path
from typing import Literal, NamedTuple

from hubbub.posts import SENTIMENTS, TARGET_MARKER

type Split = Literal["train", "validation", "test", "unlabelled"]

LABELS: dict[str, tuple[int]] = {sentiment: (index,) for index, sentiment in enumerate(SENTIMENTS)}
UNKNOWN = -1

_ESCAPED_CHARACTER = re.compile(r"\\u(00[2-9a-f][0-9a-f]|20[12][0-9a-f])", re.IGNORECASE)
_URL = re.compile(r"(https?://\S+)")


class Row(NamedTuple):
    corpus: str
    split: Split
    lang: str
    text: str  # TARGET_MARKER replaces each occurrence of the target
    labels: tuple[int, ...] = ()  # the indexes into SENTIMENTS that the annotation allows
    emotions: tuple[int, ...] = ()  # 0, 1 or UNKNOWN for each of EMOTIONS
    group: str = ""  # the target, or the kind of hard case


def clean_text(text: str) -> str:
    """Undo the quoting and escaping of a corpus file, and convert its `<mask>` placeholders."""
    text = _ESCAPED_CHARACTER.sub(lambda match: chr(int(match[1], 16)), text).strip()
    if text.startswith('"') and text.endswith('"'):
        text = text[1:-1]
    text = html.unescape(re.sub(r'\\?"+', '"', text)).replace("\\n", " ")
    return " ".join(text.replace(TARGET_MARKER, " ").replace("<mask>", TARGET_MARKER).split())


def read_lines(path: Path) -> list[str]:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return content.decode("utf-8", "replace").replace("\r\n", "\n").rstrip("\n").split("\n")


def read_tsv(path: Path) -> list[list[str]]:
    """Read a file that has no header and no quoting."""
    return [line.split("\t") for line in read_lines(path)]


def read_csv(path: Path, delimiter: str = ",") -> list[dict[str, str]]:
    content = io.StringIO(path.read_bytes().decode("utf-8-sig", "replace"), newline=None)
    return list(csv.DictReader(content, delimiter=delimiter))


def mark_pattern(text: str, pattern: str) -> str:
    """Replace the words, hashtags and handles that match `pattern`, except inside URLs."""
    name = re.compile(rf"(?<!\w)[#@$]?(?:{pattern})(?![^\W\d])", re.IGNORECASE)
    parts = _URL.split(text)
    parts[::2] = [name.sub(TARGET_MARKER, part) for part in parts[::2]]
    return "".join(parts)


def mark_span(text: str, start: int, end: int) -> str:
    return text[:start] + TARGET_MARKER + text[end:]


def convert_polarity(polarity: float) -> tuple[int]:
    """Return the label for the sign of `polarity`."""
    return ((polarity > 0) - (polarity < 0) + 1,)
