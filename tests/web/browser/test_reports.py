"""The report button, the change in net, and the offer to rescore."""

from playwright.sync_api import expect

from devtools.support import execute_sql
from hubbub.services.models import select_model
from tests.web.browser.locators import get_card, get_stat


def test_page_that_spans_two_models_offers_rescoring_and_downloads_a_report(
    page, launch_posts, context, database
):
    select_model(context, "fast")
    execute_sql(database, "UPDATE mention_rows SET model = 'given 2' WHERE post_id::integer >= 40")
    page.goto("/keyword")
    expect(get_card(page, "What changed")).to_contain_text("a change of −1.00")
    expect(get_card(page, "What changed")).to_contain_text("Different models scored these periods")
    expect(page.locator(".notes").last).to_contain_text("from 6 Mar 2026, 14:00 UTC")
    page.get_by_role("note").get_by_role("button", name="Rescore").click()
    expect(page.get_by_role("note")).to_have_count(0)
    assert execute_sql(database, "SELECT DISTINCT split_part(model, ' ', 1) FROM mentions") == [
        ("fast",)
    ]

    page.get_by_role("searchbox").fill("absent")
    expect(page.get_by_text("No matching posts")).to_be_visible()
    page.get_by_role("button", name="Report").click()
    expect(page.locator(".toast")).to_contain_text("The report was not created.")
    page.get_by_role("searchbox").fill("surcharge")
    expect(get_stat(page, "Mentions")).to_have_text("20")
    with page.expect_download() as download:
        page.get_by_role("button", name="Report").click()
    assert download.value.suggested_filename.endswith(".html")
    report = download.value.path().read_text("utf-8")
    assert "has a surcharge" in report and "is lovely" not in report
