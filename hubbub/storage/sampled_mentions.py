"""Queries that correct volumes for the time in which a source delivered only a sample."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, text

from hubbub.coverage import CoveragePeriod
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.reports import RowKey

PLATFORM_SAMPLE_SIZE = 2000

# Each post of a sample with share s stands for 1/s posts, of which it is one.
ESTIMATE_OMITTED = """
SELECT name, period, coalesce(segment, 'all'), sum(weight), sum(weight * coalesce(followers, 0))
FROM (
    SELECT s.name, m.*, 1 / s.share - 1 AS weight
    FROM unnest(:names, :sources, :starts, :ends, :shares) AS s (name, source, starts, ends, share)
    JOIN keywords k ON k.name = s.name, LATERAL (
        SELECT {period} AS period, segment_of(followers) AS segment, followers FROM mention_rows
        WHERE {condition} AND keyword_id = k.id AND platform = s.source
            AND posted_at >= s.starts AND posted_at < s.ends OFFSET 0) m
) weighted GROUP BY name, period, ROLLUP (segment)"""


def estimate_omitted_mentions(
    connection: Connection, mention_filter: MentionFilter, periods: Sequence[CoveragePeriod]
) -> dict[RowKey, tuple[float, float]]:
    """Return the posts and the reach that the sampled `periods` omitted from each report row."""
    bound = mention_filter.bind(connection)
    query = ESTIMATE_OMITTED.format(
        period=mention_filter.build_period_sql("posted_at"), condition=bound.condition
    )
    columns = zip(*((p.keyword, p.source, p.start, p.end, p.share) for p in periods), strict=True)
    names = ("names", "sources", "starts", "ends", "shares")
    parameters = bound.parameters | dict(zip(names, map(list, columns), strict=True))
    return {
        (name, period, segment): (float(posts), float(reach))
        for name, period, segment, posts, reach in connection.execute(text(query), parameters)
    }


def get_platform_share(
    connection: Connection, keyword_id: int, platform: str, until: datetime
) -> float | None:
    """Return the platform's share of the keyword's latest mentions before `until`, if any."""
    query = text("""
        SELECT avg((platform = :platform)::integer)::float FROM (
            SELECT platform FROM mention_rows WHERE keyword_id = :id AND posted_at < :until
            ORDER BY posted_at DESC LIMIT :limit) latest""")
    parameters = {"id": keyword_id, "platform": platform, "until": until}
    share: float | None = connection.scalar(query, parameters | {"limit": PLATFORM_SAMPLE_SIZE})
    return share
