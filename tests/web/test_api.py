"""The JSON API, over HTTP."""

from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families

from devtools.support import NOON, build_post, execute_sql, store_labeled_posts
from hubbub.storage.keywords import get_tracked_keywords

NIMBUS = {"keyword": "nimbus"}


def get_json(api, path, **parameters):
    return api.get(f"/api/{path}", params=parameters).raise_for_status().json()


def test_figures_equal_the_views_and_the_metrics(api, launch_posts, database):
    columns = ("segment", "posts", "negative", "positive", "net", "reach")
    *segments, total = get_json(api, "report", **NIMBUS)["rows"]
    view = execute_sql(database, f"SELECT {', '.join(columns)} FROM sentiment_by_segment")
    assert sorted(tuple(row[name] for name in columns) for row in segments) == sorted(view)

    [summary] = get_json(api, "overview")
    [series] = get_json(api, "timeline", bars=5)["series"]
    assert summary["totals"]["posts"] == total["posts"] == sum(summary["trend"]["spark"]) == 80
    assert [bar["net"] for bar in series["bars"]] == [1, 1, -1, 1]
    assert get_json(api, "overview/totals")["reach"] == total["reach"] == 20 * 11_010

    families = text_string_to_metric_families(api.get("/metrics").text)
    [mentions] = [family for family in families if family.name == "hubbub_mentions"]
    assert sum(sample.value for sample in mentions.samples) == 80


@pytest.mark.parametrize("order", ["newest", "reach", "engagement"])
def test_pagination_returns_each_post_once_while_posts_arrive(api, launch_posts, database, order):
    posts, page = [], {"next": ""}
    while page["next"] is not None:
        page = get_json(api, "posts", **NIMBUS, order=order, limit=7, after=page["next"])
        posts += page["posts"]
        new_post = build_post(
            f"new{len(posts)}", posted_at=NOON + timedelta(days=1), followers=10**6, likes=10**6
        )
        store_labeled_posts(database, [(new_post, "neutral")])
    assert sorted(int(post["post_id"]) for post in posts) == list(range(80))
    field = {"newest": "posted_at", "reach": "followers", "engagement": "likes"}[order]
    keys = [(post[field] or 0, post["posted_at"]) for post in posts]
    assert keys == sorted(keys, reverse=True)


def test_count_equals_the_list_for_each_filter(api, launch_posts, database):
    other = build_post("a", "Nimbus, kein surcharge", platform="reddit", lang="gsw", is_repost=True)
    store_labeled_posts(database, [(other, None)])
    for post_filter, expected_count in [
        ({}, 81),
        ({"reposts": False, "segment": "unknown"}, 20),
        ({"search": "surcharge"}, 21),
        ({"search": "surcharge", "reposts": False, "until": "2026-03-06T14:10"}, 4),
        ({"search": "surcharge", "segment": "professional", "order": "reach"}, 5),
        ({"platform": "reddit", "lang": "GSW", "sentiment": "unscored"}, 1),
        ({"author": "@FAN7"}, 1),
    ]:
        posts = get_json(api, "posts", **NIMBUS, **post_filter, limit=100)["posts"]
        counts = get_json(api, "posts/count", **NIMBUS, **post_filter)
        assert counts["posts"] == len(posts) == expected_count, post_filter
        assert counts["negative"] == sum(post["sentiment"] == "negative" for post in posts)
    facets = get_json(api, "posts/facets", **NIMBUS)
    assert facets == {"languages": ["en", "gsw"], "platforms": ["reddit", "x"]}


def test_only_http_links_are_returned(api, database):
    links = ["https://example.org/1", "javascript:alert(1)", "data:text/html,", " //example.org"]
    store_labeled_posts(database, [(build_post(n, url=link), None) for n, link in enumerate(links)])
    posts = get_json(api, "posts", **NIMBUS, sentiment="unscored")["posts"]
    assert [post["url"] for post in reversed(posts)] == [links[0], None, None, None]


def test_keywords_are_previewed_edited_and_untracked(api, launch_posts, database):
    definition = {"name": "Nimbus", "query": "nimbus -surcharge"}
    preview = api.post("/api/keywords/preview", json=definition).json()
    assert (preview["matched"], preview["tried"]) == (60, 80)
    assert get_tracked_keywords(database) == []
    change_token = get_json(api, "pulse")["mark"]
    assert api.post("/api/keywords", json=definition).json() == definition
    assert get_json(api, "pulse")["mark"] != change_token
    assert api.post("/api/keywords", json={"name": "NIMBUS"}).json() == definition
    assert api.post("/api/keywords", json=definition | {"query": " "}).json()["query"] is None
    api.post("/api/keywords/untrack", json=definition).raise_for_status()
    assert get_tracked_keywords(database) == []
    assert get_json(api, "overview")[0]["totals"]["posts"] == 80


def test_error_types_map_to_status_codes(api, launch_posts, database):
    assert api.get("/api/report", params={"since": "soon"}).status_code == 400
    assert api.get("/api/report", params={"keyword": "Cirrus"}).status_code == 404
    missing_post = NIMBUS | {"platform": "x", "post_id": "absent"}
    assert api.get("/api/posts/explanation", params=missing_post).status_code == 404
    outdated = {"name": "Nimbus", "query": "nimbus film", "expected_query": "nimbus cloud"}
    assert api.post("/api/keywords", json=outdated).status_code == 409
    assert api.get("/api/posts", params=NIMBUS | {"limit": 0}).status_code == 422
    assert api.get("/healthz").status_code == 200
    database.close()
    assert api.get("/healthz").status_code == api.get("/api/overview").status_code == 503


def test_malformed_parameters_never_cause_a_server_error(api, launch_posts):
    values = ["", "\0", "'; --", "%\\", "😀", "-1", "9" * 30, "0001-01-01", "8999-12-31", "../UTC"]
    tested_names = set()
    for path, methods in api.get("/openapi.json").json()["paths"].items():
        assert all(method.get("description") for method in methods.values()), path
        for parameter in methods.get("get", {}).get("parameters", []):
            # Routes share their parameters, but only the timeline does arithmetic on the period.
            if (name := parameter["name"]) in tested_names and path != "/api/timeline":
                continue
            tested_names.add(name)
            for value in values:
                response = api.get(path, params=NIMBUS | {name: value})
                assert response.status_code in (200, 400, 404, 422), (path, name, value)
                # A syntax error in a search adds two lines that point to its position.
                assert (
                    response.is_success or name == "search" or "\n" not in response.json()["detail"]
                )
    assert {"keyword", "since", "tz", "search", "after"} <= tested_names
