"""The Brier score, split without bins."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from stemflow_ext._inputs.checks import check_forecasts

from ._scores import squared_errors


@dataclass(frozen=True)
class BrierDecomposition:
    """``brier = miscalibration - discrimination + uncertainty``.

    Attributes
    ----------
    miscalibration : float
        How much isotonic recalibration lowers the score, in-sample.
    discrimination : float
        By how much the recalibrated forecasts beat the base rate, whose score is ``uncertainty``.
    """

    brier: float
    miscalibration: float
    discrimination: float
    uncertainty: float


def brier_decomposition(
    y: ArrayLike, p: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> BrierDecomposition:
    """Split the Brier score by isotonic regression, so that no choice of bins is needed.

    This is the CORP decomposition of Dimitriadis, Gneiting and Jordan (PNAS, 2021).

    Examples
    --------
    These forecasts rank perfectly but are underconfident, so their whole score is miscalibration:

    >>> parts = brier_decomposition([0, 0, 1, 1], [0.4, 0.4, 0.6, 0.6])
    >>> round(parts.miscalibration, 6), parts.discrimination, parts.uncertainty
    (0.16, 0.25, 0.25)
    """
    from scipy.optimize import isotonic_regression

    y, p, weight = check_forecasts(y, p, sample_weight)
    brier = float(np.average(squared_errors(y, p), weights=weight))
    order = np.argsort(p)
    # Equal forecasts must get one correction, so they are pooled first.
    starts = np.flatnonzero(np.diff(p[order], prepend=-1))
    weight = np.ones(len(p)) if weight is None else weight[order]
    events, totals = np.add.reduceat(y[order] * weight, starts), np.add.reduceat(weight, starts)
    corrected = isotonic_regression(events / totals, weights=totals).x
    rate = events.sum() / totals.sum()
    uncertainty = float(rate * (1 - rate))
    discrimination = float(np.average((corrected - rate) ** 2, weights=totals))
    miscalibration = max(brier + discrimination - uncertainty, 0.0)
    return BrierDecomposition(brier, miscalibration, discrimination, uncertainty)
