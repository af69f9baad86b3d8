"""The Posts page: filters, paging, corrections and exclusions."""

from datetime import timedelta

from playwright.sync_api import expect

from devtools.support import NOON, build_post, execute_sql, store_labeled_posts
from hubbub.services.labeling import correct_post
from tests.web.browser.locators import click_menu_link, get_card, get_list_count


def store_new_posts(database, ids):
    posts = [build_post(n, f"Just in {n}", posted_at=NOON + timedelta(hours=n)) for n in ids]
    store_labeled_posts(database, [(post, "neutral") for post in posts])


def test_filters_are_kept_in_the_url_and_apply_to_the_export(page, launch_posts):
    page.goto("/posts?since=2026-03-06T15:30&tz=Europe/Berlin")
    page.get_by_label("Segment").select_option("professional")
    page.get_by_role("searchbox").fill("SURCH*")
    expect(page.locator(".post")).to_have_count(3)

    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("SURCH*")
    expect(get_list_count(page)).to_have_text("3")
    expect(page.locator(".post time")).to_contain_text(["15:54", "15:42", "15:30"])
    page.get_by_text("Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Ids only").click()
    lines = download.value.path().read_text("utf-8-sig").split()
    assert lines == ["platform,post_id", "x,50", "x,54", "x,58"]


def test_paging_shows_each_post_once_while_posts_arrive(page, launch_posts, database):
    posts = page.locator(".post .text")

    def show_pages(*expected_counts):
        for count in expected_counts:
            page.get_by_role("button", name="Show more").click()
            expect(posts).to_have_count(count)

    def assert_list_equals_sql(condition="true"):
        expected = execute_sql(
            database, f"SELECT text FROM mentions WHERE {condition} ORDER BY posted_at DESC"
        )
        assert posts.all_inner_texts() == [text for (text,) in expected]

    page.goto("/posts")
    posts.first.hover()
    store_new_posts(database, range(100, 105))
    expect(get_list_count(page)).to_have_text("85")
    expect(posts.first).to_contain_text("seat 79")  # the list is paused under the pointer
    show_pages(60, 80)
    assert_list_equals_sql("text LIKE '%seat%'")
    page.get_by_role("button", name="New posts").click()
    expect(posts.first).to_have_text("Just in 104")
    show_pages(60)

    click_menu_link(page, "Status")
    store_new_posts(database, range(105, 112))
    click_menu_link(page, "Posts")
    expect(posts.first).to_have_text("Just in 111")
    show_pages(60, 90, 92)
    assert_list_equals_sql()


def test_corrections_and_exclusions_are_shown_as_stored_and_can_be_undone(
    page, launch_posts, context, database
):
    def get_stored_row():
        return execute_sql(
            database, "SELECT sentiment, is_corrected FROM mentions WHERE post_id = '79'"
        )

    page.goto("/posts")
    post = page.locator(".post", has_text="seat 79")
    selected = post.locator("[aria-pressed=true]")
    post.get_by_role("button", name="Negative").click()
    expect(selected).to_have_text("Negative")
    assert get_stored_row() == [("negative", True)]
    correct_post(context, "Nimbus", "x", "79", "neutral")  # as from a second tab
    expect(selected).to_have_text("Neutral")
    post.get_by_role("button", name="Undo").click()
    expect(selected).to_have_text("Positive")
    assert get_stored_row() == [("positive", False)]

    post.get_by_role("button", name="Irrelevant").dblclick()
    expect(get_list_count(page)).to_have_text("79")
    page.locator(".removed-post").get_by_role("button", name="Undo").click()
    expect(get_list_count(page)).to_have_text("80")
    post.get_by_role("button", name="Irrelevant").click()
    expect(get_list_count(page)).to_have_text("79")
    page.locator(".post", has_text="seat 77").get_by_role("button", name="Mute author").click()
    expect(get_list_count(page)).to_have_text("78")
    reasons = execute_sql(database, "SELECT post_id, reason FROM excluded_mentions ORDER BY 1")
    assert reasons == [("77", "muted"), ("79", "irrelevant")]

    page.get_by_role("link", name="Excluded").click()
    expect(page.locator(".post .badge")).to_have_text(["Marked irrelevant", "Muted author"])
    post.get_by_role("button", name="Restore").click()
    get_card(page, "Muted authors").get_by_role("button", name="Unmute").click()
    expect(page.get_by_text("No excluded posts.")).to_be_visible()
    assert execute_sql(database, "SELECT count(*) FROM mentions") == [(80,)]
