import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.intervals import measure_coverage
from hubbub.analytics.labeling.estimation import Draw, Population, estimate_shares
from hubbub.posts import SENTIMENTS

PROBABILITIES = st.tuples(st.floats(0, 0.5), st.floats(0, 0.5))
ANSWERS = st.lists(st.tuples(st.sampled_from(SENTIMENTS), PROBABILITIES), min_size=30, max_size=50)


def simulate_biased_model(signal):
    rng = np.random.default_rng(0)
    y_true = rng.choice(3, 5000, p=[0.6, 0.25, 0.15])
    odds = np.exp(signal * np.eye(3)[y_true] + rng.normal([-1, 0, 0.5], 1, (5000, 3)))
    return y_true, odds / odds.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(("signal", "reposts"), [(0, False), (2.5, False), (2.5, True)])
def test_intervals_cover_the_truth_and_narrow_with_a_good_model(signal, reposts):
    result = measure_coverage(*simulate_biased_model(signal), 100, 200, reposts)
    assert min(result.net_coverage, result.min_share_coverage) >= 0.92
    ratio = result.half_width / result.labels_only_half_width
    assert ratio <= (0.9 if signal and not reposts else 1.001)


@pytest.mark.parametrize("irrelevant_share", [0.02, 0.1, 0.5])
def test_intervals_cover_the_relevant_posts_when_irrelevant_ones_score_positive(irrelevant_share):
    y_true, probabilities = simulate_biased_model(2.5)
    is_relevant = np.arange(5000) >= 5000 * irrelevant_share
    probabilities[~is_relevant] = [0, 0, 1]
    true_net, means = y_true[is_relevant].mean() - 1, probabilities.mean(axis=0)
    covered_count = 0
    for seed in range(200):
        drawn = np.random.default_rng(seed).choice(5000, 150, replace=False)
        draws = [
            Draw(index, SENTIMENTS[y_true[index]], *probabilities[index, ::2].tolist())
            for index in drawn[is_relevant[drawn]].tolist()
        ]
        population = Population(5000, means[0], means[2], irrelevant_ratio=150 / len(draws) - 1)
        net = estimate_shares(draws, population).net
        covered_count += net.low <= true_net <= net.high
    assert covered_count >= 184


@given(ANSWERS, PROBABILITIES)
def test_intervals_are_in_range_and_consistent(answers, means):
    draws = [Draw(index, answer, *scores) for index, (answer, scores) in enumerate(answers)]
    net, *shares = estimate_shares(draws, Population(1000, *means))
    assert -1 <= net.low <= net.value <= net.high <= 1 and net.high > net.low
    assert all(0 <= low <= value <= high <= 1 and high > low for value, low, high in shares)
    if all(0 < share.value < 1 for share in shares):
        assert sum(share.value for share in shares) == pytest.approx(1)
        assert net.value == pytest.approx(shares[2].value - shares[0].value)


def test_reposts_and_unsampled_posts_widen_the_interval():
    def compute_width(text_count, unsampled=0):
        draws = [Draw(n % text_count, SENTIMENTS[n % 3], 0.3, 0.3) for n in range(300)]
        net = estimate_shares(draws, Population(100_000, 0.3, 0.3, unsampled)).net
        return net.high - net.low

    assert compute_width(30) > 1.25 * compute_width(300)
    assert compute_width(300, unsampled=2000) > compute_width(300) + 0.03
