"""The answers that users give for sampled texts, and the estimates that follow from them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, text

from hubbub.posts import Exclusion
from hubbub.storage.exclusions import set_exclusion
from hubbub.storage.label_samples import PendingDraw

INSERT_QUESTIONS = """
INSERT INTO label_questions AS q (keyword_id, digest, rank, sheet)
SELECT :id, *, CASE WHEN :for_sheet THEN now() END
FROM unnest(CAST(:digests AS text[]), CAST(:ranks AS bigint[]))
ON CONFLICT (keyword_id, digest)
DO UPDATE SET sheet = excluded.sheet, rank = excluded.rank WHERE :for_sheet"""

UPDATE_ANSWERS = """
UPDATE label_questions q SET answer = given.answer
FROM unnest(CAST(:digests AS text[]), CAST(:answers AS text[])) given (digest, answer)
    JOIN label_questions previous ON (previous.keyword_id, previous.digest) = (:id, given.digest)
WHERE (q.keyword_id, q.digest) = (:id, given.digest)
RETURNING q.digest, coalesce(q.answer = 'irrelevant', false) AS is_irrelevant,
    coalesce(previous.answer = 'irrelevant', false) AS was_irrelevant"""

# A row that was deleted from a sheet, or left blank above a later answer, counts as skipped.
SKIP_OMITTED = """
WITH given AS (SELECT * FROM label_questions WHERE keyword_id = :id AND digest = ANY(:digests))
UPDATE label_questions SET answer = 'skipped'
WHERE keyword_id = :id AND answer IS NULL
    AND sheet IN (SELECT sheet FROM given) AND rank < (SELECT max(rank) FROM given)"""


class MentionDigest(NamedTuple):
    platform: str
    post_id: str
    digest: str


def insert_questions(
    connection: Connection, keyword_id: int, draws: Sequence[PendingDraw], for_sheet: bool
) -> None:
    parameters = {
        "id": keyword_id,
        "digests": [draw.digest for draw in draws],
        "ranks": [draw.rank for draw in draws],
        "for_sheet": for_sheet,
    }
    connection.execute(text(INSERT_QUESTIONS), parameters)


def get_question_digests(connection: Connection, keyword_id: int) -> set[str]:
    query = text("SELECT digest FROM label_questions WHERE keyword_id = :id")
    return set(connection.scalars(query, {"id": keyword_id}))


def get_mention_digests(
    connection: Connection, keyword_id: int, post_ids: Sequence[str]
) -> list[MentionDigest]:
    """Look `post_ids` up on every platform, among included and excluded mentions."""
    query = text("""
        SELECT platform, post_id, md5(text) FROM stored_mentions
        WHERE post_id = ANY(:post_ids) AND keyword_id = :id ORDER BY platform""")
    rows = connection.execute(query, {"id": keyword_id, "post_ids": list(post_ids)})
    return [MentionDigest(*row) for row in rows]


def update_answers(
    connection: Connection, keyword_id: int, answers: Mapping[str, str | None]
) -> int:
    """Store `answers` by digest, and return how many of those texts had been drawn.

    "irrelevant" excludes every mention with that text, and replacing that answer restores them.
    """
    parameters = {"id": keyword_id, "digests": [*answers], "answers": [*answers.values()]}
    rows = connection.execute(text(UPDATE_ANSWERS), parameters).all()
    select_mentions = text("""
        SELECT platform, post_id FROM stored_mentions
        WHERE keyword_id = :id AND md5(text) = ANY(:digests)""")
    for excluded in (True, False):
        digests = [r.digest for r in rows if r.is_irrelevant == excluded != r.was_irrelevant]
        if digests:
            mentions = connection.execute(select_mentions, {"id": keyword_id, "digests": digests})
            identities = [(row.platform, row.post_id) for row in mentions]
            set_exclusion(connection, keyword_id, identities, Exclusion.IRRELEVANT, excluded)
    return len(rows)


def skip_omitted_questions(connection: Connection, keyword_id: int, digests: Sequence[str]) -> int:
    parameters = {"id": keyword_id, "digests": list(digests)}
    return connection.execute(text(SKIP_OMITTED), parameters).rowcount


def lock_labelled_keyword(connection: Connection, keyword_id: int) -> str | None:
    """Lock the keyword's estimates and return its name, or return None if it has no sample."""
    query = text("""
        SELECT name, pg_advisory_xact_lock(hashtext('hubbub estimates'), id) FROM keywords k
        WHERE id = :id AND EXISTS (SELECT FROM label_samples WHERE keyword_id = k.id)
        FOR KEY SHARE""")
    name: str | None = connection.scalar(query, {"id": keyword_id})
    return name


def replace_estimates(
    connection: Connection, keyword_id: int, rows: Sequence[Mapping[str, Any]]
) -> None:
    """Replace the keyword's rows of `sentiment_estimates`. Nothing is written if they are equal."""
    columns = ("segment", "labels", "corrected_net", "corrected_low", "corrected_high")
    keyword = {"keyword_id": keyword_id}
    select = text(f"SELECT {', '.join(columns)} FROM estimate_rows WHERE keyword_id = :keyword_id")
    stored = {tuple(row) for row in connection.execute(select, keyword)}
    if stored == {tuple(row[name] for name in columns) for row in rows}:
        return
    connection.execute(text("DELETE FROM estimate_rows WHERE keyword_id = :keyword_id"), keyword)
    if rows:
        insert = text(f"INSERT INTO estimate_rows VALUES (:keyword_id, :{', :'.join(columns)})")
        connection.execute(insert, [{**row, **keyword} for row in rows])
