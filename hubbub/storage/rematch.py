"""Reads a keyword's stored mentions for matching against a query, and updates their spans."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, text

from hubbub.posts import Exclusion, PostIdentity, Span
from hubbub.storage.bulk import encode_json
from hubbub.storage.database import Database
from hubbub.storage.keywords import get_keyword_id
from hubbub.storage.locks import lock_mentions

# The fields of StoredMention.
MENTION_COLUMNS = """post_id, platform, keyword_id,
    (SELECT name FROM keywords k WHERE k.id = keyword_id), revision, text, author, lang, is_repost,
    spans, exclusions, is_assigned, confirmed_relevant"""

SELECT_MENTIONS = f"""
SELECT {MENTION_COLUMNS} FROM stored_mentions WHERE keyword_id = :id AND {{condition}}"""

# The revision guards against a concurrent edit. Nested loops cost one index lookup a row.
UPDATE_SPANS = """
SET LOCAL enable_hashjoin = off;
SET LOCAL enable_mergejoin = off;
UPDATE stored_mentions m SET spans = new.spans
FROM json_to_recordset(:rows) AS new (
    post_id text, platform text, keyword_id integer, revision bigint, spans integer[])
WHERE (m.post_id, m.platform, m.keyword_id, m.revision)
    = (new.post_id, new.platform, new.keyword_id, new.revision)"""


@dataclass(slots=True)
class StoredMention:
    post_id: str
    platform: str
    keyword_id: int
    keyword: str
    revision: int
    text: str
    author: str | None
    lang: str | None
    is_repost: bool
    spans: Sequence[Span]
    exclusions: int
    is_assigned: bool
    confirmed_relevant: bool

    @property
    def identity(self) -> PostIdentity:
        return self.platform, self.post_id


def iterate_mention_pages(
    database: Database, keyword: str, page_size: int, only_excluded: bool = False
) -> Generator[list[StoredMention]]:
    """Yield all mentions from one snapshot or, with `only_excluded`, those excluded by query."""
    excluded = f"exclusions > 0 AND exclusions & {Exclusion.QUERY} > 0"
    query = text(SELECT_MENTIONS.format(condition=excluded if only_excluded else "true"))
    with database.transaction() as connection:
        parameters = {"id": get_keyword_id(connection, keyword)}
        result = connection.execute(query.execution_options(yield_per=page_size), parameters)
        for rows in result.partitions(page_size):
            yield [StoredMention(*row) for row in rows]


def update_spans(connection: Connection, mentions: Sequence[StoredMention]) -> None:
    columns = ("post_id", "platform", "keyword_id", "revision", "spans")
    rows = [{column: getattr(mention, column) for column in columns} for mention in mentions]
    if rows:
        lock_mentions(connection)
        connection.execute(text(UPDATE_SPANS), {"rows": encode_json(rows)})
