"""Accuracy, net sentiment error and speed of the pretrained models, beside two baselines.

    python -m benchmarks.accuracy --data DIR [--only accuracy|speed]

It needs the extras `huggingface` and `benchmarks`, and downloads XLM-RoBERTa base to time it.
"""

import argparse
import os
import random
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score, recall_score

from benchmarks.tables import print_table
from hubbub.models.inference import score_texts
from hubbub.models.pretrained.balanced import BalancedModel
from hubbub.models.pretrained.fast import WEIGHTS_DIRECTORY, FastModel
from hubbub.posts import EMOTIONS, HANDLE_PLACEHOLDER, TARGET_MARKER
from training.corpora import read_test_sets

BRAND_SETS = {"airline": "Airline", "sanders": "Sanders", "germeval": "GermEval", "banks": "Banks"}
TONE_SETS = {
    "tweeteval": "TweetEval",
    "rusentitweet": "RuSentiTweet",
    **{f"umsab-{lang}": f"UMSAB {lang}" for lang in ("en", "de", "es", "fr", "pt", "it", "ar")},
}
EMOTION_SETS = ("brighter-deu", "brighter-rus", "brighter-esp", "brighter-ptbr")
TRANSFORMER = "FacebookAI/xlm-roberta-base"
ROUND_COUNT = 3


def create_vader_predictor():
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    analyzer = SentimentIntensityAnalyzer()

    def predict_labels(texts):
        texts = (text.replace(TARGET_MARKER, HANDLE_PLACEHOLDER) for text in texts)
        compound = np.array([analyzer.polarity_scores(text)["compound"] for text in texts])
        return 1 + (compound >= 0.05) - (compound <= -0.05)

    return predict_labels


def score_rows(model, rows):
    return model.score([row.text for row in rows], [row.lang for row in rows])


def get_labels(rows):
    return np.array([row.labels[0] for row in rows])


def report_sentiment(test_sets, models):
    predict_with_vader = create_vader_predictor()
    table_rows, brand_errors = [], []
    for corpus, title in (BRAND_SETS | TONE_SETS).items():
        rows = test_sets[corpus]
        expected = get_labels(rows)
        predictions = [score_rows(model, rows).labels for model in models]
        metric = recall_score if corpus == "tweeteval" else f1_score  # its official metric
        vader_score = ""
        if rows[0].lang == "en":
            vader_labels = predict_with_vader([row.text for row in rows])
            vader_score = f"{100 * metric(expected, vader_labels, average='macro'):.1f}"
        scores = [f"{100 * metric(expected, each, average='macro'):.1f}" for each in predictions]
        errors = [(labels - expected).mean() for labels in predictions]
        nets = [f"{net:+.2f}" for net in (expected.mean() - 1, *errors)]
        table_rows.append([title, f"{len(rows):,}", vader_score, *scores, *nets])
        if corpus in BRAND_SETS:
            brand_errors.append(errors)
    names = [f"`{model.name}`" for model in models]
    error_names = [f"Net error, {name}" for name in names]
    print_table(["Test set", "Posts", "VADER", *names, "True net", *error_names], table_rows)
    for name, error in zip(names, np.abs(brand_errors).mean(axis=0), strict=True):
        print(f"Mean absolute net error of {name} on the brand sets: {error:.3f}")


def report_behaviour(rows, models):
    rows_by_kind = defaultdict(list)
    for row in rows:
        rows_by_kind[row.group].append(row)
    table_rows = []
    for kind, kind_rows in [*sorted(rows_by_kind.items()), ("all", rows)]:
        expected = get_labels(kind_rows)
        accuracies = [(score_rows(model, kind_rows).labels == expected).mean() for model in models]
        table_rows.append([kind, len(kind_rows), *(f"{100 * each:.0f}" for each in accuracies)])
    print_table(["Kind", "Mentions", *(f"`{model.name}`" for model in models)], table_rows)


def report_emotions(test_sets, model):
    """The annotators could choose several emotions, so one prediction cannot reach 100."""
    table_rows = []
    for corpus in EMOTION_SETS:
        rows = test_sets[corpus]
        expected = np.array([row.emotions for row in rows])
        predicted = score_rows(model, rows).emotions[:, None] == np.arange(len(EMOTIONS))
        scores = 100 * f1_score(expected, predicted, average=None)
        cells = (f"{score:.1f}" for score in (*scores, scores.mean()))
        table_rows.append([rows[0].lang, f"{len(rows):,}", *cells])
    print_table(["Language", "Posts", *EMOTIONS, "Macro-F1"], table_rows)


def report_accuracy(test_sets, weights_directory):
    models = [FastModel(weights_directory), BalancedModel(weights_directory)]
    report_sentiment(test_sets, models)
    report_behaviour(test_sets["behaviour"], models)
    report_emotions(test_sets, models[-1])


def create_transformer_predictor():
    """The architecture of the usual multilingual Twitter models, in length-sorted batches."""
    os.environ["TRANSFORMERS_VERBOSITY"] = "error"
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(TRANSFORMER)
    network = AutoModelForSequenceClassification.from_pretrained(TRANSFORMER, num_labels=3).eval()

    @torch.inference_mode()
    def predict_texts(texts):
        texts = sorted(texts, key=lambda text: len(tokenizer.tokenize(text)))
        for start in range(0, len(texts), 32):
            network(**tokenizer(texts[start : start + 32], padding=True, return_tensors="pt"))

    return predict_texts


def report_speed(test_sets, weights_directory):
    """No text is scored twice, so no result comes from a cache."""
    texts = sorted({row.text for row in test_sets["tweeteval"]})
    random.Random(0).shuffle(texts)

    def score_batch(model, tag, batch):
        score_texts(batch, [tag] * len(batch), [model])

    balanced, fast = BalancedModel(weights_directory), partial(FastModel, weights_directory)
    predictors = {
        "XLM-RoBERTa base, PyTorch": (create_transformer_predictor(), 256),
        "`balanced`": (partial(score_batch, balanced, "en"), 3000),
        "VADER": (create_vader_predictor(), 4000),
        "`fast`": (partial(score_batch, fast(), "en"), 4000),
        "`fast`, detecting the language": (partial(score_batch, fast(), None), 4000),
    }
    rates = {}
    for name, (predict_texts, batch_size) in predictors.items():
        predict_texts(texts[-64:])
        durations = []
        for start in range(0, ROUND_COUNT * batch_size, batch_size):
            start_time = time.perf_counter()
            predict_texts(texts[start : start + batch_size])
            durations.append(time.perf_counter() - start_time)
        rates[name] = batch_size / np.median(durations)
    transformer_rate, vader_rate = rates["XLM-RoBERTa base, PyTorch"], rates["VADER"]
    table_rows = [
        [name, f"{rate:,.0f}", f"{rate / transformer_rate:,.0f}", f"{rate / vader_rate:.3g}"]
        for name, rate in rates.items()
    ]
    print_table(["Model", "Posts/s", "Times XLM-RoBERTa", "Times VADER"], table_rows)


def main():
    reports = {"speed": report_speed, "accuracy": report_accuracy}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--weights", type=Path, default=WEIGHTS_DIRECTORY)
    parser.add_argument("--only", choices=reports)
    options = parser.parse_args()
    test_sets = read_test_sets(options.data)
    for name in [options.only] if options.only else reports:
        reports[name](test_sets, options.weights)


if __name__ == "__main__":
    main()
