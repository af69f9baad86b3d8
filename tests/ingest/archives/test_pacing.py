from datetime import timedelta

import pytest

from devtools.support import NOON, build_post
from hubbub.errors import HubbubError
from hubbub.ingest.archives.pacing import pace_events
from hubbub.posts import Removal


def get_send_times(events, speed):
    now = [0.0]

    def sleep(seconds):
        now[0] += seconds

    paced = pace_events([events[:2], events[2:]], speed, lambda: now[0], sleep)
    sent = [(event, now[0]) for chunk in paced for event in chunk]
    assert [event for event, _ in sent] == events
    return [timestamp for _, timestamp in sent]


def build_posts_at_minutes(*minutes):
    return [build_post(n, posted_at=NOON + timedelta(minutes=m)) for n, m in enumerate(minutes)]


def test_an_hour_takes_a_minute():
    assert get_send_times(build_posts_at_minutes(0, 1, 30, 60), 60) == [0, 1, 30, 60]


def test_newest_first_is_paced_too():
    assert get_send_times(build_posts_at_minutes(60, 50, 0), 60) == [0, 10, 60]


def test_late_posts_and_deletes_do_not_wait():
    assert get_send_times([*build_posts_at_minutes(0, 10, 5), Removal("x", "1")], 60) == [
        0,
        10,
        10,
        10,
    ]


@pytest.mark.parametrize("speed", [0, -1, float("nan")])
def test_invalid_speed_raises(speed):
    with pytest.raises(HubbubError, match="above zero"):
        get_send_times(build_posts_at_minutes(0), speed)
