"""Measures of the correlation between the residuals of different rows."""

from typing import NamedTuple

import numpy as np

from stemflow_ext.metrics._edges import assign_bins, quantile_edges

_RECALIBRATION_BINS = 50


class Residuals(NamedTuple):
    """A residual for each row or block, with its second and third moments under independence."""

    value: np.ndarray
    variance: np.ndarray
    third_moment: np.ndarray

    def summed(self, blocks: np.ndarray) -> "Residuals":
        return Residuals(*(np.bincount(blocks, column) for column in self))

    def centred(self, groups: np.ndarray) -> "Residuals":
        return self._replace(value=self.value - block_means(groups, self.value)[groups])


def residuals(y: np.ndarray, p: np.ndarray) -> Residuals:
    """Outcomes minus recalibrated forecasts, so that miscalibration is not taken for dependence."""
    from scipy.optimize import isotonic_regression

    bins = assign_bins(p, quantile_edges(p, _RECALIBRATION_BINS, None))
    sizes = np.bincount(bins).clip(1e-9)
    rates = np.bincount(bins, y) / sizes
    fits = (isotonic_regression(rates, weights=sizes, increasing=up).x for up in (True, False))
    rate = min(fits, key=lambda fit: sizes @ (fit - rates) ** 2)
    variance = rate * (1 - rate)
    return Residuals(y - rate[bins], variance[bins], (variance * (1 - 2 * rate))[bins])


def pair_sum(sums: np.ndarray, values: np.ndarray) -> float:
    """The sum of products over all pairs within a block, from the blocks' sums of the values."""
    return float(sums @ sums - values @ values) / 2


def pvalue_within(rows: Residuals, blocks: np.ndarray) -> float:
    """Test for positive correlation between rows in one block."""
    sums, v = rows.summed(blocks), rows.variance
    triples = sums.variance @ (sums.variance**2 - 3 * np.bincount(blocks, v * v)) + 2 * (v * v) @ v
    return _upper_tail(
        pair_sum(sums.value, rows.value),
        pair_sum(sums.variance, v),
        pair_sum(sums.third_moment, rows.third_moment) + triples,
    )


def pvalue_between_neighbours(rows: Residuals) -> float:
    """Test for positive correlation between each row and the next."""
    return _upper_tail(*(float(column[1:] @ column[:-1]) for column in rows))


def _upper_tail(total: float, variance: float, third_moment: float) -> float:
    """The upper tail of a centred gamma distribution. Rare events make a normal one inaccurate."""
    from scipy.special import gammaincc

    if variance < 1e-12 or total <= 0:
        return 1.0
    shape = 4 / max(third_moment / variance**1.5, 1e-3) ** 2
    return float(gammaincc(shape, shape + total * (shape / variance) ** 0.5))


def has_one_outcome_each(y: np.ndarray, blocks: np.ndarray) -> bool:
    """Whether no block holds both outcomes."""
    events = np.bincount(blocks, y)
    return not (events * (np.bincount(blocks) - events)).any()


def example_rows(blocks: np.ndarray) -> np.ndarray:
    """The position of one row in each block."""
    rows = np.empty(blocks.max() + 1, dtype=np.intp)
    rows[blocks] = np.arange(len(blocks))
    return rows


def block_means(blocks: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.bincount(blocks, values) / np.bincount(blocks).clip(1)


def renumber(keys: np.ndarray) -> np.ndarray:
    """Whole numbers from 0 with none skipped, in the order of the non-negative keys."""
    if keys.max() > 8 * len(keys):
        return np.unique(keys, return_inverse=True)[1]
    return (np.cumsum(np.bincount(keys) > 0) - 1)[keys]
