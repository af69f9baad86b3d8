"""The Label page."""

from datetime import timedelta

from playwright.sync_api import expect

from devtools.support import NOON, build_post, execute_sql, store_labeled_posts
from hubbub.services.filters import MentionFilter
from hubbub.services.labeling import draw_questions, record_label
from tests.web.browser.locators import click_menu_link

COUNT_ANSWERS = (
    "SELECT answer, count(*) FROM label_questions WHERE answer <> '' GROUP BY 1 ORDER BY 1"
)


def expect_label_count(page, text):
    expect(page.get_by_text(text, exact=True)).to_be_visible()


def get_margin(page):
    return float(page.locator(".estimate .large-value").inner_text().split("±")[1])


def test_sample_keeps_its_period_while_posts_arrive_and_can_be_extended(
    page, launch_posts, context, database
):
    def record_labels(answers):
        questions = draw_questions(context, MentionFilter(["Nimbus"]), len(answers))
        for question, answer in zip(questions, answers, strict=True):
            record_label(context, "Nimbus", "x", question.post_id, answer)

    record_labels(["positive", "positive", "positive", "negative"] * 7)
    page.goto("/label")
    expect(page.locator(".question")).to_contain_text("Nimbus")
    page.keyboard.type("3")
    expect(page.get_by_text("1 more label for a first interval")).to_be_visible()
    page.keyboard.type("3s31")
    expect_label_count(page, "32 labels")
    initial_margin = get_margin(page)
    record_labels(["positive", "positive", "positive", "negative"] * 2)
    expect_label_count(page, "40 labels")
    assert (margin := get_margin(page)) < initial_margin
    assert execute_sql(database, COUNT_ANSWERS) == [
        ("negative", 10),
        ("positive", 30),
        ("skipped", 1),
    ]
    click_menu_link(page, "Keyword")
    expect(page.get_by_text("from 40 labels")).to_be_visible()

    new_posts = [
        build_post(n, f"Nimbus again {n}", posted_at=NOON + timedelta(hours=n))
        for n in range(100, 140)
    ]
    store_labeled_posts(database, [(post, "neutral") for post in new_posts])
    page.goto("/label")
    expect(page.locator(".heading")).to_contain_text("Sample of 6 Mar 2026, 12:00–15:57")
    expect_label_count(page, "40 labels")
    assert get_margin(page) == margin
    expect(page.locator(".banner")).to_contain_text("40 posts of the selected period")
    page.get_by_role("button", name="Extend the sample").click()
    expect(page.locator(".heading")).to_contain_text("12 Mar 2026")


def test_input_errors_and_outages_never_lose_or_duplicate_an_answer(page, launch_posts, database):
    def get_answered_count():
        return sum(count for _, count in execute_sql(database, COUNT_ANSWERS))

    page.route("**/api/labels/next?*", lambda route: route.abort(), times=1)
    page.goto("/label")
    expect(page.get_by_role("alert")).to_contain_text("not responding")
    page.get_by_role("button", name="Negative").dblclick(delay=150)
    expect_label_count(page, "1 label")
    assert get_answered_count() == 1

    page.keyboard.type("3")
    expect_label_count(page, "2 labels")
    page.route("**/api/labels", lambda route: route.abort(), times=1)
    page.keyboard.type("u")
    expect(page.locator(".toast")).to_contain_text("not responding")
    page.keyboard.type("u")
    expect_label_count(page, "1 label")
    assert execute_sql(database, COUNT_ANSWERS) == [("negative", 1)]

    segment = page.get_by_label("Segment")
    segment.focus()
    with page.expect_response("**/api/labels/next?*segment=regular*"):
        segment.select_option("regular")
    with page.expect_response("**/api/labels"):
        page.keyboard.type("u2")  # "u" would select the option "Unknown"
    expect(segment).to_have_value("regular")
    assert get_answered_count() == 2
