"""Residuals that persist in time."""

import numpy as np

from .blocks import FEWEST_TESTABLE_BLOCKS, MIN_BLOCKS
from .measures import Residuals, pvalue_between_neighbours, pvalue_within

# Most autocorrelation shows between neighbours, so their test gets the larger level.
_NEIGHBOURS_LEVEL, _STRETCH_LEVEL = 0.02, 0.004
_STRETCHES = (FEWEST_TESTABLE_BLOCKS, 40)
# The share of the variance that may be lost in the correlation between stretches.
_LOST_VARIANCE = 0.09


def find_stretches(rows: Residuals, time: np.ndarray) -> np.ndarray | None:
    """Each row's stretch of time if the residuals are autocorrelated, and otherwise None."""
    steps = rows.summed(time)
    n_steps, length, pvalues = len(steps.value), 8, [pvalue_within(rows, time)]
    while length * MIN_BLOCKS <= n_steps:
        pvalues.append(pvalue_within(steps, np.arange(n_steps) // length))
        length *= 4
    if min(pvalues) > _STRETCH_LEVEL and pvalue_between_neighbours(steps) > _NEIGHBOURS_LEVEL:
        return None
    return time * min(_count_stretches(steps.value), n_steps) // n_steps


def _count_stretches(series: np.ndarray) -> int:
    """If k parts correlate by c at each lag, b stretches lose 2 sum(lag c) b/k of the variance."""
    parts = min(len(series), 100)
    sums = np.bincount(np.arange(len(series)) * parts // len(series), series)
    correlations = np.correlate(sums, sums, "full")[parts:] / (sums @ sums + 1e-300)
    # Later lags count for as long as they exceed their one-sided 10% critical value.
    lags = 1 + np.cumprod(correlations[1:] > 1.3 / parts**0.5).sum()
    moment = max(float(correlations[:lags] @ np.arange(1, lags + 1)), 0.01)
    return int(np.clip(_LOST_VARIANCE * parts / (2 * moment), *_STRETCHES))
