"""Adapter fitting, on synthetic encodings with a known relation to the labels."""

import numpy as np
import pytest

from hubbub.models.tuning.adapter import Adapter
from hubbub.models.tuning.features import Features, hash_target_contexts
from hubbub.models.tuning.fitting import fit_relevance, fit_sentiment
from hubbub.posts import TARGET_MARKER

SIZE, DIMENSIONS = 2000, 16


def generate_encodings(seed=0, shares=(0.6, 0.3, 0.1), bias=(0, 0, 0), embedding_signal=0.0):
    """Return features whose logits predict the labels imperfectly, and the labels."""
    generator = np.random.default_rng(seed)
    labels = generator.choice(3, SIZE, p=shares)
    logits = 1.5 * (1.5 * np.eye(3)[labels] + generator.normal(size=(SIZE, 3))) + np.log(shares)
    embeddings = generator.normal(size=(SIZE, DIMENSIONS))
    embeddings[:, :3] += embedding_signal * np.eye(3)[labels]
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    texts = np.full(SIZE, "", object)
    return Features(logits + bias, embeddings, generator.permutation(SIZE), texts), labels


def fit_sample(features, labels, count=200):
    examples = features.select_rows(np.arange(count))
    return fit_sentiment(examples, labels[:count], np.ones(count, bool), features)


@pytest.mark.parametrize("seed", range(3))
def test_an_adapter_corrects_a_biased_model_and_its_class_shares(seed):
    features, labels = generate_encodings(seed, bias=(-2, 0, 2), embedding_signal=1.5)
    fit = fit_sample(features, labels)
    stored = Adapter.from_bytes(Adapter(fit.adapter, None).to_bytes()).sentiment
    y_pred = stored.compute_logits(features).argmax(axis=1)
    accuracy = np.mean(y_pred[200:] == labels[200:])
    assert accuracy > np.mean(features.logits.argmax(axis=1) == labels) + 0.15
    assert fit.tuned_accuracy == pytest.approx(accuracy, abs=0.06)
    np.testing.assert_allclose(np.bincount(y_pred), np.bincount(labels), atol=0.05 * SIZE)


@pytest.mark.parametrize("seed", range(3))
def test_arbitrary_labels_yield_no_adapter(seed):
    features, labels = generate_encodings(seed)
    assert fit_sample(features, np.random.default_rng(seed).permutation(labels)).adapter is None


def test_a_labeled_text_is_scored_without_its_own_label():
    features, labels = generate_encodings(bias=(-2, 0, 2))
    layer = fit_sample(features, labels).adapter.layer
    row = features.select_rows(np.arange(1))
    fold = layer.folds[np.searchsorted(layer.fingerprints, row.fingerprints[0])]
    inputs = row.get_sentiment_inputs()
    output = layer.compute_outputs(inputs, row.fingerprints)
    np.testing.assert_allclose(output, inputs @ layer.weights[fold] + layer.biases[fold])
    assert not np.allclose(output, layer.compute_outputs(inputs, np.array([-1])))


def test_corrections_alone_do_not_invert_a_good_model():
    features, labels = generate_encodings()
    errors = np.flatnonzero(features.logits.argmax(axis=1) != labels)[:60]
    fit = fit_sentiment(features.select_rows(errors), labels[errors], np.zeros(60, bool), features)
    logits = fit.adapter.compute_logits(features) if fit.adapter else features.logits
    assert fit.untuned_accuracy == pytest.approx(2 / 3)
    assert np.mean(logits.argmax(axis=1) == labels) > 0.8


def test_scores_do_not_depend_on_the_batch():
    features, labels = generate_encodings(bias=(-2, 0, 2))
    adapter, rows = fit_sample(features, labels).adapter, np.arange(190, 210)
    individual = [adapter.compute_logits(features.select_rows([row]))[0] for row in rows]
    np.testing.assert_allclose(adapter.compute_logits(features)[rows], individual)


def test_the_relevance_filter_rarely_excludes_a_relevant_post():
    rates = []
    for seed in range(8):
        features, labels = generate_encodings(seed, (0.6, 0.39, 0.01), embedding_signal=3)
        is_irrelevant = labels == 1
        fit = fit_relevance(features.select_rows(np.arange(100)), is_irrelevant[:100])
        is_removed = fit.filter.predict_irrelevant(features)
        assert is_removed[:100].tolist() == is_irrelevant[:100].tolist()
        rates.append([is_removed[is_irrelevant].mean(), is_removed[~is_irrelevant].mean()])
    recall, loss = np.mean(rates, axis=0)
    assert recall > 0.9 and loss < 0.05


def test_an_unlearnable_relevance_yields_no_filter():
    features, labels = generate_encodings()
    assert fit_relevance(features.select_rows(np.arange(200)), labels[:200] == 1).filter is None


def test_context_features_are_the_tokens_beside_the_target():
    texts = ["my new _ Watch broke", "a NEW _ watch!", "warm _ pie", "new watch"]
    indicators = hash_target_contexts([text.replace("_", TARGET_MARKER) for text in texts])
    assert (indicators @ indicators[0]).tolist() == [2, 2, 0, 0]
