from hypothesis import example, given, settings
from hypothesis import strategies as st

from devtools.support import assert_totals_match_rows, build_post, execute_sql
from hubbub.posts import Post, Removal
from hubbub.storage.mentions import WriteResult
from tests.storage.helpers import delete_all_posts, list_post_ids, store_posts

# Post 30 is edited to 31, then to 32. A table row knows only its own version's id.
EVENTS = {
    "original": build_post(30, "v0"),
    "edit": build_post(30, "v1", revision=1, version_ids=["31"]),
    "row 31": build_post(31, "v1"),
    "row 32": build_post(32, "v2"),
    "repost of 31": build_post(40, "v1", is_repost=True, repost_of="31"),
    **{f"delete {id}": Removal("x", id) for id in ("30", "31", "32")},
}
LAST_EDIT = build_post(30, "v2", revision=2, version_ids=["31", "32"])


@settings(max_examples=40)
@given(
    st.lists(st.lists(st.sampled_from(sorted(EVENTS)), min_size=1, max_size=2), max_size=3),
    st.integers(0, 3),
    st.booleans(),
)
@example([["original"], ["delete 32"]], 1, False)
@example([["original"], ["row 32"]], 1, True)
@example([["repost of 31"], ["delete 30"]], 2, False)
def test_every_version_id_names_the_post_in_any_order(database, names, index, expect_new_rows):
    delete_all_posts(database)
    batches = [[EVENTS[name] for name in batch] for batch in names]
    batches.insert(index, [LAST_EDIT])
    for events in batches:
        posts = [event for event in events if isinstance(event, Post)]
        removals = [event for event in events if isinstance(event, Removal)]
        store_posts(database, *posts, removals=removals, expect_new_rows=expect_new_rows)

    all_names = {name for batch in names for name in batch}
    expected = [("30", "v2"), *([("40", "v1")] if "repost of 31" in all_names else [])]
    if any(name.startswith("delete") for name in all_names):
        expected = []
    assert execute_sql(database, "SELECT post_id, text FROM mentions ORDER BY 1") == expected
    assert_totals_match_rows(database)


def test_row_with_a_version_id_counts_as_a_duplicate_and_keeps_its_correction(database):
    store_posts(database, EVENTS["row 31"])
    execute_sql(database, "UPDATE mention_rows SET corrected = true, sentiment = 'positive'")
    assert store_posts(database, EVENTS["edit"]) == WriteResult(duplicate_count=1)
    assert store_posts(database, EVENTS["row 31"]) == WriteResult(duplicate_count=1)
    assert execute_sql(database, "SELECT post_id, sentiment, is_corrected FROM mentions") == [
        ("30", "positive", True)
    ]


def test_version_ids_of_an_unmatched_edit_are_recorded(database):
    store_posts(database, EVENTS["original"])
    store_posts(database, removals=[Removal("x", "30", 1, ["Other"], version_ids=["31"])])
    assert list_post_ids(database) == ["30"]
    store_posts(database, removals=[Removal("x", "31", only_if_stored=True)])
    assert list_post_ids(database) == []


def test_legacy_row_is_rekeyed_only_if_it_is_the_same_post(database):
    def build_rekeyed(legacy_id, new_id, text, **fields):
        fields = {"author": f"fan{legacy_id}"} | fields
        return build_post(new_id, text, platform="csv", legacy_identity=("x", legacy_id), **fields)

    texts = {"1": "same", "2": "donâ€™t", "3": "first file", "4": "twice", "5": "twice"}
    store_posts(database, *(build_post(id, text) for id, text in texts.items()))
    execute_sql(database, "UPDATE keywords SET has_legacy_rows = true")
    execute_sql(database, "UPDATE mention_rows SET corrected = true WHERE post_id = '1'")
    posts = [
        build_rekeyed("1", "a", "same"),
        build_rekeyed("2", "b", "don’t", author="fan2"),
        build_rekeyed("3", "c", "first file", author="another"),
        build_rekeyed("4", "d", "twice"),
        build_rekeyed("5", "d", "twice"),
    ]
    assert store_posts(database, *posts) == WriteResult(inserted_count=1, duplicate_count=4)
    assert store_posts(database, *posts) == WriteResult(duplicate_count=5)
    query = "SELECT post_id, platform, is_corrected FROM mentions ORDER BY 1"
    assert execute_sql(database, query) == [
        ("3", "x", False),
        ("a", "csv", True),
        *((id, "csv", False) for id in "bcd"),
    ]
    assert_totals_match_rows(database)
