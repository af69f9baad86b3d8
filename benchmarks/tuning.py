"""Measures what `hubbub tune` gains, on the posts that were not labeled.

    python -m benchmarks.tuning --data DIR [--only PART...] [--validation]

Each set stands for a keyword's mentions, and its published labels for a user's answers. The priors
in hubbub.models.tuning.fitting are chosen with --validation, which uses other sets.
"""

import argparse
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from scipy.special import softmax
from sklearn.metrics import f1_score

from benchmarks import tuning_data
from benchmarks.tables import print_header, print_row
from benchmarks.tuning_data import LabeledSet
from hubbub.analytics.labeling.estimation import Draw, Population, estimate_shares
from hubbub.models.pretrained.balanced import BalancedModel
from hubbub.models.tuning.adapter import Adapter, TunedModel, load_base_model
from hubbub.models.tuning.features import Features
from hubbub.models.tuning.fitting import fit_relevance, fit_sentiment
from hubbub.posts import SENTIMENTS
from hubbub.services.tuning import POPULATION_SAMPLE_SIZE

DRAW_COUNT, INTERVAL_DRAW_COUNT = 20, 500
SENTIMENT_LABEL_COUNT, RELEVANCE_ANSWER_COUNT = 200, 100
PARTS = ("sentiment", "intervals", "relevance", "speed")

type EncodedSets = dict[str, tuple[Features, np.ndarray]]


def encode_sets(sets: Iterable[LabeledSet]) -> EncodedSets:
    """Keep one post per fingerprint, so that no labeled text is also scored as unlabeled."""
    encoded = {}
    for name, lang, texts, labels in sets:
        encoding = load_base_model().encode(texts, [lang] * len(texts))
        features = Features.from_encoding(texts, encoding)
        rows = np.unique(features.fingerprints, return_index=True)[1]
        encoded[name] = features.select_rows(rows), labels[rows]
    return encoded


