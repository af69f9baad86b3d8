import pytest

from hubbub.errors import ConfigurationError
from hubbub.ingest.sources.mastodon.client import MastodonClient
from hubbub.ingest.sources.mastodon.settings import MastodonSettings
from hubbub.ingest.sources.mastodon.timelines import TimelineAccess
from hubbub.posts import Keyword
from hubbub.storage.keywords import track_keyword
from tests.fakes.base import TOKEN
from tests.ingest.sources.conftest import FAST_TIMING

DISABLED = {"local": "disabled", "remote": "disabled"}


def count_paging_requests(server):
    return sum("min_id" in request.query for request in list(server.requests))


@pytest.mark.parametrize(
    ("name", "query", "expected"),
    [
        ("Evil Dead", None, {"#evildead", "#evil_dead"}),
        ("Spider-Man", None, {"#spiderman", "#spider_man"}),
        ("Дюна", None, {"#дюна"}),
        ("Dune", "(dune OR #DuneMovie) -buggy lang:en", {"#dune", "#dunemovie"}),
        ("Dune", "dune NEAR/3 trail*", {"#dune"}),
        ("1917", None, set()),
    ],
)
def test_hashtags_to_poll(name, query, expected):
    access = TimelineAccess({"local", "remote"}, set(), has_token=False)
    assert access.get_timelines(Keyword(name, query)) == expected


def test_polling_reads_html_and_finds_deletes_by_rechecking(mastodon, start_watch):
    earlier = mastodon.create_post("#Nimbus, from before the watch")
    watch = start_watch(mastodon).wait_for_state()
    overrides = {"language": None, "spoiler_text": "The end"}
    kept = mastodon.create_post("One\nTwo\n\n#Nimbus", followers=-1, overrides=overrides)
    content = '<p class="quote-inline">RE: <a href="https://a.example/1">link</a></p><p>#Nimbus</p>'
    quote = mastodon.create_post("#Nimbus", overrides={"content": content})
    deleted = mastodon.create_post("#Nimbus")
    watch.wait_for_posts(earlier, kept, quote, deleted)
    assert watch.get_column()[kept] == "The end\n\nOne\nTwo\n\n#Nimbus"
    assert watch.get_column()[quote] == "#Nimbus"
    assert watch.get_column("segment")[kept] == "unknown"
    mastodon.delete_post(deleted)
    watch.wait_until(lambda: watch.get_column().keys() == {earlier, kept, quote})
    assert not any("Authorization" in request.headers for request in mastodon.requests)


def test_polling_finds_a_post_whose_id_is_below_the_cursor(mastodon, start_watch):
    mastodon.create_post("#Nimbus")
    watch = start_watch(mastodon).wait_for_state()
    watch.wait_for_posts(mastodon.create_post("#Nimbus"))
    watch.wait_for_posts(mastodon.create_post("#Nimbus, boosted later", is_fetched=True))
    assert watch.heartbeat.mentions == 3


def test_many_hashtags_stay_within_the_rate_limits_without_paging(mastodon, start_watch):
    names = [f"Film{number}" for number in range(30)]
    mastodon.create_post(" ".join(f"#{name}" for name in names))
    watch = start_watch(mastodon, keywords=names)
    watch.wait_until(lambda: len(mastodon.requests) > 350)
    assert (mastodon.rate_limited_count, count_paging_requests(mastodon)) == (0, 0)


def test_a_backlog_is_paged_within_the_paging_limit_and_delays_no_other_keyword(
    mastodon, start_watch
):
    mastodon.max_page_size = 1
    watch = start_watch(mastodon, keywords=["Nimbus", "Cirrus"]).wait_for_state()
    with mastodon.lock:
        backlog = [mastodon.create_post("#Nimbus") for _ in range(310)]
    watch.wait_until(lambda: watch.heartbeat.detail == "Catching up.")
    watch.wait_for_posts(mastodon.create_post("#Cirrus"), keyword="Cirrus")
    assert len(watch.get_column()) < len(backlog)
    watch.wait_for_posts(*backlog)
    assert count_paging_requests(mastodon) > 300
    assert mastodon.rate_limited_count == 0


def test_a_missing_timeline_is_an_error_and_not_silence(mastodon, start_watch, backoffs):
    mastodon.queue_error(404)
    start_watch(mastodon).wait_for_state()
    assert backoffs == [5]


