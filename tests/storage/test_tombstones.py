from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devtools.support import (
    NOON,
    assert_totals_match_rows,
    build_post,
    execute_sql,
    store_labeled_posts,
)
from hubbub.posts import SENTIMENTS, AccountRemoval, Keyword, Removal
from hubbub.storage.keywords import track_keyword
from hubbub.storage.mentions import WriteResult, write_removals
from tests.storage.helpers import delete_all_posts, list_post_ids, store_posts


def build_account_post(account_id, number):
    return build_post(number, platform="bluesky", account_id=account_id)


def set_account_statuses(database, account_id, *statuses):
    removals = [AccountRemoval("bluesky", account_id, status) for status in statuses]
    store_posts(database, account_removals=removals)


@pytest.mark.parametrize("expect_new_rows", [False, True])
def test_deleted_post_and_its_reposts_stay_deleted(database, expect_new_rows):
    def build_repost(id, **fields):
        return build_post(id, is_repost=True, repost_of="1", **fields)

    store_posts(database, build_post(1), build_repost(2), build_repost(3, platform="mastodon"))
    assert write_removals(database, [Removal("x", "1")]) == WriteResult(deleted_count=2)
    later = [build_post(1), build_repost(4), build_post(5)]
    result = store_posts(database, *later, keyword="Other", expect_new_rows=expect_new_rows)
    assert result == WriteResult(inserted_count=1, deleted_count=2)
    assert list_post_ids(database) == ["3", "5"]
    assert_totals_match_rows(database)


def test_firehose_delete_leaves_a_tombstone_only_if_it_concerns_a_stored_post(database):
    posts = [build_post(1), build_post(4, is_repost=True, repost_of="3")]
    store_posts(database, *posts, removals=[Removal("x", id, only_if_stored=True) for id in "123"])
    assert list_post_ids(database, "removed_posts") == ["1", "3"]
    assert execute_sql(database, "SELECT * FROM sentiment_by_segment") == []


def test_edits_and_deletes_reach_excluded_mentions(database):
    store_posts(database, build_post(1), build_post(2), build_post(3))
    execute_sql(
        database, "UPDATE mention_rows SET exclusions = CASE post_id WHEN '3' THEN 1 ELSE 2 END"
    )
    edits = [build_post(n, "edited", revision=1) for n in (1, 3)]
    store_posts(database, *edits, removals=[Removal("x", "2")])
    assert execute_sql(database, "SELECT post_id, text, reason FROM excluded_mentions") == [
        ("1", "edited", "irrelevant")
    ]
    assert list_post_ids(database) == ["3"]  # its new text matched the query
    assert_totals_match_rows(database)


def test_deleted_account_loses_earlier_and_later_posts(database):
    store_posts(database, build_account_post("did:a", 1), build_account_post("did:b", 2))
    set_account_statuses(database, "did:a", "deleted", "active")
    set_account_statuses(database, "did:a", "active")
    store_posts(database, build_account_post("did:a", 3), expect_new_rows=True)
    assert list_post_ids(database, "stored_mentions") == ["2"]


def test_inactive_account_is_hidden_until_it_is_active_again(database):
    store_posts(database, build_account_post("did:a", 1), build_account_post("did:b", 2))
    set_account_statuses(database, "did:a", "active", "inactive")
    store_posts(database, build_account_post("did:a", 3))
    assert list_post_ids(database) == ["2"]
    assert list_post_ids(database, "excluded_mentions") == []
    assert_totals_match_rows(database)

    set_account_statuses(database, "did:a", "inactive", "active")
    assert list_post_ids(database) == ["1", "2", "3"]
    assert_totals_match_rows(database)

    set_account_statuses(database, "did:a", "inactive")
    set_account_statuses(database, "did:a", "deleted")
    assert list_post_ids(database, "stored_mentions") == ["2"]


def test_only_account_tombstones_that_never_applied_expire(database):
    store_posts(database, build_account_post("before", 1))
    for account_id in ("before", "after", "never"):
        set_account_statuses(database, account_id, "deleted")
    store_posts(database, build_account_post("after", 2))
    execute_sql(database, "UPDATE removed_accounts SET expires_at = expires_at - interval '8 days'")
    set_account_statuses(database, "recent", "deleted")
    remaining = execute_sql(database, "SELECT account_id FROM removed_accounts ORDER BY 1")
    assert remaining == [("after",), ("before",), ("recent",)]


@pytest.mark.parametrize("keywords", [["Other"], None], ids=["listed", "tracked"])
def test_edit_removes_older_revisions_only_under_its_keywords(database, keywords):
    track_keyword(database, Keyword("Other"))
    for _ in range(2):
        store_posts(database, build_post(1))
        store_posts(database, build_post(1), keyword="Other")
        write_removals(database, [Removal("x", "1", 1, keywords)])
        assert execute_sql(database, "SELECT keyword FROM mentions") == [("Nimbus",)]


def test_edit_tombstone_size_is_independent_of_the_tracked_keywords(database):
    execute_sql(
        database,
        "INSERT INTO keywords (name, folded, tracked) "
        "SELECT n, n, true FROM generate_series(1, 2000) n",
    )
    write_removals(database, [Removal("x", "1", 1)])
    [(size,)] = execute_sql(database, "SELECT pg_column_size(r) FROM removed_posts r")
    assert size < 100


EVENTS = st.tuples(st.sampled_from("123"), st.integers(0, 3), st.sampled_from("ppppud"))


@settings(max_examples=40)
@given(st.lists(st.lists(EVENTS, max_size=6), max_size=4), st.booleans())
def test_edits_and_deletes_give_the_same_rows_in_any_order(database, batches, expect_new_rows):
    """An event is a revision that matches (p), one that does not (u), or a delete (d)."""

    def build_revision(id, revision):
        posted_at = NOON + timedelta(hours=revision)
        post = build_post(id, f"v{revision}", revision=revision, posted_at=posted_at)
        return post, SENTIMENTS[revision % 3]

    delete_all_posts(database)
    for events in batches:
        posts = [build_revision(id, revision) for id, revision, kind in events if kind == "p"]
        removals = [
            Removal("x", id) if kind == "d" else Removal("x", id, revision, ["Nimbus"])
            for id, revision, kind in events
            if kind != "p"
        ]
        store_labeled_posts(database, posts, expect_new_rows=expect_new_rows, removals=removals)

    expected = []
    for id in "123":
        history = [(n, kind) for events in batches for other, n, kind in events if other == id]
        latest = max(history, default=(0, ""))[0]
        if (latest, "p") in history and all(kind != "d" for _, kind in history):
            expected.append((id, f"v{latest}", SENTIMENTS[latest % 3]))
    stored = execute_sql(database, "SELECT post_id, text, sentiment FROM mentions ORDER BY 1")
    assert stored == expected
    assert_totals_match_rows(database)
