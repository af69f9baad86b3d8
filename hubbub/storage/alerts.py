"""Stored alerts, the totals from which they are computed, and the webhook's queue."""

from dataclasses import asdict, dataclass, fields
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, text

from hubbub.storage.database import Database
from hubbub.storage.mention_filter import MentionFilter

DELIVERED = "sent"
MAX_PREFILTERED_POSTS = 1000  # of a keyword; beyond this the prefilter saves nothing


@dataclass(frozen=True)
class Detection:
    """The columns of an alert that are a function of the totals."""

    kind: str
    started_at: datetime
    detected_at: datetime
    ended_at: datetime
    observed: float
    expected: float


@dataclass(frozen=True)
class StoredAlert(Detection):
    id: int
    keyword: str
    withdrawn: bool
    attempts: int
    delivery: str | None


class TotalsChange(NamedTuple):
    first_bucket: datetime
    last_bucket: datetime
    notify: bool


class AlarmFloor(NamedTuple):
    """No alarm is possible while every count stays below its floor."""

    window: timedelta  # for the next three
    posts: int
    negative: int
    reach: int
    daily_posts: int


DETECTION_COLUMNS = [field.name for field in fields(Detection)]
ALERT_COLUMNS = f"""{", ".join(DETECTION_COLUMNS)},
    a.id, k.name AS keyword, withdrawn, attempts, delivery"""
SELECT_ALERTS = f"SELECT {ALERT_COLUMNS} FROM alert_rows a JOIN keywords k ON k.id = keyword_id"

POP_CHANGES = """
WITH popped AS (
    DELETE FROM changed_totals WHERE keyword_id = :id RETURNING *
), hours AS (
    SELECT notify, tstzrange(date_trunc('hour', first_bucket),
                             date_trunc('hour', last_bucket) + '1 hour') AS span FROM popped
), changed AS (
    SELECT coalesce(range_agg(span) FILTER (WHERE notify), '{}') AS live,
           coalesce(range_agg(span) FILTER (WHERE NOT notify), '{}') AS other FROM hours
), upserted AS (
    INSERT INTO live_hours AS l SELECT id, live FROM changed, keywords WHERE id = :id
    ON CONFLICT (keyword_id) DO UPDATE
    SET hours = l.hours - (SELECT other FROM changed) + excluded.hours
)
SELECT first_bucket, max(last_bucket) AS last_bucket, bool_or(notify) AS notify
FROM popped GROUP BY first_bucket ORDER BY first_bucket"""

# One string, which is many times faster to fetch than a row for each bucket.
SELECT_TRAFFIC = """
SELECT string_agg(concat_ws(' ', extract(epoch FROM bucket - :since)::bigint / 300,
                            posts, originals, scored, negative, negative_reach), ' ')
FROM (
    SELECT bucket, sum(posts::integer) AS posts,
        sum(CASE WHEN is_repost THEN 0 ELSE posts::integer END) AS originals,
        sum(CASE WHEN is_repost THEN 0 ELSE (negative + neutral + positive)::integer END) AS scored,
        sum(CASE WHEN is_repost THEN 0 ELSE negative::integer END) AS negative,
        sum(CASE WHEN segment = 'professional' THEN reach_negative::float8 ELSE 0 END)
            AS negative_reach
    FROM totals WHERE keyword_id = :id AND bucket >= :since AND bucket < :until GROUP BY bucket
) buckets"""

# SKIP LOCKED passes over a keyword that is being written or reconciled.
LOCK_SMALL_KEYWORDS = f"""
SELECT id FROM keywords k WHERE id = ANY(:ids)
    AND (SELECT sum(posts) FROM totals_by_day WHERE keyword_id = k.id) < {MAX_PREFILTERED_POSTS}
    AND NOT EXISTS (SELECT FROM label_samples WHERE keyword_id = k.id)
FOR UPDATE SKIP LOCKED"""

