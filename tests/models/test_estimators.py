"""A conformance test for every method, then tests of individual methods."""

import sys
from functools import cache

import numpy as np
import pytest

from devtools.support import execute_sql
from hubbub.errors import HubbubError
from hubbub.models import serialization
from hubbub.models.base import ignore_progress
from hubbub.models.datasets.dataset import Dataset
from hubbub.models.estimators.registry import ESTIMATORS, create_estimator
from hubbub.models.evaluation import metrics
from hubbub.models.evaluation.explanation import compute_word_attributions, get_top_ngrams
from hubbub.models.registry import deserialize_model, load_model, save_model
from tests.models.factories import (
    SELECT_LABELS,
    SENTIMENT_WORDS,
    generate_examples,
    get_expected_rows,
    predict_sentiments,
    train_test_model,
    write_archive,
)

ODD_TEXTS = ["", " ", "@user", "unheard-of", "😀" * 50, "a" * 5000, "great " * 2000]


@cache
def train_cached_model(method, lang, classes):
    examples = generate_examples(lang=lang, classes=classes)
    options = (
        {"dimensions": 16, "filters": 16, "rate": 0.01, "epochs": 8} if method == "cnn" else {}
    )
    return train_test_model("mine", method, examples, lang, options=options)


@pytest.mark.parametrize("method", ESTIMATORS)
def test_every_method_scores_a_replay_after_saving(run, database, home, tmp_path, method):
    save_model(train_cached_model(method, "en", (0, 1, 2)), home)
    unseen = generate_examples(30, seed=9)
    run("replay", write_archive(tmp_path, unseen.texts), "--as", "Nimbus", "--model", "mine")
    assert execute_sql(database, SELECT_LABELS) == get_expected_rows(unseen, "mine")
    [(probability_count,)] = execute_sql(database, "SELECT count(p_negative) FROM mentions")
    assert probability_count == (0 if method == "plusminus" else 30)


@pytest.mark.parametrize("method", ESTIMATORS)
@pytest.mark.parametrize(("lang", "classes"), [("en", (0, 1, 2)), ("ru", (0, 2))])
def test_every_method_conforms(method, lang, classes):
    original = train_cached_model(method, lang, classes)
    model = deserialize_model("mine", serialization.encode_model_file(original.file), "test")
    assert (model.version, model.languages) == (original.version, {lang})
    assert metrics.compute_metrics(model.file.training.on_test)["macro_f1"] > 0.9

    texts = [*generate_examples(30, lang, seed=1).texts, *ODD_TEXTS]
    labels, probabilities, *_ = model.score(texts, [lang] * len(texts))
    assert (labels.dtype, probabilities.dtype) == (np.int8, np.float32)
    assert set(labels) == set(classes)
    if model.estimator.has_probabilities:
        assert probabilities[:, classes].sum(axis=1) == pytest.approx(1, abs=1e-5)
        assert (probabilities.argmax(axis=1) == labels).all()
    else:
        assert np.isnan(probabilities).all()

    individual = [model.score([text], [lang]) for text in texts]
    assert [one.labels[0] for one in individual] == labels.tolist()
    np.testing.assert_allclose(
        [one.probabilities[0] for one in individual], probabilities, atol=1e-5
    )
    assert model.score([], []).probabilities.shape == (0, 3)

    negative_words = SENTIMENT_WORDS[lang][0].split()
    top = 2000 if (method, lang) == ("plusminus", "en") else 8  # AFINN has stronger words
    strongest = [gram for gram, _ in get_top_ngrams(model, top)["negative"]]
    assert any(word[:4] in gram for word in negative_words for gram in strongest)
    text = generate_examples(1, lang).texts[0]
    assert compute_word_attributions(model, text, lang)[0][0] in negative_words


@pytest.mark.parametrize("classes", [(0, 1, 2), (0, 2)])
def test_saved_trees_score_as_xgboost_does(classes):
    import xgboost

    examples = generate_examples(600, classes=classes)
    noisy = np.where(np.arange(600) % 7, examples.labels, examples.labels[::-1])
    method = create_estimator("xgboost", "en").fit(examples.texts, noisy)
    features = method._transform_texts(examples.texts)
    booster = method._train_booster(features, np.searchsorted(classes, noisy), ignore_progress)
    expected_scores = booster.predict(xgboost.DMatrix(features)).reshape(600, -1)
    np.testing.assert_allclose(
        method.predict_scores(examples.texts)[:, -1], expected_scores[:, -1], atol=1e-5
    )


def test_plusminus_needs_no_training(tmp_path):
    model = load_model("plusminus", tmp_path)
    labels = predict_sentiments(
        model, "it does not work", "not good", "good but bad", "@user", "😍", "good"
    )
    assert labels == ["negative", "negative", "neutral", "neutral", "positive", "positive"]


def test_plusminus_can_count_skip_grams_with_equal_weights():
    lexicon = {"waste of time": -5, "nice": 1, "sweet": 1}
    text = ["a nice sweet waste of my time"]

    def sum_scores(**options):
        method = create_estimator("plusminus", "en", options, lexicon).fit([], np.zeros(0))
        return method.decision_function(text)[0, -1]

    assert (sum_scores(), sum_scores(m=1), sum_scores(m=1, equal=True)) == (2, -3, 1)


def test_only_skipgrams_learn_a_pattern_with_a_gap():
    texts = [f"{a} filler{n} {b}" for n in range(60) for a, b in (("cat", "dog"), ("dog", "cat"))]
    examples = Dataset(texts, np.array([0, 2] * 60, np.int8))

    def measure_accuracy(m):
        model = train_test_model(method="skipgram", examples=examples, options={"m": m})
        return metrics.compute_metrics(model.file.training.on_test)["accuracy"]

    assert measure_accuracy(0) < 0.7 and measure_accuracy(1) == 1


def test_the_svm_is_calibrated():
    examples, generator = generate_examples(1500, classes=(0, 2)), np.random.default_rng(0)
    flipped = np.where(generator.random(1500) < 0.2, 2 - examples.labels, examples.labels)
    predictions = train_test_model(
        method="svm", examples=Dataset(examples.texts, flipped)
    ).file.training.on_test
    assert predictions.scores.max(axis=1).mean() == pytest.approx(0.8, abs=0.06)


def test_adapting_retains_the_pretrained_weights():
    examples, unseen = (
        generate_examples(90),
        ["I hate this, it is disgusting", "thank you, I love it"],
    )
    assert predict_sentiments(
        train_test_model(method="fast-adapted", examples=examples), *unseen
    ) == [
        "negative",
        "positive",
    ]


@pytest.mark.parametrize(("method", "module"), [("xgboost", "xgboost"), ("cnn", "jax")])
def test_a_missing_extra_names_its_install_command(monkeypatch, method, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(HubbubError, match=rf"pip install 'hubbub\[{method}\]'"):
        create_estimator(method, "en")


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("bayes", {}, "Choose from plusminus"),
        ("logreg", {"m": "2"}, "no option 'm'"),
        ("logreg", {"grams_": "2"}, "no option"),
        ("skipgram", {"n": "99"}, "n=99 is invalid"),
        ("svm", {"c": "much"}, "c=much is invalid"),
    ],
)
def test_invalid_options_are_rejected(method, options, message):
    with pytest.raises(HubbubError, match=message):
        create_estimator(method, "en", options)


def test_a_long_text_is_explained_in_a_few_segments(tmp_path):
    text = "chair " * 20_000 + "awful"
    [(run, weight)] = compute_word_attributions(load_model("plusminus", tmp_path), text, "en")
    assert run.endswith("chair awful") and len(run) > len(text) / 5 and weight == 3
