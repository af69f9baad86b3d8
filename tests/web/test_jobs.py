"""Background jobs."""

import threading

from devtools.support import wait_until
from hubbub.errors import NotFoundError
from hubbub.web.jobs import JobRunner, JobStatus


def wait_for_job(jobs, key):
    wait_until(lambda: jobs.get_status(key).state != "running")
    return jobs.get_status(key)


def test_running_job_reports_progress_and_is_not_started_twice():
    jobs, released = JobRunner(), threading.Event()

    def count_until_released(progress):
        progress("Counting", 1, 3)
        released.wait()
        return 3

    assert jobs.get_status("count") is None
    jobs.start_job("count", count_until_released)
    wait_until(lambda: jobs.get_status("count") == JobStatus("running", "Counting", 1, 3))
    jobs.start_job("count", lambda _: 99)
    released.set()
    assert wait_for_job(jobs, "count").result == 3


def test_failed_job_reports_only_user_errors_and_can_be_restarted():
    def raise_not_found(_):
        raise NotFoundError("No keyword 'Cirrus'.")

    jobs = JobRunner()
    jobs.start_job("job", raise_not_found)
    assert wait_for_job(jobs, "job") == JobStatus("failed", error="No keyword 'Cirrus'.")
    jobs.start_job("job", lambda _: 1 / 0)
    assert wait_for_job(jobs, "job").error == "Internal error. See the server's log."
