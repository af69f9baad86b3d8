"""Selecting a model, scoring a replay with it, and rescoring stored mentions."""

import threading

import pytest

from devtools.support import (
    assert_totals_match_rows,
    build_post,
    execute_sql,
    store_labeled_posts,
    wait_until,
)
from hubbub.errors import ConflictError
from hubbub.models.pretrained import DEFAULT_MODEL, load_pretrained
from hubbub.models.registry import load_model, save_model
from hubbub.posts import Exclusion
from hubbub.services.filters import MentionFilter
from hubbub.services.models import explain_post, reclassify_mentions
from hubbub.services.training import LabeledData, TrainingRequest, train_model
from hubbub.stream import rescoring
from hubbub.stream.rescoring import Reclassification
from hubbub.stream.scorer import MentionScorer
from tests.models.factories import (
    SELECT_LABELS,
    generate_examples,
    get_expected_rows,
    train_test_model,
    write_archive,
)


@pytest.fixture(scope="module")
def model():
    return train_test_model()


def test_a_model_is_selected_for_its_languages_only(run, database, home, tmp_path, model):
    run("model", "use", "plusminus")
    run("replay", write_archive(tmp_path, ["good", "a chair"]), "--as", "Nimbus")
    run("replay", write_archive(tmp_path, ["Das ist ein Stuhl"], 200, "de"), "--as", "Nimbus")
    rows = execute_sql(database, SELECT_LABELS)
    assert rows[:2] == [("positive", "plusminus"), ("neutral", "plusminus")]
    assert rows[2][1] == DEFAULT_MODEL
    assert "does not cover de" in run.read_error("model", "use", "plusminus", "--lang", "de")
    assert "cannot be removed" in run.read_error("model", "remove", "plusminus")
    assert "no model named" in run.read_error("model", "use", "nothing")
    assert "no model named" in run.read_error("model", "remove", "nothing")

    save_model(model, home)
    run("model", "use", "mine")
    assert "en reverted" in run("model", "remove", "mine").stderr
    in_use = {row["name"]: row["in_use_for"] for row in run.read_rows("model", "list")}
    assert in_use[DEFAULT_MODEL] == sorted(load_pretrained(DEFAULT_MODEL).languages)
    assert "mine" not in in_use


def test_a_selection_reaches_a_running_worker_that_lacks_the_file(
    run, hubbub, kafka, database, home, tmp_path, monkeypatch, model
):
    hubbub.env |= kafka | {"HUBBUB_HOME": str(tmp_path / "another machine")}
    hubbub.start("worker")
    for name, value in kafka.items():
        monkeypatch.setenv(name, value)
    save_model(model, home)
    examples, expected = generate_examples(3), []
    for first_id, name in ((100, "plusminus"), (200, "mine")):
        run("model", "use", name)
        run("replay", write_archive(tmp_path, examples.texts, first_id), "--as", "Nimbus")
        expected += get_expected_rows(examples, name)
        wait_until(lambda rows=expected: len(execute_sql(database, SELECT_LABELS)) == len(rows))
    assert execute_sql(database, SELECT_LABELS) == expected


@pytest.mark.parametrize("method", ["logreg", "plusminus"])
def test_reports_note_a_two_class_model(run, database, home, tmp_path, method):
    save_model(train_test_model(method=method, examples=generate_examples(classes=(0, 2))), home)
    archive = write_archive(tmp_path, generate_examples(9).texts)
    run("replay", archive, "--as", "Nimbus", "--model", "mine")
    assert {label for label, _ in execute_sql(database, SELECT_LABELS)} == {"negative", "positive"}
    assert "two-class model mine" in run("report").output
    run("reclassify", "--model", "plusminus")
    assert "two-class" not in run("report").output


@pytest.fixture
def stored_examples(database, monkeypatch):
    """Sixty posts that are stored as neutral, and are rescored in pages of ten."""
    monkeypatch.setattr(rescoring, "INITIAL_PAGE_SIZE", 10)
    monkeypatch.setattr(rescoring, "MAX_PAGE_SIZE", 10)
    examples = generate_examples(60)
    posts = [build_post(100 + n, text, followers=200 * n) for n, text in enumerate(examples.texts)]
    store_labeled_posts(database, [(post, "neutral") for post in posts])
    return examples


def test_reclassify_resumes_and_keeps_totals_consistent(
    run, database, home, stored_examples, model
):
    save_model(model, home)
    reclassification = Reclassification(database, MentionScorer([model]), MentionFilter())
    pages = reclassification.rescore_pages()
    assert next(pages) == 10
    pages.close()
    wait_until(lambda: not any("rescorer" in thread.name for thread in threading.enumerate()))
    assert_totals_match_rows(database)
    assert 40 <= reclassification.count_remaining() <= 50

    run("model", "use", "mine")
    assert "Rescored" in run("reclassify").stderr
    assert execute_sql(database, SELECT_LABELS) == get_expected_rows(stored_examples, "mine")
    assert_totals_match_rows(database)
    assert "No stored mention needs" in run("reclassify").stderr


