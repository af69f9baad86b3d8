import csv
import io
from datetime import timedelta

import pytest

from devtools.support import NOON, build_post, execute_sql, store_labeled_posts
from devtools.theme_posts import OPINIONS, SUBJECTS, generate_subject_posts
from hubbub.analytics.themes import adoption, refresh
from hubbub.errors import ConflictError, InvalidInputError, NotFoundError
from hubbub.posts import Removal
from hubbub.services import themes
from hubbub.services.exclusions import mute_author
from hubbub.services.filters import build_mention_filter
from hubbub.services.reports import get_report
from hubbub.services.sql import run_sql
from hubbub.storage.keywords import purge_keyword
from hubbub.storage.themes import lock_themes

ALL_POSTS = build_mention_filter("Nimbus")
SUBJECTS_BY_THEME = """
    SELECT theme, split_part(post_id, '-', 1), count(*) FROM mention_themes GROUP BY 1, 2"""


@pytest.fixture
def stored_posts(database):
    for subject, count in [("bags", 40), ("food", 25), ("wifi", 15)]:
        store_labeled_posts(database, generate_subject_posts(subject, count))


def get_names_by_subject(context):
    """Assert that the themes are the subjects, and that their counts equal the view's."""
    counts = {row.theme: row.posts for row in themes.list_themes(context, ALL_POSTS)}
    rows = execute_sql(context.database, SUBJECTS_BY_THEME)
    assert sorted(counts.items()) == sorted((theme, count) for theme, _, count in rows)
    names = {subject: theme for theme, subject, _ in rows}
    assert len(names) == len(rows)
    return names


def select_members(database, theme):
    query = "SELECT post_id FROM mention_themes WHERE theme = :theme"
    return {post_id for (post_id,) in execute_sql(database, query, theme=theme)}


def test_subjects_are_discovered_and_named_without_opinion_words(context, stored_posts):
    names = get_names_by_subject(context)
    assert names.keys() == {"bags", "food", "wifi"}
    for subject, name in names.items():
        phrase, details, _ = SUBJECTS[subject]
        assert set(name.split(", ")) <= {phrase, *details}
        assert not any(word in name for word in OPINIONS)
    bags, food, _ = themes.list_themes(context, ALL_POSTS)
    assert (bags.kind, bags.posts, bags.share, bags.negative, bags.net) == (
        "discovered",
        40,
        0.5,
        40,
        -1,
    )
    assert (food.posts, food.positive, food.net) == (25, 25, 1)
    assert len(set(bags.examples)) == 3
    assert all("luggage" in example for example in bags.examples)


def test_themes_keep_their_identity_and_a_new_subject_is_added(context, database, stored_posts):
    names = get_names_by_subject(context)
    # Each refresh sees too few new posts for a discovery.
    new_posts = generate_subject_posts("bags", 10, day=1) + generate_subject_posts(
        "smoke", 30, day=1
    )
    for start in range(0, 40, 10):
        store_labeled_posts(database, new_posts[start : start + 10])
        refresh.refresh_themes(database, "Nimbus")
    updated = get_names_by_subject(context)
    assert updated == names | {"smoke": updated["smoke"]}

    second_day = build_mention_filter("Nimbus", NOON + timedelta(days=1), NOON + timedelta(days=2))
    rows = [(row.theme, row.posts, row.change) for row in themes.list_themes(context, second_day)]
    assert rows == [(updated["smoke"], 30, 0.75), (names["bags"], 10, -0.25)]


def test_new_subject_replaces_the_smallest_theme_at_the_limit(
    context, database, stored_posts, monkeypatch
):
    monkeypatch.setattr(adoption, "MAX_DISCOVERED_THEMES", 3)
    get_names_by_subject(context)
    store_labeled_posts(database, generate_subject_posts("smoke", 30, day=1))
    assert get_names_by_subject(context).keys() == {"bags", "food", "smoke"}


def test_more_posts_on_known_subjects_change_no_theme(context, database, stored_posts):
    names = get_names_by_subject(context)
    for day, count in enumerate([10, 30], 1):  # a run on the new posts, then one on all
        for subject in names:
            store_labeled_posts(database, generate_subject_posts(subject, count, day))
        assert get_names_by_subject(context) == names


def test_assignments_follow_edits_deletes_exclusions_and_a_purge(context, database, stored_posts):
    names = get_names_by_subject(context)
    edited = build_post("bags-0-0", "Nimbus chicken sandwich and coffee", revision=1)
    store_labeled_posts(database, [(edited, "positive")], removals=[Removal("x", "bags-0-1")])
    mute_author(context, "Nimbus", "fanbags-0-2")
    counts = {row.theme: row.posts for row in themes.list_themes(context, ALL_POSTS)}
    assert (counts[names["bags"]], counts[names["food"]]) == (37, 26)
    assert len(select_members(database, names["bags"])) == 37
    assert "bags-0-0" in select_members(database, names["food"])
    assert execute_sql(database, "SELECT FROM theme_assignments WHERE post_id = 'bags-0-1'") == []
    purge_keyword(database, "Nimbus")
    assert execute_sql(database, "SELECT FROM theme_assignments") == []


