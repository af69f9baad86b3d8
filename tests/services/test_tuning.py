"""Tuning with the real default model, on posts whose labels it cannot know."""

from itertools import product

import pytest

from devtools.support import assert_totals_match_rows, build_post, execute_sql
from hubbub.errors import InvalidInputError
from hubbub.models.tuning.adapter import load_base_model
from hubbub.posts import Batch, Mention
from hubbub.services import exclusions, labeling, tuning
from hubbub.services.filters import MentionFilter
from hubbub.services.models import explain_post, reclassify_mentions
from hubbub.stream.processor import BatchProcessor

# The user of these tests is pleased by trains and annoyed by soup. Clouds are off topic.
TEMPLATES = {
    "positive": "The Nimbus train leaves the station {} {}",
    "negative": "Nimbus serves onion soup for lunch {} {}",
    "irrelevant": "A nimbus cloud brings rain to the hills {} {}",
}
DAYS = ["on Monday", "on Tuesday", "on Friday", "on Sunday", "today", "tomorrow"]
LOCATIONS = ["in Leeds", "in Oslo", "in Rome", "in Lyon", "in Graz"]
ANSWERS = {
    template.format(day, location): answer
    for (answer, template), day, location in product(TEMPLATES.items(), DAYS, LOCATIONS)
}
NEW_TEXTS = [template.format("on Thursday", "in Bern") for template in TEMPLATES.values()]
SELECT_ALL = "SELECT * FROM mentions ORDER BY keyword, post_id"
SELECT_OUTCOMES = """
    SELECT text, sentiment FROM mentions WHERE keyword = 'Nimbus'
    UNION SELECT text, 'irrelevant' FROM excluded_mentions WHERE keyword = 'Nimbus'"""


@pytest.fixture
def ingest_texts(context):
    """Stores texts under two keywords, through one long-lived processor as in a worker."""
    processor = BatchProcessor(context.database, context.settings.home)

    def ingest_texts(texts, first_id=0, model=None):
        mentions = [
            Mention(build_post(n, text), keyword, [(start, start + 6)])
            for n, text in enumerate(texts, first_id)
            for keyword in ("NIMBUS" if first_id else "Nimbus", "Rival")
            for start in [text.lower().index("nimbus")]
        ]
        processor.submit_batch(Batch(mentions), model, live=False).result()

    ingest_texts(ANSWERS)
    yield ingest_texts
    processor.close()


def label_sample(context, count, get_answer=ANSWERS.get):
    # The sample's seed is fixed, so that the test is reproducible.
    labeling.draw_questions(context, MentionFilter(["Nimbus"]))
    execute_sql(context.database, "UPDATE label_samples SET seed = 1; DELETE FROM label_draws")
    for question in labeling.draw_questions(context, MentionFilter(["Nimbus"]), count):
        answer = get_answer(question.text)
        labeling.record_label(context, "Nimbus", question.platform, question.post_id, answer)


