from dataclasses import replace
from datetime import timedelta

import pytest

from devtools.support import NOON, build_post, execute_sql, store_labeled_posts
from hubbub.services import reports
from hubbub.storage.mention_filter import MentionFilter
from hubbub.storage.post_sampling import sample_posts
from hubbub.storage.reports import count_mentions
from tests.analytics.synthetic_posts import generate_copies, generate_unrelated_posts

NIMBUS = MentionFilter(["Nimbus"])


def count_matches(database, **fields):
    with database.transaction() as connection:
        return count_mentions(connection, replace(NIMBUS, **fields))


def test_campaign_is_found_with_shares_that_exclude_it(context, database, hubbub):
    copies = generate_copies(40)
    repost = build_post("r", copies[0][0].text, is_repost=True)
    unrelated = generate_unrelated_posts(159, sentiment="positive")
    store_labeled_posts(database, [*unrelated, *copies, (repost, "negative")])
    result = reports.get_campaigns(context, NIMBUS)
    assert [(c.accounts, c.posts, c.reposts) for c in result.campaigns] == [(40, 40, 1)]
    assert (result.with_them.net, result.without_them.net) == (pytest.approx(0.59), 1)
    assert "make 20.5% of the posts. Without them, net is +1.00" in hubbub("report").stdout
    [row] = hubbub.read_rows("report", "--campaigns")
    assert (row["posts"], row["net_without"]) == (40, 1)
    assert hubbub.read_rows("report", "--search", row["search"])[-1]["posts"] == 41


@pytest.mark.parametrize(
    "fields", [{"is_repost": True}, {"author": "one"}, {"text": "I love Nimbus"}]
)
def test_reposts_one_account_and_short_phrases_are_no_campaign(context, database, fields):
    store_labeled_posts(database, generate_unrelated_posts(100) + generate_copies(40, **fields))
    assert reports.get_campaigns(context, NIMBUS).campaigns == []


def test_counts_are_exact_beyond_the_sample_size(context, database):
    frequent = generate_unrelated_posts(63, first_id=5000, interval_minutes=40, author="Frequent")
    frequent[0][0].author = "frequent"
    store_labeled_posts(
        database,
        [
            *generate_unrelated_posts(1500, interval_minutes=2),
            *generate_unrelated_posts(137, "surcharge", 2000, "negative", 20),
            *generate_unrelated_posts(50, "surcharge", 3000, "neutral", 20),
            *generate_copies(122),
            *frequent,
        ],
    )
    result = reports.get_campaigns(context, NIMBUS, sample_size=300)
    [campaign] = result.campaigns
    assert (result.posts_read, result.posts_total) == (pytest.approx(300, abs=3), 1872)
    assert campaign.posts == campaign.accounts == count_matches(database, search=campaign.search)
    assert (campaign.posts, result.without_them.posts) == (122, 1750)

    terms = reports.get_distinctive_terms(context, NIMBUS, 20, sample_size=300).negative
    assert {term.term: term.posts for term in terms}["surcharge"] == 137
    for term in terms:
        assert term.posts == count_matches(database, search=term.search, sentiment="negative")
        assert term.share == term.posts / 259

    first = reports.get_top_authors(context, NIMBUS).authors[0]
    assert (first.author, first.posts, first.reach) == ("Frequent", 63, 6300)
    assert count_matches(database, author=first.author) == 63


def test_sample_of_a_filtered_set_holds_only_matches(database):
    posts = generate_unrelated_posts(300, "fee") + generate_unrelated_posts(300, first_id=1000)
    store_labeled_posts(database, posts)
    with database.transaction() as connection:
        sample = sample_posts(connection, replace(NIMBUS, search="fee"), 50)
    assert (len(sample.posts), sample.population) == (50, 300)
    assert all(post.text.endswith("fee") for post in sample.posts)


def test_drivers_list_words_links_hashtags_and_authors(context, database, hubbub):
    celebrity = build_post("big", author="\x1b[2J=star", followers=80_000)
    store_labeled_posts(
        database,
        [
            *generate_unrelated_posts(100),
            *generate_unrelated_posts(30, "наценка https://example.com/fee.", 1000, "negative"),
            *generate_unrelated_posts(20, "наценка", 2000, "negative"),
            *generate_unrelated_posts(30, "#Soundtrack", 3000, "positive"),
            (celebrity, "negative"),
        ],
    )
    topics = reports.get_distinctive_terms(context, NIMBUS)
    assert [(term.term, term.kind, term.posts) for term in topics.negative[:2]] == [
        ("наценка", "word", 50),
        ("https://example.com/fee", "link", 30),
    ]
    assert (topics.positive[0].term, topics.positive[0].posts) == ("#soundtrack", 30)
    later = replace(NIMBUS, since=NOON + timedelta(hours=6))
    assert reports.get_distinctive_terms(context, later).negative == []
    first = reports.get_top_authors(context, NIMBUS).authors[0]
    assert (first.author, first.reach, first.net) == (celebrity.author, 80_000, -1)
    stdout = hubbub("report", "--drivers", "--campaigns").stdout
    assert "#soundtrack" in stdout and "=star" in stdout and "\x1b" not in stdout
    assert hubbub.read_rows("report", "--drivers")[0]["term"] == "наценка"


def test_authors_rank_by_engagement_and_unknown_reach_is_not_zero(context, database, hubbub):
    posts = [
        build_post(1, author="liked", likes=70, replies=5),
        build_post(2, author="prolific", likes=1),
        build_post(3, author="prolific"),
        build_post(4, author="reposter", likes=70, is_repost=True),
    ]
    store_labeled_posts(database, [(post, "neutral") for post in posts])
    by_reach = reports.get_top_authors(context, NIMBUS)
    assert (by_reach.ranked_by, by_reach.authors[0].author) == ("posts", "prolific")
    rows = hubbub.read_rows("report", "--drivers", "--rank-by", "engagement")
    assert [(r["term"], r["engagement"], r["reach"]) for r in rows if r["kind"] == "author"] == [
        ("liked", 75, None),
        ("prolific", 1, None),
        ("reposter", None, None),
    ]
    stdout = hubbub("report", "--drivers").stdout
    [total_line] = [line for line in stdout.splitlines() if line.startswith("all ")]
    assert "unknown" in total_line and "top authors by posts" in stdout


def test_emotion_mix_follows_the_filter(context, database, hubbub):
    store_labeled_posts(database, generate_unrelated_posts(40))
    execute_sql(database, "UPDATE mention_rows SET emotion = 'anger' WHERE post_id::int < 10")
    execute_sql(database, "UPDATE mention_rows SET emotion = 'joy' WHERE post_id::int >= 36")
    mix = reports.get_emotion_mix(context, NIMBUS)
    assert [(e.emotion, e.posts, e.share) for e in mix] == [("anger", 10, 0.25), ("joy", 4, 0.1)]
    window = replace(
        NIMBUS, since=NOON + timedelta(minutes=25), until=NOON + timedelta(minutes=365)
    )
    assert [each.posts for each in reports.get_emotion_mix(context, window)] == [7, 1]
    assert "Emotions: anger 25%, joy 10%." in hubbub("report").stdout
