"""Counts mentions by the model that scored them and by emotion, from an hourly rollup."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, text

from hubbub.storage.mention_filter import BoundFilter, MentionFilter
from hubbub.storage.rollups import HOUR, build_aligned_range


@dataclass(frozen=True)
class ModelUsage:
    model: str  # its name, then its version
    posts: int
    first_hour: datetime
    last_hour: datetime
    classes: list[str] | None  # of a trained model


class ModelHour(NamedTuple):
    model: str
    hour: datetime
    originals: int
    negative_originals: int


def get_model_usage(
    connection: Connection, mention_filter: MentionFilter
) -> dict[str, list[ModelUsage]]:
    """Return, by keyword, the models that scored the filter's mentions, most used first."""
    bound = mention_filter.bind(connection)
    query = text(f"""
        SELECT k.name, model, posts, first_hour, last_hour, classes FROM (
            SELECT keyword_id, model, sum(posts)::bigint AS posts,
                min(bucket) AS first_hour, max(bucket) AS last_hour
            FROM {_build_score_totals_sql(bound)} totals GROUP BY keyword_id, model
        ) usage JOIN keywords k ON k.id = keyword_id
        LEFT JOIN models m ON model = m.name || ' ' || m.version
        WHERE posts > 0 ORDER BY posts DESC, model""")
    usage = defaultdict(list)
    for keyword, *values in connection.execute(query, bound.parameters):
        usage[keyword].append(ModelUsage(*values))
    return dict(usage)


def count_emotions(connection: Connection, mention_filter: MentionFilter) -> dict[str, int]:
    """Count the mentions that have a leading emotion, most frequent first."""
    bound = mention_filter.bind(connection)
    query = text(f"""
        SELECT emotion, sum(posts)::bigint FROM {_build_score_totals_sql(bound)} totals
        WHERE emotion <> '' GROUP BY emotion HAVING sum(posts) > 0 ORDER BY 2 DESC, emotion""")
    return {row[0]: row[1] for row in connection.execute(query, bound.parameters)}


def fetch_model_hours(
    connection: Connection, keyword_id: int, since: datetime, until: datetime
) -> list[ModelHour]:
    """Return hourly counts for each model, or nothing if one model scored the whole range."""
    query = text("""
        WITH hours AS (
            SELECT * FROM score_totals
            WHERE keyword_id = :id AND bucket >= :since AND bucket < :until AND originals > 0)
        SELECT model, bucket, sum(originals)::bigint, sum(negative_originals)::bigint FROM hours
        WHERE (SELECT min(model) <> max(model) FROM hours) GROUP BY model, bucket""")
    parameters = {"id": keyword_id, "since": since, "until": until}
    return [ModelHour(*row) for row in connection.execute(query, parameters)]


def _build_score_totals_sql(bound: BoundFilter) -> str:
    """Read whole hours from the rollup if it can answer the filter, and single rows otherwise."""
    rows = f"""
        SELECT keyword_id, date_bin('1 hour', posted_at, timestamptz 'epoch') AS bucket,
            model, emotion, 1 AS posts
        FROM mention_rows WHERE {bound.condition} AND model IS NOT NULL"""
    if bound.row_conditions:
        return f"({rows})"
    start, end = build_aligned_range(HOUR, ":since", ":until")
    return f"""(
        {rows} AND posted_at < {start}
        UNION ALL {rows} AND posted_at >= greatest({start}, {end})
        UNION ALL
        SELECT keyword_id, bucket, model, emotion, CASE WHEN :reposts THEN posts ELSE originals END
        FROM score_totals
        WHERE keyword_id = ANY(:keyword_ids) AND bucket >= {start} AND bucket < {end})"""
