"""Bias-corrected intervals after `model train` on the labels that they rest on."""

import random

import numpy as np
import pytest

from devtools.support import build_post, store_labeled_posts
from hubbub.models.datasets.dataset import Dataset
from hubbub.models.evaluation import trainer
from hubbub.posts import SENTIMENTS
from hubbub.services import labeling, models, training
from hubbub.services.filters import MentionFilter
from hubbub.services.reports import get_report
from tests.models.factories import write_examples


def measure_interval_width(context):
    [row] = [row for row in get_report(context, MentionFilter()).rows if row["segment"] == "all"]
    return row["corrected_high"] - row["corrected_low"]


@pytest.mark.parametrize("has_out_of_fold_scores", [True, False])
def test_memorizing_the_labels_does_not_narrow_the_interval(
    context, tmp_path, monkeypatch, has_out_of_fold_scores
):
    if not has_out_of_fold_scores:
        monkeypatch.setattr(trainer, "_MAX_CROSS_VALIDATED_TEXTS", 0)
    generator = random.Random(has_out_of_fold_scores)
    # Labels are random, and each text has a word of its own, so a model can only memorize them.
    labels = {f"word{n} and word{n} again": generator.randrange(3) for n in range(300)}
    posts = [(build_post(n, text), "neutral") for n, text in enumerate(labels)]
    store_labeled_posts(context.database, posts)
    questions = labeling.draw_questions(context, MentionFilter(["Nimbus"]), 60)
    for question in questions:
        answer = SENTIMENTS[labels[question.text]]
        labeling.record_label(context, "Nimbus", question.platform, question.post_id, answer)
    width_before = measure_interval_width(context)

    texts = [question.text for question in questions]
    dataset = Dataset(texts, np.array([labels[text] for text in texts]))
    data = training.LabeledData([write_examples(tmp_path / "labels.csv", dataset)], test_share=0)
    request = training.TrainingRequest("mine", "logreg", "en", {"c": 1000})
    training.train_model(context.settings, request, data)
    assert models.reclassify_mentions(context, MentionFilter(), "mine") == 300
    assert measure_interval_width(context) == pytest.approx(width_before, rel=0.05)