def test_reclassify_keeps_corrections_and_mentions_outside_its_filter(
    run, database, home, stored_examples, model
):
    store_labeled_posts(database, [(build_post(200, "hieno", lang="fi"), None)])
    store_labeled_posts(database, [(build_post(201, "superb"), "neutral")], keyword="Other")
    run("correct", "Nimbus", "100", "positive")
    save_model(model, home)
    assert "No stored" in run("reclassify", "--model", "mine", "--until", "2026-01-01").stderr
    run("reclassify", "Nimbus", "--model", "mine")
    assert execute_sql(database, SELECT_LABELS) == [
        ("positive", "mine"),
        *get_expected_rows(stored_examples, "mine")[1:],
        (None, None),
        ("neutral", "given"),
    ]
    assert_totals_match_rows(database)


def test_reclassify_rescores_excluded_mentions_without_restoring_them(context, database):
    store_labeled_posts(database, [(build_post(1, "good"), "neutral")])
    execute_sql(database, f"UPDATE stored_mentions SET exclusions = {Exclusion.MUTED}")
    assert reclassify_mentions(context, MentionFilter(), "plusminus") == 1
    excluded = execute_sql(database, "SELECT sentiment, reason FROM excluded_mentions")
    assert excluded == [("positive", "muted")]


def test_an_edit_during_reclassify_keeps_its_own_score(database, stored_examples, model):
    class ConcurrentlyEditingModel:
        name, version, languages = model.name, model.version, model.languages

        def score(self, texts, langs):
            store_labeled_posts(database, [(build_post(100, "superb", revision=1), "positive")])
            return model.score(texts, langs)

    scorer = MentionScorer([ConcurrentlyEditingModel()])
    assert sum(Reclassification(database, scorer, MentionFilter()).rescore_pages()) == 59
    assert execute_sql(database, SELECT_LABELS)[0] == ("positive", "given")


def test_reclassify_masks_the_target_as_the_stream_does(run, database, tmp_path):
    archive = write_archive(tmp_path, ["Evil Dead opens on Friday", "#EvilDead is great"])
    run("replay", archive, "--keyword", "Evil Dead", "--model", "fast")
    before = execute_sql(database, "SELECT * FROM mentions ORDER BY post_id")
    run("reclassify", "--model", "plusminus")
    labels = execute_sql(database, SELECT_LABELS)
    assert labels == [("neutral", "plusminus"), ("positive", "plusminus")]
    run("reclassify", "--model", "fast")
    assert execute_sql(database, "SELECT * FROM mentions ORDER BY post_id") == before


def test_a_post_is_explained_only_by_the_version_that_scored_it(context, home):
    model_id = f"plusminus {load_model('plusminus', home).version}"
    post = {"model": model_id, "text": "Evil Dead is great", "spans": [(0, 9)], "lang": "en"}
    explanation = explain_post(context, post)
    assert (explanation.sentiment, [w.word for w in explanation.words]) == ("positive", ["great"])
    with pytest.raises(ConflictError, match="earlier version"):
        explain_post(context, post | {"model": "plusminus 00000000"})


def test_reclassify_unmasks_context_words_that_an_earlier_release_masked(run, database, tmp_path):
    run("track", "Nimbus", "--query", "nimbus (love OR hate)")
    run("replay", write_archive(tmp_path, ["nimbus I hate it"]), "--model", "fast")
    execute_sql(database, "UPDATE stored_mentions SET spans = '{{0,6},{9,13}}'")
    run("reclassify", "--model", "plusminus")
    stored = execute_sql(database, "SELECT sentiment, spans FROM stored_mentions")
    assert stored == [("negative", [[0, 6]])]


def test_reclassify_rejects_an_empty_time_range(offline):
    arguments = "--since", "2026-02-01", "--until", "2026-01-01"
    assert "time range is empty" in offline.read_error("reclassify", *arguments)


def test_reclassify_scores_a_language_once_a_model_covers_it(context, database, tmp_path):
    posts = [build_post(n, "رائع", lang=lang) for n, lang in enumerate(["ar", "arz", "fi"])]
    store_labeled_posts(database, [(post, None) for post in posts])
    execute_sql(database, "UPDATE stored_mentions SET lang = 'arz' WHERE post_id = '1'")
    (lexicon := tmp_path / "words.tsv").write_text("رائع\t2\nسيء\t-2\n", encoding="utf-8")
    request = TrainingRequest("arabic", "plusminus", "ar", lexicon_files=[lexicon])
    train_model(context.settings, request, LabeledData())
    assert reclassify_mentions(context, MentionFilter(), "arabic") == 2
    assert execute_sql(database, SELECT_LABELS) == [("positive", "arabic")] * 2 + [(None, None)]
    assert reclassify_mentions(context, MentionFilter(), "arabic") == 0
