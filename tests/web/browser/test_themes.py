from playwright.sync_api import expect

from devtools.support import store_labeled_posts
from devtools.theme_posts import generate_subject_posts
from hubbub.posts import Keyword
from hubbub.storage.keywords import track_keyword
from hubbub.storage.tag_suggestions import save_tag_suggestions


def test_theme_is_saved_renamed_opened_and_removed(page, api, database):
    store_labeled_posts(
        database, generate_subject_posts("bags", 20) + generate_subject_posts("food", 12)
    )
    page.goto("/keyword?keyword=Nimbus")
    card = page.get_by_role("region", name="Themes")
    expect(card.locator("td[data-name=Posts]")).to_have_text(["20", "12"])

    card.get_by_role("button", name="New theme").click()
    card.get_by_label("Theme name").fill("<b>Meals</b>")
    card.get_by_label("Posts that match this query").fill("(sandwich")
    card.get_by_role("button", name="Save theme").click()
    expect(card.get_by_role("alert")).to_contain_text("never closed")
    card.get_by_label("Posts that match this query").fill("sandwich")
    card.get_by_role("button", name="Save theme").click()
    card.get_by_role("button", name="Rename <b>Meals</b>").click()
    card.get_by_label("Theme name").fill("Catering")
    card.get_by_role("button", name="Save theme").click()

    card.get_by_role("row").filter(has_text="Catering").locator("td[data-name=Posts] a").click()
    expect(page.locator("article")).to_have_count(12)
    page.go_back()
    card.get_by_role("button", name="Remove Catering").click()
    expect(card.locator("td[data-name=Posts]")).to_have_text(["20", "12"])
    assert (
        api.get("/api/posts", params={"keyword": "Nimbus", "theme": "Catering"}).status_code == 404
    )


def test_editor_adds_a_suggested_handle_to_the_query(page, database):
    track_keyword(database, Keyword("Nimbus"))
    save_tag_suggestions(database, [("Nimbus", "@NimbusAir", 1200)])
    page.goto("/keyword?keyword=Nimbus")
    page.get_by_role("button", name="Edit").first.click()
    suggestion = page.get_by_role("button", name="@NimbusAir · 1,200")
    suggestion.click()
    expect(page.locator("dialog input[name=query]")).to_have_value("Nimbus OR @NimbusAir")
    expect(suggestion).to_be_hidden()
