"""The database, Kafka record and model files that each release stored open whole.

This module uses public interfaces only, so that no refactoring needs to edit it.
"""

import gzip
import json
from contextlib import closing
from pathlib import Path

import psycopg2
import pytest

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*"))
RECORD_MENTIONS = """
    SELECT keyword, platform, post_id, text, followers, is_repost,
        split_part(model, ' ', 1) AS model
    FROM mentions WHERE post_id IN ('1', '2', '3') ORDER BY post_id"""


def read_rows(hubbub, *arguments):
    return json.loads(hubbub(*arguments, "--format", "json").stdout)


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def release(request, hubbub, empty_database_url):
    """Restore the release's database, with its Kafka record waiting as a dead letter."""
    directory = request.param
    with closing(psycopg2.connect(empty_database_url)) as connection, connection:
        cursor = connection.cursor()
        cursor.execute(gzip.decompress((directory / "database.sql.gz").read_bytes()))
        cursor.execute(
            "INSERT INTO public.set_aside (origin, reason, record) VALUES ('saved', 'saved', %s)",
            [(directory / "record.msgpack").read_bytes()],
        )
    hubbub.env["HUBBUB_DATABASE_URL"] = empty_database_url
    return directory


def test_database_returns_the_saved_results(release, hubbub):
    saved = gzip.decompress((release / "answers.json.gz").read_bytes())
    for arguments, expected in json.loads(saved):
        actual = read_rows(hubbub, *arguments)
        assert len(actual) == len(expected) > 0
        # Later releases may add columns.
        for expected_row, row in zip(expected, actual, strict=True):
            for column, value in expected_row.items():
                # Release 0.1.0 approximated Student's t, so its intervals are off by 2e-5.
                tolerance = 1e-4 if column.endswith(("_low", "_high")) else None
                is_float = isinstance(value, float)
                assert row[column] == (pytest.approx(value, abs=tolerance) if is_float else value)


def test_selected_model_file_scores_new_posts(release, hubbub, tmp_path):
    (archive := tmp_path / "more.csv").write_text("date,lang,text\n2026-03-06,en,I love it\n")
    hubbub("replay", archive, "--as", "More")
    counts = "SELECT model, count(DISTINCT keyword) AS keywords FROM mentions GROUP BY model"
    [row] = read_rows(hubbub, "sql", counts)
    assert (row["model"].split()[0], row["keywords"]) == ("mine", 2)


def test_kafka_record_is_stored(release, hubbub):
    hubbub("track", "Other")
    assert read_rows(hubbub, "set-aside", "--retry") == []
    assert [tuple(row.values()) for row in read_rows(hubbub, "sql", RECORD_MENTIONS)] == [
        ("Nimbus", "x", "1", "Nimbus: schön 😍", 600, False, "fast"),
        ("Nimbus", "x", "2", "Nimbus opens on Friday", None, True, "fast"),
        ("Other", "bluesky", "3", "Nimbus opens on Friday", None, False, "fast"),
    ]
