"""Reruns the published comparisons of the classic methods, and prints both figures.

    python -m benchmarks.published --data DIR [--only PART] [--rutweetcorp FILE FILE] [--news FILE]

It exits with status 1 if a method misses its floor on SB10k, or its limit on training time.
"""

import argparse
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.tables import print_header, print_row
from hubbub.models.base import ignore_note
from hubbub.models.datasets.dataset import Dataset
from hubbub.models.datasets.lexicon_loader import read_lexicon
from hubbub.models.datasets.loader import DatasetOptions, load_dataset
from hubbub.models.evaluation import metrics
from hubbub.models.evaluation.trainer import TrainingConfig, train_model
from hubbub.models.features import preprocessing
from hubbub.models.serialization import TrainingRecord
from hubbub.text.morphology import lemmatize_word

SB10K_FLOOR = 52  # macro-F1
TIMED_TEXTS, MAX_TIME_RATIO, MAX_SECONDS = 160_000, 20, 600
DIFFERENT_DATA_NOTE = " (other data: not comparable)"


class Result(NamedTuple):
    method: str
    measured: str
    published: str = ""
    passed: bool = True


def read_dataset(paths: Sequence[Path]) -> Dataset:
    return load_dataset(paths, DatasetOptions(), ignore_note)


def train_method(config: TrainingConfig, train_set: Dataset, test_set: Dataset) -> TrainingRecord:
    preprocessing.get_pipeline.cache_clear()  # each method is timed with cold caches
    lemmatize_word.cache_clear()
    return train_model("trial", config, train_set, test_set, ignore_note).file.training


def get_percentage(training: TrainingRecord, measure: str) -> float:
    return 100 * metrics.compute_metrics(training.on_test)[measure]


def format_summary(training: TrainingRecord) -> str:
    accuracy, low, high, macro_f1 = (
        get_percentage(training, measure)
        for measure in ("accuracy", "accuracy_low", "accuracy_high", "macro_f1")
    )
    return f"accuracy {accuracy:.1f} ({low:.1f} to {high:.1f}), macro-F1 {macro_f1:.1f}"


def compare_lexicons(options: argparse.Namespace) -> Iterator[Result]:
    """Finding the negative tweets of Sanders' set, with and without training on IMDB"""
    tweets = read_dataset([options.data / "labelled/en/sanders/full-corpus.csv"])
    reviews = read_dataset([options.data / "labelled/en/imdb/aclImdb_train.tar.gz"])
    lists = {
        "AFINN": {},
        "Hu and Liu": read_lexicon(sorted(options.data.glob("lexicons/hu_liu/*.txt"))),
        "Aigents": read_lexicon(sorted(options.data.glob("lexicons/aigents/*english.txt"))),
    }
    claims = {
        ("plusminus", "AFINN"): "beats `lexicon-logreg`",
        ("lexicon-logreg", "Hu and Liu"): "worse than AFINN",
    }
    empty_set = reviews.sample(0)
    for name, lexicon in lists.items():
        for method, train_set in (("plusminus", empty_set), ("lexicon-logreg", reviews)):
            model = train_model(
                "trial",
                TrainingConfig(method, "en", lexicon=lexicon),
                train_set,
                empty_set,
                ignore_note,
            )
            area = roc_auc_score(
                tweets.labels == 0, model.predict_with_scores(tweets.texts)[1][:, 0]
            )
            published = claims.get((method, name), "")
            yield Result(f"`{method}`, {name}", f"ROC AUC {area:.3f}", published)


def measure_rutweetcorp(options: argparse.Namespace) -> Iterator[Result]:
    """RuTweetCorp, split 70/30, with its emoticons removed"""
    files = options.rutweetcorp or [options.data / "labelled/ru/rutweetcorp_subset/tweets.csv"]
    train_set, test_set = read_dataset(files).split(0.3)
    claims = {
        "logreg": "76.7 in 45 s",
        "xgboost": "72.8 in 9 h 45 min",
        "cnn": "79.5 in 6 h 11 min",
    }
    for method, claim in claims.items():
        training = train_method(TrainingConfig(method, "ru"), train_set, test_set)
        yield Result(
            f"`{method}`, trained on {len(train_set):,}",
            f"{format_summary(training)}, in {training.seconds:.1f} s",
            f"accuracy {claim}{'' if options.rutweetcorp else DIFFERENT_DATA_NOTE}",
        )