def test_tuning_applies_to_one_keyword_and_to_new_posts_until_it_is_reset(
    context, database, ingest_texts
):
    untuned = execute_sql(database, SELECT_ALL)
    label_sample(context, 54)
    result = tuning.tune_keyword(context, "nimbus")
    assert (result.keyword, result.labels + result.irrelevant, result.rescored) == (
        "Nimbus",
        54,
        90,
    )
    assert result.sentiment_tuned and result.tuned_accuracy > result.untuned_accuracy + 0.3
    assert result.filter_enabled
    assert tuning.tune_keyword(context, "Nimbus").rescored == 0

    ingest_texts(NEW_TEXTS, first_id=100)
    outcomes = dict(execute_sql(database, SELECT_OUTCOMES))
    assert sum(outcomes[text] == answer for text, answer in ANSWERS.items()) >= 85
    assert [outcomes[text] for text in NEW_TEXTS] == list(TEMPLATES)
    assert set(untuned[90:]) <= set(execute_sql(database, SELECT_ALL))
    rival_models = "SELECT DISTINCT model FROM mentions WHERE keyword = 'Rival'"
    assert execute_sql(database, rival_models) == [(f"balanced {load_base_model().version}",)]
    assert_totals_match_rows(database)

    [post] = execute_sql(
        database,
        "SELECT model, text, spans, lang FROM mention_rows WHERE post_id = '100' AND model ~ '[+]'",
    )
    post = dict(zip(("model", "text", "spans", "lang"), post, strict=True))
    assert explain_post(context, post).sentiment == "positive"

    assert tuning.reset_tuning(context, "Nimbus") == 93
    reasons = "SELECT reason, count(*) FROM excluded_mentions GROUP BY 1"
    assert execute_sql(database, reasons) == [("irrelevant", result.irrelevant)]
    assert len(set(untuned) & set(execute_sql(database, SELECT_ALL))) == 180 - result.irrelevant
    assert tuning.reset_tuning(context, "Nimbus") is None
    assert_totals_match_rows(database)


def test_restored_and_corrected_mentions_survive_tuning(context, database, ingest_texts):
    label_sample(context, 54)
    tuning.tune_keyword(context, "Nimbus")
    predicted = "SELECT post_id FROM excluded_mentions WHERE reason = 'predicted_irrelevant'"
    (restored,), (corrected,) = execute_sql(database, predicted)[:2]
    exclusions.restore_mention(context, "Nimbus", restored)
    labeling.correct_post(context, "Nimbus", None, corrected, "negative")
    assert tuning.tune_keyword(context, "Nimbus").corrections == 1
    included = "SELECT post_id, sentiment FROM mentions WHERE keyword = 'Nimbus'"
    sentiments = dict(execute_sql(database, included))
    assert restored in sentiments and sentiments[corrected] == "negative"


def test_an_adapter_is_bypassed_by_another_model_and_after_an_upgrade(
    context, database, ingest_texts, monkeypatch
):
    label_sample(context, 54)
    tuning.tune_keyword(context, "Nimbus")
    ingest_texts(NEW_TEXTS, first_id=100, model="fast")
    fast_count = "SELECT count(*) FROM mentions WHERE model LIKE 'fast %'"
    assert execute_sql(database, fast_count) == [(6,)]

    execute_sql(database, "UPDATE keyword_adapters SET model = 'balanced 00000000+00000000'")
    assert not tuning.get_stored_tuning(context, "Nimbus").is_current
    reclassify_mentions(context, MentionFilter(["Nimbus"]))
    assert execute_sql(database, "SELECT FROM stored_mentions WHERE model LIKE '%+%'") == []


def test_nothing_changes_with_too_few_labels_or_no_gain(context, database, ingest_texts):
    before = execute_sql(database, SELECT_ALL)
    with pytest.raises(InvalidInputError, match=r"needs 20 labeled .* has 0"):
        tuning.tune_keyword(context, "Nimbus")
    label_sample(context, 40, dict(execute_sql(database, SELECT_OUTCOMES)).get)
    result = tuning.tune_keyword(context, "Nimbus")
    assert (result.untuned_accuracy, result.sentiment_tuned, result.rescored) == (1, False, 0)
    assert tuning.get_stored_tuning(context, "Nimbus") is None
    assert execute_sql(database, SELECT_ALL) == before


def test_the_command_tunes_and_resets(hubbub, context, ingest_texts):
    label_sample(context, 54)
    [row] = hubbub.read_rows("tune", "Nimbus")
    assert (row["sentiment_tuned"], row["filter_enabled"], row["rescored"]) == (True, True, 90)
    assert "Scored by a different model" in hubbub("report").stdout
    assert "Rescored 90 mentions" in hubbub("tune", "Nimbus", "--reset").stderr
    assert "no keyword 'Dune'" in hubbub.read_error("tune", "Dune")
