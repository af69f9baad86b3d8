"""Explains an alert from the posts that are stored now, so that deleted posts never appear."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from math import sqrt

from sqlalchemy import Connection

from hubbub.analytics.terms import TermCounts, count_terms, find_rarest_terms, rank_terms
from hubbub.storage.alerts import StoredAlert
from hubbub.storage.database import Database
from hubbub.storage.keywords import get_keyword_id
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.post_sampling import (
    PostSample,
    SampledPost,
    get_max_reach_negative_post,
    get_original_post,
    sample_posts,
)
from hubbub.storage.rankings import count_reposts
from hubbub.storage.reports import aggregate_totals, set_repeatable_read
from hubbub.storage.theme_counts import count_theme_mentions
from hubbub.storage.themes import Theme, list_themes

SAMPLE_SIZE = 750  # of the incident, and again of the reference range
REFERENCE_RANGE = timedelta(days=7)
DRIVER_COUNT = 5
TOP_POST_COUNT = 3
THEME_COUNT = 3
MIN_THEME_EXCESS_SHARE, MIN_THEME_EXCESS_POSTS = 0.15, 4
MAX_PENDING_SHARE = 0.1  # of posts that have no theme assignment yet


@dataclass(frozen=True)
class TopPost:
    platform: str
    post_id: str
    text: str
    url: str | None
    author: str | None
    followers: int | None
    reposts: int  # stored during the alert


@dataclass(frozen=True)
class Attribution:
    drivers: list[str] = field(default_factory=list)
    began_in: str | None = None
    top_posts: list[TopPost] = field(default_factory=list)
    themes: list[str] = field(default_factory=list)


def attribute_alert(database: Database, alert: StoredAlert) -> Attribution:
    # Negative posts are compared with earlier negative posts, or "awful" would be every driver.
    during = MentionFilter(
        [alert.keyword],
        alert.started_at,
        alert.ended_at,
        sentiment=None if alert.kind == "volume" else "negative",
    )
    before = replace(during, since=alert.started_at - REFERENCE_RANGE, until=alert.started_at)
    with database.transaction() as connection:
        set_repeatable_read(connection)
        reference = count_terms(sample_posts(connection, before, SAMPLE_SIZE).posts)
        if alert.kind == "reach":
            return _attribute_reach_alert(connection, during, reference)
        sample = sample_posts(connection, during, SAMPLE_SIZE)
        drivers = _find_drivers(sample, reference)
        onset = replace(during, until=alert.detected_at)
        expected_fraction = alert.expected / alert.observed
        return Attribution(
            drivers,
            _find_first_segment(connection, onset, before, expected_fraction),
            _build_top_posts(connection, during, _select_top_posts(sample, drivers)),
            _find_excess_themes(connection, during, before, expected_fraction),
        )


def _attribute_reach_alert(
    connection: Connection, during: MentionFilter, reference: TermCounts
) -> Attribution:
    post = get_max_reach_negative_post(connection, during)
    if post is None:
        return Attribution()
    handles = [f"@{post.author}"] if post.author else []
    drivers = [*handles, *find_rarest_terms(post, reference)][:DRIVER_COUNT]
    only_post = replace(during, platform=post.platform, post_id=post.post_id)
    theme_ids = count_theme_mentions(connection, only_post).by_theme
    return Attribution(
        drivers,
        post.segment,
        _build_top_posts(connection, during, [post]),
        [theme.name for theme in _list_keyword_themes(connection, during) if theme.id in theme_ids],
    )


def _list_keyword_themes(connection: Connection, during: MentionFilter) -> list[Theme]:
    return list_themes(connection, get_keyword_id(connection, during.keywords[0]))


def _find_excess_themes(
    connection: Connection, during: MentionFilter, before: MentionFilter, expected_fraction: float
) -> list[str]:
    """Return the themes that account for most of the posts above the baseline.

    Only stored assignments are read, and there is no result if too many posts have none yet.
    """
    if not (themes := _list_keyword_themes(connection, during)):
        return []
    observed, reference = (count_theme_mentions(connection, part) for part in (during, before))
    if any(c.pending_count > MAX_PENDING_SHARE * c.total_count for c in (observed, reference)):
        return []
    scale = expected_fraction * observed.total_count / max(reference.total_count, 1)
    excess = {
        theme.name: observed.by_theme[theme.id].total()
        - scale * reference.by_theme[theme.id].total()
        for theme in themes
    }
    total_excess = (1 - expected_fraction) * observed.total_count
    threshold = max(MIN_THEME_EXCESS_SHARE * total_excess, MIN_THEME_EXCESS_POSTS)
    ranked = sorted(excess, key=lambda name: -excess[name])
    return [name for name in ranked[:THEME_COUNT] if excess[name] >= threshold]


def _find_drivers(sample: PostSample, reference: TermCounts) -> list[str]:
    counts = count_terms(sample.posts)
    drivers = rank_terms(counts, reference, count=DRIVER_COUNT)
    for post in _select_top_posts(sample, [])[:1]:
        # A text counts once in the ranking, even if its reposts are much of the excess.
        repost_count = sum(other.is_repost and other.text == post.text for other in sample.posts)
        if repost_count >= len(sample.posts) / 4:
            drivers += find_rarest_terms(post, reference)
    return list(dict.fromkeys(drivers))[:DRIVER_COUNT]


def _select_top_posts(sample: PostSample, drivers: Sequence[str]) -> list[SampledPost]:
    """Return the most reposted texts, at most one for each author."""
    repost_counts = Counter(post.text for post in sample.posts if post.is_repost)
    ordered = sorted(sample.posts, key=lambda post: (not post.is_repost, post.followers or 0))
    representatives = {post.text: post for post in ordered}.values()

    def get_rank(post: SampledPost) -> tuple[int, int, int, str]:
        # Unrelated posts are also reposted during an incident, so drivers raise the weight.
        has_driver = any(driver.lower() in post.text.lower() for driver in drivers)
        weight = (repost_counts[post.text] + 1) * (4 if has_driver else 1)
        return weight, post.engagement, post.followers or 0, post.text

    by_author: dict[tuple[str, str], SampledPost] = {}
    for post in sorted(representatives, key=get_rank, reverse=True):
        by_author.setdefault((post.platform, post.author or post.post_id), post)
    return list(by_author.values())[:TOP_POST_COUNT]


def _build_top_posts(
    connection: Connection, during: MentionFilter, posts: Sequence[SampledPost]
) -> list[TopPost]:
    repost_counts = count_reposts(connection, during, [post.text for post in posts])
    top_posts = []
    for post in posts:
        original = get_original_post(connection, during, post)
        top_posts.append(
            TopPost(
                platform=original.platform,
                post_id=original.post_id,
                text=original.text,
                url=original.url,
                author=original.author,
                followers=original.followers,
                reposts=repost_counts[post.text],
            )
        )
    return top_posts


def _find_first_segment(
    connection: Connection, onset: MentionFilter, before: MentionFilter, expected_fraction: float
) -> str | None:
    """Return the segment that most exceeded its expected count between onset and detection."""
    observed, reference = (
        {
            row["segment"]: row[part.sentiment or "posts"]
            for row in aggregate_totals(connection, replace(part, reposts=False, sentiment=None))
            if row["segment"] != "all"
        }
        for part in (onset, before)
    )
    scale = expected_fraction * sum(observed.values()) / max(sum(reference.values()), 1)

    def compute_z_score(segment: str) -> float:
        expected = scale * reference.get(segment, 0)
        return float((observed[segment] - expected) / sqrt(expected + 1))

    return max(sorted(observed), key=compute_z_score, default=None)
