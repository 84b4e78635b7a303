"""The sampling distribution of a bin's gap, its summed ``p - y``, for calibrated forecasts."""

from typing import Any

import numpy as np

from ._sample import Sample

# Forecasts within 0.01 of each other are simulated by one binomial draw. That keeps the mean exact
# and the variance within about 1%, at a cost that does not grow with the number of rows.
_CELLS = 100
# Cells are also split by weight, in steps of a factor of 4, since one heavy row can move a bin.
_WEIGHT_CLASSES = 4
_TINY = np.finfo(float).tiny


def mean_calibrated_gap(n: np.ndarray, rate: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The mean absolute gap in bins of n independent rows, without simulating.

    It is de Moivre's mean deviation of a binomial count, scaled to the bin's true variance.
    """
    from scipy.special import gammaln, xlog1py, xlogy

    above = np.minimum(np.floor(n * rate) + 1, n)
    ways = gammaln(n + 1) - gammaln(above) - gammaln(n - above + 1)
    gap = 2 * np.exp(ways + xlogy(above, rate) + xlog1py(n - above + 1, -rate))
    return gap * _binomial_scale(n, rate, variance)


def simulate_gaps(sample: Sample, bins: np.ndarray, n_draws: int, random_state: Any) -> np.ndarray:
    """Gaps by draw and bin, for outcomes that follow the forecasts."""
    draw = _draw_rows if sample.blocks is None else _draw_blocks
    return draw(sample, bins, n_draws, np.random.default_rng(random_state))


def _draw_rows(
    sample: Sample, bins: np.ndarray, n_draws: int, rng: np.random.Generator
) -> np.ndarray:
    p, scale = sample.null_p, sample.scale
    cell, per_bin = bins * (_CELLS + 1) + (p * _CELLS).astype(np.intp), _CELLS + 1
    if scale.min() < scale.max():
        lightness = (np.log2(scale.max() / scale) / 2).clip(0, _WEIGHT_CLASSES - 1)
        cell = cell * _WEIGHT_CLASSES + lightness.astype(np.intp)
        per_bin *= _WEIGHT_CLASSES
    weight = sample.count * scale
    sums, squares, events = (np.bincount(cell, weight * each) for each in (1, scale, scale * p))
    gaps = np.zeros((bins.max() + 1, n_draws))
    for number in np.flatnonzero(squares):
        # A cell stands as its effective number of equally heavy rows.
        size, rate = round(sums[number] ** 2 / squares[number]), events[number] / squares[number]
        step = np.sqrt(squares[number] / size)
        gaps[number // per_bin] += step * (size * rate - rng.binomial(size, rate, n_draws))
    return gaps.T


def _draw_blocks(
    sample: Sample, bins: np.ndarray, n_draws: int, rng: np.random.Generator
) -> np.ndarray:
    """A binomial count for each bin's effective sample size (Rao and Scott, 1992).

    A Gaussian copula gives the bins the correlation that their blocks show.
    """
    (robust, modelled), weight = sample.covariances(bins), sample.count * sample.scale
    variance = np.maximum(robust.diagonal(), modelled.diagonal())
    total = np.bincount(bins, weight).clip(_TINY)
    rate = (np.bincount(bins, weight * sample.null_p) / total).clip(0, 1)
    effective = total**2 * rate * (1 - rate) / variance.clip(_TINY)
    trials = np.rint(effective).clip(1, sample.count.sum()).astype(int)
    counts = np.sort(rng.binomial(trials, rate, (n_draws, len(rate))), axis=0)
    values, vectors = np.linalg.eigh(robust + modelled)
    normal = rng.normal(size=counts.shape) @ (vectors * values.clip(0) ** 0.5 @ vectors.T)
    np.put_along_axis(counts, normal.argsort(axis=0), counts.copy(), axis=0)
    return (trials * rate - counts) * _binomial_scale(trials, rate, variance)


def _binomial_scale(n: np.ndarray, rate: np.ndarray, variance: np.ndarray) -> np.ndarray:
    return np.sqrt(variance) / np.sqrt(np.maximum(n * rate * (1 - rate), _TINY))
