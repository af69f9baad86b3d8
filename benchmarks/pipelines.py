"""Pipelines from an archive to Postgres, each timed from process start to its last commit.

Workers are up and have joined their group before the clock starts. The publisher's start counts.
"""

import io
import os
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path

import polars as pl
import psycopg2
from kafka import KafkaAdminClient
from kafka.errors import CoordinatorNotAvailableError

from benchmarks.baselines.rows import KEYWORD, TABLE
from devtools.archives import generate_spliced_texts, generate_tweets, write_lines
from devtools.command import Hubbub
from devtools.kafka_broker import Broker
from devtools.postgres import (
    create_accessible_directory,
    create_database,
    drop_database,
    run_temporary_postgres,
)
from devtools.support import assert_totals_match_rows, execute_sql, wait_until
from hubbub.settings import KafkaSettings, Settings
from hubbub.storage.database import open_database
from hubbub.stream.kafka.admin import open_topic_admin


@contextmanager
def create_pipelines():
    with (
        run_temporary_postgres() as postgres,
        Broker(long_lived=True) as broker,
        create_accessible_directory() as directory,
    ):
        yield Pipelines(postgres, broker, directory)


def generate_real_texts(data):
    return generate_spliced_texts(data / "unlabelled/en.txt.gz")


@cache
def build_archive(data, directory, posts):
    generated = generate_tweets(posts, texts=generate_real_texts(data), interval_seconds=0.1)
    return write_lines(directory / f"{posts}.jsonl", generated)


class Pipelines:
    def __init__(self, postgres, broker, directory):
        self._postgres, self.broker, self.directory = postgres, broker, directory

    @contextmanager
    def start_hubbub(self, workers=0):
        """Yield the command, its database and its workers. No workers means direct mode."""
        url = create_database(self._postgres)
        command = Hubbub(
            {"HUBBUB_HOME": str(self.directory), "HUBBUB_DATABASE_URL": url}, self.directory
        )
        with ExitStack() as stack:
            stack.callback(drop_database, self._postgres, url)
            stack.callback(command.kill_all)
            started = []
            if workers:
                kafka = self._create_topic()
                command.env |= {"HUBBUB_KAFKA": kafka.servers, "HUBBUB_KAFKA_TOPIC": kafka.topic}
                started = [command.start("worker") for _ in range(workers)]
                self._wait_for_members(kafka.group, workers)
            yield (
                command,
                stack.enter_context(open_database(Settings(home=self.directory, database_url=url))),
                started,
            )

    def time_hubbub(self, archive, posts, model, workers=0):
        with self.start_hubbub(workers) as (command, database, _):
            started = time.perf_counter()
            command("replay", archive, "--keyword", KEYWORD, "--model", model, "--wait")
            seconds = time.perf_counter() - started
            assert execute_sql(database, "SELECT count(sentiment) FROM mentions") == [(posts,)]
            assert_totals_match_rows(database)
            return seconds

    def time_baseline(self, name, archive, posts, workers):
        kafka = self._create_topic()
        with self._create_baseline_table() as (url, cursor), ExitStack() as stack:
            command = [sys.executable, "-m", f"benchmarks.baselines.{name}"]
            command += [kafka.servers, kafka.topic, url]
            # Both frameworks create directories in the working directory.
            process_options = {
                "cwd": self.directory,
                "env": os.environ | {"PYTHONPATH": str(Path.cwd())},
            }
            for _ in range(workers):
                stack.callback(
                    stack.enter_context(subprocess.Popen(command, **process_options)).kill
                )
            self._wait_for_members(kafka.topic, workers)
            started = time.perf_counter()
            subprocess.run([*command, archive], check=True, **process_options)
            # Counting is not free, so the polling interval follows the estimated time left.
            while (stored := _count_rows(cursor)) < posts:
                remaining = (time.perf_counter() - started) * (posts - stored) / max(stored, 1)
                time.sleep(min(max(remaining / 3, 0.05), 3))
            return time.perf_counter() - started

    def time_copy(self, archive, posts):
        """Rows that are already parsed and scored, 5,000 to a transaction."""
        rows = (
            pl.read_ndjson(archive)
            .unnest("user")
            .select(
                pl.lit(KEYWORD),
                "id_str",
                "created_at",
                "screen_name",
                "followers_count",
                pl.lit("regular").alias("segment"),
                "text",
                pl.lit("neutral").alias("sentiment"),
            )
        )
        batches = [part.write_csv(include_header=False).encode() for part in rows.iter_slices(5000)]
        with self._create_baseline_table() as (_, cursor):
            cursor.execute("CREATE TEMP TABLE arriving (LIKE mentions) ON COMMIT DELETE ROWS")
            started = time.perf_counter()
            for batch in batches:
                cursor.execute("BEGIN")
                cursor.copy_expert("COPY arriving FROM STDIN (FORMAT csv)", io.BytesIO(batch))
                cursor.execute("INSERT INTO mentions TABLE arriving ON CONFLICT DO NOTHING; COMMIT")
            seconds = time.perf_counter() - started
            assert _count_rows(cursor) == posts
            return seconds

    @contextmanager
    def _create_baseline_table(self):
        url = create_database(self._postgres, "template0")
        with closing(psycopg2.connect(url)) as connection:
            connection.autocommit = True
            connection.cursor().execute(TABLE)
            yield url, connection.cursor()
        drop_database(self._postgres, url)

    def _create_topic(self):
        kafka = KafkaSettings(servers=self.broker.address, topic=f"benchmark-{uuid.uuid4().hex}")
        with open_topic_admin(kafka) as admin:
            admin.ensure_topic()
        return kafka

    def _wait_for_members(self, group, count):
        def is_group_stable():
            try:
                described = admin.describe_groups([group])[group]
            except CoordinatorNotAvailableError:
                return False
            return described["group_state"] == "Stable" and len(described["members"]) == count

        with closing(KafkaAdminClient(bootstrap_servers=self.broker.address)) as admin:
            wait_until(is_group_stable)
        time.sleep(2)  # for their first fetch


def _count_rows(cursor):
    cursor.execute("SELECT count(sentiment) FROM mentions")
    return cursor.fetchone()[0]
