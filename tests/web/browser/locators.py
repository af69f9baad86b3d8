"""Locators and pointer positions that the browser tests share."""


def get_stat(page, label):
    return page.locator(".stat", has=page.get_by_text(label, exact=True)).locator("strong")


def get_card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def get_center(locator):
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def click_menu_link(page, name):
    page.get_by_role("navigation").get_by_text(name).click()


def get_list_count(page):
    """The count in the selected sentiment tab of the Posts page."""
    return page.get_by_role("group", name="Sentiment", exact=True).locator(
        "[aria-current=true] small"
    )