def measure_sb10k(options: argparse.Namespace) -> Iterator[Result]:
    """SB10k, in three classes"""
    tweets = read_dataset([options.data / "labelled/de/sb10k/corpus_v1.0.cgsa.tsv"])
    training = train_method(TrainingConfig("svm", "de"), *tweets.split(0.9))
    yield Result(
        "`svm`, trained on 10%", format_summary(training), f"accuracy 77{DIFFERENT_DATA_NOTE}"
    )
    for method in ("svm", "logreg", "skipgram", "xgboost", "cnn", "fast"):
        training = train_method(TrainingConfig(method, "de"), *tweets.split(0.1))
        has_floor = method in ("svm", "logreg", "skipgram")
        passed = not has_floor or get_percentage(training, "macro_f1") >= SB10K_FLOOR
        yield Result(f"`{method}`, trained on 90%", format_summary(training), passed=passed)


def measure_news(options: argparse.Namespace) -> Iterator[Result]:
    """Russian news, split 80/20"""
    files = options.news or sorted(options.data.glob("labelled/ru/rusentne_news/*.csv"))
    train_set, test_set = read_dataset(files).split(0.2)
    majority_share = 100 * max(test_set.count_classes().values()) / len(test_set)
    yield Result("majority class", f"accuracy {majority_share:.1f}")
    for n, m in ((1, 0), (2, 0), (2, 3), (4, 0), (4, 1), (4, 3)):
        training = train_method(
            TrainingConfig("skipgram", "ru", {"n": n, "m": m}), train_set, test_set
        )
        claim = (
            f"0.897, the best n and m{'' if options.news else DIFFERENT_DATA_NOTE}"
            if n + m == 7
            else ""
        )
        yield Result(f"`skipgram`, n={n}, m={m}", format_summary(training), claim)
    aigents = read_lexicon(sorted(options.data.glob("lexicons/aigents/*russian.txt")))
    equal = {"m": 3, "equal": True}
    for title, config in {
        "`skipgram`, Aigents' grams": TrainingConfig("skipgram", "ru", lexicon=aigents),
        "`plusminus`, Aigents' grams, m=3": TrainingConfig("plusminus", "ru", equal, aigents),
        "`plusminus`, the most frequent grams, m=3": TrainingConfig("plusminus", "ru", equal),
    }.items():
        yield Result(title, format_summary(train_method(config, train_set, test_set)))


def measure_speed(options: argparse.Namespace) -> Iterator[Result]:
    """Training on 160,000 distinct English texts in three classes, with preprocessing"""
    train_set, test_set = build_large_dataset(options.data / "labelled/en")
    seconds = {}
    for method in ("logreg", "xgboost", "cnn"):
        training = train_method(TrainingConfig(method, "en"), train_set, test_set)
        seconds[method] = training.seconds
        time_ratio = training.seconds / seconds["logreg"]
        comparison = "" if method == "logreg" else f", {time_ratio:.1f} times `logreg`"
        yield Result(
            f"`{method}`",
            f"{training.seconds:.0f} s{comparison}; {format_summary(training)}",
            passed=time_ratio < MAX_TIME_RATIO or training.seconds < MAX_SECONDS,
        )


def build_large_dataset(directory: Path) -> tuple[Dataset, Dataset]:
    """Return labeled tweets, padded with IMDB sentences that have their review's label."""
    names = ("semeval/twitter-*.tsv", "kaggle_tse/*.csv", "us_airline/*.csv")
    train_set, test_set = read_dataset(
        [path for name in names for path in sorted(directory.glob(name))]
    ).split(0.05)
    labels_by_text = dict(zip(train_set.texts, train_set.labels, strict=True))
    reviews = read_dataset([directory / "imdb/aclImdb_train.tar.gz"])
    for n in np.random.default_rng(0).permutation(len(reviews)):
        for sentence in re.findall(r"[A-Z][^.!?<]{40,200}[.!?]", reviews.texts[n]):
            if len(labels_by_text) < TIMED_TEXTS:
                labels_by_text.setdefault(sentence, reviews.labels[n])
    assert len(labels_by_text) == TIMED_TEXTS
    return Dataset(list(labels_by_text), np.array(list(labels_by_text.values()))), test_set


PARTS = {
    "lexicons": compare_lexicons,
    "rutweetcorp": measure_rutweetcorp,
    "sb10k": measure_sb10k,
    "news": measure_news,
    "speed": measure_speed,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="contains labelled/ and lexicons/")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rutweetcorp", nargs="+", type=Path, help="the full corpus's files")
    parser.add_argument("--news", nargs="+", type=Path, help="the published set of Russian news")
    options, failures = parser.parse_args(), []
    for part in map(PARTS.get, options.only):
        print(f"\n### {part.__doc__}")
        print_header("Method", "Measured", "Published")
        for result in part(options):
            print_row(result.method, result.measured, result.published)
            failures += [] if result.passed else [f"{result.method}: {result.measured}"]
    if failures:
        sys.exit(f"Missed its floor or limit: {'; '.join(failures)}")


if __name__ == "__main__":
    main()
