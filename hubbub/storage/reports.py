"""Aggregates mentions by keyword, period and segment."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, text

from hubbub.posts import SEGMENTS, SENTIMENTS
from hubbub.storage.database import Database
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.rollups import DAY, get_zone_granularity

type ReportRow = dict[str, Any]  # keyed by the columns of `hubbub report`
type RowKey = tuple[str, datetime | None, str]  # keyword, period and segment

MAX_EXACT_AUTHOR_ROWS = 250_000  # mentions scanned for one report
# Must match the predicate of the index mention_rows_of_some_authors.
SAMPLED_AUTHORS = "hashtext(author) & 31 = 0 AND octet_length(author) <= 200"
AUTHOR_SAMPLING_FACTOR = 32
MIN_SAMPLED_AUTHORS = 100  # for a standard error of at most 10%

AGGREGATE_TOTALS = """
SELECT name AS keyword, sums.* FROM keywords JOIN (
    SELECT keyword_id, period, coalesce(segment, 'all') AS segment,
        sum(posts)::bigint AS posts, sum(negative)::bigint AS negative,
        sum(neutral)::bigint AS neutral, sum(positive)::bigint AS positive,
        sum(posts - negative - neutral - positive)::bigint AS unscored,
        net_of(sum(negative), sum(neutral), sum(positive)) AS net,
        sum(reach)::bigint AS reach,
        net_of(sum(reach_negative), sum(reach_neutral), sum(reach_positive)) AS net_by_reach,
        sum(chance_negative)::bigint AS chance_negative,
        sum(chance_positive)::bigint AS chance_positive
    FROM (SELECT *, {period} AS period FROM {totals} t) t
    GROUP BY keyword_id, period, ROLLUP (segment)
) sums ON id = keyword_id
ORDER BY folded, period, array_position(:segments, segment)"""

# One scan: each author gets a bit for every segment in which they have posted.
COUNT_AUTHORS = """
SELECT name AS keyword, counts.* FROM keywords JOIN (
    SELECT keyword_id, period, segments, count(*) AS authors FROM (
        SELECT keyword_id, {period} AS period,
            bit_or(1 << array_position(:segments, segment_of(followers))) >> 1 AS segments
        FROM mention_rows WHERE {condition}
        GROUP BY 1, 2, hashtextextended(author, hashtext(platform))
    ) distinct_authors GROUP BY 1, 2, 3
) counts ON id = keyword_id"""


def get_report_rows(
    database: Database, mention_filter: MentionFilter, authors: bool = True
) -> list[ReportRow]:
    """Return the model's uncorrected totals, without shares or notes."""
    with database.transaction() as connection:
        set_repeatable_read(connection)
        rows = aggregate_totals(connection, mention_filter)
        if authors:
            add_author_counts(connection, mention_filter, rows, exact=False)
    return format_report_rows(rows, mention_filter)


def format_report_rows(rows: list[ReportRow], mention_filter: MentionFilter) -> list[ReportRow]:
    """Remove the internal columns in place, and convert `period` to the filter's time zone."""
    zone = ZoneInfo(mention_filter.tz)
    for row in rows:
        del row["keyword_id"], row["chance_negative"], row["chance_positive"]
        if mention_filter.by:
            row["period"] = row["period"].astimezone(zone)
        else:
            del row["period"]
    return rows


def aggregate_totals(connection: Connection, mention_filter: MentionFilter) -> list[ReportRow]:
    """Return a row for each keyword, period and segment, including segment `all`."""
    bound = mention_filter.bind(connection)
    granularity = get_zone_granularity(mention_filter.tz) if mention_filter.by else DAY
    query = AGGREGATE_TOTALS.format(
        period=mention_filter.build_period_sql("bucket"), totals=bound.build_totals_sql(granularity)
    )
    result = connection.execute(text(query), bound.parameters | {"segments": [*SEGMENTS, "all"]})
    columns = list(result.keys())
    return [dict(zip(columns, row, strict=True)) for row in result.all()]


