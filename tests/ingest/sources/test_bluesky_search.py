from itertools import product

import pytest

from hubbub.errors import ConfigurationError
from hubbub.services.alerts import get_alerts, refresh_alerts
from hubbub.services.filters import build_mention_filter
from hubbub.storage.source_state import get_coverage
from tests.fakes.base import TOKEN
from tests.ingest.sources.odd_values import ODD_VALUES

DAY_SECONDS = 86_400


def wait_for_history(watch, caplog, keyword="Nimbus"):
    watch.wait_until(lambda: f" posts of {keyword} since " in caplog.text)


def test_history_is_loaded_once_despite_short_pages_expiring_tokens_and_errors(
    bluesky_search, start_watch, backoffs, caplog
):
    server = bluesky_search
    server.max_page_size, server.max_cursor_depth, server.requests_per_token = 15, 40, 3
    server.search_errors = [429, 502, 200]  # the last has a malformed body
    server.create_post("Nimbus, too old", age_seconds=31 * DAY_SECONDS)
    server.create_post("Nimbuses, which only search matches", age_seconds=DAY_SECONDS)
    post_ids = [server.create_post("Nimbus", 700, age_seconds=n * 20_000) for n in range(1, 101)]
    server.posts[post_ids[0]]["counts"] = {"likeCount": 5, "repostCount": 2, "replyCount": 1}
    watch = start_watch(server)
    wait_for_history(watch, caplog)
    assert watch.get_column("followers") == dict.fromkeys(post_ids, 700)
    counts = watch.get_column("(likes, reposts, replies)::text")
    assert (counts[post_ids[0]], counts[post_ids[1]]) == ("(5,2,1)", "(,,)")
    assert watch.get_coverage()[0] == ("history", 0)
    assert backoffs == [60, 5, 10]
    assert len(server.get_queries("createSession")) == 1 < len(server.get_queries("refreshSession"))
    watch.stop()

    request_count = len(server.get_queries("searchPosts"))
    wait_for_history(start_watch(server, keywords=["Cirrus"]), caplog, "Cirrus")
    assert [query["q"] for query in server.get_queries("searchPosts")[request_count:]] == ["Cirrus"]
    assert TOKEN not in caplog.text
    assert "jwt-" not in caplog.text


def test_history_is_bounded(bluesky_search, start_watch, caplog):
    bluesky_search.max_page_size = 2
    post_ids = [bluesky_search.create_post("Nimbus", age_seconds=100 + n) for n in range(150)]
    watch = start_watch(bluesky_search)
    wait_for_history(watch, caplog)
    assert watch.get_column().keys() == set(post_ids[:100])


def test_odd_search_results_lose_no_neighbor(bluesky_search, start_watch, backoffs, caplog):
    paths = ("uri", "indexedAt", "author", "likeCount", "record.text", "record.createdAt")
    valid_ids = []
    for index, (path, value) in enumerate(product(paths, ODD_VALUES)):
        uri = bluesky_search.create_post("Nimbus", age_seconds=100 + index)
        bluesky_search.posts[uri]["overrides"] = {path: value}
        valid_ids.append(bluesky_search.create_post("Nimbus", age_seconds=100 + index))
    watch = start_watch(bluesky_search)
    wait_for_history(watch, caplog)
    assert watch.get_column().keys() >= set(valid_ids)
    assert not backoffs


@pytest.mark.parametrize("cause", ["password", "proxy"])
def test_a_refused_search_does_not_stop_the_stream(bluesky_search, start_watch, caplog, cause):
    if cause == "password":
        bluesky_search.env["HUBBUB_BLUESKY_APP_PASSWORD"] = "wrong-password"
    else:
        bluesky_search.search_errors = [403]
    watch = start_watch(bluesky_search)
    watch.wait_until(lambda: "history load has stopped" in caplog.text)
    assert "Check HUBBUB_BLUESKY_HANDLE" in caplog.text
    watch.wait_for_posts(bluesky_search.create_post("Nimbus"))
    assert len(bluesky_search.get_queries("createSession")) == 1


def test_a_handle_requires_a_password(bluesky, start_watch):
    bluesky.env["HUBBUB_BLUESKY_HANDLE"] = "monitor.example"
    with pytest.raises(ConfigurationError, match="Set both or neither"):
        start_watch(bluesky)


def test_history_raises_no_alert_and_the_start_of_listening_is_no_surge(
    bluesky_search, start_watch, context, caplog
):
    server = bluesky_search
    for index in range(300):
        server.create_post("Nimbus is nice", age_seconds=600 + index * 1500)
    for index in range(150):  # a spike of negative posts, one from a very large account
        server.create_post("I hate Nimbus", 10 if index else 5_000_000, age_seconds=7200 + index)
    watch = start_watch(server)
    wait_for_history(watch, caplog)
    watch.wait_for_posts(*[server.create_post("Nimbus is nice") for _ in range(150)])
    watch.stop()
    refresh_alerts(context)
    assert get_alerts(context, build_mention_filter(["Nimbus"])) == []
    assert get_coverage(context.database)[0].state == "history"
