"""Posts labelled for six emotions."""

from collections.abc import Iterator
from pathlib import Path

from hubbub.posts import EMOTIONS
from training.corpora.rows import UNKNOWN, Row, Split, clean_text, read_csv, read_lines, read_tsv

_BRIGHTER_LANGUAGES = {
    "eng": "en",
    "deu": "de",
    "rus": "ru",
    "esp": "es",
    "ptbr": "pt",
    "ary": "ar",
    "arq": "ar",
}
_BRIGHTER_DIRECTORIES: dict[Split, str] = {"train": "train", "validation": "dev", "test": "test"}


def read_emotion_corpora(directory: Path) -> Iterator[Row]:
    for split, name in _BRIGHTER_DIRECTORIES.items():
        for path in sorted((directory / "brighter" / name).iterdir()):
            corpus, lang = f"brighter-{path.stem}", _BRIGHTER_LANGUAGES[path.stem]
            for row in read_csv(path):
                emotions = tuple(int(row.get(emotion) or UNKNOWN) for emotion in EMOTIONS)
                yield Row(corpus, split, lang, clean_text(row["text"]), emotions=emotions)

    names = read_lines(directory / "en/goemotions/labels.txt")
    for text, indexes, _ in read_tsv(directory / "en/goemotions/train.tsv"):
        present = {names[int(index)] for index in indexes.split(",")}
        emotions = tuple(int(emotion in present) for emotion in EMOTIONS)
        text = clean_text(text).replace("[NAME]", "@user")
        yield Row("goemotions", "train", "en", text, emotions=emotions)
