from datetime import timedelta
from html.parser import HTMLParser

import pytest

from devtools.support import NOON, build_post, execute_sql, store_labeled_posts
from hubbub.errors import InvalidInputError, NotFoundError
from hubbub.formatting import format_net
from hubbub.rendering.html.report import render_report
from hubbub.services import labeling
from hubbub.services.report_document import build_report_document
from hubbub.storage.mention_filter import MentionFilter
from tests.analytics.synthetic_posts import (
    disable_theme_discovery,
    generate_population,
    get_true_label,
)

MARKUP = '<script>alert(1)</script><img src="//a.example/x"> & "quotes"'


class ParsedPage(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.urls, self.chunks = set(), [], []
        self.feed(html)
        self.text = " ".join(" ".join(self.chunks).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.urls += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.chunks.append(data)


def render_page(context, **fields):
    return ParsedPage(render_report(build_report_document(context, MentionFilter(**fields))))


def test_figures_equal_the_terminal_report(database, hubbub, tmp_path):
    store_labeled_posts(database, generate_population(300))
    store_labeled_posts(database, generate_population(100, 500, followers=7000), "Zephyr")
    disable_theme_discovery(database)
    path = tmp_path / "report.html"
    assert hubbub("report", "--html", path).stdout == ""
    text = ParsedPage(path.read_text(encoding="utf-8")).text
    rows = hubbub.read_rows("report")
    for row in rows:
        shares = (f"{row[name] / row['posts']:.0%}" for name in ("negative", "neutral", "positive"))
        assert (
            f"{row['posts']} {' '.join(shares)} {format_net(row['net'])} {row['reach']:,}" in text
        )
    for line in hubbub("report").stdout.splitlines()[3:5]:
        rank, keyword, posts, *interval = line.split()
        share = {"Nimbus": "75%", "Zephyr": "25%"}[keyword]
        assert " ".join([rank, keyword, posts, share, *interval]) in text
    assert "2 keywords had 400 mentions. Nimbus had the most, 75% of them." in text


def test_markup_stays_text_and_nothing_is_loaded(context, database):
    posts = [
        build_post(1, MARKUP, author=MARKUP, url="javascript:alert(1)", likes=9),
        build_post(2, url="https://social.example/@a/2", followers=3_000_000),
    ]
    store_labeled_posts(database, [(post, "negative") for post in posts], "<b>Nimbus</b>")
    page = render_page(context)
    assert page.text.count(MARKUP) == 3 and "<b>Nimbus</b> had 2 mentions" in page.text
    assert not page.tags & {"script", "img", "link", "iframe"}
    assert page.urls == ["https://social.example/@a/2"]
    assert "A negative post from an account with 3,000,000 followers" in page.text
    assert "Top posts by engagement" in page.text


def test_corrected_net_and_a_change_of_model_are_stated(context, database):
    store_labeled_posts(database, generate_population(200))
    disable_theme_discovery(database)
    for question in labeling.draw_questions(context, MentionFilter(["Nimbus"]), 30):
        answer = get_true_label(question.text)
        labeling.record_label(context, "Nimbus", "x", question.post_id, answer)
    status = labeling.get_labeling_status(context, MentionFilter(["Nimbus"]))
    text = render_page(context).text
    assert f"Corrected by 30 labels, net is {format_net(status.corrected_net)}" in text
    assert "Different models" not in text
    switch = NOON + timedelta(hours=2)
    execute_sql(database, "UPDATE mention_rows SET model = 'new 2' WHERE posted_at >= :t", t=switch)
    assert "Different models scored these posts. A dashed line" in render_page(context).text
    assert "Different models scored the two periods" in render_page(context, since=switch).text


def test_unscored_posts_without_followers_or_authors_render(context, database):
    store_labeled_posts(database, [(build_post(1, author=None), None)])
    store_labeled_posts(database, [(build_post(1, is_repost=True), "neutral")], "Zephyr")
    text = render_page(context).text
    assert "Nimbus had 1 mention." in text and text.count("Reach Unknown") == 2


def test_empty_and_oversized_reports_are_refused(context, database, monkeypatch):
    with pytest.raises(NotFoundError, match="No posts match"):
        render_page(context)
    monkeypatch.setattr("hubbub.services.report_document.MAX_KEYWORDS", 1)
    for keyword in ("Nimbus", "Zephyr"):
        store_labeled_posts(database, [(build_post(1), "neutral")], keyword)
    with pytest.raises(InvalidInputError, match="at most 1 keywords, and 2 have posts"):
        render_page(context)
