"""Labeling, tuning and resetting in the browser, while a live source delivers posts."""

import pytest
from playwright.sync_api import expect

from devtools.support import execute_sql
from hubbub.services.filters import MentionFilter
from hubbub.services.labeling import draw_questions, record_label
from hubbub.services.watch import Timing, WatchRequest
from tests.fakes.bluesky import BlueskyServer
from tests.ingest.sources.conftest import RunningWatch
from tests.services.test_tuning import ANSWERS, NEW_TEXTS, TEMPLATES
from tests.web.browser.locators import click_menu_link, get_card, get_stat

KEYS = {"negative": "1", "positive": "3", "irrelevant": "i"}
LABEL_COUNT = 54
TYPED_COUNT = 10  # the others are recorded directly, which is faster
SELECT_FIGURES = """
    SELECT count(*), avg((sentiment = 'positive')::int - (sentiment = 'negative')::int)::float8
    FROM mentions"""
SELECT_OUTCOMES = """
    SELECT text, sentiment FROM mentions UNION SELECT text, 'irrelevant' FROM excluded_mentions"""


@pytest.fixture
def publish_posts(context, database, monkeypatch):
    """Sends texts through a fake Bluesky, and waits until they are stored."""
    with BlueskyServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        timing = Timing(tick_seconds=0.2)
        watch = RunningWatch(context, WatchRequest(["Nimbus"], ["bluesky"], timing=timing))

        def publish_posts(texts):
            for text in texts:
                server.create_post(text)
            watch.wait_until(
                lambda: dict(execute_sql(database, SELECT_OUTCOMES)).keys() >= {*texts}
            )

        try:
            watch.wait_for_state()
            yield publish_posts
        finally:
            watch.stop()


def test_figures_equal_sql_through_labeling_tuning_and_reset(
    page, publish_posts, context, database
):
    def assert_figures_equal_sql():
        [(count, net)] = execute_sql(database, SELECT_FIGURES)
        click_menu_link(page, "Keyword")
        expect(get_stat(page, "Mentions")).to_have_text(str(count))
        shown_net = float(get_stat(page, "Net sentiment").inner_text().replace("−", "-"))
        assert shown_net == pytest.approx(net, abs=0.00501)
        click_menu_link(page, "Label")

    def count_excluded():
        return dict(
            execute_sql(database, "SELECT reason, count(*) FROM excluded_mentions GROUP BY 1")
        )

    publish_posts(ANSWERS)
    # With a fixed seed, the order of the questions is known and the fit is reproducible.
    draw_questions(context, MentionFilter(["Nimbus"]))
    execute_sql(database, "UPDATE label_samples SET seed = 1; DELETE FROM label_draws")
    questions = draw_questions(context, MentionFilter(["Nimbus"]), LABEL_COUNT)
    keys = "".join(KEYS[ANSWERS[question.text]] for question in questions)
    assert "i" in keys[-TYPED_COUNT:]
    for question in questions[:-TYPED_COUNT]:
        record_label(context, "Nimbus", "bluesky", question.post_id, ANSWERS[question.text])

    page.goto("/label")
    expect(page.locator(".question")).to_have_text(questions[-TYPED_COUNT].text)
    expect(page.locator(".connection")).to_have_text("Live: Bluesky")
    page.keyboard.type(keys[-TYPED_COUNT:-5])
    publish_posts(["Nimbus opens on Friday"])
    page.keyboard.type(keys[-5:])
    expect(page.get_by_text(f"{keys.count('i')} marked irrelevant.")).to_be_visible()
    expect(page.get_by_text(f"{LABEL_COUNT - keys.count('i')} labels", exact=True)).to_be_visible()
    expect(page.locator(".banner")).to_contain_text("1 post of the selected period is not")
    assert count_excluded() == {"irrelevant": keys.count("i")}
    assert_figures_equal_sql()

    tuning = get_card(page, "Tuning")
    tuning.get_by_role("button", name="Tune").click()
    expect(tuning.get_by_role("button", name="Reset")).to_be_visible()
    publish_posts(NEW_TEXTS)
    outcomes = dict(execute_sql(database, SELECT_OUTCOMES))
    assert [outcomes[text] for text in NEW_TEXTS] == list(TEMPLATES)
    assert count_excluded()["predicted_irrelevant"] > 1
    assert_figures_equal_sql()

    tuning.get_by_role("button", name="Reset").click()
    expect(tuning).to_contain_text("Other keywords are not affected")
    expect(tuning.get_by_role("button")).to_have_text(["Tune"])
    assert count_excluded() == {"irrelevant": keys.count("i")}
    assert_figures_equal_sql()
