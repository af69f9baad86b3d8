"""python -m benchmarks.faults: fault injection at full size and default timeouts, once per seed."""

import argparse
import time

from devtools.fault_injection import FaultInjectionSuite
from devtools.kafka_broker import Broker
from devtools.postgres import create_accessible_directory, run_temporary_postgres


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=1_000_000)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(20))
    parser.add_argument(
        "--outage", type=float, default=0, help="seconds that each server is unavailable"
    )
    options = parser.parse_args()
    with (
        run_temporary_postgres() as postgres,
        Broker() as broker,
        create_accessible_directory() as home,
    ):
        suite = FaultInjectionSuite(postgres, broker, home, options.posts, options.outage)
        for seed in options.seeds:
            start_time = time.monotonic()
            row_count = suite.run(seed)
            print(
                f"Seed {seed}: {row_count:,} rows verified, {time.monotonic() - start_time:.0f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
