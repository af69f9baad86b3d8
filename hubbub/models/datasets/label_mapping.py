"""Maps the labels of a file to sentiments."""

from collections.abc import Collection, Mapping
from functools import lru_cache
from unicodedata import normalize

from hubbub.errors import InvalidInputError
from hubbub.posts import SENTIMENTS

LabelMapping = Mapping[str, int]  # from a normalized label to an index into SENTIMENTS

_LABEL_ALIASES = (
    "negative neg negativ bad - very_negative негатив негативный негативная негативно "
    "отрицательный отрицательная отрицательно",
    "neutral neu neut objective нейтральный нейтральная нейтрально нейтрал",
    "positive pos positiv good + very_positive позитив позитивный позитивная позитивно "
    "положительный положительная положительно",
)
WORD_LABELS: LabelMapping = {
    word: n for n, words in enumerate(_LABEL_ALIASES) for word in words.split()
}

# Numeric labels are mapped automatically only if they are exactly the keys of one of these.
_NUMERIC_MAPPINGS: tuple[LabelMapping, ...] = (
    {"0": 0, "1": 2},
    {"-1": 0, "1": 2},
    {"0": 0, "4": 2},
    {"-1": 0, "0": 1, "1": 2},
    {"0": 0, "1": 1, "2": 2},
    {"0": 0, "2": 1, "4": 2},
    {"1": 0, "2": 1, "3": 2},
    {"-2": 0, "-1": 0, "0": 1, "1": 2, "2": 2},
    {"0": 0, "1": 0, "2": 1, "3": 2, "4": 2},
    {"1": 0, "2": 0, "3": 1, "4": 2, "5": 2},
    {"1": 0, "2": 0, "4": 2, "5": 2},
)


@lru_cache(maxsize=1024)
def normalize_label(label: str) -> str:
    """Return the canonical spelling of labels such as " Positive", "+1" or "1,0"."""
    text = "_".join(normalize("NFKC", label).casefold().split()).removesuffix(".")
    text = text.removeprefix("__label__").removeprefix("'").replace("−", "-")
    try:
        return f"{float(text.replace(',', '.')) + 0:g}"
    except ValueError:
        return text


def is_number(label: str) -> bool:
    return label.lstrip("-").replace(".", "", 1).isdecimal()


def find_numeric_mapping(numbers: Collection[str]) -> LabelMapping | None:
    return next((mapping for mapping in _NUMERIC_MAPPINGS if mapping.keys() == set(numbers)), None)


def parse_label_mapping(text: str) -> LabelMapping:
    """Parse a mapping such as "1=negative,2=positive"."""
    mapping = {}
    for item in text.split(","):
        label, _, sentiment = item.rpartition("=")
        if not label.strip() or normalize_label(sentiment) not in WORD_LABELS:
            raise InvalidInputError(
                f"Invalid item {item!r} in `labels`. Use the form 1=negative,2=neutral,3=positive."
            )
        mapping[normalize_label(label)] = WORD_LABELS[normalize_label(sentiment)]
    return mapping


def format_label_mapping(mapping: LabelMapping) -> str:
    return ",".join(f"{label}={SENTIMENTS[n]}" for label, n in mapping.items())
