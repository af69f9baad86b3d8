"""Charts, periods, time zones and comparisons."""

import re
from datetime import timedelta

from playwright.sync_api import expect

from devtools.support import NOON, build_post, store_labeled_posts
from tests.web.browser.locators import click_menu_link, get_card, get_center, get_stat


def test_chart_opens_posts_zooms_and_prints_whole(page, launch_posts):
    page.goto("/keyword")
    expect(get_stat(page, "Net sentiment")).to_have_text("+0.50")
    # Bars are five minutes long. The 25th, at 14:00, holds the first two negative posts.
    bars = page.locator(".bars .points").first.locator(".point")
    page.mouse.move(*(position := get_center(bars.nth(24))))
    expect(page.locator(".tooltip")).to_contain_text("14:00–14:05")
    page.mouse.click(*position)
    expect(page.locator(".post .text")).to_have_text([re.compile("seat 41"), re.compile("seat 40")])

    page.go_back()
    page.locator(".chart").press("Home")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(page.locator(".post .text")).to_have_text([re.compile("seat 3"), re.compile("seat 2")])

    page.go_back()
    page.mouse.move(*get_center(bars.nth(24)))
    page.mouse.down()
    page.mouse.move(*get_center(bars.nth(35)), steps=4)
    page.mouse.up()
    expect(get_stat(page, "Mentions")).to_have_text("20")

    page.go_back()
    page.get_by_label("Bucket size").select_option(label="Per hour")
    expect(bars).to_have_count(4)
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})  # the printable width of A4
    last_bar, plot = bars.last.bounding_box(), page.locator(".plot").bounding_box()
    assert last_bar["x"] + last_bar["width"] <= plot["x"] + plot["width"] <= 700


def test_shared_url_selects_the_same_posts_in_every_zone(open_page, launch_posts):
    page = open_page("Europe/Berlin")
    page.goto("/compare")
    page.get_by_text("Custom").click()
    for since, until, message in [
        ("0026-03-06T15:00", "", "four-digit year"),
        ("2026-03-06T15:00", "2026-03-06T14:00", "must be earlier"),
    ]:
        page.get_by_label("From").fill(since)
        page.get_by_label("Until").fill(until)
        page.get_by_role("button", name="Apply").click()
        expect(page.get_by_role("alert")).to_have_text([re.compile(message)])
    page.get_by_label("Until").fill("2026-03-06T15:30")
    page.get_by_role("button", name="Apply").click()
    expected_row = re.compile(r"Nimbus\s*10\s*100%.*−1\.00")
    expect(get_card(page, "Share of voice").locator("tbody tr")).to_have_text(expected_row)

    reader = open_page("America/Los_Angeles")
    reader.goto(page.url)
    expect(reader.locator(".heading")).to_contain_text("06:00–06:30")
    expect(get_card(reader, "Share of voice").locator("tbody tr")).to_have_text(expected_row)
    reader.get_by_text("Custom").click()
    reader.get_by_label("Time zone").select_option("Asia/Tokyo")
    expect(reader.get_by_label("From")).to_have_value("2026-03-06T23:00")
    reader.get_by_role("button", name="Apply").click()
    expect(reader.locator(".heading")).to_contain_text("23:00–23:30")
    expect(get_card(reader, "Share of voice").locator("tbody tr")).to_have_text(expected_row)

    reader.goto("/keyword?since=0026-03-06T15:00")
    expect(reader.get_by_role("alert")).to_have_count(1)
    reader.get_by_role("link", name="Show all posts").click()
    expect(get_stat(reader, "Mentions")).to_have_text("80")


def test_comparison_keeps_its_selection_period_and_colors(page, database):
    # "Brand n" has one post a day for 2 + 2n days.
    for n in range(9):
        days = [build_post(day, posted_at=NOON + timedelta(days=day)) for day in range(2 + 2 * n)]
        store_labeled_posts(database, [(post, "neutral") for post in days], f"Brand {n}")
    page.goto("/compare?range=7d&compare=brand+0&compare=brand+7&compare=BRAND+8")
    rows = get_card(page, "Share of voice").locator("tbody tr")
    expect(rows.locator("td:nth-child(2)")).to_have_text(["0", "6", "8"])
    expect(rows.nth(1).locator("td:nth-child(4)")).to_have_text("Unknown")
    rows.get_by_role("link", name="Brand 7").click()
    expect(get_stat(page, "Mentions")).to_have_text("6")
    expect(get_stat(page, "Reach")).to_have_text("Unknown")
    expect(page.locator(".segment")).to_have_count(0)
    expect(page.get_by_label("Rank authors")).to_have_value("posts")

    # Until a slow response arrives, the previous period's figures must not be shown.
    pending_routes = []
    page.route("**/api/report?*", lambda route: pending_routes.append(route))
    page.get_by_role("link", name="All", exact=True).click()
    expect(get_stat(page, "Mentions")).to_have_count(0)
    page.unroute_all()
    click_menu_link(page, "Compare")
    expect(rows.locator("td:nth-child(2)")).to_have_text(["2", "16", "18"])

    page.goto("/compare?" + "&".join(f"compare=Brand+{n}" for n in range(9)))
    lines = page.locator(".subplot.xy .js-line")
    expect(lines).to_have_count(9)
    assert len(set(lines.evaluate_all("lines => lines.map(line => line.style.stroke)"))) == 9
