"""The gaps, each a bin's summed ``p - y``, that chance leaves an honest forecaster."""

from collections.abc import Iterator

import numpy as np

from ._bins import bin_means
from ._dependence.blocks import Dependence
from ._dependence.measures import correlation_within, is_pure, renumber, residuals

_MOST_BLOCKS = 500
_CELLS = 100
_WEIGHT_CLASSES = 4
_LARGEST_UNSEEN_CLUSTER = 50


def mean_honest_gap(n: np.ndarray, rate: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The mean absolute gap in bins of n independent rows, without simulating.

    It is de Moivre's mean deviation of a binomial count, scaled to the bin's true variance.
    """
    from scipy.special import gammaln, xlog1py, xlogy

    above = np.minimum(np.floor(n * rate) + 1, n)
    ways = gammaln(n + 1) - gammaln(above) - gammaln(n - above + 1)
    gap = 2 * np.exp(ways + xlogy(above, rate) + xlog1py(n - above + 1, -rate))
    return gap * _binomial_scale(n, rate, variance)


def _binomial_scale(n: np.ndarray, rate: np.ndarray, variance: np.ndarray) -> np.ndarray:
    return np.sqrt(variance / np.maximum(n * rate * (1 - rate), np.finfo(float).tiny))


def relative_weights(weight: np.ndarray, unit: float | np.ndarray) -> np.ndarray:
    """Positive weights in a unit of their own size, none so small that its square vanishes."""
    return np.maximum(weight / unit, 1e-60)


def as_sampled(y: np.ndarray, p: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's honest chance of an event in this sample, and the weight of its surprise.

    They differ from p and the weight where weights undo a sampling of one outcome, as when one
    non-event in ten was kept. ``weight * (p - y)`` is the same either way.
    """
    residual, logs = residuals(y, p).value, np.log(weight)
    logs -= logs.mean()
    lean = residual @ logs
    if lean**2 <= 16 * np.square(residual) @ np.square(logs) or not residual @ y > 0:
        return p, weight
    ratio = np.exp(lean / (residual @ y))  # An event's weight over a like non-event's.
    stretch = p + ratio * (1 - p)
    return p / stretch, np.where(y, weight / ratio, weight) * stretch


def simulate_gaps(
    bins: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    weight: np.ndarray | None,
    dependence: Dependence | None,
    n_draws: int,
    rng: np.random.Generator,
) -> Iterator[np.ndarray]:
    """Honest gaps by draw and bin, under each account of chance. The widest one is to be used.

    Flipping the signs of whole blocks assumes nothing about the dependence, but sees only the
    luck that occurred. Redrawing whole clusters also knows of upsets that did not.
    """
    if weight is not None:
        p, weight = as_sampled(y, p, weight)
    yield _redraw_rows(bins, y, p, weight, n_draws, rng)
    if dependence is not None:
        weight = np.ones(len(y)) if weight is None else weight
        blocks = dependence.blocks
        flipped = _flip(bins, weight * (p - y), blocks, n_draws, rng)
        yield flipped
        # Put in the flips' order, the bins of one draw rise and fall together as the flips do.
        redrawn = np.sort(_redraw_clusters(bins, y, p, weight, blocks, n_draws, rng), axis=0)
        np.put_along_axis(redrawn, flipped.argsort(axis=0), redrawn.copy(), axis=0)
        yield redrawn


def _redraw_rows(
    bins: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    weight: np.ndarray | None,
    n_draws: int,
    rng: np.random.Generator,
) -> np.ndarray:
    # Forecasts within 0.01 of each other share one binomial draw. That keeps the mean exact and
    # the variance within about 1%, at a cost that does not grow with the number of rows.
    cell, per_bin = bins * (_CELLS + 1) + (p * _CELLS).astype(np.intp), _CELLS + 1
    if weight is None:
        cells = bin_means(cell, y, p)
        sizes, scales = cells.weight, np.ones(len(cells.weight))
    else:
        # The heaviest rows get cells of their own, since each can move a bin alone.
        lightness = (np.log2(weight.max() / weight) / 2).clip(0, _WEIGHT_CLASSES - 1)
        cell = cell * _WEIGHT_CLASSES + lightness.astype(np.intp)
        per_bin *= _WEIGHT_CLASSES
        cells = bin_means(cell, y, p, weight**2)
        sizes = np.rint(np.bincount(cell, weight)[cells.number] ** 2 / cells.weight).astype(int)
        scales = np.sqrt(cells.weight / sizes)
    gaps = np.zeros((bins.max() + 1, n_draws))
    for number, size, rate, scale in zip(cells.number, sizes, cells.predicted, scales, strict=True):
        gaps[number // per_bin] += scale * (size * rate - rng.binomial(size, rate, n_draws))
    return gaps.T


def _flip(
    bins: np.ndarray, errors: np.ndarray, blocks: np.ndarray, n_draws: int, rng: np.random.Generator
) -> np.ndarray:
    # Unions of independent blocks are independent too, and a few hundred are plenty.
    n_blocks, n_bins = min(blocks.max() + 1, _MOST_BLOCKS), bins.max() + 1
    cell = blocks * n_blocks // (blocks.max() + 1) * n_bins + bins
    sums = np.bincount(cell, errors, n_blocks * n_bins).reshape(n_blocks, n_bins)
    return (rng.integers(2, size=(n_draws, n_blocks), dtype=np.int8) * 2 - 1) @ sums


def shared_share(y: np.ndarray, p: np.ndarray, blocks: np.ndarray, cells: np.ndarray) -> float:
    """The correlation of two outcomes in a cell, which is a block or a part of one.

    Where events are few, the large clusters that carry most of the variance are usually absent,
    so the estimate is raised. The allowance fades with the square of the events seen.
    """
    if is_pure(y, blocks):
        return 1.0
    rows, sizes = residuals(y, p), np.bincount(cells)
    seen = max(correlation_within(cells, rows.value, np.sqrt(rows.variance)), 0)
    unseen = (3 / (3 + rows.variance.sum())) ** 2
    return min(seen + unseen * min(_LARGEST_UNSEEN_CLUSTER * len(y) / (sizes @ sizes), 1), 1)


def _redraw_clusters(
    bins: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    weight: np.ndarray,
    blocks: np.ndarray,
    n_draws: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """One binomial count per bin, of as many trials as its dependent rows are worth."""
    cells = renumber(blocks * (bins.max() + 1) + bins)
    spread = weight * np.sqrt(p * (1 - p))
    alone = np.bincount(bins, spread**2)
    together = np.bincount(bins, spread * np.bincount(cells, spread)[cells])
    variance = alone + shared_share(y, p, blocks, cells) * (together - alone)
    total = np.bincount(bins, weight).clip(np.finfo(float).tiny)
    rate = (np.bincount(bins, weight * p) / total).clip(0, 1)
    worth = total**2 * rate * (1 - rate) / variance.clip(np.finfo(float).tiny)
    trials = np.rint(worth).clip(1, len(y)).astype(int)
    counts = rng.binomial(trials, rate, (n_draws, len(rate)))
    return (trials * rate - counts) * _binomial_scale(trials, rate, variance)