def draw_rows(size: int, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    order = np.random.default_rng(seed).permutation(size)
    return order[:count], order[count:]


def fit_draw(features: Features, labels: np.ndarray, rows: np.ndarray, seed: int):
    population, _ = draw_rows(len(labels), POPULATION_SAMPLE_SIZE, seed + 10**6)
    examples, is_sampled = features.select_rows(rows), np.ones(len(rows), bool)
    return fit_sentiment(
        examples, labels[rows], is_sampled, features.select_rows(population)
    ).adapter


def compute_metrics(y_true: np.ndarray, logits: np.ndarray) -> list[float]:
    y_pred = logits.argmax(axis=1)
    macro_f1 = f1_score(y_true, y_pred, average="macro")
    return [100 * np.mean(y_true == y_pred), 100 * macro_f1, abs(y_pred.mean() - y_true.mean())]


def measure_sentiment(sets: EncodedSets) -> None:
    print_header("Set", "Posts", "Accuracy, %", "Macro-F1", "Net error", "Adapters kept")
    means = {}
    for name, (features, labels) in sets.items():
        results = []
        for seed in range(DRAW_COUNT):
            labeled, unlabeled = draw_rows(len(labels), SENTIMENT_LABEL_COUNT, seed)
            adapter = fit_draw(features, labels, labeled, seed)
            test_set, y_true = features.select_rows(unlabeled), labels[unlabeled]
            tuned = adapter.compute_logits(test_set) if adapter else test_set.logits
            metrics = compute_metrics(y_true, test_set.logits) + compute_metrics(y_true, tuned)
            results.append([*metrics, adapter is not None])
        means[name] = np.mean(results, axis=0)
    for name, row in (means | {"Mean": np.mean(list(means.values()), axis=0)}).items():
        changes = [f"{row[i]:.{n}f} → {row[i + 3]:.{n}f}" for i, n in enumerate((1, 1, 3))]
        size = f"{len(sets[name][1]):,}" if name in sets else ""
        print_row(name, size, *changes, f"{row[-1]:.0%}")


def measure_intervals(sets: EncodedSets) -> None:
    """The draws cycle through the sets."""
    is_covered, half_widths = [], []
    for seed in range(INTERVAL_DRAW_COUNT):
        features, labels = list(sets.values())[seed % len(sets)]
        labeled, _ = draw_rows(len(labels), SENTIMENT_LABEL_COUNT, 1000 + seed)
        adapter = fit_draw(features, labels, labeled, seed)
        stored = softmax(adapter.compute_logits(features) if adapter else features.logits, axis=1)
        draws = [Draw(row, SENTIMENTS[labels[row]], *stored[row, ::2]) for row in labeled]
        estimate = estimate_shares(draws, Population(len(labels), *stored.mean(axis=0)[::2]))
        truth = labels.mean() - 1, *np.bincount(labels) / len(labels)
        is_covered.append(
            [low <= x <= high for x, (_, low, high) in zip(truth, estimate, strict=True)]
        )
        half_widths.append((estimate.net.high - estimate.net.low) / 2)
    print_header("Draws", "Net covered", "Negative", "Neutral", "Positive", "Half-width of net")
    coverage = (f"{share:.1%}" for share in np.mean(is_covered, axis=0))
    print_row(INTERVAL_DRAW_COUNT, *coverage, f"±{np.mean(half_widths):.3f}")


def measure_relevance(sets: EncodedSets) -> None:
    print_header("Name", "Posts", "Irrelevant", "Irrelevant removed", "Relevant kept")
    for name, (features, labels) in sets.items():
        removed, totals = np.zeros(2), np.zeros(2)
        for seed in range(DRAW_COUNT):
            labeled, unlabeled = draw_rows(len(labels), RELEVANCE_ANSWER_COUNT, seed)
            relevance = fit_relevance(features.select_rows(labeled), labels[labeled] == 1).filter
            totals += np.bincount(labels[unlabeled], minlength=2)
            if relevance:
                is_removed = relevance.predict_irrelevant(features.select_rows(unlabeled))
                removed += np.bincount(labels[unlabeled][is_removed], minlength=2)
        loss, recall = removed / totals
        print_row(name, len(labels), f"{labels.mean():.0%}", f"{recall:.1%}", f"{1 - loss:.1%}")


def measure_speed(labeled_set: LabeledSet) -> None:
    """Measure CPU time. Both models score the same uncached texts, in alternating batches."""
    base, texts = (
        BalancedModel(),
        labeled_set.texts[: SENTIMENT_LABEL_COUNT + POPULATION_SAMPLE_SIZE],
    )
    langs, started = [labeled_set.lang] * len(texts), time.process_time()
    features = Features.from_encoding(texts, base.encode(texts, langs))
    rows = np.unique(features.fingerprints, return_index=True)[1][:SENTIMENT_LABEL_COUNT]
    labels = labeled_set.labels[: len(texts)]
    relevance = fit_relevance(features.select_rows(rows), labels[rows] == 2).filter
    adapter = Adapter(fit_draw(features, labels, rows, 0), relevance)
    fit_seconds = time.process_time() - started

    def time_scoring(model, batch: list[str]) -> float:
        started = time.process_time()
        model.score(batch, [labeled_set.lang] * len(batch))
        return 1e6 * (time.process_time() - started) / len(batch)

    unseen = labeled_set.texts[len(texts) :][:1000]
    models = base, TunedModel(BalancedModel(), adapter)
    models[1].score(texts[:1], langs[:1])  # loads its weights
    batches = (unseen[start : start + 100] for start in range(0, len(unseen), 100))
    costs = [[time_scoring(model, batch) for model in models] for batch in batches]
    model_cost, tuned_cost = np.mean(costs, axis=0)
    print_header("Loading, encoding and fitting, s", "Model, µs per post", "Tuning adds")
    print_row(f"{fit_seconds:.1f}", f"{model_cost:.0f}", f"{tuned_cost / model_cost - 1:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--data", type=Path, required=True, help="contains labelled/ and unlabelled/"
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--validation", action="store_true")
    options = parser.parse_args()
    read_sets = (
        tuning_data.read_validation_sets if options.validation else tuning_data.read_test_sets
    )
    if {"sentiment", "intervals"} & set(options.only):
        sets = encode_sets(read_sets(options.data))
        if "sentiment" in options.only:
            measure_sentiment(sets)
        if "intervals" in options.only:
            measure_intervals(sets)
    if "relevance" in options.only:
        measure_relevance(
            encode_sets(tuning_data.read_relevance_sets(options.data, options.validation))
        )
    if "speed" in options.only:
        measure_speed(
            max(tuning_data.read_test_sets(options.data), key=lambda each: len(each.texts))
        )


if __name__ == "__main__":
    main()
