"""Rows sorted by group and then by forecast, so that every bin and every tie is a run of rows."""

from typing import Any

import numpy as np

from stemflow_ext._inputs.checks import check_outcomes, check_pairs, check_probabilities
from stemflow_ext.metrics._edges import quantile_positions
from stemflow_ext.metrics._sample import relative_weights, weighted_sample

_GROUP_SHIFT = 32  # A row's sort key has its group in the high 32 bits, and its code in the rest.
_MAX_QUANTILE_BINS = 50_000_000  # Bounds the memory.


class Forecasts:
    """Outcomes and forecasts, ranked once for all groupings. Either may be missing in a row."""

    def __init__(self, y: Any, p: Any, sample_weight: Any = None) -> None:
        y, p, self.weight = check_pairs(y, p, sample_weight)
        self.valid = np.isfinite(y) & np.isfinite(p)
        events = check_outcomes(np.where(np.isfinite(y), y, 0))
        p = check_probabilities(np.where(np.isfinite(p), p, 0))
        self.levels, level = np.unique(p, return_inverse=True)
        # A row's code holds the rank of its forecast among the distinct ones, and its outcome.
        self.codes = (level << 1 | events).astype(np.uint32)
        self.complete = bool(self.valid.all())
        if self.weight is not None:
            # The variance of each row's residual, per unit of its squared weight.
            used, self.variances = self.valid & (self.weight > 0), np.zeros(len(p))
            if used.any():
                sample = weighted_sample(events[used], p[used], self.weight[used])
                self.variances[used] = sample.variance / sample.weight**2


class SortedGroups:
    """The valid rows of each group. Group g holds rows ``bounds[g]`` up to ``bounds[g + 1]``.

    Rows of zero weight belong to no group. Without weights, every row weighs 1.
    """

    def __init__(
        self, forecasts: Forecasts, groups: np.ndarray, rows: np.ndarray, n_groups: int
    ) -> None:
        if forecasts.weight is not None:
            counted = forecasts.weight[rows] > 0
            groups, rows = groups[counted], rows[counted]
        self.n_total = np.bincount(groups, minlength=n_groups)
        if not forecasts.complete:
            valid = forecasts.valid[rows]
            groups, rows = groups[valid], rows[valid]
        keys = groups.astype(np.int64) << _GROUP_SHIFT | forecasts.codes[rows]
        if forecasts.weight is not None:
            rows = rows[keys.argsort()]
        keys.sort()
        self.bounds = keys.searchsorted(np.arange(n_groups + 1) << _GROUP_SHIFT)
        self.sizes = np.diff(self.bounds)
        self.y = (keys & 1).astype(bool)
        self._keys = keys >> 1
        self.p = forecasts.levels[self._keys & (2 ** (_GROUP_SHIFT - 1) - 1)]
        self.events_before = self.event_weight_before = _sums_before(self.y)
        self.weight = None
        if forecasts.weight is not None:
            # Scaled within each group, so that small weights are not lost in cumulative sums.
            weight = forecasts.weight[rows]
            self.weight = relative_weights(weight, run_sums(weight, self.bounds).repeat(self.sizes))
            self.event_weight_before = _sums_before(self.weight * self.y)
            self._weight_before = _sums_before(self.weight)
            self.variances = forecasts.variances[rows] * self.weight**2
        else:
            self.variances = self.p * (1 - self.p)
        self.totals = np.diff(self.weight_before(self.bounds))

    def weight_before(self, positions: np.ndarray) -> np.ndarray:
        return positions if self.weight is None else self._weight_before[positions]

    def weighted_sums(self, values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        return run_sums(values if self.weight is None else values * self.weight, bounds)

    def group_at(self, positions: np.ndarray) -> np.ndarray:
        """The group of the rows at these positions."""
        return self._keys[positions] >> (_GROUP_SHIFT - 1)

    def runs(self, values: np.ndarray) -> np.ndarray:
        """The bounds of the runs over which neither the group nor ``values`` changes."""
        changed = np.zeros(len(values) + 1, dtype=bool)
        np.not_equal(values[1:], values[:-1], out=changed[1:-1])
        changed[self.bounds] = True
        return np.flatnonzero(changed)

    def quantile_runs(self, n_bins: int) -> np.ndarray:
        """The bounds of every group's quantile bins."""
        bounds = np.unique(self.bounds)
        if (len(bounds) - 1) * n_bins > _MAX_QUANTILE_BINS:
            raise ValueError(
                f"Groups times n_bins can be at most {_MAX_QUANTILE_BINS:,}. Use fewer of either."
            )
        edges = quantile_positions(bounds, n_bins, self.weight)
        return np.union1d(self.bounds, self._keys.searchsorted(self._keys[edges], side="right"))


def _sums_before(values: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(values) + 1, dtype=np.int64 if values.dtype == bool else float)
    np.cumsum(values, out=sums[1:])
    return sums


def run_sums(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """The sum of ``values`` between each bound and the next; 0 for an empty run."""
    filled = bounds[1:] > bounds[:-1]
    sums = np.zeros(len(filled))
    sums[filled] = np.add.reduceat(values, bounds[:-1][filled])
    return sums
