import json

import pytest

from devtools.support import build_post, execute_sql
from hubbub.errors import InvalidInputError, NotFoundError
from hubbub.services import keywords, projects
from hubbub.services.filters import build_mention_filter
from hubbub.services.projects import Project
from hubbub.services.reports import get_report_frame
from tests.storage.helpers import store_posts


def test_membership_is_case_insensitive_and_ends_with_the_keyword(context):
    keywords.track_keyword(context, "Nimbus", project="Films")
    keywords.track_keyword(context, "Cirrus", project=" FILMS")
    keywords.track_keyword(context, "nimbus", project="Brands")
    assert projects.list_projects(context) == [
        Project("Brands", ["Nimbus"]),
        Project("Films", ["Cirrus", "Nimbus"]),
    ]
    [summary] = keywords.list_keywords(context, project="brands")
    assert (summary.keyword, summary.projects) == ("Nimbus", ["Brands", "Films"])

    with pytest.raises(NotFoundError, match="not in project"):
        projects.remove_from_project(context, "Brands", "Cirrus")
    keywords.purge_keyword(context, "Nimbus")
    assert projects.list_projects(context) == [Project("Films", ["Cirrus"])]
    with pytest.raises(NotFoundError, match="no project 'Brands'"):
        keywords.list_keywords(context, project="Brands")


def test_invalid_project_name_tracks_nothing(context):
    with pytest.raises(InvalidInputError, match="project name"):
        keywords.track_keyword(context, "Nimbus", project=" ")
    assert keywords.list_keywords(context) == []


def test_report_on_every_keyword_compares_within_each_project(context, database, hubbub):
    post_counts = {"Nimbus": 3, "Cirrus": 1, "Election": 9, "Tea": 1, "Coffee": 1}
    for keyword, count in post_counts.items():
        store_posts(database, *map(build_post, range(count)), keyword=keyword)
    for project, keyword in [("Films", "Nimbus"), ("Films", "Cirrus"), ("Politics", "Election")]:
        projects.add_to_project(context, project, keyword)

    def get_shares(*names):
        frame = get_report_frame(context, build_mention_filter(names))
        return dict(frame.select("keyword", "share_of_voice").rows())

    assert get_shares() == {
        "Nimbus": 0.75,
        "Cirrus": 0.25,
        "Election": 1,
        "Tea": 0.5,
        "Coffee": 0.5,
    }
    assert get_shares("Cirrus", "Election") == {"Cirrus": 0.1, "Election": 0.9}
    headings = [line for line in hubbub("report").stdout.splitlines() if "Share of voice" in line]
    assert headings == ["Share of voice: Films", "Share of voice: no project"]


def test_commands_stay_within_a_project(context, database, hubbub, tmp_path):
    archive = tmp_path / "election.jsonl"
    archive.write_text(json.dumps({"date": "2026-03-06", "text": "United Kingdom: vote!"}))
    keywords.track_keyword(context, "United", project="Airlines")
    hubbub("track", "vote", "--project", "Election")
    hubbub("replay", archive, "--project", "election", "--model", "fast")
    assert execute_sql(database, "SELECT keyword FROM mentions") == [("vote",)]
    assert hubbub.read_rows("report", "--project", "Airlines") == []

    hubbub("untrack", "vote", "--project", "Election")
    assert hubbub.read_rows("projects") == [{"project": "Airlines", "keywords": ["United"]}]
    assert [summary.keyword for summary in keywords.list_keywords(context)] == ["United", "vote"]
