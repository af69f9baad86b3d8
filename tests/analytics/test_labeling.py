import csv
import io
import os
import pty
import subprocess
import sys
import termios
from datetime import timedelta

import pytest

from devtools.support import (
    NOON,
    assert_totals_match_rows,
    build_post,
    execute_sql,
    store_labeled_posts,
    wait_until,
)
from hubbub.errors import InvalidInputError, NotFoundError
from hubbub.posts import Removal
from hubbub.services import labeling
from hubbub.services.alerts import refresh_alerts
from hubbub.services.reports import get_report
from hubbub.storage.mention_filter import MentionFilter
from tests.analytics.synthetic_posts import compute_true_net, generate_population, get_true_label

WEEK_LATER = NOON + timedelta(days=7)


class Labeler:
    """Labels the keyword Nimbus through the services, and reads the results."""

    def __init__(self, context, sheet_path):
        self.context, self.sheet_path = context, sheet_path

    def draw_questions(self, count, for_sheet=True, **fields):
        mention_filter = MentionFilter(["Nimbus"], **fields)
        return labeling.draw_questions(self.context, mention_filter, count, for_sheet)

    def import_rows(self, rows, header="post_id,sentiment"):
        self.sheet_path.write_text("\n".join([header, *(",".join(row) for row in rows)]))
        return labeling.import_labels(self.context, "Nimbus", self.sheet_path)

    def label_posts(self, count, **fields):
        questions = self.draw_questions(count, **fields)
        self.import_rows([(each.post_id, get_true_label(each.text)) for each in questions])
        return questions

    def record_answer(self, question, answer):
        labeling.record_label(self.context, "Nimbus", question.platform, question.post_id, answer)

    def get_status(self, **fields):
        return labeling.get_labeling_status(self.context, MentionFilter(["Nimbus"], **fields))

    def get_row(self, segment="all", **fields):
        report = get_report(self.context, MentionFilter(**fields))
        [row] = [row for row in report.rows if row["segment"] == segment]
        return row | {"notes": " ".join(report.notes["Nimbus"])}


@pytest.fixture
def labeler(context, tmp_path, monkeypatch):
    monkeypatch.setattr("secrets.randbits", lambda _: 1)
    return Labeler(context, tmp_path / "answers.csv")


@pytest.fixture
def posts(database):
    store_labeled_posts(database, pairs := generate_population(2000))
    return pairs


def covers_truth(row, pairs):
    return row["corrected_low"] <= compute_true_net(pairs) <= row["corrected_high"]


def test_sheet_with_rounded_ids_corrects_the_report(posts, hubbub, tmp_path):
    before = hubbub("report", "--format", "json")
    assert "corrected_net" not in before.stdout and "model's own" in before.stderr

    rows = list(csv.DictReader(io.StringIO(hubbub("label", "Nimbus", "--sample", 200).stdout)))
    assert [row["sentiment"] for row in rows] == [""] * 200
    lines = [
        f"{float(row['post_id']):.5E};{get_true_label(row['text']).title()} ;{row['ref']}\r\n"
        for row in rows[::-1]
    ]
    (sheet := tmp_path / "sheet.csv").write_text("Post ID;Sentiment;ref\r\n" + "".join(lines))
    stderr = hubbub("label", "Nimbus", "--import", sheet).stderr
    assert "Imported 200 labels" in stderr and "Corrected net: -0." in stderr

    row = hubbub.read_rows("report")[-1]
    assert row["labels"] == 200 and row["net"] > row["corrected_high"]
    assert row["corrected_net"] == pytest.approx(compute_true_net(posts), abs=0.2)
    assert "Corrected by your labels" in hubbub("report").stdout
    assert "may hold answers" in hubbub.read_error("label", "Nimbus", "--sample", 5, "-o", sheet)


def test_keys_answer_undo_and_quit_while_posts_arrive(database, posts, hubbub):
    controller, terminal = pty.openpty()
    command = [sys.executable, "-m", "hubbub", "label", "Nimbus"]
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    with subprocess.Popen(command, env=os.environ | hubbub.env, **streams) as process:
        for index, key in enumerate(b"13usiq", 1):
            output = b""
            while b"[q] quit" not in output:
                output += os.read(controller, 4096)
            store_labeled_posts(database, generate_population(50, 5000 * index, WEEK_LATER))
            # A key is dropped if it arrives while the terminal is still in canonical mode.
            wait_until(lambda: not termios.tcgetattr(terminal)[3] & termios.ICANON)
            os.write(controller, bytes([key]))
    assert process.returncode == 0
    assert b"excludes 300 posts" in os.read(controller, 4096)
    answers = "SELECT answer FROM label_questions WHERE answer IS NOT NULL ORDER BY rank"
    assert execute_sql(database, answers) == [("negative",), ("skipped",), ("irrelevant",)]
    assert execute_sql(database, "SELECT count(*) FROM label_samples") == [(1,)]


