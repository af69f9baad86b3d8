"""The processor, the record handler and the alert scheduler, without a broker."""

import threading
from contextlib import closing

import pytest

from devtools.support import assert_totals_match_rows, build_post, execute_sql, wait_until
from hubbub.errors import UnavailableError
from hubbub.ingest.keyword_matcher import FixedKeywordMatcher, KeywordMatcher
from hubbub.models.language_detection import resolve_languages
from hubbub.posts import Batch, Keyword, Mention
from hubbub.services.status import check_status, get_status, list_dead_letters
from hubbub.services.worker import check_local_workers, retry_dead_letters
from hubbub.storage.keywords import purge_keyword, track_keyword
from hubbub.storage.workers import record_heartbeat
from hubbub.stream import alert_scheduler, scorer
from hubbub.stream.kafka.envelope import encode_records
from hubbub.stream.kafka.record_handler import Record, RecordHandler
from hubbub.stream.scoring_errors import PROBE_TEXT, ScoringError
from hubbub.stream.sinks import open_sink


@pytest.fixture
def handler(context):
    with closing(RecordHandler(context.database, context.settings.home)) as handler:
        yield handler


def build_record(origin, batch, model="fast"):
    [content] = encode_records(batch, model, False, 100_000)
    return Record(origin, content)


def assign_posts(*posts):
    return FixedKeywordMatcher("Nimbus").match_events(posts)


def select_ids(database, view="mentions"):
    return [row[0] for row in execute_sql(database, f"SELECT post_id FROM {view} ORDER BY 1")]


def patch_scoring(monkeypatch, should_raise):
    score_texts = scorer.score_texts

    def score_or_raise(texts, *arguments, **options):
        if any(map(should_raise, texts)):
            raise ValueError("shape mismatch")
        return score_texts(texts, *arguments, **options)

    monkeypatch.setattr(scorer, "score_texts", score_or_raise)


def test_query_edit_applies_to_batches_that_were_matched_earlier(database, handler):
    matcher = KeywordMatcher([track_keyword(database, Keyword("Nimbus"))])
    texts = ["Nimbus rocks", "Nimbus cloud", "Nimbus or NB"]
    batches = [matcher.match_events([build_post(n, text)]) for n, text in enumerate(texts)]
    assert handler.store_record(build_record("before", batches[0]))
    track_keyword(database, Keyword("Nimbus", "(nimbus OR nb) -cloud"))
    handler.submit_records([build_record(str(n), batches[n]) for n in (1, 2)])()
    assert select_ids(database) == ["0", "2"]
    assert execute_sql(database, "SELECT post_id, reason FROM excluded_mentions") == [
        ("1", "query")
    ]
    spans = execute_sql(database, "SELECT spans FROM mention_rows WHERE post_id = '2'")
    assert spans == [([[0, 6], [10, 12]],)]
    assert_totals_match_rows(database)


def test_purged_keyword_is_not_recreated_by_a_backlog(database, handler):
    matcher = KeywordMatcher([track_keyword(database, Keyword("Nimbus"))])
    backlog = [matcher.match_events([build_post(1)]), assign_posts(build_post(2))]
    purge_keyword(database, "Nimbus")
    handler.submit_records([build_record(str(n), batch) for n, batch in enumerate(backlog)])()
    assert execute_sql(database, "SELECT FROM keywords") == []
    assert execute_sql(database, "SELECT FROM stored_mentions") == []
    assert execute_sql(database, "SELECT FROM set_aside") == []