def test_a_server_without_batch_lookup_loses_no_posts(mastodon, start_watch, caplog):
    mastodon.is_before_4_3 = True
    watch = start_watch(mastodon).wait_for_state()
    watch.wait_for_posts(post_id := mastodon.create_post("#Nimbus"))
    watch.wait_until(lambda: "older than 4.3" in caplog.text)
    watch.wait_for_posts(post_id, mastodon.create_post("#Nimbus"))


def test_a_keyword_without_a_hashtag_has_no_coverage(mastodon, start_watch, database):
    track_keyword(database, Keyword("Studio", "from:studio"))
    watch = start_watch(mastodon).wait_for_state()
    assert "No hashtag to poll for: Studio" in watch.heartbeat.detail
    watch.wait_until(watch.get_coverage)
    assert not watch.get_coverage("Studio")


def test_a_disabled_public_timeline_is_reported_and_gives_no_coverage(
    mastodon_stream, start_watch, database
):
    mastodon_stream.timelines_access = {"live_feeds": DISABLED}
    track_keyword(database, Keyword("Studio", "from:studio"))
    watch = start_watch(mastodon_stream).wait_for_state()
    assert "hides local and remote posts from its public timeline" in watch.heartbeat.detail
    watch.wait_for_posts(mastodon_stream.create_post("#Nimbus"))
    assert watch.wait_until(watch.get_coverage) == [("connected", 1)]
    assert not watch.get_coverage("Studio")


def test_timelines_without_remote_posts_give_partial_coverage(mastodon, start_watch):
    mastodon.timelines_access = {"hashtag_feeds": {"local": "public", "remote": "authenticated"}}
    watch = start_watch(mastodon).wait_for_state()
    assert "hides remote posts from its hashtag timelines" in watch.heartbeat.detail
    watch.wait_for_posts(mastodon.create_post("#Nimbus", is_local=True))
    assert watch.wait_until(watch.get_coverage) == [("partial", 0.5)]


def test_hidden_timelines_end_the_source(mastodon):
    mastodon.timelines_access = {"hashtag_feeds": dict.fromkeys(DISABLED, "authenticated")}
    with pytest.raises(ConfigurationError, match="hides its hashtag timelines"):
        MastodonClient(MastodonSettings(url=mastodon.url), FAST_TIMING).fetch_server_info()


def test_a_token_requires_its_server():
    with pytest.raises(ConfigurationError, match="but not its server"):
        MastodonClient(MastodonSettings(token=TOKEN), FAST_TIMING)


def test_the_stream_delivers_plain_words_and_deletes_without_polling(mastodon_stream, start_watch):
    server = mastodon_stream
    server.is_before_4_3 = True
    watch = start_watch(server).wait_for_state()
    watch.wait_until(lambda: any(len(stream.topics) == 2 for stream in list(server.streams)))
    poll_count = len(server.get_queries("public"))
    plain, deleted = server.create_post("Nimbus, with no hashtag"), server.create_post("#Nimbus")
    watch.wait_for_posts(plain, deleted)
    server.delete_post(deleted)
    watch.wait_until(lambda: watch.get_column().keys() == {plain})
    assert len(server.get_queries("public")) == poll_count
    assert watch.heartbeat.mentions == 2
    assert not any(TOKEN in str(request.url) for request in server.requests)


def test_a_restart_finds_deletes_but_keeps_muted_posts(mastodon_stream, start_watch, caplog):
    server = mastodon_stream
    watch = start_watch(server).wait_for_state()
    watch.wait_for_posts(
        muted := server.create_post("#Nimbus"), deleted := server.create_post("#Nimbus")
    )
    watch.stop()
    assert "dedicated account" not in caplog.text
    server.muted_uris.add(muted)
    server.delete_post(deleted)
    watch = start_watch(server)
    muted_path = f"/statuses/{server.find_status(muted)['id']}"
    watch.wait_until(lambda: len(server.get_queries(muted_path)) > 1)
    watch.wait_until(lambda: watch.get_column().keys() == {muted})
    assert "dedicated account" in caplog.text


def test_a_refused_subscription_falls_back_to_polling(mastodon_stream, start_watch, caplog):
    mastodon_stream.refused_topics = {("public",), ("hashtag", "nimbus")}
    watch = start_watch(mastodon_stream).wait_for_state()
    watch.wait_until(lambda: "the stream refused" in caplog.text)
    watch.wait_for_posts(mastodon_stream.create_post("#Nimbus"))
