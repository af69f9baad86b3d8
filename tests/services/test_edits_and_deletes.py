"""Edits and deletes, from an archive through to the views."""

import json

import pytest

from devtools.support import NOON, assert_totals_match_rows, execute_sql
from hubbub.services.keywords import track_keyword
from hubbub.services.replay import ReplayOptions, replay_archives

FIRST_ID, SECOND_ID, REPOST_ID = (f"20299000000000000{suffix}" for suffix in (30, 31, 40))


def build_tweet(id, text, **fields):
    return {"data": {"id": id, "text": text, "created_at": NOON.isoformat()} | fields}


def build_delete(id):
    return {"data": {"delete": {"tweet": {"id": id}, "event_at": NOON.isoformat()}}}


ORIGINAL = build_tweet(FIRST_ID, "Nimbus is god")
EDIT = build_tweet(SECOND_ID, "Nimbus is good", edit_history_tweet_ids=[FIRST_ID, SECOND_ID])
REPOST = build_tweet(
    REPOST_ID, "RT @a: Nimbus is good", referenced_tweets=[{"type": "retweeted", "id": SECOND_ID}]
)


@pytest.fixture
def replay(context, tmp_path):
    """Replay JSON records or one CSV text, and return the stored ids and texts."""

    def replay_records(*records, project=None):
        is_table = isinstance(records[0], str)
        path = tmp_path / ("posts.csv" if is_table else "posts.jsonl")
        path.write_text(records[0] if is_table else "\n".join(map(json.dumps, records)))
        replay_archives(context, path, ReplayOptions(model="fast", project=project))
        assert_totals_match_rows(context.database)
        return execute_sql(context.database, "SELECT post_id, text FROM mentions ORDER BY 1")

    track_keyword(context, "Nimbus")
    return replay_records


@pytest.mark.parametrize("deleted_id", [FIRST_ID, SECOND_ID])
def test_any_version_id_identifies_the_post_and_its_reposts(replay, deleted_id):
    expected = [(FIRST_ID, "Nimbus is good"), (REPOST_ID, "Nimbus is good")]
    assert replay(ORIGINAL, EDIT, REPOST) == expected
    assert replay(f"id,date,text\n{SECOND_ID},{NOON.isoformat()},Nimbus is good\n") == expected
    assert replay(build_delete(deleted_id)) == []
    assert replay(ORIGINAL, EDIT, REPOST) == []


def test_unmatched_edit_removes_the_mention_without_listing_keywords(replay, database):
    replay(ORIGINAL)
    edit = build_tweet(SECOND_ID, "Never mind", edit_history_tweet_ids=[FIRST_ID, SECOND_ID])
    assert replay(edit) == []
    assert replay(ORIGINAL) == []
    assert execute_sql(database, "SELECT keyword_ids FROM removed_posts") == [([],)]


def test_unmatched_edit_within_a_project_affects_only_its_keywords(replay, context, database):
    track_keyword(context, "Nimbus", project="Films")
    track_keyword(context, "god", project="Religion")
    assert len(replay(ORIGINAL)) == 2
    edit = build_tweet(SECOND_ID, "Never mind", edit_history_tweet_ids=[FIRST_ID, SECOND_ID])
    replay(edit, project="FILMS")
    replay(ORIGINAL)
    assert execute_sql(database, "SELECT keyword FROM mentions") == [("god",)]
    assert replay(edit, project="Religion") == replay(ORIGINAL) == []
    assert execute_sql(database, "SELECT keyword_ids FROM removed_posts") == [([],)]


def test_offset_that_postgres_rejects_is_stored_in_utc(replay, database):
    odd = build_tweet(REPOST_ID, "Nimbus", created_at="2026-03-07T04:00:00+16:00")
    assert len(replay(ORIGINAL, odd)) == 2
    assert execute_sql(database, "SELECT DISTINCT posted_at FROM mentions") == [(NOON,)]
