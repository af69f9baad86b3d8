"""Ranks the words, hashtags and links that distinguish one group of posts from another."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache
from math import log

import regex

from hubbub.storage.post_sampling import SampledPost
from hubbub.text.morphology import lemmatize_word
from hubbub.text.stop_words import STOP_WORD_LANGUAGES, get_stop_words

URL_PATTERN = re.compile(r"(?:https?://|www\.)[^\s<>\"]+", re.IGNORECASE)
_HANDLE = re.compile(r"@\w[\w.@-]*")
_WORD = regex.compile(r"#\w+|\p{L}[\p{L}\p{M}\p{N}]*(?:'\p{L}+)?")
MAX_TERM_LENGTH = 200
MIN_TEXT_COUNT = 3
MIN_LIFT = 1.5
# Three standard deviations, squared. Among thousands of terms, two often occur by chance.
MIN_LOG_LIKELIHOOD_RATIO = 9


class TermCounts:
    """The number of distinct texts that contain each lemma. Reposts therefore count once."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._terms = [_extract_terms(text) for text in dict.fromkeys(texts)]
        self.text_counts = Counter(lemma for terms in self._terms for lemma in terms)

    def __len__(self) -> int:
        return len(self._terms)

    def get_spelling(self, lemma: str) -> str:
        """Return the most frequent spelling of `lemma`."""
        spellings = Counter(terms[lemma] for terms in self._terms if lemma in terms)
        return spellings.most_common(1)[0][0]


def count_terms(posts: Iterable[SampledPost]) -> TermCounts:
    """Count without the keyword itself, which every post contains."""
    return TermCounts(_mask_keyword(post) for post in posts)


def rank_terms(group: TermCounts, *others: TermCounts, count: int) -> list[str]:
    """Rank by Dunning's log-likelihood ratio against `others`, or by frequency if all are empty."""
    other_size = sum(map(len, others))
    scores: dict[str, float] = {}
    for lemma, group_count in group.text_counts.items():
        if group_count < MIN_TEXT_COUNT:
            continue
        other_count = sum(other.text_counts[lemma] for other in others)
        if not other_size:
            scores[lemma] = group_count
        elif group_count * other_size > MIN_LIFT * other_count * len(group):
            score = _compute_log_likelihood_ratio(group_count, len(group), other_count, other_size)
            if score >= MIN_LOG_LIKELIHOOD_RATIO:
                scores[lemma] = score
    ranked = sorted(scores, key=lambda lemma: (-scores[lemma], lemma))
    return [group.get_spelling(lemma) for lemma in ranked[:count]]


def find_rarest_terms(post: SampledPost, reference: TermCounts) -> list[str]:
    """Return the terms of `post`, those that are least frequent in `reference` first."""
    terms = _extract_terms(_mask_keyword(post))
    return [terms[lemma] for lemma in sorted(terms, key=reference.text_counts.__getitem__)]


def _mask_keyword(post: SampledPost) -> str:
    from hubbub.text.masking import mask_spans  # loads the matcher, which a report does not need

    return mask_spans(post.text, post.spans)


def _extract_terms(text: str) -> dict[str, str]:
    """Map each lemma in `text` to its spelling there."""
    return dict([pair for chunk in text.split() for pair in _extract_chunk_terms(chunk)])


@lru_cache(maxsize=100_000)
def _extract_chunk_terms(chunk: str) -> tuple[tuple[str, str], ...]:
    links = [link.rstrip(".,;:!?)]'") for link in URL_PATTERN.findall(chunk) if "…" not in link]
    rest = _HANDLE.sub(" ", URL_PATTERN.sub(" ", chunk)).lower().replace("’", "'")
    tokens = [
        token for token in (*links, *_WORD.findall(rest)) if 2 < len(token) <= MAX_TERM_LENGTH
    ]
    pairs = ((lemmatize_word(token), token) for token in tokens)
    return tuple(pair for pair in pairs if _load_stop_words().isdisjoint(pair))


@cache
def _load_stop_words() -> frozenset[str]:
    # General English lists contain topical words such as "problem" and "ending".
    other_languages = [get_stop_words(lang) for lang in STOP_WORD_LANGUAGES if lang != "en"]
    return frozenset(_ENGLISH_STOP_WORDS.split()).union(*other_languages)


_ENGLISH_STOP_WORDS = """
about after again all also and any are aren't because been before being both but can can't could
couldn't did didn't does doesn't don't dont each even ever for from get gets got had has hasn't have
haven't her here here's him his how i'd i'll i'm i've into isn't it's its just let's more most much
not now off one only other our out over really she should some still such than that that's the their
them then there there's these they they're this those too very via was wasn't we're we've were what
what's when where which while who why will with won't would wouldn't yet you you're you've your
"""


def _compute_log_likelihood_ratio(
    count: int, size: int, other_count: int, other_size: int
) -> float:
    def compute_log_likelihood(hits: int, trials: int) -> float:
        return sum(part * log(part / trials) for part in (hits, trials - hits) if part)

    separate = compute_log_likelihood(count, size) + compute_log_likelihood(other_count, other_size)
    return 2 * (separate - compute_log_likelihood(count + other_count, size + other_size))
