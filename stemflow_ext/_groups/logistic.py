"""The calibration intercept and slope (Cox, 1958), and their confidence intervals."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit, ndtri, stdtrit

from stemflow_ext.metrics._newton import LogisticLoss
from stemflow_ext.metrics._sample import Sample


@dataclass(frozen=True)
class Estimate:
    """An estimate and its confidence interval. All are NaN if the rows do not determine it."""

    estimate: float = np.nan
    low: float = np.nan
    high: float = np.nan


def logistic_calibration(sample: Sample, confidence: float) -> tuple[Estimate, Estimate, Estimate]:
    """The intercept at a slope of 1, the slope, and observed over expected events.

    Forecasts of exactly 0 or 1 have no logit, so they are left out of both regressions.
    """
    weight, expected = sample.weight, sample.weight @ sample.p
    ratio = float(weight @ sample.y / expected) if expected else np.nan
    uncertain = (sample.p > 0) & (sample.p < 1)
    if sample.y[uncertain].all() or not sample.y[uncertain].any():
        return Estimate(), Estimate(), Estimate(ratio)
    rows = sample if uncertain.all() else sample.take(uncertain)
    x, events = logit(rows.p), rows.weight @ rows.y
    base = np.log(events / (rows.weight @ ~rows.y))

    def surplus(shift: float) -> float:
        return rows.weight @ expit(x + shift) - events

    shift = brentq(surplus, base - x.max() - 1, base - x.min() + 1, xtol=1e-10)
    intercept = _wald(rows, np.ones((1, len(x))), expit(x + shift), shift, confidence)
    # The ratio's limits are the numbers of events that the intercept's limits imply.
    low, high = (float(ratio + surplus(end) / expected) for end in (intercept.low, intercept.high))
    return intercept, _slope(rows, x, base, confidence), Estimate(ratio, low, high)


def _slope(rows: Sample, x: np.ndarray, base: float, confidence: float) -> Estimate:
    ones, zeros = x[rows.y], x[~rows.y]
    if ones.min() >= zeros.max() or zeros.min() >= ones.max():
        return Estimate()  # The forecasts are constant, or they separate the outcomes.
    design, start = np.stack([np.ones(len(x)), x - x.mean()]), np.array([base, 0.0])
    loss = LogisticLoss(design, rows.y, rows.weight, centre=0, ridge=0)
    theta, _, _ = loss.minimise(start, tolerance=0)
    return _wald(rows, design, expit(theta @ design), theta[1], confidence)


def _wald(
    rows: Sample, design: np.ndarray, fitted: np.ndarray, estimate: float, confidence: float
) -> Estimate:
    """The interval for the last coefficient. Blocks and weights get a sandwich variance."""
    inverse = np.linalg.pinv(design * (rows.weight * fitted * (1 - fitted)) @ design.T)[-1]
    variance, critical = inverse[-1], ndtri((1 + confidence) / 2)
    influence = inverse @ design * rows.weight * (rows.y - fitted)
    if rows.blocks is not None:
        if (n_blocks := rows.n_units) <= len(design):
            return Estimate(float(estimate))
        variance = np.square(np.bincount(rows.blocks, influence)).sum() * n_blocks / (n_blocks - 1)
        critical = stdtrit(n_blocks - 1, (1 + confidence) / 2)
    elif not np.array_equal(rows.weight, rows.count):
        variance = influence @ influence
    margin = critical * variance**0.5
    return Estimate(float(estimate), float(estimate - margin), float(estimate + margin))
