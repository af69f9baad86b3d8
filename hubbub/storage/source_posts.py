"""The queries with which live sources revisit stored posts, excluded mentions included."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from sqlalchemy import text

from hubbub.storage.database import Database


def list_accounts_without_followers(
    database: Database, platform: str, max_age: timedelta, after_account_id: str, limit: int
) -> list[str]:
    query = text("""
        SELECT DISTINCT account_id FROM stored_mentions
        WHERE account_id > :after AND followers IS NULL
            AND platform = :platform AND posted_at > now() - :max_age
        ORDER BY account_id LIMIT :limit""")
    parameters = {"platform": platform, "max_age": max_age, "after": after_account_id}
    with database.transaction() as connection:
        return list(connection.scalars(query, parameters | {"limit": limit}))


def fill_followers(
    database: Database,
    platform: str,
    max_age: timedelta,
    profiles: Sequence[tuple[str, str, int | None]],
) -> None:
    """Each profile is an account id, a handle and a follower count."""
    query = text("""
        UPDATE stored_mentions m SET author = p.author, followers = p.followers
        FROM unnest(:ids, :authors, :counts) AS p (id, author, followers)
        WHERE m.account_id = p.id AND m.followers IS NULL
            AND platform = :platform AND posted_at > now() - :max_age""")
    ids, authors, counts = map(list, zip(*profiles, strict=True))
    parameters = {"ids": ids, "authors": authors, "counts": counts}
    with database.transaction() as connection:
        connection.execute(query, parameters | {"platform": platform, "max_age": max_age})


def get_post_texts(
    database: Database, platform: str, since: datetime, until: datetime
) -> dict[str, str]:
    query = text("""
        SELECT post_id, text FROM stored_mentions
        WHERE keyword_id = ANY(ARRAY(SELECT id FROM keywords))
            AND posted_at >= :since AND posted_at < :until AND platform = :platform""")
    parameters = {"platform": platform, "since": since, "until": until}
    with database.transaction() as connection:
        return {row.post_id: row.text for row in connection.execute(query, parameters)}


def iterate_numeric_post_ids(
    database: Database, platform: str, batch_size: int
) -> Iterator[list[tuple[str, datetime, bool]]]:
    """Yield each id, its time and whether release 0.1.0 may have stored it. Skips content ids."""
    query = text("""
        SELECT post_id, min(posted_at), bool_or(has_legacy_rows)
        FROM stored_mentions JOIN keywords k ON k.id = keyword_id
        WHERE post_id > :after AND platform = :platform AND post_id ~ '^[0-9]{1,19}$'
        GROUP BY post_id ORDER BY post_id LIMIT :limit""")
    parameters = {"platform": platform, "after": "", "limit": batch_size}
    while True:
        with database.transaction() as connection:
            rows = [tuple(row) for row in connection.execute(query, parameters)]
        if not rows:
            return
        yield rows
        parameters["after"] = rows[-1][0]


def save_local_ids(database: Database, server: str, post_ids: Mapping[str, str]) -> None:
    """`post_ids` is keyed by the ids that `server` uses."""
    query = text("""
        INSERT INTO mastodon_ids (server, local_id, post_id)
        SELECT :server, * FROM unnest(:local_ids, :post_ids) ON CONFLICT DO NOTHING""")
    parameters = {"server": server, "local_ids": [*post_ids], "post_ids": [*post_ids.values()]}
    with database.transaction() as connection:
        connection.execute(query, parameters)


def resolve_local_ids(database: Database, server: str, local_ids: Sequence[str]) -> list[str]:
    query = text("SELECT post_id FROM mastodon_ids WHERE server = :server AND local_id = ANY(:ids)")
    with database.transaction() as connection:
        return list(connection.scalars(query, {"server": server, "ids": list(local_ids)}))


def list_due_local_ids(database: Database, server: str, limit: int) -> list[str]:
    query = text("""
        SELECT local_id FROM mastodon_ids WHERE server = :server AND check_at <= now()
        ORDER BY check_at LIMIT :limit""")
    with database.transaction() as connection:
        return list(connection.scalars(query, {"server": server, "limit": limit}))


def postpone_checks(
    database: Database,
    server: str,
    local_ids: Sequence[str],
    min_delay: timedelta,
    max_age: timedelta,
) -> None:
    """Check each id again when its age has doubled, or never if that exceeds `max_age`."""
    query = text("""
        UPDATE mastodon_ids SET check_at = CASE WHEN now() - seen_at > :max_age / 2 THEN 'infinity'
            ELSE now() + greatest(now() - seen_at, :min_delay) END
        WHERE server = :server AND local_id = ANY(:ids)""")
    parameters = {"server": server, "ids": list(local_ids)}
    with database.transaction() as connection:
        connection.execute(query, parameters | {"min_delay": min_delay, "max_age": max_age})
