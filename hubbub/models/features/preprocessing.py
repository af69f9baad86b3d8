"""Tokenization for the trainable estimators: one pipeline of small steps per language.

Saved models depend on these pipelines, so a change to one changes their scores.
"""

import unicodedata
from collections.abc import Callable, Sequence
from functools import cache, lru_cache

import regex

from hubbub.models.features import emoticons
from hubbub.text.morphology import lemmatize_word
from hubbub.text.stop_words import get_stop_words

Tokens = list[str]
Step = Callable[[Tokens], Tokens]

URL_PATTERN = r"(?:https?://|www\.|pic\.twitter\.com/)\S*"
MENTION_PATTERN = r"(?<![\w@])@\w+(?:[.@]\w+)*"
# Chinese and Japanese have no spaces, so each of their characters is a token.
_CJK = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
WORD_PATTERN = rf"(?V1){_CJK}|[[\p{{L}}\p{{N}}]--{_CJK}][[\p{{L}}\p{{M}}\p{{N}}]--{_CJK}]*"
# The bound keeps one very long token from stalling a tokenizer.
_WHITESPACE_TOKEN = regex.compile(r"\S{1,300}")

# Words on the stop lists that express or negate sentiment.
_RETAINED_STOP_WORDS = {
    "de": "kein keine keinem keinen keiner keines nein nicht nichts ohne gegen sehr",
    "ru": "не нет ни без против нельзя никогда ничего хорошо лучше прекрасно спасибо "
    "пожалуйста важный очень слишком опять даром",
}
_SNOWBALL_NAMES = {
    "ar": "arabic", "da": "danish", "en": "english", "es": "spanish", "fi": "finnish",
    "fr": "french", "hu": "hungarian", "it": "italian", "nl": "dutch", "no": "norwegian",
    "pt": "portuguese", "ro": "romanian", "sv": "swedish",
}  # fmt: skip


class PreprocessingPipeline:
    """Lowercases a text, then applies the steps in order.

    `per_word` steps see one space-separated piece at a time. They are the expensive ones, so their
    results are cached.
    """

    def __init__(
        self, per_word: Sequence[Step], before: Sequence[Step] = (), after: Sequence[Step] = ()
    ) -> None:
        self._before, self._after = before, after
        self._process_piece = lru_cache(maxsize=2**18)(
            lambda piece: _apply_steps(per_word, [piece])
        )

    def __call__(self, text: str) -> Tokens:
        pieces = _WHITESPACE_TOKEN.findall(unicodedata.normalize("NFC", text).lower())
        pieces = _apply_steps(self._before, pieces)
        return _apply_steps(
            self._after, [token for piece in pieces for token in self._process_piece(piece)]
        )


def _apply_steps(steps: Sequence[Step], tokens: Tokens) -> Tokens:
    for step in steps:
        tokens = step(tokens)
    return tokens


def map_tokens(transform: Callable[[str], str]) -> Step:
    return lambda tokens: [transform(token) for token in tokens]


def split_tokens(tokenize: Callable[[str], Tokens]) -> Step:
    return lambda tokens: [part for token in tokens for part in tokenize(token)]


def replace_pattern(pattern: str, replacement: str) -> Step:
    compiled = regex.compile(pattern)
    return map_tokens(lambda token: compiled.sub(replacement, token))


def keep_matches(pattern: str) -> Step:
    return split_tokens(regex.compile(pattern).findall)


def drop_tokens(predicate: Callable[[str], object]) -> Step:
    return lambda tokens: [token for token in tokens if not predicate(token)]


def stem_words(stem: Callable[[str], str]) -> Step:
    return map_tokens(lambda token: stem(token) if token.isalpha() else token)


def drop_stop_words(lang: str) -> Step:
    stop_words = get_stop_words(lang).difference(_RETAINED_STOP_WORDS[lang].split())
    return drop_tokens(stop_words.__contains__)


def drop_leading_rt(tokens: Tokens) -> Tokens:
    return tokens[1:] if tokens[:1] in (["rt"], ["rt:"]) else tokens


def join_russian_negation(tokens: Tokens) -> Tokens:
    joined: Tokens = []
    for token in tokens:
        if joined and joined[-1] == "не":
            joined[-1] = f"не_{token}"
        else:
            joined.append(token)
    return joined


def _build_russian_pipeline() -> PreprocessingPipeline:
    return PreprocessingPipeline(
        per_word=[
            replace_pattern(f"{URL_PATTERN}|{MENTION_PATTERN}", " "),
            replace_pattern(r"\p{M}", ""),  # stress marks
            keep_matches(r"\p{L}+|\p{Extended_Pictographic}"),
            stem_words(lemmatize_word),
            replace_pattern("ё", "е"),
        ],
        after=[join_russian_negation, drop_stop_words("ru")],
    )


def _build_german_pipeline() -> PreprocessingPipeline:
    from nltk.stem.cistem import Cistem
    from nltk.tokenize import TweetTokenizer

    return PreprocessingPipeline(
        before=[drop_leading_rt],
        per_word=[
            replace_pattern(URL_PATTERN, " <link> "),
            replace_pattern(MENTION_PATTERN, " <mention> "),
            replace_pattern(r"\.{2,}|…", "..."),
            replace_pattern(r"#(?=\w)", " "),
            split_tokens(TweetTokenizer(match_phone_numbers=False).tokenize),
            drop_tokens(regex.compile(r"[+-]?\d+(?:[.,:/-]\d+)*").fullmatch),
            drop_stop_words("de"),
            stem_words(Cistem(case_insensitive=True).stem),
        ],
    )


def _build_default_pipeline(lang: str) -> PreprocessingPipeline:
    """Build the English pipeline, with the Snowball stemmer of `lang` if there is one."""
    steps = [
        replace_pattern(f"{URL_PATTERN}|{MENTION_PATTERN}", " "),
        map_tokens(emoticons.normalize_emoticons),
        replace_pattern(r"['’`´]", "" if lang == "en" else " "),  # "don't" is one word, "l'eau" two
        keep_matches(rf"{WORD_PATTERN}|:\)|:\("),
    ]
    if lang in _SNOWBALL_NAMES:
        from nltk.stem.snowball import SnowballStemmer

        steps.append(stem_words(SnowballStemmer(_SNOWBALL_NAMES[lang]).stem))
    return PreprocessingPipeline(steps)


_PIPELINE_BUILDERS = {"ru": _build_russian_pipeline, "de": _build_german_pipeline}


@cache
def get_pipeline(lang: str) -> PreprocessingPipeline:
    return (
        _PIPELINE_BUILDERS[lang]() if lang in _PIPELINE_BUILDERS else _build_default_pipeline(lang)
    )


def get_min_token_count(lang: str) -> int:
    """Return how often a token must occur in the training texts to become a feature."""
    return 3 if lang == "ru" else 2
