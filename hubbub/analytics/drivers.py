"""What a range's posts are about, and who wrote them. Every count is exact."""

from dataclasses import dataclass
from typing import Literal

from hubbub.analytics.terms import URL_PATTERN, count_terms, rank_terms
from hubbub.posts import SENTIMENTS
from hubbub.storage.database import Database
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.post_sampling import DEFAULT_SAMPLE_SIZE, sample_posts
from hubbub.storage.rankings import Author, RankingOrder, rank_authors
from hubbub.storage.reports import count_sentiments, set_repeatable_read
from hubbub.storage.score_totals import count_emotions


@dataclass(frozen=True)
class Term:
    term: str  # its most frequent spelling
    kind: Literal["word", "hashtag", "link"]
    posts: int
    share: float  # of the posts with the group's sentiment
    search: str  # selects exactly the counted posts, among those with the group's sentiment


@dataclass(frozen=True)
class Topics:
    negative: list[Term]
    positive: list[Term]
    posts_read: int  # the size of the sample from which the terms were selected
    posts_total: int


@dataclass(frozen=True)
class Authors:
    authors: list[Author]
    ranked_by: RankingOrder
    complete: bool = True  # every mention was counted


@dataclass(frozen=True)
class EmotionShare:
    emotion: str
    posts: int
    share: float  # of the scored posts


def find_distinctive_terms(
    database: Database,
    mention_filter: MentionFilter,
    count: int = 10,
    sample_size: int = DEFAULT_SAMPLE_SIZE,
) -> Topics:
    """Return the terms that negative posts use more than the others, and likewise for positive."""
    from hubbub.storage.post_search import count_searches  # loads NumPy and the matcher

    with database.transaction() as connection:
        set_repeatable_read(connection)
        sample = sample_posts(connection, mention_filter, sample_size)
        totals = count_sentiments(connection, mention_filter)
        counts = {
            sentiment: count_terms(post for post in sample.posts if post.sentiment == sentiment)
            for sentiment in SENTIMENTS
        }
        ranked = []
        for sentiment in (SENTIMENTS[0], SENTIMENTS[-1]):
            others = (counts[other] for other in SENTIMENTS if other != sentiment)
            terms = rank_terms(counts[sentiment], *others, count=count)
            ranked += [(sentiment, term) for term in terms]
        searches = [mention_filter.narrow_search(_quote_term(t)).search or "" for _, t in ranked]
        match_counts = count_searches(connection, mention_filter, searches)
    groups: dict[str, list[Term]] = {"negative": [], "positive": []}
    for (sentiment, term), search, matches in zip(ranked, searches, match_counts, strict=True):
        if posts := matches[sentiment]:
            share = posts / totals[sentiment]
            groups[sentiment].append(Term(term, _get_term_kind(term), posts, share, search))
    return Topics(groups["negative"], groups["positive"], len(sample.posts), sample.population)


def _get_term_kind(term: str) -> Literal["word", "hashtag", "link"]:
    return "link" if URL_PATTERN.match(term) else "hashtag" if term.startswith("#") else "word"


def _quote_term(term: str) -> str:
    from hubbub.text.query_parser import quote_phrase

    return term if _get_term_kind(term) == "hashtag" else quote_phrase(term)


def get_top_authors(
    database: Database,
    mention_filter: MentionFilter,
    count: int = 10,
    order: RankingOrder = "reach",
) -> Authors:
    """Rank by `order`. If the source gave no such counts, the authors are ranked by posts."""
    with database.transaction() as connection:
        set_repeatable_read(connection)
        authors = rank_authors(connection, mention_filter, order, count)
    measure = "followers" if order == "reach" else order
    is_known = any(getattr(author, measure) is not None for author in authors)
    return Authors(authors, order if is_known else "posts")


def get_emotion_mix(database: Database, mention_filter: MentionFilter) -> list[EmotionShare]:
    with database.transaction() as connection:
        set_repeatable_read(connection)
        totals = count_sentiments(connection, mention_filter)
        counts = count_emotions(connection, mention_filter)
    scored = totals.total() - totals[None]
    return [EmotionShare(emotion, posts, posts / scored) for emotion, posts in counts.items()]
