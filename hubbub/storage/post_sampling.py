"""Reads a bounded sample of posts, from which analytics selects candidates for exact counting."""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, text

from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.rollups import HOUR, build_rollup_sql

DEFAULT_SAMPLE_SIZE = 3000  # small enough for an interactive page


class SampledPost(NamedTuple):
    platform: str
    post_id: str
    posted_at: datetime
    author: str | None
    followers: int | None
    segment: str
    sentiment: str | None
    is_repost: bool
    repost_of: str | None
    text: str
    url: str | None
    spans: list[list[int]]
    likes: int | None
    reposts: int | None
    replies: int | None

    @property
    def engagement(self) -> int:
        return sum(filter(None, (self.likes, self.reposts, self.replies)))


class PostSample(NamedTuple):
    posts: list[SampledPost]
    population: int  # the number of mentions from which they were sampled

    @property
    def scale(self) -> float:
        return self.population / max(len(self.posts), 1)


COMPUTED_COLUMNS = {"segment": "segment_of(followers)", "url": "link_of(platform, post_id, url)"}
POST_COLUMNS = ", ".join(
    f"{COMPUTED_COLUMNS.get(name, name)} AS {name}" for name in SampledPost._fields
)

# Stratified by hour. Each hour is read from a pseudorandom offset, because scheduled posts cluster
# at its start. A busy hour is split into five-minute strata, so that a short burst is not missed.
STRATIFIED_SAMPLE = f"""
WITH hours AS MATERIALIZED (
    SELECT keyword_id, date_bin('1 hour', bucket, 'epoch') AS hour,
        sum({{measure}}::integer) AS posts
    FROM {build_rollup_sql(HOUR)} t GROUP BY 1, 2
), strata AS (
    SELECT keyword_id, hour AS start, 3600 AS seconds, posts FROM hours
    WHERE posts * :size < 6 * :population
    UNION ALL
    SELECT keyword_id, bucket, 300, buckets.posts FROM hours, LATERAL (
        SELECT bucket, sum({{measure}}::integer) AS posts FROM totals
        WHERE keyword_id = hours.keyword_id AND (:reposts OR NOT is_repost)
            AND bucket >= greatest(hour, bucket_of(:since))
            AND bucket < least(hour + '1 hour', :until) GROUP BY bucket) buckets
    WHERE hours.posts * :size >= 6 * :population
), running AS (
    SELECT *, sum(posts) OVER (ORDER BY start, keyword_id)::bigint AS cumulative FROM strata
), probes AS (
    SELECT keyword_id AS id, start, start + seconds * interval '1 second' AS finish,
        cumulative * :size / :population - (cumulative - posts) * :size / :population AS quota,
        start + abs(timestamp_hash(start::timestamp) % seconds) * interval '1 second' AS pivot
    FROM running
)
SELECT sampled.* FROM probes, LATERAL (
    (SELECT {POST_COLUMNS} FROM mention_rows WHERE keyword_id = probes.id AND {{condition}}
        AND posted_at >= greatest(pivot, :since)
        AND posted_at < least(finish, :until) ORDER BY posted_at)
    UNION ALL
    (SELECT {POST_COLUMNS} FROM mention_rows WHERE keyword_id = probes.id AND {{condition}}
        AND posted_at >= greatest(start, :since)
        AND posted_at < least(pivot, :until) ORDER BY posted_at)
    LIMIT quota
) sampled WHERE quota > 0"""


def sample_posts(connection: Connection, mention_filter: MentionFilter, size: int) -> PostSample:
    """Return every mention that the filter selects or, if there are more, about `size` of them."""
    bound = mention_filter.bind(connection)
    # The rollups count each sentiment, so that condition alone needs no scan.
    measure = mention_filter.sentiment if mention_filter.sentiment == "negative" else None
    counted = replace(mention_filter, sentiment=None).bind(connection) if measure else bound
    totals = f"SELECT coalesce(sum({measure or 'posts'}), 0) FROM {counted.build_totals_sql()} t"
    population = int(connection.scalar(text(totals), counted.parameters))

    query = f"SELECT {POST_COLUMNS} FROM mention_rows WHERE {bound.condition}"
    if population > size and counted.row_conditions:
        query += " ORDER BY hashtext(post_id) LIMIT :size"
    elif population > size:
        condition = " AND ".join(["(:reposts OR NOT is_repost)", *bound.row_conditions])
        query = STRATIFIED_SAMPLE.format(measure=measure or "posts", condition=condition)
    parameters = bound.parameters | {"size": size, "population": population}
    posts = [SampledPost(*row) for row in connection.execute(text(query), parameters)]
    return PostSample(posts, population if population > size else len(posts))


def get_max_reach_negative_post(
    connection: Connection, mention_filter: MentionFilter
) -> SampledPost | None:
    """Return the negative post with the most followers, among professional accounts."""
    bound = mention_filter.bind(connection)
    query = text(f"""
        SELECT {POST_COLUMNS} FROM mention_rows
        WHERE {bound.condition} AND sentiment = 'negative' AND followers > 5000
        ORDER BY followers DESC, post_id LIMIT 1""")
    row = connection.execute(query, bound.parameters).first()
    return SampledPost(*row) if row else None


def get_original_post(
    connection: Connection, mention_filter: MentionFilter, post: SampledPost
) -> SampledPost:
    """Return the post that `post` reposts if that is stored, and otherwise `post`."""
    query = text(f"""
        SELECT {POST_COLUMNS} FROM mention_rows
        WHERE post_id = :repost_of AND platform = :platform AND keyword_id = ANY(:keyword_ids)
            AND NOT is_repost""")
    parameters = mention_filter.get_sql_parameters(connection)
    parameters |= {"repost_of": post.repost_of, "platform": post.platform}
    row = connection.execute(query, parameters).first()
    return SampledPost(*row) if row else post
