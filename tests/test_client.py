import asyncio
import gzip
import inspect
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

import hubbub as package
from devtools.support import assert_totals_match_rows, build_post
from hubbub import Client, ConflictError, InvalidInputError, NotFoundError

ROOT = Path(__file__).parents[1]
REFERENCE = (ROOT / "docs/python.md").read_text(encoding="utf-8")
TEXTS = ["I love Nimbus", "Nimbus was awful", "Nimbus opens on Friday"]

READ_PROCESS_STATE = """
import csv, gc, logging, os, signal, sys
import polars, threadpoolctl  # importing these sets variables of their own
def read_process_state():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    return (
        dict(os.environ), handlers, gc.get_threshold(), csv.field_size_limit(), os.getcwd(),
        logging.root.handlers[:], logging.root.level, sys.stdout, sys.getrecursionlimit(),
    )
state_before = read_process_state()
"""


@pytest.fixture
def client(home, database_url):
    with Client(home, database_url=database_url) as client:
        yield client


def ingest_examples(client, keyword="Nimbus"):
    texts = [text.replace("Nimbus", keyword) for text in TEXTS]
    posts = (build_post(n, text, followers=10**n * 60) for n, text in enumerate(texts))
    return client.ingest_posts(posts, keyword, model="fast")


def test_documented_examples_run_without_side_effects(home):
    home.chmod(0o711)
    tweet = {"id_str": "a1", "created_at": "2026-03-06T12:00:00Z", "text": "Dune was great"}
    content = json.dumps(tweet | {"lang": "en", "user": {"followers_count": 700}})
    (home / "tweets.jsonl.gz").write_bytes(gzip.compress(content.encode()))
    examples = re.findall(r"```python\n(.*?)```", REFERENCE, re.DOTALL)
    script = "\n".join(
        [
            READ_PROCESS_STATE,
            *examples,
            "unclosed = hubbub.Client('data')",
            "assert read_process_state() == state_before",
        ]
    )
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=home, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")
    lines = result.stdout.splitlines()
    assert lines[0] == "positive"
    assert re.search(r"opinion_leader\D+1\D+1\.0", result.stdout)
    counts = {("forum", "positive"): 1, ("shop", "negative"): 1, ("shop", "positive"): 1}
    assert lines[-1] == str(counts)
    assert not list(home.rglob("postmaster.pid"))


def test_every_public_name_is_documented():
    assert [name for name in package.__all__ if getattr(package, name).__name__ != name] == []
    methods = [name for name, _ in inspect.getmembers(Client) if not name.startswith("_")]
    names = package.__all__ + methods
    assert [name for name in names if not re.search(rf"`(hubbub\.)?{name}\b", REFERENCE)] == []
    errors = [getattr(package, name) for name in package.__all__ if name.endswith("Error")]
    assert all(issubclass(error, package.HubbubError) for error in errors)


def test_frames_equal_command_output(client, hubbub):
    assert ingest_examples(client).inserted_count == 3
    assert client.get_report("Nimbus").to_dicts() == hubbub.read_rows("report", "Nimbus")
    assert client.get_mentions("Nimbus", sentiment="negative")["text"].to_list() == [TEXTS[1]]
    view = client.run_sql("SELECT * FROM mentions ORDER BY post_id")
    assert_frame_equal(client.get_mentions(), view, check_dtypes=False)
    assert TEXTS[1] in client.render_report("Nimbus")
    assert client.get_alerts().is_empty()
    assert client.get_report(by="day", since="2026-03-07").is_empty()


def test_corrections_mutes_and_labels_change_the_mentions(client):
    def get_post_ids():
        return client.get_mentions("Nimbus")["post_id"].to_list()

    ingest_examples(client)
    client.correct_post("Nimbus", "0", "irrelevant")
    assert client.mute_author("Nimbus", "fan1") == 1
    assert get_post_ids() == ["2"]
    client.restore_mention("Nimbus", "0")
    assert client.unmute_author("Nimbus", "fan1") == 1
    [drawn] = client.draw_sample("Nimbus", 1)
    client.record_label("Nimbus", drawn, "irrelevant")
    assert {*get_post_ids()} == {"0", "1", "2"} - {drawn.post_id}
    assert client.reclassify_mentions("Nimbus", model="fast") == 0
    with pytest.raises(InvalidInputError, match="label"):
        client.tune_keyword("Nimbus")
    assert client.reset_tuning("Nimbus") is None


def test_keywords_and_projects(client):
    ingest_examples(client)
    result = client.track_keyword("Nimbus", "nimbus -awful", project="Films", rematch=True)
    assert result.excluded_count == 1
    assert [(p.name, p.keywords) for p in client.list_projects()] == [("Films", ["Nimbus"])]
    client.untrack_keyword("Nimbus")
    assert client.list_keywords() == []
    client.untrack_keyword("Nimbus", purge=True)
    assert client.list_keywords(include_untracked=True) == []


def test_saved_theme_limits_the_mentions(client):
    ingest_examples(client)
    client.save_theme("Nimbus", "Opening", query="opens")
    client.rename_theme("Nimbus", "Opening", "Release")
    assert client.get_themes("Nimbus").select("theme", "posts").rows() == [("Release", 1)]
    assert client.get_mentions("Nimbus", theme="Release")["text"].to_list() == [TEXTS[2]]
    client.remove_theme("Nimbus", "Release")
    assert client.get_themes("Nimbus").is_empty()


def test_threads_share_a_client(client, database):
    keywords = [f"Brand{letter}" for letter in "abcdefgh"]

    def ingest_and_count(keyword):
        ingest_examples(client, keyword)
        return client.get_report(keyword).filter(segment="all")["posts"].item()

    with ThreadPoolExecutor(len(keywords)) as pool:
        assert list(pool.map(ingest_and_count, keywords)) == [3] * len(keywords)
    assert_totals_match_rows(database)


def test_client_works_inside_an_event_loop(client):
    async def run_cell():
        ingest_examples(client)
        return client.run_sql("SELECT count(*) FROM mentions").item()

    assert asyncio.run(run_cell()) == 3


def test_arguments_override_the_environment(home, database_url, monkeypatch):
    monkeypatch.setenv("HUBBUB_DATABASE_URL", "host=127.0.0.1 port=9")
    monkeypatch.setenv("HUBBUB_KAFKA", "127.0.0.1:9")
    with Client(home, database_url=database_url) as client:
        assert ingest_examples(client).inserted_count == 3
    with pytest.raises(package.DatabaseUnavailableError):
        Client()


def test_errors_are_typed(client, tmp_path):
    with pytest.raises(NotFoundError, match="Unknown"):
        client.get_report("Unknown")
    with pytest.raises(InvalidInputError, match="'sinse'"):
        client.get_mentions(sinse="7d")
    with pytest.raises(InvalidInputError, match=r"missing\.csv"):
        client.replay_archives(tmp_path / "missing.csv", "Nimbus")
    client.close()
    with pytest.raises(ConflictError, match="closed"):
        client.list_keywords()
