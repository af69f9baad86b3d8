"""Replays an archive through Kafka and three workers under injected faults, and checks the rows.

Each fault is injected while one part of the archive is being stored. The seed determines their
order, timing and targets. No fault waits for recovery from the previous one.
"""

import signal
import threading
import time
from contextlib import closing, contextmanager
from functools import partial
from itertools import pairwise
from random import Random

from kafka import KafkaProducer

from devtools.forked_command import ForkedHubbub
from devtools.postgres import create_database, drop_database, stop_server
from devtools.support import assert_totals_match_rows, execute_sql, wait_until
from devtools.synthetic_archive import write_parts
from hubbub.settings import Settings
from hubbub.storage.database import open_database

FAULTS = (
    "kill_worker",
    "kill_worker",
    "pause_worker",
    "add_worker",
    "remove_worker",
    "restart_kafka",
    "restart_postgres",
    "kill_replay",
    "switch_model",
    "publish_invalid_records",
)
PAUSE_FACTOR = 1.3  # times the session timeout, so that the paused worker is evicted
TIMEOUT_SECONDS = 600
PARTITION_COUNT = 6
INVALID_RECORDS = (b"\xc1 not MessagePack", b"\x81\xa7version\x63", b"")
TRAINING_CSV = "text,label\n" + "".join(
    f"{word} {index},{label}\n"
    for index in range(40)
    for word, label in [("awful", "negative"), ("ticket", "neutral"), ("great", "positive")]
)
SELECT_ROWS = """
    SELECT post_id, md5((posted_at, author, followers, segment, lang, text, is_repost)::text),
        model, (sentiment, p_negative, p_neutral, p_positive)::text
    FROM mentions"""


class FaultInjectionSuite:
    def __init__(self, postgres, broker, home, post_count, outage_seconds=0, session_timeout=10):
        """Generate the archive, and store it once in direct mode for the expected results."""
        self.postgres, self.broker, self._home = postgres, broker, home
        self.outage_seconds, self.session_timeout = outage_seconds, session_timeout
        self.parts, self._deleted_ids = write_parts(home, post_count, len(FAULTS))
        with self._create_installation() as (hubbub, database):
            (dataset := home / "labeled.csv").write_text(TRAINING_CSV)
            hubbub("model", "train", dataset, "--method", "fast", "--lang", "en", "--name", "mine")
            hubbub("replay", *self.parts)
            self._expected_rows = {id: rest for id, *rest in execute_sql(database, SELECT_ROWS)}
            self._expected_spikes = _list_volume_spikes(hubbub.read_rows("alerts"))
        assert self._expected_spikes, "the archive's burst must raise an alert"

    def run(self, seed):
        """Inject every fault once, and return the number of rows that were checked."""
        with self._create_installation() as (hubbub, database):
            _FaultRun(self, hubbub, database, seed).replay_all_parts()
            rows = execute_sql(database, SELECT_ROWS)
            assert len(rows) == len(self._expected_rows), (len(rows), len(self._expected_rows))
            for post_id, digest, model, scores in rows:
                expected_digest, expected_model, expected_scores = self._expected_rows[post_id]
                assert post_id not in self._deleted_ids, f"deleted post {post_id} is stored"
                assert digest == expected_digest, f"post {post_id} differs"
                assert scores == expected_scores if model == expected_model else "mine" in model
            assert_totals_match_rows(database)
            assert len(hubbub.read_rows("set-aside")) == len(INVALID_RECORDS)
            alerts = hubbub.read_rows("alerts")
            assert _list_volume_spikes(alerts) == self._expected_spikes
            starts = sorted((alert["kind"], alert["started_at"]) for alert in alerts)
            assert all(first != second for first, second in pairwise(starts))
            return len(rows)

    @contextmanager
    def _create_installation(self):
        url = create_database(self.postgres)
        env = {"HUBBUB_HOME": str(self._home), "HUBBUB_DATABASE_URL": url}
        hubbub = ForkedHubbub(env, self._home)
        try:
            hubbub("track", "Nimbus")
            hubbub("model", "use", "fast")
            with open_database(Settings(home=self._home, database_url=url)) as database:
                yield hubbub, database
        except BaseException:
            print(hubbub.read_logs())
            raise
        finally:
            hubbub.kill_all()
            drop_database(self.postgres, url)


