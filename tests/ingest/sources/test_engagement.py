"""Likes, reposts and replies from the live sources. The Hacker News tests cover its own."""

from devtools.support import execute_sql

COUNTS = "(likes, reposts, replies)::text"


def test_x_posts_keep_the_counts_that_they_arrive_with(x, start_watch):
    backfilled = x.create_post("Nimbus", age_seconds=600, likes=40)
    watch = start_watch(x, since="1h").wait_for_state()
    streamed = x.create_post("Nimbus", likes=1)
    expected = {backfilled: "(40,0,0)", streamed: "(1,0,0)"}
    watch.wait_until(lambda: watch.get_column(COUNTS) == expected)


def test_mastodon_counts_rise_to_the_highest_seen(mastodon_stream, start_watch):
    watch = start_watch(mastodon_stream).wait_for_state()
    watch.wait_for_posts(uri := mastodon_stream.create_post("#Nimbus"))
    status = mastodon_stream.find_status(uri)
    status |= {"favourites_count": 9, "reblogs_count": 2}
    watch.wait_until(lambda: watch.get_column(COUNTS) == {uri: "(9,2,0)"})
    status |= {"favourites_count": 3, "replies_count": 4}
    watch.wait_until(lambda: watch.get_column(COUNTS) == {uri: "(9,2,4)"})
    assert watch.heartbeat.mentions == 1


def test_bluesky_counts_are_fetched_after_a_delay(bluesky, start_watch, database):
    watch = start_watch(bluesky).wait_for_state()
    watch.wait_until(lambda: execute_sql(database, "SELECT FROM live_cursors WHERE name ~ 'refr'"))
    uris = [bluesky.create_post("Nimbus", followers=700) for _ in range(30)]
    for uri in uris:
        bluesky.posts[uri]["counts"] = {"likeCount": 7, "repostCount": 2, "replyCount": 1}
    watch.wait_until(lambda: watch.get_column(COUNTS) == dict.fromkeys(uris, "(7,2,1)"))
    assert set(watch.get_column("followers").values()) == {700}
    assert watch.heartbeat.mentions == 30
