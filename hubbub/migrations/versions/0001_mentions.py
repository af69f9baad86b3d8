"""Keywords, mentions, their totals, and the three public views."""

from alembic import op

revision = "0001"
down_revision = None

TABLES = """
CREATE TABLE keywords (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    folded text NOT NULL UNIQUE,  -- the name without case: "dune" and "Dune" are one keyword
    query text,
    tracked boolean NOT NULL DEFAULT false
);

-- keyword_id has no foreign key, which would cost a look-up a row. Writers lock the keyword.
CREATE TABLE mention_rows (
    posted_at timestamptz NOT NULL,
    followers bigint,
    revision bigint NOT NULL,
    keyword_id integer NOT NULL,
    p_negative real,
    p_neutral real,
    p_positive real,
    is_repost boolean NOT NULL,
    corrected boolean NOT NULL DEFAULT false,  -- a user set the sentiment
    platform text COLLATE "C" NOT NULL,
    post_id text COLLATE "C" NOT NULL,
    repost_of text COLLATE "C",
    author text COLLATE "C",
    account_id text COLLATE "C",
    lang text,
    sentiment text,
    model text,
    spans integer[] NOT NULL,  -- {{start,end},...}: the characters of text masked for scoring
    url text,
    text text NOT NULL,
    PRIMARY KEY (post_id, platform, keyword_id)
);
CREATE INDEX mention_rows_by_time ON mention_rows (keyword_id, posted_at);
CREATE INDEX mention_rows_by_account ON mention_rows (account_id) WHERE account_id IS NOT NULL;

-- Five minutes is fine enough for alerts, and divides every time zone's hours and days.
-- The free space lets a count be updated without touching the index.
CREATE TABLE totals (
    keyword_id integer NOT NULL,
    bucket timestamptz NOT NULL,
    segment text COLLATE "C" NOT NULL,
    is_repost boolean NOT NULL,
    posts bigint NOT NULL,
    negative bigint NOT NULL,
    neutral bigint NOT NULL,
    positive bigint NOT NULL,
    reach bigint NOT NULL,
    reach_negative bigint NOT NULL,
    reach_neutral bigint NOT NULL,
    reach_positive bigint NOT NULL,
    chance_negative bigint NOT NULL,  -- the model's probabilities summed, in thousandths
    chance_positive bigint NOT NULL,
    PRIMARY KEY (keyword_id, bucket, segment, is_repost)
) WITH (fillfactor = 80);
-- The same sums in coarser steps, so that a report over months reads thousands of rows.
CREATE TABLE totals_by_hour (LIKE totals INCLUDING INDEXES) WITH (fillfactor = 80);
CREATE TABLE totals_by_day (LIKE totals INCLUDING INDEXES) WITH (fillfactor = 80);

-- Versions of a post that must not be stored again. Null keyword_ids means every keyword.
CREATE TABLE removed_posts (
    platform text COLLATE "C" NOT NULL,
    post_id text COLLATE "C" NOT NULL,
    before_revision bigint NOT NULL,
    keyword_ids integer[],
    PRIMARY KEY (post_id, platform, before_revision)
);

CREATE TABLE removed_accounts (
    platform text COLLATE "C" NOT NULL,
    account_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (account_id, platform)
);

CREATE TABLE set_aside (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    origin text NOT NULL UNIQUE,  -- topic, partition, offset and time
    reason text NOT NULL,
    record bytea NOT NULL,
    set_aside_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE workers (
    host text NOT NULL,
    pid integer NOT NULL,
    mentions bigint NOT NULL,
    progressed_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (host, pid)
);

CREATE FUNCTION segment_of(followers bigint) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN followers IS NULL THEN 'unknown'
    WHEN followers < 500 THEN 'regular'
    WHEN followers <= 5000 THEN 'opinion_leader'
    ELSE 'professional'
END;

CREATE FUNCTION bucket_of(moment timestamptz) RETURNS timestamptz
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN date_bin('5 minutes', moment, timestamptz 'epoch');

CREATE FUNCTION net_of(negative numeric, neutral numeric, positive numeric)
RETURNS double precision LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (positive - negative)::float8 / nullif(negative + neutral + positive, 0)::float8;

CREATE FUNCTION link_of(platform text, post_id text, url text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN coalesce(url, CASE
    WHEN platform = 'x' AND post_id ~ '^[0-9]+$' THEN 'https://x.com/i/status/' || post_id
END);
"""

