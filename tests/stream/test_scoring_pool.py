"""Scoring in child processes stores the same rows as scoring in the main process."""

from contextlib import closing
from itertools import count

import joblib
import psutil
import pytest

from devtools.support import assert_totals_match_rows, build_post, execute_sql, wait_until
from hubbub.ingest.keyword_matcher import FixedKeywordMatcher
from hubbub.models.pretrained import load_pretrained
from hubbub.stream import scorer, scoring_pool
from hubbub.stream.processor import BatchProcessor
from hubbub.stream.scorer import MentionScorer
from hubbub.stream.scoring_pool import ScoringPool

FAST = MentionScorer([load_pretrained("fast")])
TAGGED_TEXTS = [
    ("I love Nimbus 😍", "en"),
    ("Nimbus ist leider wirklich furchtbar", None),
    ("Nimbus は最高", "ja"),
]
SELECT_SCORES = """
SELECT post_id, lang, sentiment, p_negative, p_positive, model FROM mentions
WHERE keyword = '{}' ORDER BY post_id"""


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 2)
    monkeypatch.setattr(scoring_pool, "MIN_BATCH_SIZE", 1)
    monkeypatch.setattr(scoring_pool, "MIN_MENTION_COUNT", 3)
    with closing(ScoringPool()) as pool:
        yield pool


def find_scoring_processes():
    children = (child for child in psutil.Process().children() if child.status() != "zombie")
    return [child for child in children if "hubbub.stream.scoring_process" in child.cmdline()]


def test_rows_are_the_same_before_during_and_after_the_pool(context, database, pool, monkeypatch):
    posts = [build_post(n, text, lang=tag) for n, (text, tag) in enumerate(TAGGED_TEXTS)]
    names = map("Keyword {}".format, count())

    def store_posts():
        batch = FixedKeywordMatcher(name := next(names)).match_events(posts)
        assert processor.submit_batch(batch, "fast", live=False).result().inserted_count == 3
        return execute_sql(database, SELECT_SCORES.format(name))

    with closing(BatchProcessor(database, context.settings.home, pool)) as processor:
        expected = store_posts()
        wait_until(lambda: pool.submit_task(repr, FAST, 1), description="the pool is running")
        with monkeypatch.context() as patch:
            patch.delattr(scorer, "score_texts")  # the main process cannot score
            assert store_posts() == expected
            assert pool.submit_task(repr, MentionScorer([load_pretrained("balanced")]), 1) is None
            assert pool.submit_task(repr, MentionScorer(FAST.models, {"a": object()}), 1) is None
        [process] = find_scoring_processes()
        process.kill()
        assert store_posts() == expected
        assert pool.submit_task(repr, FAST, 1) is None
    assert_totals_match_rows(database)


@pytest.mark.parametrize(
    ("cpu_count", "mention_count", "expected"), [(2, 2, 0), (1, 3, 0), (2, 3, 1), (16, 3, 2)]
)
def test_processes_use_spare_cores_until_closed(
    pool, monkeypatch, cpu_count, mention_count, expected
):
    monkeypatch.setattr(joblib, "cpu_count", lambda: cpu_count)
    children = set(psutil.Process().children())
    pool.submit_task(repr, FAST, mention_count)
    started = set(psutil.Process().children()) - children
    assert len(started) == expected
    pool.close()
    assert not any(process.is_running() for process in started)