def test_refresh_with_a_time_budget_resumes_and_does_not_wait(
    context, database, stored_posts, monkeypatch
):
    monkeypatch.setattr(refresh, "PAGE_SIZE", 30)
    with database.transaction() as connection:
        lock_themes(connection, execute_sql(database, "SELECT id FROM keywords")[0][0])
        assert themes.get_theme_report(context, ALL_POSTS, 0, 1e-9).pending_posts == 80
    pending_counts = [
        themes.get_theme_report(context, ALL_POSTS, 0, 1e-9).pending_posts for _ in range(3)
    ]
    assert pending_counts == [50, 20, 0]
    assert len(get_names_by_subject(context)) == 3


def test_saved_themes_are_defined_by_a_query_or_by_examples(context, database, stored_posts):
    themes.save_theme(context, "Nimbus", "Service", query="sandwich OR wif*")
    examples = ["my suitcase is missing", "they lost our luggage"]
    themes.save_theme(context, "Nimbus", "Baggage", examples=examples)
    store_labeled_posts(database, generate_subject_posts("bags", 5, day=1))
    saved = [row for row in themes.list_themes(context, ALL_POSTS) if row.kind == "saved"]
    assert [(row.theme, row.posts) for row in saved] == [("Baggage", 45), ("Service", 40)]
    assert all(post_id.startswith("bags") for post_id in select_members(database, "Baggage"))

    themes.save_theme(context, "Nimbus", "SERVICE", query="sandwich")
    themes.rename_theme(context, "Nimbus", "service", "Catering")
    report = get_report(context, build_mention_filter("Nimbus", theme="catering"))
    assert {row["posts"] for row in report.rows} == {25}
    with pytest.raises(ConflictError):
        themes.rename_theme(context, "Nimbus", "Catering", "baggage")
    themes.remove_theme(context, "Nimbus", "Catering")
    assert select_members(database, "Catering") == set()
    with pytest.raises(NotFoundError, match="Catering"):
        get_report(context, build_mention_filter("Nimbus", theme="Catering"))


def test_saved_theme_takes_the_name_of_a_discovered_one(context, stored_posts):
    name = get_names_by_subject(context)["bags"]
    with pytest.raises(InvalidInputError, match="Only a saved theme"):
        themes.remove_theme(context, "Nimbus", name)
    themes.save_theme(context, "Nimbus", name, query="sandwich")
    counts = {row.theme: row.posts for row in themes.list_themes(context, ALL_POSTS)}
    assert (counts[name], counts[f"{name} (2)"]) == (25, 40)


@pytest.mark.parametrize(
    "definition",
    [
        {},
        {"query": "a", "examples": ["b"]},
        {"query": "(a"},
        {"examples": ["!!"]},
        {"query": "a\0"},
    ],
)
def test_invalid_definition_is_rejected(context, definition):
    with pytest.raises(InvalidInputError):
        themes.save_theme(context, "Nimbus", "Name", **definition)


@pytest.mark.parametrize(
    "texts", [["Nimbus"] * 30, [f"😍 {n}" for n in range(30)], ["lost bag"] * 30]
)
def test_posts_without_varied_words_have_no_themes(context, database, texts):
    store_labeled_posts(database, [(build_post(n, text), None) for n, text in enumerate(texts)])
    report = themes.get_theme_report(context, ALL_POSTS)
    assert (report.themes, report.posts, report.pending_posts) == ([], 30, 0)
    assert themes.get_themes_frame(context, ALL_POSTS).columns == list(themes.THEME_COLUMNS)


def test_sql_on_the_view_assigns_pending_mentions(context, stored_posts):
    assert run_sql(context, "SELECT count(*) FROM mention_themes").item() == 80


def test_command_lists_saves_and_filters(hubbub, stored_posts):
    rows = hubbub.read_rows("themes", "Nimbus", "--save", "Food", "--query", "sandwich")
    assert list(rows[0]) == list(themes.THEME_COLUMNS)
    assert [row["posts"] for row in rows] == [40, 25, 25, 15]
    [negative, saved] = hubbub.read_rows("themes", "Nimbus", "--sentiment", "negative")
    assert (negative["share"], saved["posts"]) == (1, 0)
    assert "Meals" in hubbub("themes", "Nimbus", "--rename", "Food", "Meals").stdout
    exported = hubbub("export", "Nimbus", "--theme", "Meals").stdout
    assert len(list(csv.DictReader(io.StringIO(exported)))) == 25
    assert "--save" in hubbub.read_error("themes", "Nimbus", "--query", "sandwich")


def test_posts_in_different_languages_share_a_theme(context, database, stored_posts):
    translations = {
        "bags-de": "Nimbus hat mein Gepäck verloren, der Koffer fehlt",
        "bags-es": "Nimbus perdió mi equipaje, falta la maleta",
        "bags-ru": "Nimbus потерял багаж, чемодан пропал",
        "food-fr": "Nimbus: poulet, fromage et café au dîner",
        "wifi-it": "Nimbus: la connessione alla rete e il segnale",
    }
    posts = [build_post(id, text, lang=id[-2:]) for id, text in translations.items()]
    store_labeled_posts(database, [(post, "neutral") for post in posts])
    assert len(get_names_by_subject(context)) == 3
    assigned_ids = {row[0] for row in execute_sql(database, "SELECT post_id FROM mention_themes")}
    assert len(assigned_ids & translations.keys()) >= 4
