"""Prediction-powered inference: the model's mean over all posts, less its error on a sample."""

from collections import Counter
from collections.abc import Hashable, Sequence
from math import sqrt
from statistics import fmean
from typing import NamedTuple

MIN_LABELS = 30  # distinct texts
MAX_MODEL_WEIGHT = 2  # a weight above 1 suits an underconfident model
# Whole-class errors added to the observed ones, because a small sample can contain none.
PRIOR_ERROR_COUNT = 2
# Assumed label error rate. Reposts share one label, so their errors are correlated.
LABEL_ERROR_RATE = 0.05
LOWER_BOUNDS = (-1, 0, 0, 0)  # of each field of Estimate


class Draw(NamedTuple):
    text: Hashable  # equal for the reposts of one post
    answer: str
    p_negative: float
    p_positive: float


class Population(NamedTuple):
    posts: int  # from which the draws were made
    p_negative: float  # means over those posts
    p_positive: float
    unsampled: int = 0  # further posts, which could not be drawn
    irrelevant_ratio: float = 0  # irrelevant draws for each relevant one


class Interval(NamedTuple):
    value: float
    low: float
    high: float


class Estimate(NamedTuple):
    net: Interval
    negative: Interval
    neutral: Interval
    positive: Interval


def estimate_shares(draws: Sequence[Draw], population: Population) -> Estimate:
    """Estimate the shares among relevant posts, with 95% intervals.

    `draws` must be a simple random sample of the population's relevant mentions.
    """
    y_true = [_expand_shares(d.answer == "negative", d.answer == "positive") for d in draws]
    y_pred = [_expand_shares(draw.p_negative, draw.p_positive) for draw in draws]
    population_means = _expand_shares(population.p_negative, population.p_positive)

    count, copy_counts = len(draws), Counter(draw.text for draw in draws).values()
    finite_population_factor = max(0.0, 1 - count / population.posts)
    label_variance = LABEL_ERROR_RATE * sum(k * (k - 1) for k in copy_counts) / count**2
    quantile = _compute_t_quantile(max(len(copy_counts) - 2, 1))
    unsampled_share = population.unsampled / (population.posts + population.unsampled)

    def estimate_figure(index: int, weight: float) -> tuple[float, float]:
        """Return the unclipped value and the margin of one field of Estimate."""
        errors = [y[index] - weight * f[index] for y, f in zip(y_true, y_pred, strict=True)]
        bias, mean = fmean(errors), population_means[index]
        squares = sum((error - bias) ** 2 for error in errors) + PRIOR_ERROR_COUNT
        variance = finite_population_factor * squares / max(count - 2, 1) / count
        # `mean` includes the irrelevant posts that were not drawn. This bounds their effect on it.
        contamination = population.irrelevant_ratio * max(mean - LOWER_BOUNDS[index], 1 - mean)
        margin = quantile * sqrt(variance + label_variance) + weight * contamination
        return weight * mean + bias, margin

    # One weight, tuned for net, serves all four figures, so that the shares agree with net.
    weight = _fit_model_weight([row[0] for row in y_true], [row[0] for row in y_pred])
    if population.irrelevant_ratio:
        weight = min((0, weight), key=lambda candidate: estimate_figure(0, candidate)[1])

    intervals = []
    for index, lower_bound in enumerate(LOWER_BOUNDS):
        value, margin = estimate_figure(index, weight)
        value = min(1, max(lower_bound, value))
        low, high = max(lower_bound, value - margin), min(1, value + margin)
        # Unsampled posts may have any sentiment.
        low += unsampled_share * (lower_bound - low)
        high += unsampled_share * (1 - high)
        intervals.append(Interval(value, low, high))
    return Estimate(*intervals)


def _compute_t_quantile(degrees_of_freedom: int) -> float:
    from scipy.special import stdtrit  # slow to import, and unlabelled reports do not need it

    return float(stdtrit(degrees_of_freedom, 0.975))


def _expand_shares(negative: float, positive: float) -> tuple[float, float, float, float]:
    return positive - negative, negative, 1 - negative - positive, positive


def _fit_model_weight(y_true: list[float], y_pred: list[float]) -> float:
    """Return the weight that minimizes the residual variance: 0 for an uninformative model."""
    true_mean, predicted_mean = fmean(y_true), fmean(y_pred)
    variance = sum((f - predicted_mean) ** 2 for f in y_pred)
    covariance = sum(
        (y - true_mean) * (f - predicted_mean) for y, f in zip(y_true, y_pred, strict=True)
    )
    return min(MAX_MODEL_WEIGHT, max(0, covariance / variance)) if variance > 1e-9 else 0
