import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score, recall_score

from hubbub.errors import HubbubError
from hubbub.models.datasets.dataset import Dataset, compute_fingerprint
from hubbub.models.evaluation import metrics
from hubbub.models.evaluation.evaluator import (
    evaluate_model,
    exclude_training_texts,
    parse_thresholds,
)
from hubbub.models.evaluation.trainer import TrainingConfig, train_model, validate_split
from hubbub.models.registry import load_model
from hubbub.models.serialization import Predictions
from hubbub.models.trained_model import apply_thresholds
from tests.models.factories import generate_examples, predict_sentiments, train_test_model


def create_predictions(y_true, y_pred):
    return Predictions(np.array(y_true), np.array(y_pred), np.zeros((len(y_true), 3)), 1.0)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=60))
def test_metrics_agree_with_scikit_learn(pairs):
    y_true, y_pred = zip(*pairs, strict=True)
    results = metrics.compute_metrics(create_predictions(y_true, y_pred))
    macro = {"labels": sorted(set(y_true)), "average": "macro", "zero_division": 0}
    assert [results[name] for name in ("accuracy", "macro_f1", "macro_recall", "net_error")] == (
        pytest.approx(
            [
                accuracy_score(y_true, y_pred),
                f1_score(y_true, y_pred, **macro),
                recall_score(y_true, y_pred, **macro),
                np.mean(y_pred) - np.mean(y_true),
            ],
            abs=1e-4,
        )
    )


def test_the_interval_matches_the_binomial_one():
    results = metrics.compute_metrics(create_predictions([0, 2] * 500, [0, 2] * 400 + [2, 0] * 100))
    margin = 1.96 * (0.8 * 0.2 / 1000) ** 0.5
    assert results["accuracy_low"] == pytest.approx(0.8 - margin, abs=0.003)
    assert results["accuracy_high"] == pytest.approx(0.8 + margin, abs=0.003)
    assert (results["f1_neutral"], results["f1_pos_neg"]) == (None, 0.8)


def test_only_a_significant_difference_is_flagged():
    y_true = [0, 2] * 200
    best = create_predictions(y_true, y_true)
    assert not metrics.is_significantly_worse(create_predictions(y_true, [2, *y_true[1:]]), best)
    assert metrics.is_significantly_worse(create_predictions(y_true, [2] * 30 + y_true[30:]), best)


@given(st.integers(0, 1000), st.floats(0, 0.99))
def test_a_split_loses_nothing_and_keeps_duplicates_together(seed, share):
    base = generate_examples(60)
    copies = [f"RT @fan: {text.upper()}! https://t.co/{n}" for n, text in enumerate(base.texts)]
    train_set, test_set = Dataset([*base.texts, *copies], np.tile(base.labels, 2)).split(
        share, seed
    )
    assert sorted([*train_set.texts, *test_set.texts]) == sorted([*base.texts, *copies])
    assert not {*map(compute_fingerprint, train_set.texts)} & {
        *map(compute_fingerprint, test_set.texts)
    }
    assert all(
        (text in train_set.texts) == (copy in train_set.texts)
        for text, copy in zip(base.texts, copies, strict=True)
    )
    assert len(train_set.count_classes()) == 3


def test_a_split_is_stratified():
    _, test_set = generate_examples(400, classes=(0, 1, 1, 2)).split(0.1)
    assert test_set.count_classes() == {"negative": 10, "neutral": 20, "positive": 10}


def test_a_model_is_never_tested_on_its_training_texts():
    model, notes = train_test_model(), []
    assert (
        exclude_training_texts([model], generate_examples(), notes.append).texts
        == generate_examples().split(0.2)[1].texts
    )
    assert notes == ["Excluded 240 texts that mine was trained on."]
    with pytest.raises(HubbubError, match="trained on all"):
        exclude_training_texts([model], generate_examples().split(0.2)[0], notes.append)


@pytest.mark.parametrize(
    ("given", "labels"),
    [
        ([], [0, 1, 2, 2]),
        (["negative=0.3"], [0, 0, 2, 2]),
        (["0.6"], [1, 1, 1, 2]),
        (["negative=0.9"], [1, 1, 2, 2]),
    ],
)
def test_thresholds_change_labels(given, labels):
    probabilities = np.array(
        [[0.5, 0.3, 0.2], [0.3, 0.6, 0.1], [0.2, 0.3, 0.5], [0, 0.1, 0.9]], "f4"
    )
    limits = parse_thresholds(given, [0, 1, 2], are_probabilities=True)
    assert (
        apply_thresholds(probabilities.argmax(axis=1), probabilities, [0, 1, 2], limits).tolist()
        == labels
    )


def test_a_threshold_is_saved_and_adds_no_class():
    model = train_test_model(examples=generate_examples(classes=(0, 2)), thresholds=["positive=1"])
    assert predict_sentiments(model, "great film") == ["negative"]
    lexical = train_test_model(method="plusminus", thresholds=["4"])
    assert predict_sentiments(lexical, "good", "good fun", "bad") == [
        "neutral",
        "positive",
        "neutral",
    ]


@pytest.mark.parametrize("given", ["neutral=0.5", "high", "positive=70", "nan"])
def test_invalid_thresholds_are_rejected(given):
    with pytest.raises(HubbubError, match="threshold"):
        parse_thresholds([given], [0, 2], are_probabilities=True)


def test_a_class_mismatch_is_noted(tmp_path):
    notes = []
    polar = Dataset(["bad", "good", "so so"], np.array([0, 2, 2], np.int8))
    result = evaluate_model(load_model("plusminus", tmp_path), polar, "en", (), notes.append)
    assert result.predictions.y_pred.tolist() == [0, 2, 2]
    evaluate_model(
        train_test_model(examples=generate_examples(classes=(0, 2))),
        generate_examples(seed=1),
        "en",
        (),
        notes.append,
    )
    assert "no neutrals" in notes[0] and "every neutral text counts as its error" in notes[1]


def test_training_warns_about_weak_data():
    notes, (train_set, test_set) = [], generate_examples(classes=(0, 2, 2, 2, 2)).split(0.2)
    validate_split(train_set, test_set, notes.append)
    train_model("mine", TrainingConfig("lexicon-logreg", "en"), train_set, test_set, notes.append)
    for warning in ("imbalanced", "two classes", "too small", "fewer than ten examples per entry"):
        assert warning in " ".join(notes)
    notes.clear()
    validate_split(*generate_examples(900).split(0.2), notes.append)
    assert len(notes) == 1


def test_one_class_cannot_be_trained_on():
    with pytest.raises(HubbubError, match="two or three classes"):
        validate_split(*generate_examples(classes=(2,)).split(0.2), print)
