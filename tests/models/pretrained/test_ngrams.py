import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubbub.errors import ConfigurationError
from hubbub.models.ngram.features import SLOT_BITS
from hubbub.models.ngram.training import train_ngram_weights
from hubbub.models.ngram.weights import NgramWeights
from hubbub.models.windowing import (
    MAX_UNSPLIT_LENGTH,
    score_in_windows,
    split_target_windows,
    split_windows,
)
from hubbub.posts import TARGET_MARKER

LABELS_BY_WORD = {"blorp": 0, "flen": 1, "zazzy": 2}

long_texts = st.lists(
    st.lists(st.sampled_from(["word ", "End. ", "\n", "x" * 150, TARGET_MARKER])).map("".join)
)


def train_on_pairs(pairs):
    return train_ngram_weights([text for text, _ in pairs], np.array([label for _, label in pairs]))


def predict_labels(weights, *texts):
    return weights.predict_probabilities(texts).argmax(axis=1).tolist()


def create_dense_weights(format_version):
    """Every feature has its own weight, so any change of features changes the logits."""
    table = (np.arange(2 << SLOT_BITS) * 7919 % 251 - 125).astype(np.int16).reshape(-1, 2)
    return NgramWeights(table, np.zeros(3, np.float32), format_version)


@pytest.fixture(scope="module")
def weights():
    return train_on_pairs(
        [
            (f"number {n} is {word}", label)
            for n in range(20)
            for word, label in LABELS_BY_WORD.items()
        ]
    )


def test_words_and_their_misspellings_are_learned(weights):
    texts = ["so blorp", "so flen", "so zazzy", "BLORPPP", "#zazzyy"]
    assert predict_labels(weights, *texts) == [0, 1, 2, 0, 2]


def test_a_word_can_have_opposite_effects_before_and_after_the_target():
    pairs = [
        (f"{TARGET_MARKER} really beats the rival", 2),
        (f"rival really beats the {TARGET_MARKER}", 0),
    ]
    weights = train_on_pairs(pairs * 20)
    texts = [f"so {TARGET_MARKER} now beats it", f"it beats our {TARGET_MARKER} now"]
    assert predict_labels(weights, *texts) == [2, 0]


def test_handles_and_urls_have_no_features(weights):
    texts = ["@blorp so flen http://a.b/blorp", "@zazzy so flen https://zazzy.c"]
    np.testing.assert_array_equal(*weights.compute_logits(texts))


def test_arabic_spelling_variants_have_the_same_features():
    logits = create_dense_weights(2).compute_logits(["أفضل خدمة", "افضــلُ خدمه", "خدمة أفضل"])
    np.testing.assert_array_equal(logits[0], logits[1])
    assert not np.allclose(logits[0], logits[2])


def test_a_large_batch_equals_its_texts_scored_individually():
    weights = create_dense_weights(2)
    texts = ["", "not", "zazzy", TARGET_MARKER, "it is not blorp " * 20, f"a {TARGET_MARKER}", "😡"]
    individual = [weights.compute_logits([text])[0] for text in texts]
    np.testing.assert_allclose(weights.compute_logits(texts * 500), individual * 500, atol=1e-5)


def test_format_1_has_the_features_of_release_0_1():
    texts = [f"{TARGET_MARKER} isn't good, не люблю 🤮", "não é bom, أفضل خدمة"]
    probabilities = create_dense_weights(1).predict_probabilities(texts)
    expected = [[0.160388, 0.055485, 0.784127], [0.759908, 0.203124, 0.036969]]
    np.testing.assert_allclose(probabilities, expected, atol=1e-5)


def test_weights_of_an_unknown_format_are_refused(weights):
    with pytest.raises(ConfigurationError, match="newer release"):
        NgramWeights.from_arrays(weights.to_arrays() | {"format": np.array(99)})


@pytest.mark.parametrize(("last", "label"), [([0.7, 0.2, 0.1], 1), ([0.95, 0.04, 0.01], 0)])
def test_only_a_confident_window_outweighs_many_neutral_windows(last, label):
    def score_windows(windows):
        return np.float32([[0.1, 0.8, 0.1]] * (len(windows) - 1) + [last])

    assert score_in_windows(["word " * 1000], score_windows).argmax() == label


@given(long_texts)
def test_windows_are_short_and_cover_the_text(texts):
    windows, counts = split_windows(texts)
    assert all(len(window) <= MAX_UNSPLIT_LENGTH for window in windows)
    ends = counts.cumsum()
    assert ["".join(windows[end - n : end]) for end, n in zip(ends, counts, strict=True)] == texts


@given(long_texts)
def test_target_windows_are_short_and_each_has_the_target(texts):
    windows, counts = split_target_windows(texts)
    assert counts.all()
    assert all(len(window) <= MAX_UNSPLIT_LENGTH for window in windows)
    expected = np.repeat([TARGET_MARKER in text for text in texts], counts).tolist()
    assert [TARGET_MARKER in window for window in windows] == expected


def test_target_windows_are_those_with_it_the_next_and_the_last():
    paragraphs = [f"Part {n} {'word ' * 40}ends. " for n in range(6)]
    paragraphs[1] = f"Part 1 {'word ' * 36}ends. We saw {TARGET_MARKER} today. "
    windows, _ = split_target_windows(["".join(paragraphs)])
    context = f"We saw {TARGET_MARKER} today. "
    assert windows == [paragraphs[1], context + paragraphs[2], context + paragraphs[5]]