# A frame of hourly totals contains every window of that length that ends in its last hour.
# Live changes are left for `pop_changes`, which records their hours.
DISCARD_QUIET_CHANGES = """
DELETE FROM changed_totals WHERE NOT notify AND keyword_id IN (
    SELECT id FROM unnest(CAST(:ids AS integer[])) k (id)
    WHERE NOT EXISTS (SELECT FROM alert_rows WHERE keyword_id = k.id) AND (
        SELECT max(posts) < :posts AND max(negative) < :negative AND max(reach) < :reach
            AND max(daily_posts) < :daily_posts
        FROM (
            SELECT sum(posts) OVER short AS posts, sum(negative) OVER short AS negative,
                sum(reach_negative) OVER short AS reach, sum(posts) OVER daily AS daily_posts
            FROM totals_by_hour WHERE keyword_id = k.id
            WINDOW short AS (
                    ORDER BY bucket RANGE CAST(:window AS interval) + '59 minutes' PRECEDING),
                daily AS (ORDER BY bucket RANGE interval '24 hours' PRECEDING)) windows))"""

LEASE_DUE_ALERT = f"""
UPDATE alert_rows SET send_at = NULL, delivery = coalesce(delivery, 'not sent in time')
WHERE id IN (SELECT id FROM alert_rows WHERE send_at < now() - :max_delay FOR UPDATE SKIP LOCKED);
UPDATE alert_rows a SET send_at = now() + :lease, attempts = attempts + 1
FROM keywords k WHERE k.id = keyword_id AND a.id = (
    SELECT id FROM alert_rows
    WHERE send_at IS NOT NULL AND (send_at <= now() OR :include_delayed AND attempts = 0)
    ORDER BY started_at, id LIMIT 1 FOR UPDATE SKIP LOCKED)
RETURNING {ALERT_COLUMNS}"""


def get_changed_keyword_ids(database: Database) -> list[int]:
    """Return the keywords whose totals have changed, longest waiting first."""
    query = "SELECT keyword_id FROM changed_totals GROUP BY keyword_id ORDER BY min(changed_at)"
    with database.transaction() as connection:
        return list(connection.scalars(text(query)))


def discard_quiet_changes(database: Database, keyword_ids: list[int], floor: AlarmFloor) -> None:
    """Discard the pending changes of small, unlabelled keywords that never reached `floor`."""
    with database.transaction() as connection:
        locked = list(connection.scalars(text(LOCK_SMALL_KEYWORDS), {"ids": keyword_ids}))
        connection.execute(text(DISCARD_QUIET_CHANGES), {"ids": locked} | floor._asdict())


def lock_keyword_alerts(connection: Connection, keyword_id: int) -> str | None:
    """Lock a keyword's alerts for this transaction. Return its name, or None if it was purged."""
    query = text("""
        SET LOCAL idle_in_transaction_session_timeout = '30s';
        SELECT pg_advisory_xact_lock(hashtext('hubbub alerts'), :id);
        SELECT name FROM keywords WHERE id = :id FOR KEY SHARE""")
    name: str | None = connection.scalar(query, {"id": keyword_id})
    return name


def pop_changes(connection: Connection, keyword_id: int) -> list[TotalsChange]:
    """Call before reading the totals, so that a concurrent change stays queued."""
    return [TotalsChange(*row) for row in connection.execute(text(POP_CHANGES), {"id": keyword_id})]


def fetch_traffic(connection: Connection, keyword_id: int, since: datetime, until: datetime) -> str:
    """Return six numbers for each non-empty bucket: its index from `since`, then its counts."""
    parameters = {"id": keyword_id, "since": since, "until": until}
    return str(connection.scalar(text(SELECT_TRAFFIC), parameters) or "")


