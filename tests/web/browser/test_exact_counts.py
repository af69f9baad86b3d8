"""On a keyword above every sampling limit, each card equals SQL and the list that it links to."""

import random
import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from devtools.support import NOON, build_post, execute_sql, store_labeled_posts
from hubbub.posts import SENTIMENTS
from hubbub.services.search_index import update_search_index
from hubbub.services.themes import refresh_all_themes
from tests.web.browser.locators import get_card, get_list_count, get_stat

POST_COUNT = 10_000
CAMPAIGN_TEXT = "Everybody should boycott this dreadful studio until refunds arrive"
WORDS = {
    "negative": ["poor", "poorly", "cost"],
    "neutral": ["costume", "program", "friday"],
    "positive": ["superb", "lovely", "#moving"],
}


@pytest.fixture(autouse=True)
def stored_posts(context, database):
    rng = random.Random(1)
    posts = []
    for n in range(POST_COUNT):
        sentiment, author = rng.choice(SENTIMENTS), int(rng.paretovariate(0.5)) % 900
        text = f"{rng.choice(WORDS[sentiment])}\n{rng.randrange(10**6)}"
        if n % 67 == 0:
            sentiment, author, text = "negative", 1000 + n, f"{CAMPAIGN_TEXT} {n}"
        fields = {"author": f"fan{author}", "followers": [None, 90, 900, 9000][author % 4]}
        post = build_post(
            n, text, posted_at=NOON + n * timedelta(seconds=20), likes=n * 7 % 9973, **fields
        )
        posts.append((post, sentiment))
    store_labeled_posts(database, posts)
    execute_sql(database, "UPDATE mention_rows SET emotion = 'joy' WHERE text LIKE 'superb%'")
    update_search_index(context)
    refresh_all_themes(context)


def test_cards_equal_sql_and_their_lists(page, database):
    def count_rows(condition, **parameters):
        [(count,)] = execute_sql(
            database, f"SELECT count(*) FROM mentions WHERE {condition}", **parameters
        )
        return f"{count:,}"

    page.goto("/keyword")
    expect(get_stat(page, "Mentions")).to_have_text(f"{POST_COUNT:,}")
    expect(page.locator(".segment")).to_have_count(3)
    [(net,)] = execute_sql(
        database, "SELECT (sum(positive) - sum(negative)) / sum(posts) FROM sentiment_by_segment"
    )
    expect(get_stat(page, "Net sentiment")).to_have_text(f"{net:+.2f}".replace("-", "−"))
    expected_list_counts = {}

    for card, segment in zip(
        page.locator(".segment").all(), ("regular", "opinion_leader", "professional"), strict=True
    ):
        count = count_rows("segment = :segment", segment=segment)
        expect(card).to_contain_text(f"{count} posts")
    expected_list_counts[card.locator("a.name").get_attribute("href")] = count

    terms = get_card(page, "What people talk about")
    expect(terms).to_contain_text("Found in a sample")
    for sentiment in ("negative", "positive"):
        for link in terms.locator(f".{sentiment} .term").all():
            term, count = link.locator("bdi").inner_text(), link.locator("small").inner_text()
            condition = r"sentiment = :sentiment AND text ~* ('(^|\W)' || :term || '\M')"
            assert count == count_rows(condition, sentiment=sentiment, term=term), term
            if term in ("poor", "cost", "#moving"):
                expected_list_counts[link.get_attribute("href")] = count
    assert len(expected_list_counts) == 4

    authors = get_card(page, "Top authors")
    ranking = execute_sql(
        database,
        """SELECT '@' || author, count(*) FROM mentions WHERE followers > 0
        GROUP BY 1 ORDER BY sum(followers) DESC, 2 DESC, 1 LIMIT 10""",
    )
    expect(authors.locator("a.name")).to_have_text([author for author, _ in ranking])
    expect(authors.locator("[data-name=Posts]")).to_have_text(
        [f"{count:,}" for _, count in ranking]
    )
    expected_list_counts[authors.locator("a.name").first.get_attribute("href")] = (
        f"{ranking[0][1]:,}"
    )

    themes = execute_sql(database, "SELECT theme, count(*) FROM mention_themes GROUP BY 1")
    theme_rows = get_card(page, "Themes").locator("tbody tr")
    expect(theme_rows).to_have_count(len(themes))
    names = theme_rows.locator(".theme-name > a").all_inner_texts()
    links = theme_rows.locator("[data-name=Posts] a")
    assert dict(zip(names, links.all_inner_texts(), strict=True)) == {
        name: f"{count:,}" for name, count in themes
    }
    expected_list_counts[links.first.get_attribute("href")] = links.first.inner_text()

    campaign = get_card(page, "Copy-and-paste campaigns").locator("li a")
    count = count_rows("text LIKE :prefix", prefix=f"{CAMPAIGN_TEXT}%")
    expect(campaign).to_contain_text(f"{count} accounts · {count} posts")
    expected_list_counts[campaign.get_attribute("href")] = count

    emotion, count = get_card(page, "Emotions").locator("a"), count_rows("emotion = 'joy'")
    expect(emotion).to_have_text(re.compile(f"Joy.* {count}$"))
    expected_list_counts[emotion.get_attribute("href")] = count

    top_likes = execute_sql(database, "SELECT likes FROM mentions ORDER BY likes DESC LIMIT 4")
    expect(get_card(page, "Top posts").locator("li")).to_contain_text(
        [f"{likes:,} likes" for (likes,) in top_likes]
    )

    for href, count in expected_list_counts.items():
        page.evaluate(
            "href => import('/static/js/router.js').then(router => router.navigateTo(href))", href
        )
        expect(get_list_count(page)).to_have_text(count)
