"""The test of calibration, and the reliability table's sampling variation."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from stemflow_ext._inputs.checks import check_between, check_count

from ._bins import ece_terms, reliability_table
from ._edges import assign_bins, bin_edges, choose_strategy
from ._sample import Sample, read_sample
from ._score_test import calibration_pvalue
from ._simulation import simulate_gaps

if TYPE_CHECKING:
    import pandas as pd

N_DRAWS = 2000  # A simulated p-value of 0.05 then has a standard error of 0.005.
# These bound the time and memory of a simulation.
MAX_SIMULATED_BINS, MAX_DRAWS, MAX_DRAWN_BINS = 1_000, 100_000, 10_000_000


@dataclass(frozen=True)
class CalibrationTest:
    """A test of the null hypothesis that forecasts are calibrated.

    Attributes
    ----------
    pvalue : float
        The p-value of the combined score tests, which does not depend on the bins. It is 0 if an
        outcome was forecast as impossible.
    ece, ece_pvalue : float
        The observed ECE, and how often calibrated forecasts have an ECE at least as large.
    expected, low, high : float
        The mean ECE of calibrated forecasts, and its central range at the chosen confidence.
    strategy : str
        The kind of bins that the ECE used.
    """

    ece: float
    pvalue: float
    expected: float
    low: float
    high: float
    ece_pvalue: float
    strategy: str


def calibration_test(
    y: ArrayLike,
    p: ArrayLike,
    n_bins: int = 10,
    *,
    strategy: str = "auto",
    blocks: Any = None,
    sample_weight: ArrayLike | None = None,
    frequency_weights: bool = False,
    confidence: float = 0.95,
    n_draws: int = N_DRAWS,
    random_state: int | np.random.Generator | None = 0,
) -> CalibrationTest:
    """Test whether forecasts are calibrated, and compare their ECE with that of calibrated ones.

    The p-value combines six score tests by Cauchy's rule (Liu and Xie, 2020): for a shift, a
    slope, curvature, near-certain forecasts that fail, any smooth departure, and a step function.

    Parameters
    ----------
    n_bins, strategy : int, str
        The bins of the ECE, as in `reliability_table`. At most 1,000.
    blocks : int, array-like, "auto" or Dependence, optional
        For correlated rows: a label per row (a site, a month) or a number of consecutive rows,
        making at least 8 blocks that are nearly independent of one another. ``"auto"`` takes the
        rows to be in order of time, and makes blocks if the residuals are autocorrelated.
    sample_weight : array-like, optional
        How much each row matters. Weights that clearly depend on the outcome, at equal forecasts,
        are taken to undo a sampling of one outcome. `calibration_report` says when they were.
    frequency_weights : bool
        Whether each ``sample_weight`` is a number of identical, independent rows. Otherwise only
        the ratios of the weights count.
    n_draws : int
        How many sets of outcomes to simulate: at most 100,000, and ten million over ``n_bins``.
        The least ``ece_pvalue`` is ``1 / (n_draws + 1)``.
    random_state : int, Generator or None
        The seed. The default gives the same answer on every call.

    Examples
    --------
    Six ones in ten forecasts of 0.5 are no evidence of miscalibration, but 600 in 1,000 are:

    >>> y, p = [1] * 6 + [0] * 4, [0.5] * 10
    >>> calibration_test(y, p).pvalue > 0.5
    True
    >>> calibration_test(y * 100, p * 100).pvalue < 0.001
    True
    """
    sample = read_sample(y, p, blocks, sample_weight, frequency_weights)
    ece = ece_test(sample, n_bins, strategy, confidence, n_draws, random_state)
    return replace(ece, pvalue=calibration_pvalue(sample, n_draws, random_state))


def ece_test(
    sample: Sample, n_bins: int, strategy: str, confidence: float, n_draws: int, random_state: Any
) -> CalibrationTest:
    """The test by the ECE alone, whose ``pvalue`` is its ``ece_pvalue``."""
    tails, strategy = _tails(confidence), choose_strategy(strategy, sample.p, sample.unequal_weight)
    gaps, totals, draws = _simulate(sample, n_bins, strategy, n_draws, random_state)
    ece = float(ece_terms(gaps, totals.sum()).sum())
    simulated = ece_terms(draws, totals.sum()).sum(axis=1)
    # A draw that repeats the observed counts is a tie, whatever the rounding.
    as_large = int(np.count_nonzero(simulated >= ece * (1 - 1e-9) - 1e-15))
    low, high = np.quantile(simulated, tails).tolist()
    pvalue = (as_large + 1) / (n_draws + 1)
    return CalibrationTest(ece, pvalue, float(simulated.mean()), low, high, pvalue, strategy)


def consistency_bands(
    y: ArrayLike,
    p: ArrayLike,
    n_bins: int = 10,
    *,
    strategy: str = "auto",
    blocks: Any = None,
    sample_weight: ArrayLike | None = None,
    frequency_weights: bool = False,
    confidence: float = 0.95,
    n_draws: int = N_DRAWS,
    random_state: int | np.random.Generator | None = 0,
) -> "pd.DataFrame":
    """The reliability table, with the range of observed rates that calibrated forecasts have.

    The bands, ``low`` to ``high``, are pointwise: one point in twenty falls outside at the default
    confidence (Bröcker and Smith, 2007). The parameters are those of `calibration_test`.

    Examples
    --------
    >>> consistency_bands([1] * 6 + [0] * 4, [0.5] * 10)
       bin  count  mean_predicted  observed_rate  low  high
    0    4     10             0.5            0.6  0.2   0.8
    """
    tails, sample = _tails(confidence), read_sample(y, p, blocks, sample_weight, frequency_weights)
    _, totals, draws = _simulate(sample, n_bins, strategy, n_draws, random_state)
    table = reliability_table(y, p, n_bins, strategy=strategy, sample_weight=sample_weight)
    rates = (table["mean_predicted"].to_numpy() - draws / totals).clip(0, 1)
    low, high = np.quantile(rates, tails, axis=0)
    return table.assign(low=low, high=high)


def _tails(confidence: float) -> tuple[float, float]:
    outside = 1 - check_between(confidence, "confidence", 0, 1)
    return outside / 2, 1 - outside / 2


def _simulate(
    sample: Sample, n_bins: int, strategy: str, n_draws: int, random_state: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each non-empty bin's summed ``p - y`` and its weight, and simulated sums by draw and bin."""
    n_bins = check_count(n_bins, "n_bins", 1, MAX_SIMULATED_BINS)
    check_count(n_draws, "n_draws", 1, min(MAX_DRAWS, MAX_DRAWN_BINS // n_bins))
    bins = assign_bins(sample.p, bin_edges(sample.p, n_bins, strategy, sample.unequal_weight))
    totals = np.bincount(bins, sample.weight)
    filled, draws = totals > 0, simulate_gaps(sample, bins, n_draws, random_state)
    return -np.bincount(bins, sample.residual)[filled], totals[filled], draws[:, filled]
