"""The p-value for calibration: six score tests, combined.

Each tests whether the residuals are correlated with a few functions of the forecast, which is
the score test for adding those functions to a logistic model with the forecast's logit as offset.
"""

from typing import Any

import numpy as np

from ._dependence.measures import renumber
from ._edges import assign_bins
from ._sample import Sample
from ._simulation import simulate_gaps

# Rows are pooled into cells that hold at most 1/40 of them, and that are narrow in logit.
_QUANTILES = np.arange(1, 40) / 40
_LOGIT_EDGES = np.r_[-30:-8:2, -8:8:0.5, 8:31:2]
_COSINES, _STEPS = 6, 16  # The terms of the last two tests. benchmarks/power.py measures them.
_SMALLEST = 1e-30  # Naive Bayes forecasts 1e-300, whose fourth moments would overflow.
# Below this excess kurtosis in every test, the chi-squared approximation needs no simulation.
_NEARLY_NORMAL = 0.02
# One p-value of 1, as a discrete statistic can give, would outweigh all others in Cauchy's rule.
_PVALUE_RANGE = (1e-300, 0.9)


def calibration_pvalue(sample: Sample, n_draws: int, random_state: Any) -> float:
    """The p-value for the hypothesis that each event's probability is its forecast."""
    if count_impossible(sample):
        return 0.0
    if not (uncertain := sample.variance > 0).all():
        if not uncertain.any():
            return 1.0
        sample = sample.take(uncertain)
    cells = _cells(sample)
    variance = np.bincount(cells, sample.variance)
    bases = [_orthonormal(functions, variance) for functions in _directions(sample, cells)]
    if sample.blocks is not None:
        # The last test has more parameters than a few dozen blocks can support.
        return _pvalue_in_blocks(sample, cells, bases[:-1])

    cumulant = np.bincount(
        cells, sample.variance * sample.scale**2 * (1 - 6 * sample.null_p * (1 - sample.null_p))
    )
    excesses = [np.square(basis).sum(axis=1) ** 2 @ cumulant for basis in bases]

    def approximate(sums: np.ndarray) -> np.ndarray:
        tests = zip(bases, excesses, strict=True)
        return _combined([_chi_squared_tail(sums @ basis, excess) for basis, excess in tests])

    pvalue = approximate(np.bincount(cells, sample.residual)).item()
    if all(abs(e) < _NEARLY_NORMAL * b.shape[1] for b, e in zip(bases, excesses, strict=True)):
        return pvalue
    # With few rows or events, the approximate p-value is ranked among those of simulated outcomes
    # (a Monte Carlo test), and is used itself only if it is below them all. Equal counts are a tie.
    simulated = approximate(-simulate_gaps(sample, cells, n_draws, random_state))
    as_extreme = np.count_nonzero(simulated <= pvalue * (1 + 1e-9))
    return (int(as_extreme) + 1) / (n_draws + 1) if as_extreme else min(pvalue, 1 / (n_draws + 1))


def count_impossible(sample: Sample) -> int:
    """How many outcomes were given a probability of exactly 0."""
    return int(sample.count[sample.p == ~sample.y].sum())


def _cells(sample: Sample) -> np.ndarray:
    p, total = sample.p, sample.count.sum()
    if total == len(p):
        quantiles = np.sort(p)[(_QUANTILES * total).astype(int)]
    else:
        order = np.argsort(p)
        before = sample.count[order].cumsum()
        quantiles = p[order[before.searchsorted((_QUANTILES * total).astype(int), side="right")]]
    edges = np.union1d(quantiles, 1 / (1 + np.exp(-_LOGIT_EDGES)))
    return renumber(assign_bins(p, edges[(edges >= p.min()) & (edges < p.max())]))


def _directions(sample: Sample, cells: np.ndarray) -> list[np.ndarray]:
    """The functions of each test, as columns with a row per cell."""
    size = np.bincount(cells, sample.count)
    p = (np.bincount(cells, sample.count * sample.p) / size).clip(_SMALLEST, 1 - 1e-15)
    logit, spread = np.log(p / (1 - p)), np.sqrt(p * (1 - p))
    centred = logit - np.average(logit, weights=np.bincount(cells, sample.variance))
    position = (np.cumsum(size * spread) - size * spread / 2) / (size @ spread)
    powers = np.vander(centred, 3, increasing=True)
    return [
        powers[:, :1],  # Too high or too low: the intercept of Cox (1958).
        powers[:, 1:2] if len(p) > 1 else powers[:, :1],  # Over- or underconfident: the slope.
        powers,  # Both, and curvature.
        ((1 - 2 * p) / spread)[:, None],  # Near-certain forecasts that fail.
        np.cos(np.pi * np.outer(position, range(_COSINES + 1))),  # A smooth test (Neyman, 1937).
        np.eye(_STEPS)[(position * _STEPS).astype(int).clip(max=_STEPS - 1)],  # A step function.
    ]


def _orthonormal(functions: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Functions with the same span, whose scores are uncorrelated and have variance 1."""
    deviation = np.sqrt(variance.clip(_SMALLEST))[:, None]
    vectors, sizes, _ = np.linalg.svd(functions * deviation, full_matrices=False)
    return vectors[:, sizes >= 1e-9 * sizes[0]] / deviation


def _chi_squared_tail(scores: np.ndarray, excess: float) -> np.ndarray:
    """The tail of the summed squares, from the gamma distribution with their mean and variance."""
    from scipy.special import gammaincc

    mean = scores.shape[-1]
    scale = max(2 * mean + excess, 1e-9) / mean
    return gammaincc(mean / scale, np.square(scores).sum(axis=-1) / scale)


def _pvalue_in_blocks(sample: Sample, cells: np.ndarray, bases: list[np.ndarray]) -> float:
    """Generalised score tests (Boos, 1992), referred to Hotelling's distribution.

    The cluster-robust variance uses only the observed blocks, so with rare events it is usually
    too small. Each test therefore takes the larger p-value of that and the modelled variance.
    """
    from scipy.special import betainc, chdtrc

    n_blocks, pvalues = sample.n_units, []
    sums, covariances = np.bincount(cells, sample.residual), sample.covariances(cells)
    for basis in (basis for basis in bases if basis.shape[1] < n_blocks):
        score, dof = sums @ basis, basis.shape[1]
        robust, model = (score @ np.linalg.pinv(basis.T @ c @ basis) @ score for c in covariances)
        tail = betainc((n_blocks - dof) / 2, dof / 2, np.clip(1 - robust / n_blocks, 0, 1))
        pvalues.append(max(tail, chdtrc(dof, model)))
    return max(_combined(pvalues or [1]).item(), least_pvalue(n_blocks))


def least_pvalue(n_blocks: int) -> float:
    """The smallest p-value that so many blocks can give: that of a sign test when all agree."""
    return 2.0 ** (1 - n_blocks)


def _combined(pvalues: list) -> np.ndarray:
    """The Cauchy combination (Liu and Xie, 2020), which allows for correlated tests."""
    statistic = np.mean(1 / np.tan(np.pi * np.clip(pvalues, *_PVALUE_RANGE)), axis=0)
    return np.arctan2(1, statistic) / np.pi
