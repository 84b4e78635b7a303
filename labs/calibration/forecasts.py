"""Inputs for the checks of parts 1 to 3.

Each isolates one thing that can go wrong, so that a mistake is named and paid for once.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from grader import Exam, StudentError
from grader.results import contrast

Forecasts = tuple[np.ndarray, np.ndarray]
Binning = Callable[[np.ndarray, np.ndarray, int], pd.DataFrame]
Columns = dict[str, np.ndarray]  # A table that is much quicker to compare than a data frame.
BIN_RULE = "Bin k holds k/n_bins < p <= (k+1)/n_bins, and 0 is in the first."


def call(exam: Exam, y: Sequence[int] | np.ndarray, p: Any, **options: Any) -> Any:
    """Send arrays, as the lab says; code that was written for Series gets those instead."""
    try:
        return exam.call(np.asarray(y), np.asarray(p), **options)
    except StudentError as first:
        try:
            return exam.call(pd.Series(y), pd.Series(p), **options)
        except StudentError:
            raise first from None


def binned(binning: Binning, forecasts: Forecasts, n_bins: int) -> Columns:
    """The judge's own table. A whole class gets the same inputs, so each is computed once."""
    y, p = forecasts
    return _binned(binning, tuple(y.tolist()), tuple(p.tolist()), n_bins)


@lru_cache(maxsize=128)
def _binned(binning: Binning, y: tuple[int, ...], p: tuple[float, ...], n_bins: int) -> Columns:
    table = binning(np.array(y), np.array(p), n_bins)
    return {name: column.to_numpy() for name, column in table.items()}


def draw(
    rng: np.random.Generator, n_bins: int, bins: Sequence[int] = (), extra: Sequence[float] = ()
) -> Forecasts:
    """Forecasts well inside `bins` (default: all), too high in some and too low in others.

    `extra` holds exact values to add. No two bins hold equally many.
    """
    used = np.array(bins or range(n_bins))
    bin_of_row = np.repeat(used, 5 + rng.permutation(len(used)))
    # The smallest forecast is far from its edge, so that edges taken from the data show.
    lowest = np.where(bin_of_row == used[0], 0.75, 0.05)
    p = (bin_of_row + rng.uniform(lowest, 0.95)) / n_bins
    is_mostly_events = np.isin(bin_of_row, used[::2])
    y = rng.random(len(p)) < np.where(is_mostly_events, 0.8, 0.2)
    # The lowest bin is too low and the highest too high, so that signed gaps do cancel.
    y[bin_of_row == used[0]], y[bin_of_row == used[-1]] = True, False
    repeated = np.repeat(extra, rng.integers(2, 5, len(extra)))
    order = rng.permutation(len(p) + len(repeated))
    return np.r_[y, repeated > 0.5].astype(int)[order], np.r_[p, repeated][order]


def shown(
    exam: Exam, read: Callable[..., Any], right: Any, y: Any, p: Any, subject: str, **options: int
) -> str:
    """`contrast` for the outcomes `y` and forecasts `p`, whose result `read` interprets."""
    given = ", ".join([f"y={y}", f"p={p}", *(f"{key}={value}" for key, value in options.items())])
    return contrast(given, right, lambda: read(call(exam, y, p, **options)), subject)
