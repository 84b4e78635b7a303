"""The one bin rule: a bin holds its upper edge, and the first bin holds its lower edge too.

Bins are described by their inner edges alone, so no forecast can fall outside them.
"""

from functools import lru_cache

import numpy as np

from stemflow_ext._inputs.checks import check_count
from stemflow_ext._inputs.slices import row_slices

MAX_BINS = 1_000_000
SMALLEST_LOG_EDGE = 1e-6
# Events are rare if nearly all forecasts would fall in the first three of ten uniform bins.
_RARE_FORECAST, _RARE_FRACTION = 0.25, 0.95
_FEW_EDGES = 100  # With more edges than this, a binary search is quicker than comparisons.
ROWS_IN_CACHE = 16_384  # So many rows fit in the processor's cache.


@lru_cache(maxsize=8)
def uniform_edges(n_bins: int) -> np.ndarray:
    """Edges at k / n_bins."""
    # Both 0.3 and linspace's 0.30000000000000004 mean the edge, so both go in the lower bin.
    return np.maximum(np.arange(n_bins + 1) / n_bins, np.linspace(0, 1, n_bins + 1))[1:-1]


def log_edges(smallest: float, n_bins: int) -> np.ndarray:
    """One bin up to ``smallest``, then bins of equal width on a log scale."""
    return np.geomspace(smallest, 1, n_bins)[:-1]


def quantile_positions(bounds: np.ndarray, n_bins: int, weight: np.ndarray | None) -> np.ndarray:
    """The positions of the quantile edges within each run of sorted forecasts between `bounds`."""
    starts, steps = bounds[:-1], np.arange(1, n_bins)
    if weight is None:
        return starts[:, None] + np.multiply.outer(np.diff(bounds) - 1, steps) // n_bins
    # A run's lightest row counts as one, so that the scale of the weights does not matter.
    lightest, heaviest = np.minimum.reduceat(weight, starts), np.maximum.reduceat(weight, starts)
    one_row = np.maximum(lightest, heaviest * 1e-9).repeat(np.diff(bounds))
    before = np.r_[0, np.cumsum(weight / one_row)]
    ranks = before[starts, None] + np.multiply.outer(np.diff(before[bounds]) - 1, steps) / n_bins
    return (before.searchsorted(ranks + 1e-6) - 1).clip(starts[:, None], bounds[1:, None] - 1)


def quantile_edges(p: np.ndarray, n_bins: int, weight: np.ndarray | None) -> np.ndarray:
    """Edges that divide the rows, or their weight, evenly. Tied edges merge."""
    bounds = np.array([0, len(p)])
    if weight is None:
        return np.unique(np.sort(p)[quantile_positions(bounds, n_bins, None)])
    order = np.argsort(p)
    return np.unique(p[order[quantile_positions(bounds, n_bins, weight[order])]])


def choose_strategy(strategy: str, p: np.ndarray, weight: np.ndarray | None) -> str:
    """The strategy that "auto" stands for: quantile bins for rare events, and else uniform."""
    if strategy != "auto":
        return strategy
    rare = np.average(p <= _RARE_FORECAST, weights=weight) >= _RARE_FRACTION
    return "quantile" if rare else "uniform"


def bin_edges(
    p: np.ndarray, n_bins: int, strategy: str, weight: np.ndarray | None = None
) -> np.ndarray:
    """The inner edges of a named strategy."""
    n_bins = check_count(n_bins, "n_bins", 1, MAX_BINS)
    strategy = choose_strategy(strategy, p, weight)
    if strategy == "uniform":
        return uniform_edges(n_bins)
    if strategy == "quantile":
        return quantile_edges(p, n_bins, weight)
    if strategy == "log":
        return log_edges(SMALLEST_LOG_EDGE, n_bins)
    raise ValueError(f"strategy must be 'uniform', 'quantile', 'log' or 'auto', not {strategy!r}.")


def assign_bins(p: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Each forecast's bin: the number of edges strictly below it."""
    if len(edges) > _FEW_EDGES:
        return np.searchsorted(edges, p)
    # Comparing with every edge beats a binary search, whose branches cannot be predicted.
    bins = np.empty(len(p), dtype=np.intp)
    for rows in row_slices(len(p), ROWS_IN_CACHE):
        bins[rows] = (p[rows] > edges[:, None]).view(np.uint8).sum(axis=0, dtype=np.uint8)
    return bins
