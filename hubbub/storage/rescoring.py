"""Reads stored mentions in pages, and replaces their scores. Excluded mentions are included."""

from collections.abc import Mapping, Sequence

from sqlalchemy import text

from hubbub.polars_compat import pl
from hubbub.posts import Exclusion
from hubbub.storage.bulk import copy_rows
from hubbub.storage.database import Database
from hubbub.storage.exclusions import EXEMPTIONS
from hubbub.storage.keywords import get_keyword_id
from hubbub.storage.mention_filter import BASE_CONDITION, MentionFilter
from hubbub.storage.rematch import MENTION_COLUMNS, StoredMention

MODEL_COLUMNS = ("p_negative", "p_neutral", "p_positive", "model", "emotion")
SCORE_COLUMNS = ("sentiment", *MODEL_COLUMNS, "exclusions")
# The revision detects an edit that arrives between reading a row and writing it.
KEY_COLUMNS = ("post_id", "platform", "keyword_id", "revision")

# :models has one row per keyword in :tuned_ids, then one for all other keywords, and one column
# per entry of :languages.
STALE_MENTIONS = f"""
FROM stored_mentions
WHERE {BASE_CONDITION} AND lang = ANY(:languages)
AND model IS DISTINCT FROM (CAST(:models AS text[]))
    [coalesce(array_position(CAST(:tuned_ids AS integer[]), keyword_id), :default_row)]
    [array_position(:languages, lang)]"""

# The planner cannot estimate the number of stale rows, and might sort all of them for each page.
SELECT_PAGE = f"""
SET LOCAL enable_sort = off;
SELECT {MENTION_COLUMNS} {STALE_MENTIONS}
AND (post_id, platform, keyword_id) > (:post_id, :platform, :keyword_id)
ORDER BY post_id, platform, keyword_id LIMIT :size"""

# The timeout releases the lock on totals if this process is suspended. With hash and merge joins
# disabled, a page costs one index lookup per row regardless of the table's size.
PREPARE_UPDATE = f"""
SET LOCAL idle_in_transaction_session_timeout = '20s';
SET LOCAL enable_hashjoin = off;
SET LOCAL enable_mergejoin = off;
SET LOCAL client_min_messages = warning;
CREATE TEMP TABLE IF NOT EXISTS rescored ON COMMIT DELETE ROWS
AS SELECT {", ".join([*KEY_COLUMNS, *SCORE_COLUMNS])} FROM stored_mentions WITH NO DATA"""

UPDATE_SCORES = f"""
UPDATE stored_mentions m
SET sentiment = CASE WHEN m.corrected THEN m.sentiment ELSE new.sentiment END,
    model_sentiment = CASE WHEN m.corrected THEN new.sentiment END,
    exclusions = m.exclusions & ~{Exclusion.PREDICTED_IRRELEVANT} | CASE
        WHEN {EXEMPTIONS[Exclusion.PREDICTED_IRRELEVANT]} THEN 0 ELSE new.exclusions END,
    {", ".join(f"{name} = new.{name}" for name in MODEL_COLUMNS)}
FROM rescored new
WHERE {" AND ".join(f"m.{name} = new.{name}" for name in KEY_COLUMNS)} AND new.model IS NOT NULL"""


class StaleMentionQuery:
    """Selects the mentions in `mention_filter` whose `model` is not the expected model id."""

    def __init__(
        self,
        database: Database,
        mention_filter: MentionFilter,
        default_ids: Mapping[str, str],
        tuned_ids: Mapping[str, Mapping[str, str]],
    ) -> None:
        """`default_ids` maps languages to model ids. `tuned_ids` overrides it per keyword."""
        self._database = database
        with database.transaction() as connection:
            self._parameters = mention_filter.get_sql_parameters(connection)
            keyword_ids = [get_keyword_id(connection, name) for name in tuned_ids]
        self._parameters |= {
            "languages": list(default_ids),
            "tuned_ids": keyword_ids,
            "default_row": len(keyword_ids) + 1,
            "models": [
                [ids.get(lang, default_id) for lang, default_id in default_ids.items()]
                for ids in (*tuned_ids.values(), default_ids)
            ],
        }

    def count_rows(self) -> int:
        query = text(f"SELECT count(*) {STALE_MENTIONS}")
        with self._database.transaction() as connection:
            return int(connection.scalar(query, self._parameters))

    def fetch_page(self, after: StoredMention | None, size: int) -> list[StoredMention]:
        start = {"post_id": "", "platform": "", "keyword_id": 0}
        if after:
            start = {name: getattr(after, name) for name in start}
        with self._database.transaction() as connection:
            rows = connection.execute(text(SELECT_PAGE), self._parameters | start | {"size": size})
            return [StoredMention(*row) for row in rows.all()]


def update_scores(
    database: Database, mentions: Sequence[StoredMention], scores: pl.DataFrame
) -> int:
    """Write one row of `scores` to each mention. Return the number of mentions updated.

    A corrected sentiment is kept. A mention that was edited or deleted meanwhile is skipped.
    """
    keys = {name: [getattr(mention, name) for mention in mentions] for name in KEY_COLUMNS}
    with database.transaction() as connection:
        connection.exec_driver_sql(PREPARE_UPDATE)
        copy_rows(connection, "rescored", pl.DataFrame(keys).hstack(scores.select(SCORE_COLUMNS)))
        return connection.exec_driver_sql(UPDATE_SCORES).rowcount