def test_too_few_labels_give_the_number_needed(posts, labeler):
    assert (labeler.get_status().labels_needed, labeler.get_status().since) == (30, None)
    labeler.label_posts(12)
    row, status = labeler.get_row(), labeler.get_status()
    assert (row["corrected_net"], row["labels_needed"]) == (None, 18)
    assert "needs 18 more" in row["notes"]
    assert (status.problem, status.labels, status.labels_needed) == ("too_few_labels", 12, 18)


def test_extra_labels_for_a_segment_do_not_change_the_total(posts, labeler):
    labeler.label_posts(100)
    total = labeler.get_row()
    labeler.label_posts(
        labeler.get_row("opinion_leader")["labels_needed"], segment="opinion_leader"
    )
    row = labeler.get_row("opinion_leader")
    assert covers_truth(row, [pair for pair in posts if pair[0].followers >= 500])
    assert labeler.get_status(segment="opinion_leader").corrected_net == row["corrected_net"]
    assert labeler.get_row() == total


@pytest.mark.parametrize("start", [WEEK_LATER, NOON + timedelta(hours=1)])
def test_sample_excludes_later_posts_until_extended(database, posts, labeler, start):
    first_questions = labeler.label_posts(100)
    before = labeler.get_status()
    store_labeled_posts(database, later := generate_population(1000, 5000, start))
    row, status = labeler.get_row(), labeler.get_status()
    assert row["corrected_net"] is None and "excludes 1,000 posts here" in row["notes"]
    assert (status.labels, status.until, status.unsampled_posts) == (100, before.until, 1000)
    if start == WEEK_LATER:
        assert status.corrected_net == before.corrected_net
        assert covers_truth(labeler.get_row(until=WEEK_LATER), posts)
        assert "the corrected net of segment all is" in row["notes"]
    else:
        assert status.problem == "outdated"

    assert not set(labeler.label_posts(status.labels_to_extend)) & set(first_questions)
    row = labeler.get_row()
    assert row["labels"] == 100 + status.labels_to_extend and covers_truth(row, posts + later)
    assert labeler.get_status().unsampled_posts == 0


def test_each_period_uses_the_labels_of_its_own_posts(context, posts, labeler):
    labeler.label_posts(150)
    rows = get_report(context, MentionFilter(by="day", tz="Asia/Tokyo")).rows
    days = [row for row in rows if row["segment"] == "all"]
    assert sum(day["labels"] for day in days) == 150
    assert [day["corrected_net"] is not None for day in days] == [False, True, False]


def test_reposted_text_is_asked_once_and_weighted_by_its_copies(database, posts, labeler):
    reposts = [(build_post(n, "Viral is positive", is_repost=True), "neutral") for n in range(1000)]
    store_labeled_posts(database, reposts)
    assert len({question.text for question in labeler.draw_questions(400, False)}) == 400
    labeler.label_posts(60)
    row = labeler.get_row()
    assert row["labels"] == 60 and covers_truth(row, posts + reposts)
    assert covers_truth(labeler.get_row(reposts=False), posts)


def test_draw_without_reposts_counts_every_answer(database, labeler):
    originals = generate_population(200)
    store_labeled_posts(database, originals + generate_population(800, 1000, is_repost=True))
    labeler.label_posts(30, reposts=False)
    row = labeler.get_row(reposts=False)
    assert row["labels"] == 30 and covers_truth(row, originals)
    assert "corrected_net" not in labeler.get_row()


def test_fully_labelled_population_gives_the_exact_figure(database, labeler):
    store_labeled_posts(database, pairs := generate_population(8))
    assert len(labeler.label_posts(50)) == 8
    row = labeler.get_row()
    assert row["corrected_low"] == row["corrected_high"] == pytest.approx(compute_true_net(pairs))


def test_omitted_rows_count_as_skipped_and_too_many_block_the_estimate(posts, labeler):
    questions = labeler.draw_questions(200)
    rows = [(question.post_id, get_true_label(question.text)) for question in questions]
    result = labeler.import_rows([(rows[0][0], ""), *rows[2:50], ("7", "positive")])
    assert (result.label_count, result.skipped_count, len(result.undrawn_locations)) == (48, 2, 1)
    assert labeler.get_row()["labels"] == 48
    assert labeler.draw_questions(1, False) == [questions[50]]

    labeler.import_rows([row for row in rows if row[1] == "positive"])
    row, status = labeler.get_row(), labeler.get_status()
    assert row["corrected_net"] is None and "not representative" in row["notes"]
    assert status.problem == "too_many_skipped"
    labeler.label_posts(status.labels_needed - 1)
    assert labeler.get_status().labels_needed == 1
    labeler.label_posts(1)
    assert labeler.get_status().problem is None


