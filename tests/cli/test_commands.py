import csv
import io
import json
from importlib.metadata import version

import pytest

from devtools.archives import generate_tweets, write_lines
from devtools.kafka_broker import find_free_port
from devtools.support import (
    assert_totals_match_rows,
    build_post,
    execute_sql,
    store_labeled_posts,
    wait_until,
)

TABLE = """id,date,user,followers,text
1,2026-03-06 12:00,a,499,I love Nimbus
2,2026-03-06 12:00,b,500,nimbus was awful
3,2026-03-06 12:00,c,5000,NIMBUS!
4,2026-03-06 12:00,d,5001,Going to see Nimbus
5,2026-03-06 12:00,e,,Nimbus again
6,2026-03-06 12:00,f,1,Cumulonimbus clouds
7,not a date,g,1,Nimbus
"""


def test_replay_counts_segments_and_changes_nothing_the_second_time(hubbub, tmp_path):
    (path := tmp_path / "posts.csv").write_text(TABLE)
    stderr = hubbub("replay", path, "--keyword", "Nimbus").stderr
    assert "6 read, 5 matched, 5 new, 0 already stored, 1 rejected." in stderr
    assert "posts.csv, line 8" in stderr
    report = hubbub.read_rows("report")
    assert {row["segment"]: row["posts"] for row in report} == {
        "regular": 1,
        "opinion_leader": 2,
        "professional": 1,
        "unknown": 1,
        "all": 5,
    }
    assert "0 new, 5 already stored" in hubbub("replay", path).stderr
    assert hubbub.read_rows("report") == report
    assert "No posts in this period" in hubbub("report", "--since", "2026-03-07").stderr


def test_replay_suggests_fast_model_above_mention_threshold(hubbub, tmp_path):
    short = write_lines(tmp_path / "short.jsonl", generate_tweets(100))
    long = write_lines(tmp_path / "long.jsonl", generate_tweets(30_000))
    assert "--model fast" not in hubbub("replay", short, "--as", "Short").stderr
    assert "--model fast" not in hubbub("replay", long, "--as", "Fast", "--model", "fast").stderr
    replay = hubbub.start("replay", long, "--as", "Balanced")
    wait_until(lambda: "--model fast" in replay.log.read_text())


def test_keyword_name_does_not_affect_the_score(hubbub, database, tmp_path):
    for name in ("Evil Dead", "Fantastic Four"):
        path = write_lines(tmp_path / "posts.jsonl", generate_tweets(20, keyword=name))
        hubbub("replay", path, "--keyword", name)
    by_film = "SELECT post_id, p_negative, p_positive FROM mentions WHERE keyword = :k ORDER BY 1"
    evil, fantastic = (execute_sql(database, by_film, k=k) for k in ("Evil Dead", "Fantastic Four"))
    assert len(evil) == 20
    assert evil == fantastic


def test_track_and_untrack_ignore_case(hubbub):
    hubbub("track", "Nimbus", "--query", "nimbus -cloud")
    hubbub("track", "NIMBUS")
    assert [(k["keyword"], k["query"]) for k in hubbub.read_rows("keywords")] == [
        ("Nimbus", "nimbus -cloud")
    ]
    hubbub("untrack", "nimbus")
    assert hubbub.read_rows("keywords") == []
    assert len(hubbub.read_rows("keywords", "--all")) == 1


def test_sql_gives_numbers_as_numbers_and_keeps_every_column(hubbub):
    assert hubbub.read_rows("sql", "SELECT sum(2) AS n, 0.5 AS n, '5%:x' AS t, null AS z;") == [
        {"n": 2, "n_2": 0.5, "t": "5%:x", "z": None}
    ]


@pytest.mark.parametrize(
    "write",
    [
        "DELETE FROM mention_rows RETURNING 1",
        "COMMIT; DELETE FROM mention_rows",
        "WITH deleted AS (DELETE FROM mention_rows RETURNING 1) SELECT * FROM deleted",
    ],
)
def test_sql_changes_nothing(hubbub, database, write):
    store_labeled_posts(database, [(build_post(1), "neutral")])
    assert "read-only" in hubbub.read_error("sql", write)
    assert execute_sql(database, "SELECT count(*) FROM mentions") == [(1,)]


def test_text_stays_text_in_a_terminal_and_a_spreadsheet(hubbub, database):
    text = "=1+1 [bold]x[/bold] :smile: \x1b[2J"
    store_labeled_posts(database, [(build_post(1, text), "negative")])
    select = ("sql", "SELECT text, -1 AS n FROM mentions")
    assert "=1+1 [bold]x[/bold] :smile:  [2J" in hubbub(*select).stdout
    as_csv = hubbub(*select, "--format", "csv").stdout
    assert list(csv.reader(io.StringIO(as_csv)))[1] == [f"'{text}", "-1"]
    assert json.loads(hubbub(*select, "--format", "json").stdout)[0]["text"] == text


@pytest.mark.parametrize(
    ("arguments", "env", "cause"),
    [
        (["replay", "missing.jsonl", "--as", "x"], {}, "missing.jsonl"),
        (["replay", "-"], {}, "No keyword is tracked"),
        (["report", "Unknown"], {}, "no keyword 'Unknown'"),
        (["report", "--since", "soon"], {}, "not a time"),
        (["report", "--tz", "Mars/Olympus"], {}, "not a time zone"),
        (["report", "--by", "year"], {}, "--by"),
        (["sql", "SELECT nothing"], {}, "does not exist"),
        (["worker"], {}, "Set HUBBUB_KAFKA"),
        (["worker"], {"HUBBUB_KAFKA": "127.0.0.1:{port}"}, "Cannot use Kafka"),
        (["replay", "-", "--as", "x"], {"HUBBUB_KAFKA": "127.0.0.1:{port}"}, "Cannot use Kafka"),
        (["report"], {"HUBBUB_DATABASE_URL": "postgresql://u:secret@127.0.0.1:{port}/d"}, "reach"),
        (["report"], {"HUBBUB_DATABASE_URL": "mysql://u:secret@127.0.0.1/d"}, "not a Postgres URL"),
    ],
)
def test_user_error_prints_one_line(hubbub, arguments, env, cause):
    hubbub.env |= {name: value.format(port=find_free_port()) for name, value in env.items()}
    stderr = hubbub.read_error(*arguments)
    assert cause in stderr
    assert "secret" not in stderr


def test_a_full_disk_stops_a_replay_and_keeps_totals_consistent(hubbub, database, tmp_path):
    execute_sql(
        database,
        """CREATE FUNCTION raise_disk_full() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF (SELECT count(*) FROM mention_rows) > 12000 THEN RAISE disk_full; END IF;
            RETURN NULL; END $$;
        CREATE TRIGGER raise_disk_full AFTER INSERT ON stored_mentions
            EXECUTE FUNCTION raise_disk_full()""",
    )
    archive = write_lines(tmp_path / "posts.jsonl", generate_tweets(20_000))
    replay = ("replay", archive, "--as", "Nimbus", "--model", "fast")
    assert "disk is full" in hubbub.read_error(*replay)
    assert_totals_match_rows(database)
    [(stored_count,)] = execute_sql(database, "SELECT count(*) FROM mentions")
    execute_sql(database, "DROP TRIGGER raise_disk_full ON stored_mentions")
    assert stored_count > 0
    assert (
        f"{20_000 - stored_count:,} new, {stored_count:,} already stored" in hubbub(*replay).stderr
    )


def test_version_option(hubbub):
    assert hubbub("--version").stdout == f"hubbub {version('hubbub')}\n"
