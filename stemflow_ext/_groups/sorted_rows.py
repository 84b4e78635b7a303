"""Rows sorted by group and then by forecast, so that every bin and every tie is a run of rows."""

from typing import Any

import numpy as np

from stemflow_ext._inputs.checks import check_outcomes, check_pairs, check_probabilities
from stemflow_ext.metrics._edges import quantile_positions
from stemflow_ext.metrics._sample import relative_weights, weighted_sample

_RANK_BITS = 32  # A sort key has a group in its high bits, and a row's rank in these low ones.
_MAX_QUANTILE_BINS = 50_000_000  # Bounds the memory.


class Forecasts:
    """The rows that have an outcome, a forecast and weight, sorted once for all groupings.

    For each row as given, ``counted`` says whether it has weight, and ``rank`` is its position
    here, or -1.
    """

    def __init__(self, y: Any, p: Any, sample_weight: Any = None) -> None:
        y, p, weight = check_pairs(y, p, sample_weight)
        self.counted = np.ones(len(y), dtype=bool) if weight is None else weight > 0
        used = np.flatnonzero(np.isfinite(y) & np.isfinite(p) & self.counted)
        y = check_outcomes(np.where(np.isfinite(y), y, 0))
        p = check_probabilities(np.where(np.isfinite(p), p, 0))
        used = used[p[used].argsort()]
        self.rank = np.full(len(y), -1)
        self.rank[used] = np.arange(len(used))
        self.y, self.p, self.weight = y[used], p[used], None
        if weight is not None and len(used):
            sample = weighted_sample(self.y, self.p, weight[used])
            # The variance is that of a row's residual, per unit of its squared weight.
            self.weight, self.variance = weight[used], sample.variance / sample.weight**2


class SortedGroups:
    """The valid rows of each group. Group g holds rows ``bounds[g]`` up to ``bounds[g + 1]``."""

    def __init__(
        self, forecasts: Forecasts, groups: np.ndarray, rows: np.ndarray, n_groups: int
    ) -> None:
        self.n_total = np.bincount(groups[forecasts.counted[rows]], minlength=n_groups)
        rank = forecasts.rank[rows]
        keys = np.sort((groups.astype(np.int64) << _RANK_BITS | rank)[rank >= 0])
        self.group, rank = keys >> _RANK_BITS, keys & (2**_RANK_BITS - 1)
        self.bounds = self.group.searchsorted(np.arange(n_groups + 1))
        self.sizes = np.diff(self.bounds)
        self.y, self.p = forecasts.y[rank], forecasts.p[rank]
        self.weight, self.variance, self.totals = None, self.p * (1 - self.p), self.sizes
        if forecasts.weight is not None:
            # Scaled within each group, so that small weights are not lost in cumulative sums.
            weight = forecasts.weight[rank]
            self.weight = relative_weights(weight, run_sums(weight, self.bounds)[self.group])
            self.variance = forecasts.variance[rank] * self.weight**2
            self.totals = run_sums(self.weight, self.bounds)
        self.ties = self.runs(self.p)

    def weighted(self, values: np.ndarray) -> np.ndarray:
        return values if self.weight is None else values * self.weight

    def runs(self, values: np.ndarray) -> np.ndarray:
        """The bounds of the runs over which neither the group nor ``values`` changes."""
        changed = np.zeros(len(values) + 1, dtype=bool)
        np.not_equal(values[1:], values[:-1], out=changed[1:-1])
        changed[self.bounds] = True
        return np.flatnonzero(changed)

    def quantile_runs(self, n_bins: int) -> np.ndarray:
        """The bounds of every group's quantile bins, which never separate equal forecasts."""
        bounds = np.unique(self.bounds)
        if (len(bounds) - 1) * n_bins > _MAX_QUANTILE_BINS:
            raise ValueError(
                f"Groups times n_bins can be at most {_MAX_QUANTILE_BINS:,}. Use fewer of either."
            )
        edges = quantile_positions(bounds, n_bins, self.weight)
        return np.union1d(bounds, self.ties[self.ties.searchsorted(edges, side="right")])


def run_sums(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The sum of ``values`` between each bound and the next; 0 for an empty run."""
    filled = bounds[1:] > bounds[:-1]
    sums = np.zeros(len(filled))
    sums[filled] = np.add.reduceat(values, bounds[:-1][filled])
    return sums
