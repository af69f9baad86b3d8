"""Search follows the keyword rules, and gives the same result with and without its index."""

import random
from collections import Counter
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devtools.support import NOON, build_post, execute_sql, store_labeled_posts, wait_until
from hubbub.posts import SENTIMENTS, Removal
from hubbub.services.posts import count_posts, get_facets, list_posts
from hubbub.services.search_index import maintain_search_index, update_search_index
from hubbub.storage import post_search, search, search_index
from hubbub.storage.mention_filter import MentionFilter
from hubbub.text.matcher import QuerySet
from hubbub.text.query_parser import parse_search

TOKENS = [
    *("poor", "POOR!", "#poor", "@poor", "poorly", "pro", "problem", "don't", "don", "C++", "c"),
    *("https://pro.example/poor", "end.\nPoor", "Straße", "strasse", "фильм", "фильмы", "café"),
    *("cafe", "😍", "東京", "AT&T", "service.", "service", "\n", "po\xador", "ｐｒｏ"),
]
TERMS = [
    *(
        "poor",
        "#poor",
        "pro",
        "pro*",
        "don",
        "C++",
        "STRASSE",
        "фильм",
        "café",
        "😍",
        "東京",
        "AT&T",
    ),
    *(
        '"poor service"',
        '"don\'t"',
        "absent",
        "https://pro.example/poor",
        "from:fan3",
        "(poor NEAR/2 pro)",
    ),
]
QUERIES = st.recursive(
    st.sampled_from(TERMS),
    lambda parts: st.builds(
        str.format, st.sampled_from(["({} {})", "({} OR {})", "({} -{})"]), parts, parts
    ),
    max_leaves=4,
)


@pytest.fixture
def posts(context, database, monkeypatch):
    """Ten hours of 30 posts each. All but the first hour are indexed, in three blocks."""
    monkeypatch.setattr(search_index, "MIN_BLOCK_POSTS", 60)
    monkeypatch.setattr(search_index, "TARGET_BLOCK_POSTS", 90)
    rng = random.Random(1)
    posts = [
        (
            build_post(
                n,
                " ".join(rng.choices(TOKENS, k=4)),
                posted_at=NOON + timedelta(minutes=2 * n),
                is_repost=n % 5 == 0,
            ),
            rng.choice([*SENTIMENTS, None]),
        )
        for n in range(300)
    ]
    store_labeled_posts(database, posts)
    assert update_search_index(context) == 3
    assert update_search_index(context) == 0
    return posts


def find_ids(context, query, **fields):
    page = list_posts(context, MentionFilter(["Nimbus"], search=query, **fields), limit=500)
    assert count_posts(context, MentionFilter(["Nimbus"], search=query, **fields)).posts == len(
        page.posts
    )
    return {post.post_id for post in page.posts}


@settings(max_examples=60)
@given(
    query=QUERIES, start=st.integers(-50, 250), length=st.integers(100, 900), reposts=st.booleans()
)
def test_index_agrees_with_the_matcher(context, posts, monkeypatch, query, start, length, reposts):
    monkeypatch.setattr(post_search, "SEARCH_PRESCAN_SIZE", 10)
    since, until = NOON + timedelta(minutes=start), NOON + timedelta(minutes=start + length)
    in_range = [
        (post, sentiment)
        for post, sentiment in posts
        if since <= post.posted_at < until and (reposts or not post.is_repost)
    ]
    matches = QuerySet([parse_search(query)]).find_matches([post for post, _ in in_range])
    expected = [in_range[index] for index, _, _ in matches]
    ids = find_ids(context, query, since=since, until=until, reposts=reposts)
    assert ids == {post.id for post, _ in expected}
    with context.database.transaction() as connection:
        counts = search.count_matches(connection, [1], ["poor", query], since, until, reposts)
    assert counts[1] == Counter(sentiment for _, sentiment in expected)


def test_indexed_posts_are_counted_without_reading_their_text(context, posts, monkeypatch):
    read_counts = []
    find_matches = QuerySet.find_matches
    monkeypatch.setattr(
        QuerySet,
        "find_matches",
        lambda self, rows: read_counts.append(len(rows)) or find_matches(self, rows),
    )
    assert count_posts(context, MentionFilter(["Nimbus"], search="problem")).posts > 30
    assert read_counts == [30]  # the unindexed hour


def test_results_follow_inserts_edits_corrections_and_deletes(context, database, posts):
    [(post, sentiment)] = [pair for pair in posts if pair[0].id == "101"]
    assert find_ids(context, "zebra") == set()
    edited = build_post(101, "A zebra", posted_at=post.posted_at, revision=1)
    store_labeled_posts(database, [(edited, sentiment)])
    assert find_ids(context, "zebra") == {"101"}
    late = build_post("late", "Zebra!", posted_at=NOON + timedelta(hours=8), lang="de")
    store_labeled_posts(database, [(late, "neutral")])
    assert find_ids(context, "zebra") == {"101", "late"}
    assert update_search_index(context) == 2
    assert get_facets(context, "Nimbus").languages == ["de", "en"]

    execute_sql(database, "UPDATE mention_rows SET sentiment = 'negative' WHERE post_id = 'late'")
    assert "late" in find_ids(context, "zebra", sentiment="negative")
    update_search_index(context)
    store_labeled_posts(database, [], removals=[Removal("x", "late")])
    assert find_ids(context, "zebra") == {"101"}
    assert (
        execute_sql(database, "SELECT FROM search_pages WHERE position('late' IN data) > 0") == []
    )


def test_block_deleted_during_a_search_falls_back_to_a_scan(context, database, posts, monkeypatch):
    expected_ids = find_ids(context, "poor")

    def fetch_after_delete(connection, keys):
        execute_sql(database, "DELETE FROM search_blocks")
        return search_index.fetch_pages(connection, keys)

    monkeypatch.setattr(search, "fetch_pages", fetch_after_delete)
    assert find_ids(context, "POOR") == expected_ids


def test_background_thread_rebuilds_the_index(context, database, posts):
    execute_sql(database, "DELETE FROM search_blocks")
    with maintain_search_index(context):
        wait_until(lambda: execute_sql(database, "SELECT count(*) FROM search_blocks") == [(3,)])


def test_ids_with_array_syntax_are_matched_exactly(context, database):
    ids = ['a"b', "a\\", "{a,b}", "NULL", "a b"]
    posts = [build_post(post_id, "A zebra", platform="rss") for post_id in ids]
    other_platform = build_post("a b", "A horse")
    store_labeled_posts(database, [(post, None) for post in [*posts, other_platform]])
    page = list_posts(context, MentionFilter(["Nimbus"], search="zebra"), order="reach")
    assert sorted(post.post_id for post in page.posts) == sorted(ids)


def test_search_matches_whole_words(context, database):
    texts = [
        "A pro tip",
        "A problem",
        "So poor\nservice",
        "Can’t wait",
        "see https://a.example/pro.",
    ]
    store_labeled_posts(database, [(build_post(n, text), None) for n, text in enumerate(texts)])
    assert find_ids(context, "pro") == {"0"}
    assert find_ids(context, "pro*") == {"0", "1"}
    assert find_ids(context, '"poor service" OR CAN\'T') == {"2", "3"}
    assert find_ids(context, "https://a.example/pro/") == {"4"}
    assert find_ids(context, "-pro -wait") == {"1", "2", "4"}
