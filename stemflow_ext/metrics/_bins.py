"""The reliability table, and the calibration errors that summarise it."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from stemflow_ext._inputs.checks import check_between, check_forecasts
from stemflow_ext._inputs.slices import row_slices

from ._edges import ROWS_IN_CACHE, assign_bins, bin_edges
from ._scores import read_classes

if TYPE_CHECKING:
    import pandas as pd

RATE_FLOOR = 1e-6


def ece_terms(gaps: np.ndarray, total: float | np.ndarray) -> np.ndarray:
    """Each bin's term in the ECE, from its summed ``p - y`` and the weight of all bins."""
    return np.abs(gaps) / total


def relative_ece_terms(
    predicted: np.ndarray, observed: np.ndarray, fraction: np.ndarray, floor: float = RATE_FLOOR
) -> np.ndarray:
    """Each bin's term in the log of the relative ECE."""
    return fraction * np.abs(np.log(np.maximum(predicted, floor) / np.maximum(observed, floor)))


def _bin_columns(
    y: ArrayLike, p: ArrayLike, n_bins: int, strategy: str, sample_weight: ArrayLike | None
) -> dict[str, np.ndarray]:
    """The columns of the reliability table. A data frame would cost more than computing them."""
    y, p, weight = check_forecasts(y, p, sample_weight)
    bins = assign_bins(p, bin_edges(p, n_bins, strategy, weight))
    totals = np.bincount(bins, weight)
    filled = np.flatnonzero(totals)
    counts = totals if weight is None else np.bincount(bins)
    columns: dict[str, np.ndarray] = {"bin": filled, "count": counts[filled]}
    for name, values in (("mean_predicted", p), ("observed_rate", y)):
        sums = np.bincount(bins, values if weight is None else values * weight)
        columns[name] = sums[filled] / totals[filled]
    return columns if weight is None else columns | {"weight": totals[filled]}


def bin_rates(table: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A reliability table's predicted and observed rates, and each bin's fraction of the weight."""
    sizes = np.asarray(table.get("weight", table["count"]))
    predicted, observed = np.asarray(table["mean_predicted"]), np.asarray(table["observed_rate"])
    return predicted, observed, sizes / sizes.sum()


def reliability_table(
    y: ArrayLike,
    p: ArrayLike,
    n_bins: int = 10,
    *,
    strategy: str = "uniform",
    sample_weight: ArrayLike | None = None,
) -> "pd.DataFrame":
    """Compare the mean forecast with the observed rate of ones, in each non-empty bin.

    Parameters
    ----------
    y, p : array-like
        Outcomes, each 0 or 1, and the probability that each is 1.
    strategy : {"uniform", "quantile", "log", "auto"}
        Uniform bin k of ``n_bins`` holds ``k/n < p <= (k+1)/n``, and 0 is in the first.
        Quantile bins hold equal numbers of rows, but never separate equal forecasts.
        Log bins are equally wide on a log scale from 1e-6 to 1, for rare events.
        "auto" takes quantile bins if 95% of the forecasts are at most 0.25, and else uniform bins.
    sample_weight : array-like, optional
        How much each row counts. Adds a ``weight`` column with each bin's total.

    Examples
    --------
    >>> reliability_table([0, 1, 1, 1], [0.1, 0.5, 0.8, 1.0], n_bins=2)
       bin  count  mean_predicted  observed_rate
    0    0      2             0.3            0.5
    1    1      2             0.9            1.0
    """
    import pandas as pd

    return pd.DataFrame(_bin_columns(y, p, n_bins, strategy, sample_weight), copy=False)


def expected_calibration_error(
    y: ArrayLike,
    p: ArrayLike,
    n_bins: int = 10,
    *,
    strategy: str = "uniform",
    sample_weight: ArrayLike | None = None,
) -> float:
    """The sum of ``n_k / n * |observed - predicted|`` over the bins of the reliability table.

    Sampling variation keeps it above 0; `calibration_test` says by how much.
    The parameters are those of `reliability_table`.

    Examples
    --------
    >>> round(expected_calibration_error([0, 1, 1, 1], [0.1, 0.5, 0.8, 1.0], n_bins=2), 6)
    0.15
    """
    y, p, weight = check_forecasts(y, p, sample_weight)
    edges = bin_edges(p, n_bins, strategy, weight)
    gaps, step = np.zeros(len(edges) + 1), max(ROWS_IN_CACHE, len(edges))
    # In pieces that stay in the processor's cache, which is twice as fast on long inputs.
    for rows in row_slices(len(p), step):
        errors = p[rows] - y[rows] if weight is None else (p[rows] - y[rows]) * weight[rows]
        gaps += np.bincount(assign_bins(p[rows], edges), errors, len(gaps))
    return float(ece_terms(gaps, len(p) if weight is None else weight.sum()).sum())


def classwise_calibration_error(
    y: ArrayLike,
    P: ArrayLike,
    n_bins: int = 10,
    *,
    strategy: str = "uniform",
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
) -> float:
    """The class-wise ECE (Kull and others, 2019): each class's own ECE, averaged over classes.

    It measures errors in every column of P, whereas the ECE of `top_label` uses only the largest
    probability. The parameters are those of `reliability_table` and `brier_score`.

    Examples
    --------
    >>> round(classwise_calibration_error([0, 1, 2, 2], [[0.25, 0.45, 0.3]] * 4), 4)  # 0.4 / 3
    0.1333
    """
    columns, matrix, weight = read_classes(y, P, sample_weight, labels)
    errors = [
        expected_calibration_error(columns == k, p, n_bins, strategy=strategy, sample_weight=weight)
        for k, p in enumerate(np.ascontiguousarray(matrix.T))
    ]
    return float(np.mean(errors))


def relative_calibration_error(
    y: ArrayLike,
    p: ArrayLike,
    n_bins: int = 10,
    *,
    strategy: str = "uniform",
    sample_weight: ArrayLike | None = None,
    floor: float = RATE_FLOOR,
) -> float:
    """The typical factor between forecast and outcome, where 1 is ideal.

    It is ``exp(sum(n_k / n * |log(predicted / observed)|))``, with both rates raised to at
    least ``floor``. A bin without events is scored at the floor, so compare the floors
    1e-6 and 1e-8: if the results differ much, there are too few events to rely on either.

    Examples
    --------
    >>> round(relative_calibration_error([1, 0, 0, 0], [0.5] * 4), 6)  # 0.5 against 0.25
    2.0
    """
    rates = bin_rates(_bin_columns(y, p, n_bins, strategy, sample_weight))
    terms = relative_ece_terms(*rates, check_between(floor, "floor", 0, 1))
    return float(np.exp(terms.sum()))
