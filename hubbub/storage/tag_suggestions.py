"""The unmatched hashtags and handles that replays have seen, kept for the keyword editor."""

from collections.abc import Sequence

from sqlalchemy import text

from hubbub.storage.bulk import encode_json
from hubbub.storage.database import Database
from hubbub.storage.keywords import fold_name


def save_tag_suggestions(database: Database, suggestions: Sequence[tuple[str, str, int]]) -> None:
    """Store (keyword, tag, post count) rows. The highest count wins, so a rerun adds nothing."""
    statement = text("""
        INSERT INTO tag_suggestions AS s
        SELECT k.id, given.folded, tag, post_count
        FROM json_to_recordset(:rows)
            AS given (keyword text, folded text, tag text, post_count bigint)
        JOIN keywords k ON k.folded = given.keyword ORDER BY 1, 2 FOR KEY SHARE OF k
        ON CONFLICT (keyword_id, folded) DO UPDATE
        SET post_count = greatest(s.post_count, excluded.post_count)""")
    rows = [
        {"keyword": fold_name(keyword), "folded": tag.casefold(), "tag": tag, "post_count": count}
        for keyword, tag, count in suggestions
    ]
    with database.transaction() as connection:
        connection.execute(statement, {"rows": encode_json(rows)})


def get_tag_counts(database: Database, keyword: str) -> dict[str, int]:
    query = text("""
        SELECT tag, post_count FROM tag_suggestions JOIN keywords k ON k.id = keyword_id
        WHERE k.folded = :keyword ORDER BY post_count DESC, tag LIMIT 1000""")
    with database.transaction() as connection:
        rows = connection.execute(query, {"keyword": fold_name(keyword)})
        return {row.tag: row.post_count for row in rows}
