from datetime import UTC, datetime, timedelta

import pytest

from devtools.support import assert_totals_match_rows, build_post, execute_sql
from hubbub.errors import InvalidInputError, NotFoundError
from hubbub.services.retention import parse_age, prune_mentions
from tests.storage.helpers import list_post_ids, store_posts

NOW = datetime.now(UTC)


@pytest.fixture(autouse=True)
def store_old_and_new_posts(database):
    for keyword in ("Nimbus", "Other"):
        posts = [
            build_post(f"{platform}-{n}", platform=platform, posted_at=NOW - timedelta(days=age))
            for platform in ("bluesky", "x")
            for n, age in enumerate((1, 100, 100, 100, 200))
        ]
        store_posts(database, *posts, keyword=keyword)
    execute_sql(database, "UPDATE mention_rows SET exclusions = 1 WHERE post_id LIKE '%-4'")


def count_mentions(database):
    query = """SELECT count(*) FROM stored_mentions
        GROUP BY keyword_id, platform ORDER BY keyword_id, platform"""
    return [count for (count,) in execute_sql(database, query)]


def test_prune_deletes_old_mentions_including_excluded_ones(context, database, monkeypatch):
    monkeypatch.setattr("hubbub.storage.retention.PRUNE_BATCH_SIZE", 2)
    assert prune_mentions(context, "90d", ["nimbus"], "X").mention_count == 4
    assert count_mentions(database) == [5, 1, 5, 5]
    assert prune_mentions(context, "90d", platform="bluesky").mention_count == 8
    assert count_mentions(database) == [1, 1, 1, 5]
    assert prune_mentions(context, timedelta(days=90)).mention_count == 4
    assert set(list_post_ids(database, "stored_mentions")) == {"bluesky-0", "x-0"}
    assert_totals_match_rows(database)


def test_prune_trims_the_coverage_of_the_selected_keywords_and_platform(context, database):
    execute_sql(
        database,
        """INSERT INTO live_coverage (source, keyword_ids, state, share, started_at, ended_at)
        SELECT source, ARRAY(SELECT id FROM keywords), 'connected', 1,
            now() - first * interval '1 day', now() - last * interval '1 day'
        FROM (VALUES ('x', 300, 200), ('x', 200, 0), ('bluesky', 300, 0))
            v (source, first, last)""",
    )

    def count_covered_days():
        query = """
            SELECT round(extract(epoch FROM sum(ended_at - started_at)) / 86400)
            FROM live_coverage, unnest(keyword_ids) keyword_id
            GROUP BY keyword_id, source ORDER BY keyword_id, source"""
        return [days for (days,) in execute_sql(database, query)]

    prune_mentions(context, "90d", ["Nimbus"], "x")
    assert count_covered_days() == [300, 90, 300, 300]
    prune_mentions(context, "50d")
    assert count_covered_days() == [50, 50, 50, 50]


def test_mistaken_arguments_delete_nothing(context, database):
    for age in ("6m", "0d", "soon", timedelta(days=-1)):
        with pytest.raises(InvalidInputError):
            parse_age(age)
    with pytest.raises(NotFoundError):
        prune_mentions(context, "1h", ["Nimbus", "Unknown"])
    assert prune_mentions(context, "99999w").mention_count == 0
    assert prune_mentions(context, "1h", platform="").mention_count == 0
    assert count_mentions(database) == [5, 5, 5, 5]


def test_command_previews_by_keyword_and_platform(hubbub, database):
    arguments = ("prune", "--older-than", "90d", "--keyword", "Other")
    rows = hubbub.read_rows(*arguments, "--dry-run")
    assert [(row["keyword"], row["platform"], row["mentions"]) for row in rows] == [
        ("Other", "bluesky", 4),
        ("Other", "x", 4),
    ]
    assert count_mentions(database) == [5, 5, 5, 5]
    assert "Removed 4 mentions" in hubbub(*arguments, "--platform", "x").stderr
    assert count_mentions(database) == [5, 5, 5, 1]
    assert "--older-than" in hubbub.read_error("prune")