def get_overlapping_alerts(
    connection: Connection, keyword_id: int, since: datetime, until: datetime
) -> list[StoredAlert]:
    """Include withdrawn alerts. Those that were sent, or are about to be, come first."""
    query = text(f"""
        {SELECT_ALERTS} WHERE keyword_id = :id AND ended_at >= :since AND started_at <= :until
        ORDER BY attempts DESC, send_at, a.id""")
    rows = connection.execute(query, {"id": keyword_id, "since": since, "until": until})
    return [StoredAlert(*row) for row in rows]


def insert_alert(
    connection: Connection, keyword_id: int, detection: Detection, send_delay: timedelta | None
) -> None:
    """Queue the alert for delivery if `send_delay` is given and it was detected on live posts."""
    query = text(f"""
        INSERT INTO alert_rows (keyword_id, send_at, {", ".join(DETECTION_COLUMNS)})
        VALUES (:id,
            (SELECT now() + CAST(:send_delay AS interval) FROM live_hours WHERE keyword_id = :id
                AND hours @> CAST(:detected_at AS timestamptz) - interval '1 second'),
            {", ".join(f":{name}" for name in DETECTION_COLUMNS)})""")
    connection.execute(query, asdict(detection) | {"id": keyword_id, "send_delay": send_delay})


def update_alert(connection: Connection, alert: StoredAlert, detection: Detection) -> None:
    values = asdict(detection)
    if alert.withdrawn or any(getattr(alert, name) != value for name, value in values.items()):
        assignments = ", ".join(f"{name} = :{name}" for name in values)
        query = text(f"UPDATE alert_rows SET withdrawn = false, {assignments} WHERE id = :id")
        connection.execute(query, values | {"id": alert.id})


def withdraw_alerts(connection: Connection, alert_ids: list[int]) -> None:
    """Delete the alerts. Those with a delivery attempt are only marked, to prevent a resend."""
    query = text("""
        DELETE FROM alert_rows WHERE id = ANY(:ids) AND attempts = 0;
        UPDATE alert_rows SET withdrawn = true, send_at = NULL WHERE id = ANY(:ids)""")
    if alert_ids:
        connection.execute(query, {"ids": alert_ids})


def select_alerts(
    database: Database, mention_filter: MentionFilter, limit: int | None
) -> list[StoredAlert]:
    """Return the alerts that overlap the filter's time range, newest first."""
    query = text(f"""
        {SELECT_ALERTS} WHERE NOT withdrawn AND keyword_id = ANY(:keyword_ids)
            AND ended_at > :since AND started_at < :until
        ORDER BY started_at DESC, folded, kind LIMIT :limit""")
    with database.transaction() as connection:
        parameters = mention_filter.get_sql_parameters(connection) | {"limit": limit}
        return [StoredAlert(*row) for row in connection.execute(query, parameters)]


def lease_due_alert(
    database: Database, lease: timedelta, max_delay: timedelta, include_delayed: bool
) -> StoredAlert | None:
    """Return the next alert to send. If this process dies, it is due again after `lease`.

    Alerts overdue by more than `max_delay` are dropped. `include_delayed` also returns new alerts
    whose initial delay has not elapsed.
    """
    parameters = {"lease": lease, "max_delay": max_delay, "include_delayed": include_delayed}
    with database.transaction() as connection:
        row = connection.execute(text(LEASE_DUE_ALERT), parameters).first()
    return StoredAlert(*row) if row else None


def record_delivery(
    database: Database, alert_id: int, outcome: str, retry_delay: timedelta | None
) -> None:
    query = text("""
        UPDATE alert_rows SET delivery = :outcome,
            send_at = CASE WHEN NOT withdrawn THEN now() + CAST(:delay AS interval) END
        WHERE id = :id""")
    with database.transaction() as connection:
        connection.execute(query, {"id": alert_id, "outcome": outcome, "delay": retry_delay})


def is_delivery_due_within(database: Database, interval: timedelta) -> bool:
    query = text("SELECT EXISTS (SELECT FROM alert_rows WHERE send_at <= now() + :interval)")
    with database.transaction() as connection:
        return bool(connection.scalar(query, {"interval": interval}))
