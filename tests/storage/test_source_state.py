from datetime import UTC, datetime, timedelta

import pytest

from devtools.support import NOON, execute_sql
from hubbub.coverage import CoverageInterval
from hubbub.posts import Keyword
from hubbub.storage.keywords import track_keyword
from hubbub.storage.source_state import (
    SourceHeartbeat,
    get_coverage,
    get_source_statuses,
    mark_unused_sources,
    record_coverage,
    save_heartbeat,
)

HOUR = timedelta(hours=1)


@pytest.fixture(autouse=True)
def track_nimbus(database):
    track_keyword(database, Keyword("Nimbus"))


def test_coverage_has_no_overlaps_and_includes_its_gaps(database):
    for start, end, *state in [(0, 1), (1, 2), (2, 4, "sampled", 0.1), (7, 9), (6, 8, "filled")]:
        interval = CoverageInterval(("Nimbus",), NOON + start * HOUR, NOON + end * HOUR, *state)
        record_coverage(database, "x", interval)
    periods = get_coverage(database, NOON + HOUR, NOON + 11 * HOUR)
    assert [(p.start.hour - 12, p.end.hour - 12, p.state, p.share) for p in periods] == [
        (1, 2, "connected", 1),
        (2, 4, "sampled", 0.1),
        (4, 6, "down", 0),
        (6, 7, "filled", 1),
        (7, 9, "connected", 1),
        (9, 11, "down", 0),
    ]
    assert len(execute_sql(database, "SELECT FROM live_coverage")) == 4


def test_an_outage_lasts_until_the_source_is_unused(database):
    def get_state():
        [row] = get_source_statuses(database)
        return row["state"], get_coverage(database)[-1].state

    now = datetime.now(UTC)
    record_coverage(database, "x", CoverageInterval(("Nimbus",), now - 2 * HOUR, now - HOUR))
    save_heartbeat(database, SourceHeartbeat("x", "connected", coverage_lag=2 * HOUR))
    mark_unused_sources(database, ["bluesky"])  # it runs in another process
    assert get_state() == ("connected", "connected")
    execute_sql(database, "UPDATE live_sources SET seen_at = now() - interval '5 minutes'")
    assert get_state() == ("lost", "down")
    mark_unused_sources(database, ["bluesky"])
    assert get_state() == ("unused", "connected")
    save_heartbeat(database, SourceHeartbeat("x", "failed"))
    assert get_state() == ("failed", "down")
    execute_sql(database, "UPDATE live_sources SET seen_at = now() - interval '31 days'")
    assert get_state() == ("unused", "connected")
