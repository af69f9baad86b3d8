"""Sign-in, escaping, small screens, printing and the keyword editor."""

import json
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from devtools.support import NOON, build_post, execute_sql, store_labeled_posts
from hubbub.posts import Keyword
from hubbub.services.alerts import refresh_alerts
from hubbub.services.keywords import track_keyword
from hubbub.storage.keywords import get_tracked_keywords
from tests.web.browser.locators import click_menu_link, get_card, get_center, get_stat
from tests.web.conftest import TOKEN

MARKUP = """<img src=/static/none onerror="window.ran=1"><script>window.ran=1</script><b>bold</b>"""


def test_add_keyword_replay_archive_and_explain_post(page, hubbub, database, tmp_path):
    page.goto("/")
    page.get_by_role("button", name="Add a keyword").click()
    page.get_by_label("Name").fill("Nimbus")
    page.get_by_label("Query").fill("(nimbus or cirrus")
    expect(page.get_by_role("alert")).to_contain_text("^")
    expect(page.get_by_text("Write OR in capitals")).to_be_visible()
    page.get_by_label("Query").fill("nimbus -cloud")
    page.get_by_label("Try it on a post").fill("A nimbus cloud")
    expect(page.locator(".preview .badge")).to_have_text("No match")
    page.get_by_label("Try it on a post").fill("Nimbus tonight")
    expect(page.locator(".preview .badge")).to_have_text("Match")
    page.get_by_role("button", name="Track").click()
    expect(page.get_by_role("link", name="Nimbus")).to_be_visible()
    assert get_tracked_keywords(database) == [Keyword("Nimbus", "nimbus -cloud")]

    texts = ["😍 Nimbus is wonderful", "Nimbus was terrible", "Nimbus on Friday", "A nimbus cloud"]
    rows = [
        {"id": n + 1, "created_at": f"2015-02-1{n} 12:00:00", "text": text, "lang": "en"}
        for n, text in enumerate(texts)
    ]
    (archive := tmp_path / "posts.jsonl").write_text("\n".join(map(json.dumps, rows)))
    page.evaluate("window.isOriginalDocument = true")
    hubbub("replay", archive, "--model", "fast")
    expect(get_stat(page, "Mentions")).to_have_text("3")
    expect(page.locator(".heading")).to_contain_text("10 Feb 2015")

    click_menu_link(page, "Posts")
    post = page.locator(".post", has_text="wonderful")
    expect(post.locator(".text b")).to_have_text("Nimbus")
    post.get_by_role("button", name="Why?").click()
    expect(post.locator("mark", has_text="wonderful")).to_be_visible()
    assert page.evaluate("window.isOriginalDocument")


def test_editor_reports_conflicts_and_previews_exclusions(page, context, database, launch_posts):
    track_keyword(context, "Straße", "straße berlin")
    page.set_viewport_size({"width": 375, "height": 560})
    page.goto("/")
    page.get_by_role("button", name="Edit Nimbus").click()
    page.get_by_label("Query", exact=False).first.fill("nimbus -surcharge")
    page.get_by_label("Also exclude 20 stored mentions").check()
    page.get_by_label("Add to a project").fill("Films")
    submit = page.locator("dialog .primary")
    expect(submit).to_be_in_viewport(ratio=1)

    track_keyword(context, "Nimbus", "nimbus film")
    submit.click()
    expect(page.get_by_role("alert")).to_contain_text("now has the query nimbus film")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    assert Keyword("Nimbus", "nimbus film") in get_tracked_keywords(database)
    submit.click()
    expect(get_stat(page, "Mentions")).to_have_text("60")
    assert execute_sql(database, "SELECT count(*) FROM excluded_mentions") == [(20,)]

    page.get_by_role("button", name="Add a keyword").click()
    page.get_by_label("Name").fill("STRASSE")
    expect(page.get_by_text("“Straße” already exists")).to_contain_text("straße berlin")
    page.get_by_role("button", name="Cancel").click()
    page.get_by_label("Project", exact=True).select_option("Films")
    expect(get_card(page, "Keywords").locator("a.name")).to_have_text(["Nimbus"])


def test_markup_is_rendered_as_text_and_pages_fit_a_phone(page, context, database):
    baseline = [
        build_post(n, posted_at=NOON - n * timedelta(minutes=30), followers=50)
        for n in range(1, 400)
    ]
    campaign = [
        build_post(
            1000 + n,
            f"{MARKUP} these very same words come from many accounts",
            author=f"{MARKUP}{n}",
            followers=2_000_000,
            likes=5,
            url="javascript:window.ran=1",
            lang="<b>",
        )
        for n in range(40)
    ]
    track_keyword(context, MARKUP, '"<b>bold</b>"', project=MARKUP)
    posts = [(post, "neutral") for post in baseline] + [(post, "negative") for post in campaign]
    store_labeled_posts(database, posts, keyword=MARKUP)
    refresh_alerts(context)

    def assert_page_is_inert_and_fits():
        expect(page.locator(".skeleton")).to_have_count(0)
        assert page.evaluate("window.ran") is None
        assert page.locator("main :is(img, script), [href^=javascript]").count() == 0
        assert page.locator("b:text-is('bold'), tspan:text-is('bold')").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 320

    page.set_viewport_size({"width": 320, "height": 700})
    page.goto("/")
    for name in ("Overview", "Compare", "Label", "Posts", "Keyword"):
        click_menu_link(page, name)
        expect(page.locator("main")).to_contain_text(MARKUP)
        if name in ("Overview", "Compare"):
            expect(page.locator(".main-svg").first).to_be_visible()
            page.locator(".chart").press("End")
            expect(page.locator(".tooltip")).to_contain_text(MARKUP)
        assert_page_is_inert_and_fits()
    for title in ("Alerts", "Top posts", "Top authors", "Copy-and-paste campaigns"):
        expect(get_card(page, title)).to_contain_text(MARKUP)
    assert page.locator(".handle").first.bounding_box()["height"] < 30  # one line
    older_alert = page.locator(".alerts li").nth(1)
    older_alert.get_by_role("button", name="What drove it?").click()
    expect(older_alert).to_contain_text(MARKUP)
    page.mouse.click(*get_center(page.locator(".annotation", has_text="▼").first))
    expect(page.locator(".post .text").first).to_contain_text(MARKUP)
    assert_page_is_inert_and_fits()


@pytest.mark.parametrize("token", [TOKEN])
def test_sign_in_switch_theme_and_sign_out(page):
    page.goto("/")
    page.get_by_label("Access token").fill("not the token")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That is not the access token.")
    page.evaluate("""new MutationObserver(() => {
        window.sawBearerError ||= document.body.textContent.includes("Bearer");
    }).observe(document.body, { childList: true, subtree: true })""")
    page.get_by_label("Access token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Add a keyword")).to_be_visible()
    assert page.evaluate("window.sawBearerError") is False
    page.get_by_label("Switch between light and dark").click()
    page.goto("/status")
    expect(page.get_by_text("No live source has run yet")).to_be_visible()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    page.route("**/api/pulse", lambda route: route.abort())
    expect(page.locator(".connection")).to_have_text("Not responding")
    page.unroute_all()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Access token")).to_be_visible()
