import threading

import pytest

from hubbub.retry import Backoff, retry_with_backoff

NO_DELAY = Backoff(0, 0)


def create_operation(*outcomes):
    remaining = list(outcomes)

    def run_operation():
        if isinstance(outcome := remaining.pop(0), Exception):
            raise outcome
        return outcome

    return run_operation


def test_backoff_doubles_up_to_its_maximum():
    backoff = Backoff(1, 5, jitter=0)
    assert [backoff(OSError(), count) for count in (1, 2, 3, 4, 10**6)] == [1, 2, 4, 5, 5]
    assert 4 <= Backoff(1, 5, jitter=0.2)(OSError(), 9) <= 5


def test_retries_until_success_and_reports_each_failure():
    errors, reported = [OSError("first"), OSError("second")], []
    result = retry_with_backoff(
        create_operation(*errors, "done"),
        retry_on=OSError,
        backoff=lambda error, failure_count: failure_count / 1000,
        on_retry=lambda *arguments: reported.append(arguments),
    )
    assert (result, reported) == ("done", [(errors[0], 1, 0.001), (errors[1], 2, 0.002)])


def test_other_errors_are_not_retried():
    with pytest.raises(KeyError):
        retry_with_backoff(create_operation(KeyError(), "done"), retry_on=OSError)


def test_raises_the_last_error_after_max_attempts():
    operation = create_operation(OSError("first"), OSError("second"), "done")
    with pytest.raises(OSError, match="second"):
        retry_with_backoff(operation, retry_on=OSError, backoff=NO_DELAY, max_attempts=2)


def test_cancellation_ends_the_wait_without_another_attempt():
    cancelled = threading.Event()
    with pytest.raises(OSError, match="first"):
        retry_with_backoff(
            create_operation(OSError("first"), "done"),
            retry_on=OSError,
            backoff=Backoff(3600, 3600),
            cancelled=cancelled,
            on_retry=lambda *_: cancelled.set(),
        )
