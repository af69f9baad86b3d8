"""The filter that selects mentions for every report, chart, list and export."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from datetime import datetime, timedelta
from typing import Any, Literal, Self

from sqlalchemy import Connection, text

from hubbub.errors import NotFoundError
from hubbub.posts import SENTIMENTS, Segment, Sentiment
from hubbub.storage.keywords import fold_name, get_keyword_id
from hubbub.storage.projects import get_project_keyword_ids
from hubbub.storage.rollups import DAY, build_rollup_sql
from hubbub.storage.themes import THEME_CONDITION, get_theme_ids

PeriodUnit = Literal["hour", "day", "week"]

# The part of a filter that the rollups can answer. Reads `MentionFilter.get_sql_parameters`.
BASE_CONDITION = """keyword_id = ANY(:keyword_ids) AND (:reposts OR NOT is_repost)
    AND posted_at >= :since AND posted_at < :until"""

# Each applies when the filter's field of that name is set.
FIELD_CONDITIONS = {
    "sentiment": "coalesce(sentiment, 'unscored') = :sentiment",
    "segment": "segment_of(followers) = :segment",
    "lang": "lang = lower(:lang)",
    "platform": "platform = :platform",
    "author": "lower(author) = lower(ltrim(:author, '@') COLLATE \"C\")",
    "emotion": "emotion = :emotion",
    "corrected": "corrected",
    "post_id": "post_id = :post_id",
}

# One mention in the columns of `totals`.
ROW_MEASURES = ", ".join(
    [
        "1 AS posts",
        *(f"CASE sentiment WHEN '{name}' THEN 1 ELSE 0 END AS {name}" for name in SENTIMENTS),
        "coalesce(followers, 0) AS reach",
        *(
            f"CASE sentiment WHEN '{name}' THEN coalesce(followers, 0) ELSE 0 END AS reach_{name}"
            for name in SENTIMENTS
        ),
        *(
            f"(1000 * coalesce(p_{name}, (sentiment = '{name}' AND NOT corrected)::integer, 0))"
            f"::integer AS chance_{name}"
            for name in ("negative", "positive")
        ),
    ]
)


@dataclass(frozen=True)
class BoundFilter:
    """A `MentionFilter` translated into SQL."""

    parameters: dict[str, Any]
    row_conditions: Sequence[str]  # those that the rollups cannot answer

    @property
    def condition(self) -> str:
        """A WHERE clause for `mention_rows`."""
        return " AND ".join([BASE_CONDITION, *self.row_conditions])

    @property
    def uses_rollups(self) -> bool:
        return self.row_conditions in ([], [FIELD_CONDITIONS["segment"]])

    def build_totals_sql(
        self, granularity: timedelta = DAY, since: str = ":since", until: str = ":until"
    ) -> str:
        """Return a subquery with the columns of `totals`; see `build_rollup_sql`."""
        if not self.row_conditions:
            return build_rollup_sql(granularity, since, until)
        if self.uses_rollups:
            rollups = build_rollup_sql(granularity, since, until)
            return f"(SELECT * FROM {rollups} rollups WHERE segment = :segment)"
        return f"""(
            SELECT keyword_id, bucket_of(posted_at) AS bucket, segment_of(followers) AS segment,
                is_repost, posted_at, {ROW_MEASURES}
            FROM mention_rows
            WHERE {self.condition} AND posted_at >= {since} AND posted_at < {until})"""


@dataclass(frozen=True)
class MentionFilter:
    """Selects mentions from `since` up to, but not including, `until`."""

    keywords: Sequence[str] = ()  # empty selects every keyword
    since: datetime | None = None
    until: datetime | None = None
    by: PeriodUnit | None = None
    tz: str = "UTC"  # an IANA name; defines where days and weeks begin
    reposts: bool = True
    _: KW_ONLY
    project: str | None = None  # `keywords`, if any, must belong to it
    search: str | None = None
    theme: str | None = None  # a theme's name, under any of the keywords
    sentiment: Sentiment | Literal["unscored"] | None = None
    segment: Segment | None = None
    lang: str | None = None
    platform: str | None = None
    author: str | None = None
    emotion: str | None = None
    corrected: bool = False  # only mentions whose sentiment a user set
    post_id: str | None = None

    def get_sql_parameters(self, connection: Connection) -> dict[str, Any]:
        """Return the parameters of `BASE_CONDITION`. Raises NotFoundError for an unknown name."""
        return {
            "keyword_ids": self._get_keyword_ids(connection),
            "since": self.since or "-infinity",
            "until": self.until or "infinity",
            "by": self.by,
            "tz": self.tz,
            "reposts": self.reposts,
        }

    def _get_keyword_ids(self, connection: Connection) -> list[int]:
        named = self._resolve_keyword_names(connection)
        if self.project is None:
            return list(named or connection.scalars(text("SELECT id FROM keywords")))
        project_ids = get_project_keyword_ids(connection, self.project)
        if outside := named.keys() - set(project_ids):
            name = named[min(outside)]
            raise NotFoundError(f"Keyword {name!r} is not in project {self.project!r}.")
        return list(named) or project_ids

    def _resolve_keyword_names(self, connection: Connection) -> dict[int, str]:
        """Map ids to `keywords` with one query. `get_keyword_id` reports an unknown name."""
        names = {fold_name(name): name for name in self.keywords}
        query = text("SELECT folded, id FROM keywords WHERE folded = ANY(:folded)")
        rows = connection.execute(query, {"folded": list(names)}) if names else ()
        ids = {row.folded: row.id for row in rows}
        return {
            ids.get(key) or get_keyword_id(connection, name): name for key, name in names.items()
        }

    def bind(self, connection: Connection) -> BoundFilter:
        parameters = self.get_sql_parameters(connection)
        fields = {name: value for name in FIELD_CONDITIONS if (value := getattr(self, name))}
        conditions = [FIELD_CONDITIONS[name] for name in fields]
        if self.search and self.search.strip():
            from hubbub.storage.search import build_search_condition  # loads NumPy and the matcher

            condition, search_parameters = build_search_condition(
                connection, parameters["keyword_ids"], self.search, self.since, self.until
            )
            conditions.append(f"({condition})")
            parameters |= search_parameters
        if self.theme is not None:
            conditions.append(THEME_CONDITION)
            parameters["theme_ids"] = get_theme_ids(
                connection, parameters["keyword_ids"], self.theme
            )
        return BoundFilter(parameters | fields, conditions)

    def intersect_range(self, since: datetime, until: datetime) -> Self:
        return replace(
            self, since=max(since, self.since or since), until=min(until, self.until or until)
        )

    def select_keyword(self, keyword: str) -> Self:
        return replace(self, keywords=[keyword])

    def narrow_search(self, search: str) -> Self:
        """Return a filter whose mentions also match `search`."""
        current = (self.search or "").strip()
        return replace(self, search=f"({current}) ({search})" if current else search)

    def build_period_sql(self, timestamp: str) -> str:
        """Return SQL for the start of the `by` period that contains the column `timestamp`."""
        return f"date_trunc(:by, {timestamp}, :tz)" if self.by else "NULL::timestamptz"