def add_author_counts(
    connection: Connection, mention_filter: MentionFilter, rows: Sequence[ReportRow], exact: bool
) -> None:
    """Add `authors` and `authors_estimated` to `rows`.

    Distinct counts cannot be rolled up, so unless `exact` is set, keywords beyond the scan budget
    are estimated from a hash sample of authors. An estimate from too few authors is None.
    """
    post_counts: Counter[str] = Counter()
    for row in rows:
        post_counts[row["keyword"]] += row["posts"] * (row["segment"] == "all")
    # Other keywords' rows share the table's pages, which multiplies the pages to read.
    unfiltered = MentionFilter(since=mention_filter.since, until=mention_filter.until)
    dilution = count_scored_mentions(connection, unfiltered) / max(post_counts.total(), 1)
    budget = MAX_EXACT_AUTHOR_ROWS / min(max(dilution, 1), 6)
    counted: set[str] = set()
    estimated: set[str] = set()
    for keyword, post_count in reversed(post_counts.most_common()):
        budget -= post_count
        (counted if exact or budget >= 0 else estimated).add(keyword)
    keyword_ids = {row["keyword"]: row["keyword_id"] for row in rows}
    counts: Counter[RowKey] = Counter()
    for keywords, condition in ((counted, "author IS NOT NULL"), (estimated, SAMPLED_AUTHORS)):
        if ids := [keyword_ids[keyword] for keyword in keywords]:
            counts.update(_count_authors(connection, mention_filter, ids, condition))
    for row in rows:
        row["authors"] = count = counts[get_row_key(row)]
        row["authors_estimated"] = row["keyword"] in estimated
        if row["authors_estimated"]:
            estimate = min(count * AUTHOR_SAMPLING_FACTOR, row["posts"])
            row["authors"] = estimate if count >= MIN_SAMPLED_AUTHORS else None


def _count_authors(
    connection: Connection, mention_filter: MentionFilter, keyword_ids: list[int], condition: str
) -> Counter[RowKey]:
    bound = mention_filter.bind(connection)
    query = COUNT_AUTHORS.format(
        period=mention_filter.build_period_sql("posted_at"),
        condition=f"{bound.condition} AND {condition}",
    )
    parameters = bound.parameters | {"segments": [*SEGMENTS], "keyword_ids": keyword_ids}
    connection.execute(text("SET LOCAL work_mem = '64MB'"))
    counts: Counter[RowKey] = Counter()
    for row in connection.execute(text(query), parameters):
        segments = (name for bit, name in enumerate(SEGMENTS) if row.segments >> bit & 1)
        for segment in ("all", *segments):
            counts[row.keyword, row.period, segment] += row.authors
    return counts


def count_sentiments(connection: Connection, mention_filter: MentionFilter) -> Counter[str | None]:
    """Count the filter's mentions by sentiment. The key None counts the unscored ones."""
    bound = mention_filter.bind(connection)
    query = text(f"""
        SELECT sum(negative), sum(neutral), sum(positive),
            sum(posts - negative - neutral - positive)
        FROM {bound.build_totals_sql()} totals""")
    sums = connection.execute(query, bound.parameters).one()
    return Counter({key: int(n or 0) for key, n in zip((*SENTIMENTS, None), sums, strict=True)})


def count_mentions(connection: Connection, mention_filter: MentionFilter) -> int:
    return count_sentiments(connection, mention_filter).total()


def count_scored_mentions(connection: Connection, mention_filter: MentionFilter) -> int:
    counts = count_sentiments(connection, mention_filter)
    return counts.total() - counts[None]


def get_row_key(row: ReportRow) -> RowKey:
    return row["keyword"], row["period"], row["segment"]


def set_repeatable_read(connection: Connection) -> None:
    """Read one snapshot, so that rows and totals agree during concurrent writes."""
    connection.execute(text("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"))