LEVELS = {"totals": "5 minutes", "totals_by_hour": "1 hour", "totals_by_day": "24 hours"}

# What one mention adds to each column of totals.
MEASURES = {
    "posts": "1",
    **{
        s: f"CASE sentiment WHEN '{s}' THEN 1 ELSE 0 END"
        for s in ("negative", "neutral", "positive")
    },
    "reach": "coalesce(followers, 0)",
    **{
        f"reach_{s}": f"CASE sentiment WHEN '{s}' THEN coalesce(followers, 0) ELSE 0 END"
        for s in ("negative", "neutral", "positive")
    },
    **{
        f"chance_{s}": f"(1000 * coalesce(p_{s}, "
        f"CASE WHEN sentiment = '{s}' AND NOT corrected THEN 1 ELSE 0 END))::integer"
        for s in ("negative", "positive")
    },
}


def _as_totals(rows: str, sign: str = "") -> str:
    measures = ", ".join(f"{sign}{value} AS {name}" for name, value in MEASURES.items())
    return f"""
        SELECT keyword_id, posted_at, bucket_of(posted_at) AS bucket,
               segment_of(followers) AS segment, is_repost, {measures}
        FROM {rows}"""


def _add_to_totals(changes: str) -> str:
    sums = ", ".join(f"sum({m})::bigint AS {m}" for m in MEASURES)
    upserts = ", ".join(
        f"""add_to_{table} AS (
            INSERT INTO {table} AS t
            SELECT keyword_id, {_bin(span, "bucket")}, segment, is_repost, {sums}
            FROM summed GROUP BY 1, 2, 3, 4
            ON CONFLICT (keyword_id, bucket, segment, is_repost)
            DO UPDATE SET {", ".join(f"{m} = t.{m} + excluded.{m}" for m in MEASURES)})"""
        for table, span in LEVELS.items()
    )
    return f"""
        WITH summed AS (
            SELECT keyword_id, bucket, segment, is_repost, {sums}
            FROM ({changes}) changes GROUP BY 1, 2, 3, 4),
        {upserts}
        SELECT INTO done true;"""


def _bin(span: str, moment: str) -> str:
    return f"date_bin('{span}', {moment}, timestamptz 'epoch')"


DROP_EMPTY_TOTALS = "".join(
    f"""DELETE FROM {table} WHERE posts = 0
        AND (keyword_id, bucket) IN (SELECT keyword_id, {_bin(span, "posted_at")} FROM old_rows);"""
    for table, span in LEVELS.items()
)
ADDED, TAKEN = _as_totals("new_rows"), _as_totals("old_rows", "-")

# One lock orders all writers. An insert takes it after adding its rows, so inserts overlap for
# most of their work. An update or delete takes it before touching a row. Whoever holds it thus
# never waits for another writer's row, and sees everything that earlier holders committed.
TRIGGERS = f"""
CREATE FUNCTION lock_totals() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(TG_RELID::bigint);
    RETURN NULL;
END $$;

CREATE FUNCTION keep_totals() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE done boolean;
BEGIN
    IF TG_OP = 'TRUNCATE' THEN
        {" ".join(f"DELETE FROM {table};" for table in LEVELS)}
    ELSIF TG_OP = 'INSERT' THEN
        PERFORM pg_advisory_xact_lock(TG_RELID::bigint);
        {_add_to_totals(ADDED)}
    ELSIF EXISTS (SELECT FROM old_rows) THEN
        IF TG_OP = 'UPDATE' THEN
            {_add_to_totals(f"{ADDED} UNION ALL {TAKEN}")}
        ELSE
            {_add_to_totals(TAKEN)}
        END IF;
        {DROP_EMPTY_TOTALS}
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER before_change BEFORE UPDATE OR DELETE ON mention_rows
    EXECUTE FUNCTION lock_totals();
CREATE TRIGGER after_insert AFTER INSERT ON mention_rows
    REFERENCING NEW TABLE AS new_rows EXECUTE FUNCTION keep_totals();
CREATE TRIGGER after_update AFTER UPDATE ON mention_rows
    REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows EXECUTE FUNCTION keep_totals();
CREATE TRIGGER after_delete AFTER DELETE ON mention_rows
    REFERENCING OLD TABLE AS old_rows EXECUTE FUNCTION keep_totals();
CREATE TRIGGER after_truncate AFTER TRUNCATE ON mention_rows EXECUTE FUNCTION keep_totals();
"""

