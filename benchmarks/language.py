"""Measures the accuracy and CPU time of language detection, on whole posts and their first words.

    python -m benchmarks.language --data DIR [--split val] [--locales /usr/share/locale]

The corpus's language is taken as the truth for each of its posts, although some are in another.
Unsupported languages are tested on the translated messages of installed programs, and count as
correct if they are detected as any unsupported language.
"""

import argparse
import csv
import gettext
import random
import re
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.tables import print_header, print_row
from devtools.language_vocabulary import UMSAB_DIRECTORIES
from hubbub.models.language_detection import detect_languages
from hubbub.models.language_vocabulary import LANGUAGES

UNSUPPORTED_LANGUAGES = ("uk", "be", "bg", "sr", "nl", "ca", "tr", "fa")
WORD_COUNTS = (2, 3, 5, None)
MAX_TEXTS = 870


def read_posts(data: Path, split: str) -> dict[str, list[str]]:
    posts = {}
    for lang, directory in UMSAB_DIRECTORIES.items():
        path = data / "labelled/umsab" / directory / f"{split}_text.txt"
        posts[lang] = path.read_text(encoding="utf-8").splitlines()
    russian_split = "test" if split == "test" else "train"
    path = data / f"labelled/ru/rusentitweet/rusentitweet_{russian_split}.csv"
    with path.open(encoding="utf-8") as file:
        posts["ru"] = [row["text"] for row in csv.DictReader(file)][:MAX_TEXTS]
    return {lang: posts[lang] for lang in LANGUAGES}


def read_messages(directory: Path, split: str) -> list[str]:
    messages: set[str] = set()
    for path in directory.glob("LC_MESSAGES/*.mo"):
        if not path.name.startswith("iso_"):  # lists of place names
            with path.open("rb") as file, suppress(UnicodeDecodeError):
                messages.update(vars(gettext.GNUTranslations(file))["_catalog"].values())
    prose = sorted(
        text
        for text in messages
        if 4 < len(text.split()) < 25 and not re.search(r"[%\n=_<>\[]|--", text)
    )
    validation = random.Random(0).sample(prose, min(150, len(prose)))
    remaining = sorted(set(prose).difference(validation))
    test = random.Random(0).sample(remaining, min(MAX_TEXTS, len(remaining)))
    return test if split == "test" else validation


def truncate_text(text: str, word_count: int | None) -> str:
    if word_count is None:
        return text
    words = [word for word in text.split() if re.match(r"(?!RT\b|http)[^\W\d]", word)]
    return " ".join(words[:word_count])


def measure_accuracy(lang: str, texts: list[str], word_count: int | None) -> float:
    detected = detect_languages([cut for text in texts if (cut := truncate_text(text, word_count))])
    correct = [each == lang if lang in LANGUAGES else each not in LANGUAGES for each in detected]
    return sum(correct) / len(correct)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", choices=("test", "val"), default="test")
    parser.add_argument("--locales", type=Path, default=Path("/usr/share/locale"))
    options = parser.parse_args()
    samples = read_posts(options.data, options.split)
    for lang in UNSUPPORTED_LANGUAGES:
        if messages := read_messages(options.locales / lang, options.split):
            samples[lang] = messages

    print_header("Language", "Texts", "2 words", "3 words", "5 words", "Whole", "µs per post")
    for lang, texts in samples.items():
        cells = [f"{measure_accuracy(lang, texts, count):.1%}" for count in WORD_COUNTS]
        started = time.process_time()
        detect_languages(texts)
        microseconds = (time.process_time() - started) / len(texts) * 1e6
        print_row(lang, f"{len(texts):,}", *cells, f"{microseconds:.0f}")


if __name__ == "__main__":
    main()