def _list_volume_spikes(alerts):
    """Return the start times of volume alerts, which do not depend on the model."""
    return [alert["started_at"] for alert in alerts if "volume" in alert["kind"]]


class _FaultRun:
    def __init__(self, suite, hubbub, database, seed):
        self._suite, self._hubbub, self._database = suite, hubbub, database
        self._random = Random(seed)
        self._topic = f"faults-{seed}-{time.time_ns()}"
        hubbub.env |= {
            "HUBBUB_KAFKA": suite.broker.address,
            "HUBBUB_KAFKA_TOPIC": self._topic,
            "HUBBUB_KAFKA_PARTITIONS": str(PARTITION_COUNT),
            "HUBBUB_KAFKA_SESSION_TIMEOUT_SECONDS": str(suite.session_timeout),
        }
        self._workers = [hubbub.start("worker") for _ in range(3)]

    def replay_all_parts(self):
        faults = self._random.sample(FAULTS, len(FAULTS))
        for (part, first_id), fault in zip(self._suite.parts.items(), faults, strict=True):
            self._replay = self._hubbub.start("replay", part)
            wait_until(partial(self._is_stored_from, first_id), TIMEOUT_SECONDS, f"{part} is begun")
            time.sleep(self._random.random() / 20)
            getattr(self, fault)()
            if self._replay.wait(TIMEOUT_SECONDS) == -signal.SIGKILL:
                self._hubbub("replay", part)
            else:
                assert self._replay.returncode == 0, self._replay.log.read_text()
        # A repeated replay must not restore deleted posts. It also waits for all earlier records.
        repeated = self._hubbub.start("replay", min(self._suite.parts), "--wait")
        assert repeated.wait(TIMEOUT_SECONDS) == 0
        assert all(worker.poll() is None for worker in self._workers), "a worker exited"

    def kill_worker(self):
        self._pop_random_worker().kill()
        self.add_worker()

    def pause_worker(self):
        worker = self._random.choice(self._workers)
        worker.send_signal(signal.SIGSTOP)
        pause_seconds = PAUSE_FACTOR * self._suite.session_timeout
        threading.Timer(pause_seconds, worker.send_signal, [signal.SIGCONT]).start()

    def add_worker(self):
        self._workers.append(self._hubbub.start("worker"))

    def remove_worker(self):
        self._pop_random_worker().terminate()

    def restart_kafka(self):
        self._wait_for_startup()
        self._suite.broker.stop(self._random.choice([signal.SIGKILL, signal.SIGTERM]))
        time.sleep(self._suite.outage_seconds)
        self._suite.broker.start()

    def restart_postgres(self):
        self._wait_for_startup()
        stop_server(self._suite.postgres, self._random.choice([signal.SIGKILL, signal.SIGINT]))
        time.sleep(self._suite.outage_seconds)
        self._suite.postgres.ensure_running()

    def kill_replay(self):
        self._replay.kill()

    def switch_model(self):
        self._hubbub("model", "use", "mine")

    def publish_invalid_records(self):
        with closing(KafkaProducer(bootstrap_servers=self._suite.broker.address)) as producer:
            for record in INVALID_RECORDS:
                producer.send(
                    self._topic, record, partition=self._random.randrange(PARTITION_COUNT)
                ).get(60)

    def _pop_random_worker(self):
        return self._workers.pop(self._random.randrange(len(self._workers)))

    def _wait_for_startup(self):
        """A worker that finds a server unavailable at its first start exits, by design."""
        wait_until(
            lambda: all("Joining" in worker.log.read_text() for worker in self._workers),
            TIMEOUT_SECONDS,
            "every worker has started",
        )

    def _is_stored_from(self, post_id):
        query = "SELECT FROM mention_rows WHERE post_id >= :id ORDER BY post_id LIMIT 1"
        return self._database.run_with_retry(lambda: execute_sql(self._database, query, id=post_id))
