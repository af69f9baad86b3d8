"""Finds the mentions that have no theme assignment yet, and stores assignments."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, text

from hubbub.storage.bulk import encode_json
from hubbub.storage.themes import SELECT_ASSIGNMENT

DAY = timedelta(hours=24)

# Adding, removing, editing or restoring a mention changes at least one of these sums, except for an
# edit that leaves the scores equal to three decimals. That waits for the day's next change.
SELECT_CHANGED_DAYS = """
SELECT bucket, posts, current.fingerprint FROM (
    SELECT bucket, sum(posts)::bigint AS posts,
        concat_ws(' ', sum(posts), sum(reach), sum(chance_negative), sum(chance_positive))
            AS fingerprint
    FROM totals_by_day WHERE keyword_id = :id GROUP BY bucket) current
LEFT JOIN theme_days d ON (d.keyword_id, d.day) = (:id, bucket)
WHERE d.fingerprint IS DISTINCT FROM current.fingerprint ORDER BY bucket DESC"""

COLUMNS = "platform, post_id, revision, posted_at, text, author, lang, is_repost, spans"
PENDING_MENTIONS = f"""
SELECT {COLUMNS} FROM mention_rows
WHERE keyword_id = :id AND posted_at >= :since AND posted_at < :until
    AND NOT EXISTS ({SELECT_ASSIGNMENT})"""


class ChangedDay(NamedTuple):
    start: datetime
    mention_count: int
    fingerprint: str


@dataclass(slots=True)
class ThemeMention:
    platform: str
    post_id: str
    revision: int
    posted_at: datetime
    text: str
    author: str | None
    lang: str | None
    is_repost: bool
    spans: list[list[int]]


def list_changed_days(connection: Connection, keyword_id: int) -> list[ChangedDay]:
    """Return the days whose mentions changed since `mark_days_assigned`, newest first."""
    rows = connection.execute(text(SELECT_CHANGED_DAYS), {"id": keyword_id})
    return [ChangedDay(*row) for row in rows]


def mark_days_assigned(connection: Connection, keyword_id: int, days: Sequence[ChangedDay]) -> None:
    """Record `days`' fingerprints, and delete the assignments of their deleted mentions."""
    statement = text("""
        INSERT INTO theme_days
        SELECT :id, * FROM unnest(CAST(:days AS timestamptz[]), CAST(:fingerprints AS text[]))
        ON CONFLICT (keyword_id, day) DO UPDATE SET fingerprint = excluded.fingerprint;
        DELETE FROM theme_assignments a
        WHERE keyword_id = :id AND posted_at >= :since AND posted_at < :until AND NOT EXISTS (
            SELECT FROM (
                SELECT platform, keyword_id FROM stored_mentions WHERE post_id = a.post_id OFFSET 0
            ) m WHERE (m.platform, m.keyword_id) = (a.platform, :id))""")
    columns = {"days": [d.start for d in days], "fingerprints": [d.fingerprint for d in days]}
    connection.execute(statement, _build_range(keyword_id, days) | columns)


def count_mentions(connection: Connection, keyword_id: int) -> int:
    query = text("SELECT coalesce(sum(posts), 0) FROM totals_by_day WHERE keyword_id = :id")
    return int(connection.scalar(query, {"id": keyword_id}))


def fetch_pending_page(
    connection: Connection,
    keyword_id: int,
    days: Sequence[ChangedDay],
    newest: datetime | None,
    size: int,
) -> list[ThemeMention]:
    """Return unassigned mentions within `days` and not after `newest`, newest first."""
    query = text(f"{PENDING_MENTIONS} AND posted_at <= :newest ORDER BY posted_at DESC LIMIT :size")
    parameters = _build_range(keyword_id, days) | {"newest": newest or "infinity", "size": size}
    return [ThemeMention(*row) for row in connection.execute(query, parameters)]


def sample_pending_mentions(
    connection: Connection, keyword_id: int, days: Sequence[ChangedDay], size: int
) -> list[ThemeMention]:
    """Return a deterministic pseudo-random sample of the unassigned mentions within `days`."""
    query = text(f"{PENDING_MENTIONS} ORDER BY hashtext(post_id), post_id, platform LIMIT :size")
    parameters = _build_range(keyword_id, days) | {"size": size}
    return [ThemeMention(*row) for row in connection.execute(query, parameters)]


def fetch_newest_mentions(connection: Connection, keyword_id: int, size: int) -> list[ThemeMention]:
    query = text(f"""
        SELECT {COLUMNS} FROM mention_rows
        WHERE keyword_id = :id ORDER BY posted_at DESC LIMIT :n""")
    return [ThemeMention(*row) for row in connection.execute(query, {"id": keyword_id, "n": size})]


def save_assignments(
    connection: Connection,
    keyword_id: int,
    mentions: Sequence[ThemeMention],
    scores: Sequence[dict[int, float]],
) -> None:
    """Store each mention's themes, given as its score by theme id."""
    statement = text("""
        INSERT INTO theme_assignments
        SELECT r, t, :id, p, i, ids, s FROM json_to_recordset(:rows)
            AS given (r bigint, t timestamptz, p text, i text, ids integer[], s real[])
        ON CONFLICT (post_id, platform, keyword_id) DO UPDATE
        SET (revision, posted_at, theme_ids, scores)
            = (excluded.revision, excluded.posted_at, excluded.theme_ids, excluded.scores)""")
    rows = [
        {"r": m.revision, "t": m.posted_at, "p": m.platform, "i": m.post_id}
        | {"ids": list(by_theme), "s": list(by_theme.values())}
        for m, by_theme in zip(mentions, scores, strict=True)
    ]
    connection.execute(statement, {"id": keyword_id, "rows": encode_json(rows)})


def reset_assignments(connection: Connection, keyword_id: int, theme_id: int | None = None) -> None:
    """Make the mentions of `theme_id`, or all of the keyword's, pending again."""
    condition = "true" if theme_id is None else ":theme = ANY(theme_ids)"
    statement = text(f"""
        DELETE FROM theme_days WHERE keyword_id = :id;
        DELETE FROM theme_assignments WHERE keyword_id = :id AND {condition}""")
    connection.execute(statement, {"id": keyword_id, "theme": theme_id})


def _build_range(keyword_id: int, days: Sequence[ChangedDay]) -> dict[str, object]:
    """`days` are newest first."""
    is_last_day = days[0].start.date() == date.max
    until = "infinity" if is_last_day else days[0].start + DAY
    return {"id": keyword_id, "since": days[-1].start, "until": until}
