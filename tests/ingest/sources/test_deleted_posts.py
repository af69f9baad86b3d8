import pytest

from devtools.support import (
    NOON,
    assert_totals_match_rows,
    build_post,
    execute_sql,
    store_labeled_posts,
)
from hubbub.errors import UnavailableError
from hubbub.ingest.sources.state_store import StoredPostId
from hubbub.ingest.sources.x.post_ids import select_x_post_ids
from hubbub.ingest.sources.x.settings import XSettings
from hubbub.services.deleted_posts import remove_deleted_posts
from tests.fakes.base import TOKEN
from tests.ingest.sources.conftest import FAST_TIMING

NOON_ID = (int(NOON.timestamp()) * 1000 - 1_288_834_974_657) << 22
IDS = [str(NOON_ID + sequence) for sequence in range(5)]
POSTS = [*map(build_post, (*IDS[:4], "content-6")), build_post(IDS[4], platform="mastodon")]
SURVIVING_IDS = {*IDS[2:], "content-6"}


@pytest.fixture(autouse=True)
def store_posts(x, database):
    store_labeled_posts(database, [(post, "neutral") for post in POSTS])
    x.deleted = {IDS[0]: "deleted", IDS[1]: "suspended", IDS[2]: "scrub_geo", IDS[4]: "deleted"}


@pytest.fixture
def run_check(x, context):
    settings = XSettings(url=x.url, bearer_token=TOKEN)
    return lambda dry_run=False: remove_deleted_posts(context, dry_run, settings, FAST_TIMING)


def get_stored_ids(database):
    return {post_id for (post_id,) in execute_sql(database, "SELECT post_id FROM mentions")}


def test_deleted_posts_are_removed_permanently(x, database, run_check):
    x.final_job_status = "failed"
    with pytest.raises(UnavailableError, match="Run the check again"):
        run_check()
    x.final_job_status = "complete"
    assert run_check(dry_run=True) == (4, 2)
    assert len(get_stored_ids(database)) == 6

    assert run_check() == (4, 2)
    assert x.uploaded_ids == IDS[:4]
    store_labeled_posts(database, [(post, "neutral") for post in POSTS])
    assert get_stored_ids(database) == SURVIVING_IDS
    assert_totals_match_rows(database)


@pytest.mark.parametrize(
    ("name", "status", "job_count"), [("hubbub", "created", 1), ("other", "in_progress", 2)]
)
def test_an_unfinished_job_is_reused_or_awaited(x, run_check, name, status, job_count):
    x.add_job(name, status)
    assert run_check() == (4, 2)
    assert len(x.jobs) == job_count


def test_rows_that_release_0_1_0_misfiled_are_not_checked(x, database, run_check):
    misfiled_ids = ["17", "123456789012", "116181970452480001", str(NOON_ID - (10**9 << 22))]
    store_labeled_posts(database, [(build_post(id), "neutral") for id in misfiled_ids])
    execute_sql(database, "UPDATE keywords SET has_legacy_rows = true")
    x.deleted |= dict.fromkeys(misfiled_ids, "deleted")
    assert run_check() == (4, 2)
    assert get_stored_ids(database) == SURVIVING_IDS | set(misfiled_ids)


@pytest.mark.parametrize(("trust_platform", "expected"), [(False, IDS), (True, ["17", *IDS])])
def test_an_id_that_disagrees_with_its_time_needs_trust_platform(trust_platform, expected):
    posts = [StoredPostId(id, NOON, is_legacy=False) for id in ("17", *IDS)]
    assert select_x_post_ids(posts, trust_platform) == expected


def test_rounded_ids_are_not_checked():
    def select_ids(step):
        ids = (str(round(NOON_ID, -2) + step * number) for number in range(20))
        return select_x_post_ids([StoredPostId(id, NOON, False) for id in ids], True)

    assert select_ids(step=100) == []
    assert len(select_ids(step=1)) == 20


def test_prune_runs_the_check(x, hubbub, database):
    hubbub.env |= x.env
    assert "2 of 4" in hubbub("prune", "--check-deleted").stderr
    assert get_stored_ids(database) == SURVIVING_IDS


def test_watch_checks_on_a_schedule_that_survives_restarts(x, start_watch, database):
    watch = start_watch(x)
    watch.wait_until(lambda: get_stored_ids(database) == SURVIVING_IDS)
    watch.wait_until(lambda: execute_sql(database, "SELECT FROM live_cursors"))
    watch.stop()

    x.deleted[IDS[3]] = "protected"
    watch = start_watch(x).wait_for_state()
    watch.wait_for_posts(x.create_post("Nimbus"))
    watch.stop()
    assert len(x.jobs) == 1

    execute_sql(database, "UPDATE live_cursors SET position = position::bigint - 12 * 3600")
    start_watch(x).wait_until(lambda: IDS[3] not in get_stored_ids(database))
    assert_totals_match_rows(database)
