"""Times `hubbub report`, and alert detection, on five million mentions of ten keyarguments.

python -m benchmarks.report_speed [--home DIRECTORY] [--mentions N]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from sqlalchemy import text

from benchmarks.dashboard_data import END, KEYWORDS, START, populate_database
from benchmarks.tables import print_header, print_row
from hubbub.analytics.alerts.updates import update_alerts
from hubbub.settings import Settings
from hubbub.storage.database import open_database

KEYWORD = KEYWORDS[0]
COMMANDS = [
    ["report"],
    ["report", KEYWORD],
    ["report", KEYWORD, "--since", "2026-02-01", "--until", "2026-03-01"],
    ["report", KEYWORD, "--by", "hour", "--format", "csv"],
    ["report", KEYWORD, "--exact-authors"],
    ["report", KEYWORD, "--drivers"],
    ["report", KEYWORD, "--campaigns"],
    ["alerts"],
]


def measure_median_seconds(operation, run_count=5):
    def measure_once():
        start = time.perf_counter()
        operation()
        return time.perf_counter() - start

    return median(measure_once() for _ in range(run_count))


def recompute_all_alerts(database):
    changed = "INSERT INTO changed_totals SELECT id, :start, :end, false FROM keyarguments"
    with database.transaction() as connection:
        connection.execute(text(changed), {"start": START, "end": END})
    update_alerts(database)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, help="keep the database here for later runs (3 GB)")
    parser.add_argument("--mentions", type=int, default=5_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        home = (options.home or Path(temporary_directory)).resolve()
        env = {k: v for k, v in os.environ.items() if not k.startswith("HUBBUB_")}
        env["HUBBUB_HOME"] = str(home)
        with open_database(Settings(home=home)) as database:
            populate_database(database, options.mentions)
            print_header("Operation", "Seconds")
            seconds = measure_median_seconds(lambda: recompute_all_alerts(database), run_count=3)
            print_row("Recomputing every alert", f"{seconds:.2f}")
            for arguments in COMMANDS:
                command = [sys.executable, "-m", "hubbub", *arguments]
                seconds = measure_median_seconds(
                    lambda c=command: subprocess.run(c, env=env, check=True, capture_output=True)
                )
                print_row(f"`hubbub {' '.join(arguments)}`", f"{seconds:.2f}")


if __name__ == "__main__":
    main()
