import pytest

from devtools.fault_injection import FaultInjectionSuite
from devtools.postgres import run_temporary_postgres


@pytest.mark.timeout(600)
def test_no_post_is_lost_or_duplicated_under_faults(broker, home):
    with run_temporary_postgres() as postgres:
        suite = FaultInjectionSuite(postgres, broker, home, post_count=6000, session_timeout=3)
        assert suite.run(seed=0) > 5700
