"""The coverage of the corrected figures' intervals, on public labelled sets.

    python -m benchmarks.intervals DATA [--model NAME]

Each set stands for a keyword's posts, and its published labels for the user's answers.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.tables import print_header, print_row
from hubbub.analytics.labeling.estimation import Draw, Population, estimate_shares
from hubbub.models.pretrained import DEFAULT_MODEL, load_pretrained
from hubbub.posts import SENTIMENTS

TEST_SETS = {"TweetEval": "tweeteval", "Sanders": "sanders", "Airline": "airline"}


class CoverageResult(NamedTuple):
    net_coverage: float
    min_share_coverage: float
    half_width: float  # of net
    labels_only_half_width: float  # from the same draws, without the model


def score_rows(model, rows):
    """Return the published labels, and the model's labels and probabilities."""
    scores = model.score([row.text for row in rows], [row.lang for row in rows])
    return np.array([row.labels[0] for row in rows]), scores.labels, scores.probabilities


def generate_copy_counts(rng, size):
    """Reposts follow a power law, and one post is a fifth of all mentions."""
    copy_counts = np.minimum(1 + (2 * rng.pareto(1.1, size)).astype(int), size // 2)
    copy_counts[rng.integers(size)] = copy_counts.sum() // 4
    return copy_counts


def draw_sample(rng, y_true, probabilities, copy_counts, label_count):
    """Draw mentions in random order up to `label_count` distinct texts, as `hubbub label` does."""
    post_count = int(copy_counts.sum())
    mentions = rng.choice(post_count, min(post_count, 20 * label_count), replace=False)
    draws, texts = [], set()
    for text in np.searchsorted(np.cumsum(copy_counts), mentions, side="right").tolist():
        texts.add(text)
        if len(texts) > label_count:
            break
        negative, _, positive = probabilities[text].tolist()
        draws.append(Draw(text, SENTIMENTS[y_true[text]], negative, positive))
    negative, _, positive = (copy_counts @ probabilities / post_count).tolist()
    return draws, Population(post_count, negative, positive)


def measure_coverage(y_true, probabilities, label_count, run_count, reposts):
    covered, widths, labels_only_widths = np.zeros(4), [], []
    for seed in range(run_count):
        rng, size = np.random.default_rng([label_count, seed]), len(y_true)
        copy_counts = generate_copy_counts(rng, size) if reposts else np.ones(size, int)
        shares = np.bincount(y_true, copy_counts, 3) / copy_counts.sum()
        draws, population = draw_sample(rng, y_true, probabilities, copy_counts, label_count)
        estimate = estimate_shares(draws, population)
        expected = (shares[2] - shares[0], *shares)
        covered += [low <= x <= high for x, (_, low, high) in zip(expected, estimate, strict=True)]
        unscored = [draw._replace(p_negative=0, p_positive=0) for draw in draws]
        labels_only = estimate_shares(unscored, population).net
        widths.append((estimate.net.high - estimate.net.low) / 2)
        labels_only_widths.append((labels_only.high - labels_only.low) / 2)
    coverage = covered / run_count
    return CoverageResult(
        coverage[0], coverage[1:].min(), np.mean(widths), np.mean(labels_only_widths)
    )


def main():
    from training.corpora import read_test_sets

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory that holds labelled/")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--draws", type=int, default=500)
    options = parser.parse_args()
    model = load_pretrained(options.model)
    rows_by_corpus = read_test_sets(options.data)
    sets = {name: score_rows(model, rows_by_corpus[corpus]) for name, corpus in TEST_SETS.items()}
    print(f"Model {model.name} {model.version}, {options.draws} draws a row.")
    columns = "Net covered", "Worst share covered", "Half-width", "Labels alone"
    print_header("Set", "True net", "Model's net", "Labels", *columns)
    for name, (y_true, y_pred, probabilities) in sets.items():
        for label_count, reposts in ((30, False), (200, False), (200, True)):
            result = measure_coverage(y_true, probabilities, label_count, options.draws, reposts)
            nets = ("varies" if reposts else f"{y.mean() - 1:+.2f}" for y in (y_true, y_pred))
            cells = *(f"{x:.1%}" for x in result[:2]), *(f"±{x:.3f}" for x in result[2:])
            print_row(name + ", heavy reposting" * reposts, *nets, label_count, *cells)


if __name__ == "__main__":
    main()
