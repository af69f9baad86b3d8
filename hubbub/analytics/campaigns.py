"""Detects copy-and-paste campaigns: many accounts posting nearly the same text as their own.

A sample supplies candidates. Each candidate becomes a search for the words that its posts share,
and every figure is an exact count of that search.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain, combinations
from math import ceil

from hubbub.analytics.terms import URL_PATTERN
from hubbub.posts import SENTIMENTS
from hubbub.storage.database import Database
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.post_sampling import DEFAULT_SAMPLE_SIZE, SampledPost, sample_posts
from hubbub.storage.rankings import count_copies, get_sentiments_by_mention
from hubbub.storage.reports import count_sentiments, set_repeatable_read

type WordSet = frozenset[str]

MIN_ACCOUNTS = 25
MIN_ACCOUNTS_PER_DAY = 10
MIN_SAMPLED_ACCOUNTS = 5
MIN_WORDS = 6  # unrelated users do write identical short texts
MIN_JACCARD_SIMILARITY = 0.7
MAX_CANDIDATE_CLUSTERS = 4  # for each pair of words, which keeps clustering linear
MAX_SEARCH_WORDS = 10
MAX_SEARCH_WORD_LENGTH = 30

# Links, handles and numbers are skipped: campaigns vary them to evade duplicate detection.
_WORD = re.compile(rf"{URL_PATTERN.pattern}|[@＠]\S+|(#?\b[^\W\d_]+(?:['’]\w+)?\b)")


@dataclass(frozen=True)
class Campaign:
    text: str  # its most frequent variant
    accounts: int
    posts: int
    reposts: int
    first_at: datetime
    last_at: datetime
    sentiment: str | None  # the most frequent
    search: str  # selects exactly its posts and reposts


@dataclass(frozen=True)
class Shares:
    posts: int
    negative: float | None
    neutral: float | None
    positive: float | None
    net: float | None


@dataclass(frozen=True)
class Campaigns:
    campaigns: list[Campaign]  # largest first
    with_them: Shares
    without_them: Shares  # and without their reposts
    posts_read: int  # the size of the sample in which the campaigns were found
    posts_total: int


def find_campaigns(
    database: Database, mention_filter: MentionFilter, sample_size: int = DEFAULT_SAMPLE_SIZE
) -> Campaigns:
    campaigns = []
    copied: dict[tuple[int, str, str], str | None] = {}
    with database.transaction() as connection:
        set_repeatable_read(connection)
        sample = sample_posts(connection, mention_filter, sample_size)
        totals = count_sentiments(connection, mention_filter)
        words = {post.text: _extract_words(post) for post in sample.posts}
        frequencies = Counter(chain.from_iterable(words.values()))
        for cluster in sorted(_cluster_posts(sample.posts, words), key=len, reverse=True):
            if not _is_campaign(cluster, sample.scale):
                continue
            originals = sorted(filter(_is_original, cluster), key=lambda post: post.posted_at)
            text = Counter(post.text for post in originals).most_common(1)[0][0]
            search = _build_search(words[text], [words[p.text] for p in originals], frequencies)
            matches = mention_filter.narrow_search(search)
            counts = count_copies(connection, matches)
            members = get_sentiments_by_mention(connection, matches)
            is_duplicate = len(members.keys() - copied.keys()) <= len(members) / 2
            if counts.accounts >= MIN_ACCOUNTS_PER_DAY and not is_duplicate:
                campaigns.append(Campaign(text, *counts, matches.search or ""))
                copied |= members
    return Campaigns(
        sorted(campaigns, key=lambda campaign: (-campaign.posts, campaign.text)),
        _compute_shares(totals),
        _compute_shares(totals - Counter(copied.values())),
        len(sample.posts),
        sample.population,
    )


def _extract_words(post: SampledPost) -> WordSet:
    """Exclude the keyword, which makes any two posts partly similar."""
    name = " ".join([post.text[start:end] for start, end in post.spans])
    return frozenset(_WORD.findall(post.text.lower())) - {"", *_WORD.findall(name.lower())}


def _cluster_posts(
    posts: Sequence[SampledPost], words_by_text: Mapping[str, WordSet]
) -> list[list[SampledPost]]:
    """Group similar posts. Each is compared only with clusters that share two of its rare words."""
    copies = defaultdict(list)
    for post in posts:
        if len(words := words_by_text[post.text]) >= MIN_WORDS:
            copies[words].append(post)
    counts = Counter(chain.from_iterable(words for words in copies for _ in copies[words]))
    # A word that occurs less often than the smallest campaign cannot belong to one.
    common = sorted((n, word) for word, n in counts.items() if n >= MIN_SAMPLED_ACCOUNTS)
    rarity_ranks = {word: rank for rank, (_, word) in enumerate(common)}

    clusters: dict[WordSet, list[SampledPost]] = defaultdict(list)
    centers: dict[tuple[int, int], list[WordSet]] = defaultdict(list)
    # The most frequent variant becomes the center, then the shortest, since variants add words.
    for words in sorted(copies, key=lambda key: (-len(copies[key]), len(key), copies[key][0].text)):
        ranks = sorted([rarity_ranks[word] for word in words if word in rarity_ranks])
        if len(ranks) < MIN_JACCARD_SIMILARITY * len(words):
            continue
        pairs = list(combinations(ranks[:4], 2))
        candidates = dict.fromkeys([center for pair in pairs for center in centers[pair]])
        center = next((other for other in candidates if _is_similar(words, other)), words)
        clusters[center] += copies[words]
        for pair in pairs if center is words else ():
            if len(centers[pair]) < MAX_CANDIDATE_CLUSTERS:
                centers[pair].append(words)
    return [cluster for cluster in clusters.values() if len(cluster) >= MIN_SAMPLED_ACCOUNTS]


def _is_similar(first: WordSet, second: WordSet) -> bool:
    shared = len(first & second)
    return shared >= MIN_JACCARD_SIMILARITY * (len(first) + len(second) - shared)


def _is_original(post: SampledPost) -> bool:
    return not (post.is_repost or "RT @" in post.text)


def _is_campaign(cluster: Sequence[SampledPost], scale: float) -> bool:
    """Apply the account thresholds, divided by the sample's `scale`."""
    first_posts: dict[tuple[str, str], datetime] = {}
    for post in sorted(cluster, key=lambda post: post.posted_at):
        if post.author and _is_original(post):
            first_posts.setdefault((post.platform, post.author), post.posted_at)
    timestamps = list(first_posts.values())
    daily_minimum = max(ceil(MIN_ACCOUNTS_PER_DAY / scale), MIN_SAMPLED_ACCOUNTS)
    return len(timestamps) >= max(MIN_ACCOUNTS / scale, MIN_SAMPLED_ACCOUNTS) or any(
        last - first <= timedelta(days=1)
        for first, last in zip(timestamps, timestamps[daily_minimum - 1 :], strict=False)
    )


def _build_search(center: WordSet, variants: Sequence[WordSet], frequencies: Counter[str]) -> str:
    """Select the rarest words that every variant has, and at least MIN_WORDS of the commonest."""
    counts = Counter(chain.from_iterable(variants))
    ranked = sorted(
        (word for word in center if len(word) <= MAX_SEARCH_WORD_LENGTH),
        key=lambda word: (-counts[word], frequencies[word], word),
    )
    shared_count = sum(counts[word] == len(variants) for word in ranked)
    selected = ranked[: min(max(shared_count, MIN_WORDS), MAX_SEARCH_WORDS)]
    return " ".join(word if word.startswith("#") else f'"{word}"' for word in selected)


def _compute_shares(counts: Counter[str | None]) -> Shares:
    scored = counts.total() - counts[None]
    if not scored:
        return Shares(counts.total(), None, None, None, None)
    negative, neutral, positive = (counts[sentiment] / scored for sentiment in SENTIMENTS)
    return Shares(counts.total(), negative, neutral, positive, positive - negative)
