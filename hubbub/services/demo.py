"""Prepares the demo: synthetic posts in a database and a Kafka topic of their own."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from hubbub.demo.launch import COMPETITOR, FILM, write_archive
from hubbub.errors import ConfigurationError
from hubbub.services.context import Context
from hubbub.services.keywords import purge_keyword, track_keyword
from hubbub.settings import DEMO_DIRECTORY, Settings

__all__ = ["COMPETITOR", "FILM", "build_demo_settings", "prepare_demo"]

DEMO_TOPIC = "hubbub.demo"


def build_demo_settings(settings: Settings, use_kafka: bool) -> Settings:
    """Return a copy of `settings` that shares neither the user's database nor their topic."""
    kafka = None
    if use_kafka:
        if settings.kafka is None:
            raise ConfigurationError(
                "No broker is set. Set HUBBUB_KAFKA, or run 'make demo-kafka'."
            )
        kafka = settings.kafka.model_copy(update={"topic": DEMO_TOPIC})
    overrides = {"home": settings.home / DEMO_DIRECTORY, "database_url": None, "kafka": kafka}
    return settings.model_copy(update=overrides)


@contextmanager
def prepare_demo(context: Context) -> Iterator[Path]:
    """Reset the demo's keywords, and yield its archive. In Kafka mode a worker runs meanwhile."""
    for film in (FILM, COMPETITOR):
        track_keyword(context, film.name)
        purge_keyword(context, film.name)
        track_keyword(context, film.name, film.query)
    with ExitStack() as stack:
        if context.settings.kafka:
            worker = stack.enter_context(_start_worker(context.settings.home))
            stack.callback(worker.terminate)
        archive = Path(stack.enter_context(tempfile.TemporaryDirectory()), "launch.jsonl")
        write_archive(archive)
        yield archive


def _start_worker(home: Path) -> subprocess.Popen[bytes]:
    overrides = {
        "HUBBUB_HOME": str(home),
        "HUBBUB_KAFKA_TOPIC": DEMO_TOPIC,
        "HUBBUB_DATABASE_URL": "",
        "HUBBUB_WEBHOOK_URL": "",
    }
    return subprocess.Popen([sys.executable, "-m", "hubbub", "worker"], env=os.environ | overrides)
