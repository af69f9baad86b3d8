"""Excludes mentions from views and totals, and restores them. Nothing here deletes a mention."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, text

from hubbub.posts import Exclusion, ExclusionReason, PostIdentity
from hubbub.storage.bulk import encode_json
from hubbub.storage.locks import lock_mentions

# The automatic causes, and the rows that are exempt from each because a user has decided.
EXEMPTIONS = {
    Exclusion.QUERY: "confirmed_relevant",
    Exclusion.PREDICTED_IRRELEVANT: "confirmed_relevant OR corrected",
}

# OFFSET 0 pins each lookup to the primary key.
UPDATE_GIVEN = """
UPDATE stored_mentions SET {assignments} WHERE ctid = ANY(ARRAY(
    SELECT m.ctid FROM json_array_elements(:identities) AS given, LATERAL (
        SELECT ctid FROM stored_mentions
        WHERE (platform, post_id, keyword_id) = (given->>0, given->>1, :keyword_id)
            AND ({condition}) OFFSET 0) m))"""


@dataclass(frozen=True)
class ExcludedMention:
    reason: ExclusionReason
    platform: str
    post_id: str
    posted_at: datetime
    author: str | None
    sentiment: str | None
    text: str
    url: str | None


@dataclass(frozen=True)
class MutedAuthor:
    author: str
    muted_at: datetime
    posts: int


def update_mentions(
    connection: Connection,
    keyword_id: int,
    identities: Sequence[PostIdentity],
    assignments: str,
    condition: str = "true",
    parameters: Mapping[str, object] | None = None,
) -> int:
    """Apply the SQL `assignments` to those of `identities` that satisfy `condition`."""
    if not identities:
        return 0
    lock_mentions(connection)
    statement = text(UPDATE_GIVEN.format(assignments=assignments, condition=condition))
    values = {"keyword_id": keyword_id, "identities": encode_json(identities), **(parameters or {})}
    return connection.execute(statement, values).rowcount


def set_exclusion(
    connection: Connection,
    keyword_id: int,
    identities: Sequence[PostIdentity],
    cause: Exclusion,
    excluded: bool = True,
) -> int:
    """Set or clear one cause of exclusion. Return the number of mentions that changed."""
    if excluded:
        assignments = f"exclusions = exclusions | {cause}"
        condition = f"exclusions & {cause} = 0 AND NOT ({EXEMPTIONS.get(cause, 'false')})"
    else:
        assignments, condition = f"exclusions = exclusions & ~{cause}", f"exclusions & {cause} > 0"
    return update_mentions(connection, keyword_id, identities, assignments, condition)


def restore_mentions(
    connection: Connection, keyword_id: int, identities: Sequence[PostIdentity]
) -> int:
    """Clear every cause, and exempt the mentions from the query and the relevance filter."""
    assignments = "exclusions = 0, confirmed_relevant = true"
    condition = f"exclusions > 0 AND exclusions < {Exclusion.INACTIVE_ACCOUNT}"
    return update_mentions(connection, keyword_id, identities, assignments, condition)


def list_excluded_mentions(
    connection: Connection, keyword: str, reason: ExclusionReason | None, limit: int, offset: int
) -> list[ExcludedMention]:
    """Return a page, newest first. `keyword` is the stored spelling."""
    query = text("""
        SELECT reason, platform, post_id, posted_at, author, sentiment, text, url
        FROM excluded_mentions WHERE keyword = :keyword AND coalesce(reason = :reason, true)
        ORDER BY posted_at DESC, post_id DESC, platform DESC LIMIT :limit OFFSET :offset""")
    parameters = {"keyword": keyword, "reason": reason, "limit": limit, "offset": offset}
    return [ExcludedMention(*row) for row in connection.execute(query, parameters)]


def count_excluded_mentions(connection: Connection, keyword: str) -> dict[ExclusionReason, int]:
    query = text("SELECT reason, count(*) FROM excluded_mentions WHERE keyword = :name GROUP BY 1")
    return {row[0]: row[1] for row in connection.execute(query, {"name": keyword})}


def find_excluded_platforms(connection: Connection, keyword: str, post_id: str) -> list[str]:
    query = text("SELECT platform FROM excluded_mentions WHERE (keyword, post_id) = (:name, :id)")
    return list(connection.scalars(query, {"name": keyword, "id": post_id}))


def set_muted(connection: Connection, keyword_id: int, author: str, muted: bool) -> bool:
    """Add or remove a muted author, for future mentions. Return whether that was a change."""
    statement = (
        "INSERT INTO muted_authors VALUES (:id, fold_author(:author)) ON CONFLICT DO NOTHING"
        if muted
        else "DELETE FROM muted_authors WHERE (keyword_id, folded_author) "
        "= (:id, fold_author(:author))"
    )
    return connection.execute(text(statement), {"id": keyword_id, "author": author}).rowcount > 0


def find_mute_changes(
    connection: Connection, keyword_id: int, author: str, muted: bool
) -> list[PostIdentity]:
    """Return the mentions whose MUTED flag has to become `muted` after `set_muted`."""
    condition = (
        f"""exclusions & {Exclusion.MUTED} = 0
            AND fold_author(:author) IN (fold_author(author), fold_author(account_id))"""
        if muted
        else f"""exclusions > 0 AND exclusions & {Exclusion.MUTED} > 0
            AND NOT is_muted(keyword_id, author, account_id)"""
    )
    query = text(
        f"SELECT platform, post_id FROM stored_mentions WHERE keyword_id = :id AND {condition}"
    )
    rows = connection.execute(query, {"id": keyword_id, "author": author})
    return [(row.platform, row.post_id) for row in rows]


def list_muted_authors(connection: Connection, keyword_id: int) -> list[MutedAuthor]:
    query = text(f"""
        SELECT folded_author, muted_at, coalesce(posts, 0) FROM muted_authors LEFT JOIN (
            SELECT folded_author, count(*) AS posts FROM stored_mentions, LATERAL (
                SELECT fold_author(author) UNION SELECT fold_author(account_id)) a (folded_author)
            WHERE keyword_id = :id AND exclusions > 0 AND exclusions & {Exclusion.MUTED} > 0
            GROUP BY 1) counts USING (folded_author)
        WHERE keyword_id = :id ORDER BY folded_author""")
    return [MutedAuthor(*row) for row in connection.execute(query, {"id": keyword_id})]
