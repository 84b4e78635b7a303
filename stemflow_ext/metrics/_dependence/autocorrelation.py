"""Testing residuals for autocorrelation, and cutting time into nearly independent intervals."""

import numpy as np

from .blocks import FEWEST_TESTABLE_BLOCKS, MIN_BLOCKS
from .measures import Residuals, pvalue_between_neighbours, pvalue_within

# Significance levels. Most autocorrelation shows at lag 1, so that test gets the larger one.
_LAG_ONE_LEVEL, _INTERVAL_LEVEL = 0.02, 0.004
_FEWEST_AND_MOST_INTERVALS = (FEWEST_TESTABLE_BLOCKS, 40)
# The fraction of the variance that may be lost by treating the intervals as independent.
_LOST_VARIANCE = 0.09
_CRITICAL_Z = 1.3  # For a one-sided test at the 10% level.


def find_intervals(rows: Residuals, time: np.ndarray) -> np.ndarray | None:
    """Each row's interval of time if the residuals are autocorrelated, and otherwise None."""
    steps = rows.summed(time)
    n_steps, length, pvalues = len(steps.value), 8, [pvalue_within(rows, time)]
    while length * MIN_BLOCKS <= n_steps:
        pvalues.append(pvalue_within(steps, np.arange(n_steps) // length))
        length *= 4
    if min(pvalues) > _INTERVAL_LEVEL and pvalue_between_neighbours(steps) > _LAG_ONE_LEVEL:
        return None
    return time * min(_count_intervals(steps.value), n_steps) // n_steps


def _count_intervals(series: np.ndarray) -> int:
    """The largest number of intervals that loses no more than `_LOST_VARIANCE`.

    In a series of k parts with autocorrelation c(lag), b intervals lose the fraction
    ``2 * sum(lag * c(lag)) * b / k`` of the variance of the total.
    """
    parts = min(len(series), 100)
    sums = np.bincount(np.arange(len(series)) * parts // len(series), series)
    correlations = np.correlate(sums, sums, "full")[parts:] / (sums @ sums + 1e-300)
    # Later lags count for as long as they are significant.
    lags = 1 + np.cumprod(correlations[1:] > _CRITICAL_Z / parts**0.5).sum()
    moment = max(float(correlations[:lags] @ np.arange(1, lags + 1)), 0.01)
    return int(np.clip(_LOST_VARIANCE * parts / (2 * moment), *_FEWEST_AND_MOST_INTERVALS))
