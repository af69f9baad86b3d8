import json

import pytest

from devtools.support import (
    assert_totals_match_rows,
    build_post,
    execute_sql,
    store_labeled_posts,
)
from hubbub.errors import ConflictError, NotFoundError
from hubbub.services import keywords, rematch
from hubbub.services.exclusions import restore_mention
from hubbub.services.rematch import RematchResult
from hubbub.storage.corrections import apply_correction
from hubbub.storage.keywords import get_keyword_id, register_keywords
from hubbub.storage.mentions import WriteResult
from tests.storage.helpers import list_post_ids, store_posts

TEXTS = ["Nimbus is wonderful, I love it", "a nimbus cloud", "#Nimbus again", "nimbus cloud film"]


@pytest.fixture(autouse=True)
def select_fast_model(database):
    execute_sql(database, "INSERT INTO selected_models (lang, name) VALUES ('en', 'fast')")


def store_texts(database, keyword="Nimbus"):
    posts = [(build_post(number, text), "negative") for number, text in enumerate(TEXTS)]
    store_labeled_posts(database, posts, keyword)


def get_sentiments(database, keyword="Nimbus"):
    query = "SELECT post_id, sentiment FROM mentions WHERE keyword = :keyword"
    return dict(execute_sql(database, query, keyword=keyword))


def test_rematch_excludes_rescores_and_is_undone_by_a_wider_query(context, database, monkeypatch):
    monkeypatch.setattr(rematch, "PAGE_SIZE", 3)
    store_texts(database)
    store_texts(database, "Other")
    with database.transaction() as connection:
        corrected = [("x", "1"), ("x", "2")]
        apply_correction(connection, get_keyword_id(connection, "Nimbus"), corrected, "neutral")

    assert keywords.preview_rematch(context, "nimbus", "nimbus -cloud") == RematchResult(2, 0)
    assert len(get_sentiments(database)) == 4
    result = keywords.track_keyword(context, "Nimbus", "nimbus -cloud", rematch=True)
    assert (result.excluded_count, result.restored_count) == (2, 0)
    assert get_sentiments(database) == {"0": "positive", "2": "neutral"}
    assert execute_sql(database, "SELECT post_id, reason FROM excluded_mentions ORDER BY 1") == [
        ("1", "query"),
        ("3", "query"),
    ]
    assert len(get_sentiments(database, "Other")) == 4
    assert_totals_match_rows(database)
    assert rematch.rematch_keyword(context, "Nimbus") == RematchResult()

    assert keywords.preview_rematch(context, "Nimbus", "cloud -film") == RematchResult(2, 1)
    assert keywords.track_keyword(context, "Nimbus", "nimbus -film").restored_count == 1
    assert get_sentiments(database) == {"0": "positive", "1": "neutral", "2": "neutral"}
    assert_totals_match_rows(database)


def test_replaying_an_excluded_mention_does_not_restore_or_duplicate_it(context, database):
    store_texts(database)
    keywords.track_keyword(context, "Nimbus", "zeppelin", rematch=True)
    store_texts(database)
    assert list_post_ids(database) == []
    assert list_post_ids(database, "excluded_mentions") == ["0", "1", "2", "3"]


def test_restored_mention_survives_a_rematch(context, database):
    store_texts(database)
    keywords.track_keyword(context, "Nimbus", "zeppelin", rematch=True)
    restore_mention(context, "Nimbus", "1")
    assert rematch.rematch_keyword(context, "Nimbus") == RematchResult()
    assert list_post_ids(database) == ["1"]


def test_track_detects_a_concurrent_edit_and_an_existing_name(context):
    keywords.track_keyword(context, "Straße", "straße film", create_only=True)
    with pytest.raises(ConflictError, match="'Straße' is already tracked"):
        keywords.track_keyword(context, "STRASSE", "other", create_only=True)
    with pytest.raises(ConflictError, match="straße film"):
        keywords.track_keyword(context, "Straße", "other", expected_query="")
    result = keywords.track_keyword(context, "strasse", "", expected_query="straße film")
    assert (result.keyword.name, result.keyword.query) == ("Straße", None)


def test_purge_deletes_one_keyword_and_blocks_batches_in_flight(context, database, monkeypatch):
    monkeypatch.setattr("hubbub.storage.keywords.PURGE_BATCH_SIZE", 2)
    store_texts(database)
    store_posts(database, build_post(9), keyword="Other")
    execute_sql(database, "UPDATE mention_rows SET exclusions = 1 WHERE post_id = '1'")
    assert keywords.purge_keyword(context, "nimbus") == 4
    assert store_posts(database, build_post(5)) == WriteResult(deleted_count=1)
    assert list_post_ids(database, "stored_mentions") == ["9"]
    assert_totals_match_rows(database)
    with pytest.raises(NotFoundError, match="no keyword"):
        keywords.untrack_keyword(context, "Nimbus")

    register_keywords(database, ["Nimbus"])
    assert store_posts(database, build_post(5)) == WriteResult(inserted_count=1)
    keywords.purge_keyword(context, "Nimbus")
    keywords.track_keyword(context, "Nimbus")
    assert store_posts(database, build_post(5)) == WriteResult(inserted_count=1)


def test_commands_never_lose_posts_that_were_assigned_to_a_keyword(hubbub, database, tmp_path):
    texts = ["Nimbus cloud", "Nimbus film", "what a film"]
    archive = tmp_path / "posts.jsonl"
    archive.write_text(
        "".join(json.dumps({"date": "2026-03-06 12:00", "text": text}) + "\n" for text in texts)
    )
    hubbub("replay", archive, "--as", "Nimbus", "--model", "fast")
    assert "Excluded 0 posts" in hubbub("track", "Nimbus", "--rematch").stderr

    narrow = ("track", "nimbus", "--query", "nimbus -cloud")
    assert "would exclude 2 posts" in hubbub(*narrow, "--dry-run").stderr
    assert "Excluded 2 posts" in hubbub(*narrow, "--rematch").stderr
    [row] = hubbub.read_rows("keywords")
    assert (row["keyword"], row["query"], row["posts"]) == ("Nimbus", "nimbus -cloud", 1)
    assert "Restored 2 posts" in hubbub("track", "Nimbus", "--query", "").stderr

    hubbub("untrack", "Nimbus")
    assert execute_sql(database, "SELECT tracked FROM keywords") == [(False,)]
    assert len(list_post_ids(database)) == 3
    assert "its 3 posts" in hubbub("untrack", "Nimbus", "--purge").stderr
    hubbub("replay", archive, "--as", "Nimbus", "--model", "fast")
    assert len(list_post_ids(database)) == 3


def test_invalid_query_is_shown_and_not_stored(hubbub, database):
    result = hubbub("track", "Nimbus", "--query", "nimbus (film", check=False)
    assert result.returncode != 0
    assert result.stderr.splitlines()[-2:] == ["  nimbus (film", "         ^"]
    assert execute_sql(database, "SELECT name FROM keywords") == []