def test_irrelevant_answers_exclude_posts_and_leave_the_estimate_unbiased(database, posts, labeler):
    fruit = [(build_post(n, f"Pie {n // 2} is irrelevant"), "positive") for n in range(2000)]
    store_labeled_posts(database, fruit)
    questions = labeler.label_posts(200)
    marked = [question for question in questions if "Pie" in question.text]
    row, status = labeler.get_row(), labeler.get_status()
    assert (status.labels, status.irrelevant) == (200 - len(marked), len(marked))
    answers = [get_true_label(question.text) for question in questions]
    labelled_net = (answers.count("positive") - answers.count("negative")) / status.labels
    assert row["corrected_net"] == pytest.approx(labelled_net) and row["net"] > 0.3
    excluded = "SELECT reason, count(*) FROM excluded_mentions GROUP BY reason"
    assert execute_sql(database, excluded) == [("irrelevant", 2 * len(marked))]
    assert row["posts"] == 4000 - 2 * len(marked)

    # Excluding and restoring other mentions, as the relevance filter does, keeps the sample valid.
    for flag in (4, 0):
        update = (
            "UPDATE stored_mentions SET exclusions = :flag WHERE exclusions <> 2 AND text ~ 'Pie'"
        )
        execute_sql(database, update, flag=flag)
        assert labeler.get_row()["corrected_net"] == pytest.approx(row["corrected_net"])

    labeler.record_answer(marked[-1], None)
    assert execute_sql(database, excluded) == [("irrelevant", 2 * len(marked) - 2)]
    assert labeler.draw_questions(1) == [marked[-1]]
    assert_totals_match_rows(database)


def test_deleted_and_edited_posts_leave_the_sample_and_the_view(context, database, posts, labeler):
    def assert_view_equals_report(label_count):
        columns = (
            "keyword",
            "segment",
            "labels",
            "corrected_net",
            "corrected_low",
            "corrected_high",
        )
        rows = get_report(context, MentionFilter()).rows
        view = execute_sql(database, f"SELECT {', '.join(columns)} FROM sentiment_estimates")
        assert set(view) == {tuple(row[name] for name in columns) for row in rows}
        assert rows[-1]["labels"] == label_count and rows[-1]["corrected_net"] is not None

    deleted, edited, *_ = labeler.label_posts(50)
    assert_view_equals_report(50)
    revision = build_post(edited.post_id, "Now it is neutral", revision=1)
    store_labeled_posts(database, [(revision, "neutral")], removals=[Removal("x", deleted.post_id)])
    refresh_alerts(context)
    assert_view_equals_report(48)


def test_invalid_sheet_is_rejected_whole(database, posts, labeler):
    first, second = labeler.draw_questions(2)
    valid_row = (first.post_id, "negative")
    for rows, message in [
        ([valid_row, (second.post_id, "meh")], "line 3: 'meh' is not a sentiment"),
        ([valid_row, ("1.86123E+18", "neutral")], "rounded the id"),
        ([valid_row, (first.post_id, "positive")], "another sentiment"),
        ([(first.post_id, "0"), (second.post_id, "1")], "ambiguous"),
        ([("7", "neutral")], "Only a random sample"),
        ([(first.post_id, "")], "is empty"),
    ]:
        with pytest.raises(InvalidInputError, match=message):
            labeler.import_rows(rows)
    assert execute_sql(database, "SELECT count(answer) FROM label_questions") == [(0,)]
    row = (second.post_id, "neg", labeling.compute_reference(first.text))
    assert labeler.import_rows([row], "post_id,label,ref").label_count == 1
    assert labeler.draw_questions(1) == [second]


def test_correction_changes_the_totals_but_not_the_estimate(context, database, labeler, hubbub):
    posts = generate_population(200)
    unscored = [(build_post(n, lang="ja"), None) for n in range(10)]
    store_labeled_posts(database, posts + unscored)
    labeler.label_posts(60)
    before = labeler.get_row()
    post_ids = [post.id for post, label in posts if label != get_true_label(post.text)][:5]
    post_ids += [post.id for post, _ in unscored]
    hubbub("correct", "Nimbus", post_ids[0], "negative")
    for post_id in post_ids[1:]:
        labeling.correct_post(context, "Nimbus", "x", post_id, "negative")
    after = labeler.get_row()
    assert after["negative"] == before["negative"] + 15
    assert all(after[name] == before[name] for name in before if name.startswith("corrected"))

    exported = csv.DictReader(io.StringIO(hubbub("export", "Nimbus", "--corrected").stdout))
    assert {row["post_id"]: row["sentiment"] for row in exported} == dict.fromkeys(
        post_ids, "negative"
    )
    hubbub("correct", "Nimbus", post_ids[0], "irrelevant")
    assert labeler.get_row()["posts"] == before["posts"] - 1
    for post_id in post_ids:
        labeling.correct_post(context, "Nimbus", None, post_id, "reset")
    assert labeler.get_row() == before
    with pytest.raises(NotFoundError, match="has no post 77"):
        labeling.correct_post(context, "Nimbus", None, "77", "negative")