SUMS = """
    sum(posts)::bigint AS posts,
    sum(negative)::bigint AS negative,
    sum(neutral)::bigint AS neutral,
    sum(positive)::bigint AS positive,
    (sum(posts) - sum(negative) - sum(neutral) - sum(positive))::bigint AS unscored,
    net_of(sum(negative), sum(neutral), sum(positive)) AS net,
    sum(reach)::bigint AS reach"""

VIEWS = f"""
-- Each mention in the shape of totals, for periods that begin or end inside a bucket.
CREATE VIEW single_totals AS {_as_totals("mention_rows")};

CREATE VIEW mentions AS
SELECT k.name AS keyword, platform, post_id, posted_at, author, followers,
       segment_of(followers) AS segment, lang, text, link_of(platform, post_id, url) AS url,
       is_repost, sentiment, p_negative, p_neutral, p_positive, model
FROM mention_rows JOIN keywords k ON k.id = keyword_id;

CREATE VIEW sentiment_by_segment AS
SELECT k.name AS keyword, segment, {SUMS}
FROM totals_by_day JOIN keywords k ON k.id = keyword_id
GROUP BY k.name, segment;

CREATE VIEW sentiment_hourly AS
SELECT k.name AS keyword, segment, {SUMS}, bucket AS hour
FROM totals_by_hour JOIN keywords k ON k.id = keyword_id
GROUP BY k.name, segment, hour;
"""

SHARED_COMMENTS = {
    "keyword": "The tracked name.",
    "segment": "regular: under 500 followers; opinion_leader: 500 to 5,000; "
    "professional: above 5,000; unknown: the source gave no count.",
}
TOTAL_COMMENTS = SHARED_COMMENTS | {
    "posts": "Mentions, reposts included.",
    "negative": "Mentions labelled negative.",
    "neutral": "Mentions labelled neutral.",
    "positive": "Mentions labelled positive.",
    "unscored": "Mentions in a language that the model does not cover.",
    "net": "(positive - negative) / scored mentions, from -1 to 1. Null if none was scored.",
    "reach": "The sum of followers over mentions.",
}
COMMENTS = {
    "sentiment_by_segment": TOTAL_COMMENTS,
    "sentiment_hourly": TOTAL_COMMENTS | {"hour": "The start of the hour, in UTC."},
    "mentions": SHARED_COMMENTS
    | {
        "platform": "x, bluesky or mastodon.",
        "post_id": "The id on the platform. An edited post keeps its first id.",
        "posted_at": "When the post was written.",
        "author": "The handle of the author or, for a repost, of the reposter.",
        "followers": "Followers of the author when the post was first seen. Null if unknown.",
        "lang": "The language that the source gave, or else the one detected.",
        "text": "What the author wrote; for a repost, the full text of the original.",
        "url": "A link to the post.",
        "is_repost": "Whether this is a repost.",
        "sentiment": "negative, neutral or positive. Null if the model lacks the language.",
        "p_negative": "The probability of negative, according to the model.",
        "p_neutral": "The probability of neutral, according to the model.",
        "p_positive": "The probability of positive, according to the model.",
        "model": "The name of the model that scored the post, then its version.",
    },
}


def upgrade() -> None:
    connection = op.get_bind()
    for statements in (TABLES, TRIGGERS, VIEWS):
        connection.exec_driver_sql(statements)
    for view, comments in COMMENTS.items():
        for column, comment in comments.items():
            connection.exec_driver_sql(f"COMMENT ON COLUMN {view}.{column} IS %s", (comment,))
