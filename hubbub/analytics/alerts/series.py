"""Window operations on arrays that hold one value for each five-minute bucket."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

type Series = NDArray[np.float64]
type Mask = NDArray[np.bool_]

BUCKETS_PER_HOUR = 12
BUCKETS_PER_DAY = 24 * BUCKETS_PER_HOUR
BUCKETS_PER_WEEK = 7 * BUCKETS_PER_DAY


def get_preceding_windows(values: Series, width: int, fill_value: float = 0) -> Series:
    """Return a row for each value, holding the `width` values before it."""
    return sliding_window_view(np.concatenate([np.full(width, fill_value), values[:-1]]), width)


def sum_trailing(values: Series, width: int, lag: int = 0) -> Series:
    """Sum, for each index, the `width` values that end `lag` before it."""
    sums = np.cumsum(np.concatenate([np.zeros(width + lag), values]))
    return sums[width : width + len(values)] - sums[: len(values)]


def sum_on_previous_days(values: Series, width: int, lead: int) -> Series:
    """Return a column for each of the last seven days, oldest first.

    Each holds the sum of the `width` values that end `lead` after the same time of day.
    """
    sums = np.concatenate([np.zeros(BUCKETS_PER_WEEK), sum_trailing(values, width)])
    starts = range(lead, BUCKETS_PER_WEEK, BUCKETS_PER_DAY)
    return np.stack([sums[start : start + len(values)] for start in starts], axis=1)


def get_hourly_maximums(values: Series) -> Series:
    return np.asarray(values.reshape(-1, BUCKETS_PER_HOUR).max(axis=1))


def compute_row_quantiles(rows: Series, fraction: float) -> Series:
    """Return each row's quantile as a column, ignoring NaN. Much faster than np.nanquantile."""
    ranks = (fraction * np.isfinite(rows).sum(axis=1, keepdims=True)).astype(int)
    return np.take_along_axis(np.sort(rows, axis=1), ranks, axis=1)


def divide_or_nan(numerator: Series, denominator: Series) -> Series:
    result = np.full(numerator.shape, np.nan)
    return np.asarray(np.divide(numerator, denominator, out=result, where=denominator > 0))
