import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devtools.support import assert_totals_match_rows, build_post, execute_sql
from hubbub.errors import ConflictError, InvalidInputError, NotFoundError
from hubbub.posts import Exclusion
from hubbub.services import exclusions
from hubbub.storage.corrections import apply_correction
from hubbub.storage.exclusions import set_exclusion
from hubbub.storage.keywords import get_keyword_id
from tests.storage.helpers import delete_all_posts, list_post_ids, store_posts


def update_mention(database, operation, *arguments):
    with database.transaction() as connection:
        operation(connection, get_keyword_id(connection, "Nimbus"), [("x", "1")], *arguments)


def test_mute_excludes_past_and_future_mentions_of_one_keyword(context, database):
    store_posts(database, build_post(1, author="Спам"), build_post(2))
    store_posts(database, build_post(3, author="Спам"), keyword="Other")
    assert exclusions.mute_author(context, "nimbus", "@спам") == 1
    store_posts(database, build_post(4, author="СПАМ"), build_post(5), expect_new_rows=True)
    assert list_post_ids(database) == ["2", "3", "5"]
    [muted] = exclusions.list_muted_authors(context, "Nimbus")
    assert (muted.author, muted.posts) == ("спам", 2)
    assert_totals_match_rows(database)

    assert exclusions.unmute_author(context, "Nimbus", "Спам") == 2
    store_posts(database, build_post(6, author="Спам"))
    assert list_post_ids(database) == ["1", "2", "3", "4", "5", "6"]
    assert_totals_match_rows(database)
    with pytest.raises(NotFoundError, match="not muted"):
        exclusions.unmute_author(context, "Nimbus", "Спам")


def test_mute_applies_to_an_account_id_and_to_a_handle_that_is_resolved_later(context, database):
    store_posts(database, *(build_post(n, author=f"did:{n}", account_id=f"did:{n}") for n in "12"))
    exclusions.mute_author(context, "Nimbus", "did:1")
    exclusions.mute_author(context, "Nimbus", "2.example")
    execute_sql(database, "UPDATE stored_mentions SET author = post_id || '.example'")
    assert list_post_ids(database) == []
    assert exclusions.unmute_author(context, "Nimbus", "did:1") == 1
    assert list_post_ids(database) == ["1"]
    assert_totals_match_rows(database)


@pytest.mark.parametrize("author", ["@", "a\0", "a" * 301])
def test_invalid_author_is_rejected(context, author):
    with pytest.raises(InvalidInputError):
        exclusions.mute_author(context, "Nimbus", author)


REASONS = [Exclusion.IRRELEVANT, Exclusion.MUTED, Exclusion.QUERY, Exclusion.PREDICTED_IRRELEVANT]


@settings(max_examples=20)
@given(st.lists(st.tuples(st.sampled_from(REASONS), st.booleans()), max_size=6))
def test_mention_is_excluded_exactly_while_some_cause_remains(database, changes):
    delete_all_posts(database)
    store_posts(database, build_post(1))
    for cause, excluded in changes:
        update_mention(database, set_exclusion, cause, excluded)
    expected = [(cause.name.lower(),) for cause in REASONS if dict(changes).get(cause)][:1]
    assert execute_sql(database, "SELECT reason FROM excluded_mentions") == expected
    assert list_post_ids(database) == ([] if expected else ["1"])
    assert_totals_match_rows(database)


def test_reset_undoes_any_sequence_of_corrections(database):
    store_posts(database, build_post(1))
    original = execute_sql(database, "SELECT * FROM mentions")
    for correction in ("negative", "irrelevant", "positive"):
        update_mention(database, apply_correction, correction)
        assert_totals_match_rows(database)
    update_mention(database, set_exclusion, Exclusion.PREDICTED_IRRELEVANT)
    assert execute_sql(database, "SELECT sentiment, is_corrected FROM mentions") == [
        ("positive", True)
    ]
    update_mention(database, apply_correction, "irrelevant")
    assert execute_sql(database, "SELECT reason FROM excluded_mentions") == [("irrelevant",)]
    update_mention(database, apply_correction, "reset")
    assert execute_sql(database, "SELECT * FROM mentions") == original
    assert_totals_match_rows(database)


def test_restore_needs_a_platform_only_for_an_ambiguous_id(context, database):
    store_posts(database, build_post(1), build_post(1, platform="rss"))
    exclusions.mute_author(context, "Nimbus", "fan1")
    with pytest.raises(ConflictError, match="platform"):
        exclusions.restore_mention(context, "Nimbus", "1")
    exclusions.restore_mention(context, "Nimbus", "1", "rss")
    assert execute_sql(database, "SELECT platform FROM mentions") == [("rss",)]
    with pytest.raises(NotFoundError, match="no excluded post"):
        exclusions.restore_mention(context, "Nimbus", "1", "rss")


def test_commands(hubbub, database):
    store_posts(database, build_post(1), *(build_post(n, author="bot") for n in (2, 3)))
    update_mention(database, apply_correction, "irrelevant")
    assert "2 stored posts" in hubbub("mute", "Nimbus", "@bot").stderr
    assert [row["author"] for row in hubbub.read_rows("muted", "Nimbus")] == ["bot"]
    rows = hubbub.read_rows("excluded", "Nimbus", "--reason", "muted", "--limit", 1)
    assert [(row["post_id"], row["reason"]) for row in rows] == [("3", "muted")]
    hubbub("restore", "Nimbus", "1")
    hubbub("unmute", "Nimbus", "bot")
    assert list_post_ids(database) == ["1", "2", "3"]