def test_invalid_records_are_dead_lettered_and_can_be_retried(context, database, handler):
    execute_sql(database, "ALTER TABLE stored_mentions ADD CONSTRAINT c CHECK (post_id <> '5')")
    records = [
        build_record("valid", assign_posts(build_post(1))),
        Record("not an envelope", b"text"),
        Record("empty", b""),
        build_record("unknown model", assign_posts(build_post(2)), model="no-such-model"),
        build_record("blank keyword", Batch([Mention(build_post(3), " ", [])])),
        build_record("NUL", assign_posts(build_post(4, "a NUL \0 inside"))),
        build_record("constraint", assign_posts(build_post(5), build_post(6))),
        build_record("huge count", assign_posts(build_post(7, followers=2**64 - 1))),
    ]
    handler.submit_records(records)()
    assert select_ids(database) == ["1", "6", "7"]
    reasons = {letter.origin: letter.reason for letter in list_dead_letters(context)}
    assert reasons.keys() == {record.origin for record in records[1:-1]}
    assert "no-such-model" in reasons["unknown model"]

    execute_sql(database, "ALTER TABLE stored_mentions DROP CONSTRAINT c")
    assert retry_dead_letters(context) == (1, 5)
    assert select_ids(database) == ["1", "5", "6", "7"]


def test_broken_scoring_fails_the_worker_check_until_it_recovers(context, handler, monkeypatch):
    record_heartbeat(context.database, 0)
    check_local_workers(context)
    with monkeypatch.context() as patch:
        patch_scoring(patch, should_raise=lambda text: True)
        assert not handler.store_record(build_record("first", assign_posts(build_post(1))))
    with pytest.raises(UnavailableError, match="ValueError: shape mismatch"):
        check_local_workers(context)
    assert [worker.healthy for worker in get_status(context).workers] == [False]

    assert handler.store_record(build_record("second", assign_posts(build_post(2))))
    check_local_workers(context)
    assert retry_dead_letters(context) == (1, 0)


def test_broken_scoring_fails_a_direct_sink(settings, database, monkeypatch):
    patch_scoring(monkeypatch, should_raise=lambda text: True)
    with open_sink(settings, database, "fast") as sink, pytest.raises(ScoringError, match="fast"):
        sink.send(assign_posts(build_post(1)))


def test_probe_text_reaches_the_model_for_untagged_posts():
    assert resolve_languages([PROBE_TEXT], [None]) == ["en"]


def test_text_on_which_a_model_raises_is_stored_unscored(context, database, monkeypatch):
    patch_scoring(monkeypatch, should_raise=lambda text: "poison" in text)
    with open_sink(context.settings, database, "fast") as sink:
        sink.send(assign_posts(*(build_post(n, "poison" if n == 3 else "fine") for n in range(6))))
        sink.flush()
        assert sink.get_write_result().inserted_count == 6
    assert execute_sql(database, "SELECT post_id FROM mentions WHERE sentiment IS NULL") == [("3",)]
    assert "'3' is stored unscored" in get_status(context).task_failures[0].error


def test_alert_failure_is_logged_retried_and_reported(context, hubbub, monkeypatch, caplog):
    is_repaired = threading.Event()

    def update_alerts(*_, **__):
        if not is_repaired.is_set():
            raise KeyError("bucket")

    monkeypatch.setattr(alert_scheduler, "update_alerts", update_alerts)
    with alert_scheduler.AlertScheduler(context.database, notify=False, interval_seconds=0.05):
        wait_until(lambda: get_status(context).task_failures, description="a failure is recorded")
        result = hubbub("status", "--check", check=False)
        assert result.returncode == 1
        assert "alerts task fails" in result.stderr
        assert "KeyError" in result.stdout
        is_repaired.set()
        wait_until(lambda: not get_status(context).task_failures, description="it is cleared")
    assert caplog.text.count("Updating alerts failed") == 1


@pytest.mark.parametrize(
    ("states", "error"),
    [([], "No live source"), (["connected", "failed"], "'1' has failed"), (["connected"], None)],
)
def test_status_check_requires_a_listening_source_and_no_failed_one(context, states, error):
    status = get_status(context)
    status.sources.extend(
        {"source": str(index), "state": state, "detail": ""} for index, state in enumerate(states)
    )
    if error is None:
        assert check_status(status) is None
    else:
        with pytest.raises(UnavailableError, match=error):
            check_status(status)
