"""Temperature scaling: one number for the probabilities, or logits, of any number of classes."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np

from stemflow_ext._maps.base import check_eps, check_ridge
from stemflow_ext._maps.softmax_map import Cases, SoftmaxMap, softmax

# Stands for a logit of minus infinity, which would give NaN when multiplied by 0.
_IMPOSSIBLE = -1e100
_SMALLEST_EPS = 1e-12  # What scikit-learn's temperature scaling adds to probabilities.
_LARGEST_LOG_TEMPERATURE = 10.0  # scikit-learn's bound too.


@dataclass(eq=False, repr=False)
class TemperatureCalibrator(SoftmaxMap):
    """The calibration map ``softmax(logits / T)`` of Guo et al. (2017), with T fitted by log loss.

    It never changes which class is the likeliest, so it cannot correct the rates of the classes;
    `MulticlassCalibrator` can. With ``ridge=0, eps=1e-12`` it gives the same probabilities as
    scikit-learn's ``method="temperature"``.

    Parameters
    ----------
    logits : bool
        Whether P holds logits or other scores, and not probabilities. Minus infinity is allowed.
        Probabilities may miss a sum of 1 by rounding.
    ridge : float
        Adds ``ridge / 2 * log(T)**2`` to the summed loss, which keeps T from collapsing when
        every row happens to be classified correctly.
    eps : "auto" or float
        Added to probabilities before the logarithm. ``"auto"`` follows how often a class that was
        given exactly 0 occurred, which suits rounded probabilities and the votes of a forest.
        Under ``"auto"``, a logit of minus infinity keeps probability 0 unless such a class
        occurred in `fit`.
    frequency_weights : bool
        As in `calibration_test`.

    Attributes
    ----------
    temperature_ : float
        T, with log T in [-10, 10]. Above 1, the forecasts were overconfident.
    eps_ : float
        What is added to probabilities.
    n_classes_ : int
        The number of columns.
    columns_ : list
        The names of the columns, if P was a data frame.

    Examples
    --------
    A forecaster who says 90% for the first class, and is right half of the time:

    >>> P, y = [[0.9, 0.05, 0.05]] * 400, [0, 0, 1, 2] * 100
    >>> TemperatureCalibrator().fit(P, y).predict(P[:1]).round(2)
    array([[0.5 , 0.25, 0.25]])
    """

    logits: bool = False
    _: KW_ONLY
    ridge: float = 1.0
    eps: float | Literal["auto"] = "auto"
    frequency_weights: bool = False

    def _fit(self, cases: Cases) -> None:
        ridge = check_ridge(self.ridge)
        self.eps_ = choose_eps(cases, self.logits) if self.eps == "auto" else check_eps(self.eps)
        self.temperature_, _ = fit_temperature(cases, self.logits, self.eps_, ridge)

    def _calibrated_logits(self, values: np.ndarray) -> np.ndarray:
        return as_logits(values, self.logits, self.eps_) / self.temperature_


def as_logits(values: np.ndarray, are_logits: bool, eps: float) -> np.ndarray:
    """The logits once `eps` is added to each probability, minus each forecast's largest."""
    logits = np.array(values, order="C")
    if are_logits and eps:
        logits = softmax(logits)[0]
    if eps or not are_logits:
        with np.errstate(divide="ignore"):
            np.log(np.add(logits, eps, out=logits), out=logits)
    logits -= logits.max(axis=0)
    return logits if eps else np.maximum(logits, _IMPOSSIBLE, out=logits)


def choose_eps(cases: Cases, are_logits: bool, least: float = _SMALLEST_EPS) -> float:
    """The `eps` under which the classes that were given probability 0 get about their rate.

    The forecasts whose outcome had a positive probability give a temperature that does not depend
    on `eps`. Under it, the expected number of the other outcomes is set to the observed number
    plus one half. The result is at most the smallest positive probability, and at least `least`.
    """
    is_zero = cases.values == (-np.inf if are_logits else 0)
    observed = cases.at_outcomes(is_zero) @ cases.counts
    if are_logits and not observed:
        return 0.0
    if not is_zero.any():
        return least
    possible = cases._replace(counts=cases.counts * ~cases.at_outcomes(is_zero))
    temperature, _ = fit_temperature(possible, are_logits, eps=0, ridge=1)
    logits = as_logits(cases.values, are_logits, 0)
    logits -= softmax(logits)[1]
    normaliser = np.exp(softmax(logits / temperature)[1])
    expected_per_unit = (is_zero.sum(axis=0) / normaliser) @ cases.counts
    log_eps = temperature * np.log((observed + 0.5) / expected_per_unit)
    return max(float(np.exp(min(log_eps, logits[~is_zero].min()))), least)


def fit_temperature(
    cases: Cases, are_logits: bool, eps: float, ridge: float
) -> tuple[float, float]:
    """The best temperature for one `eps`, and its summed log loss.

    It uses Newton's method on 1 / T, in which the loss is convex, within a shrinking bracket.
    """
    cases = cases._replace(values=as_logits(cases.values, are_logits, eps))
    observed, pieces = cases.at_outcomes(cases.values) @ cases.counts, cases.pieces()
    low, high = np.exp([-_LARGEST_LOG_TEMPERATURE, _LARGEST_LOG_TEMPERATURE])
    # Nearly equal logits need a tiny T, and the ridge would hold a search from T = 1 near there.
    inverse, last_step = 1 / np.clip(-cases.values.min(), 2 * low, 1), np.inf
    while high > low * (1 + 1e-9):
        loss = -inverse * observed
        gradient = ridge * np.log(inverse) / inverse - observed
        curvature = ridge / inverse**2
        for logits, _, counts in pieces:
            odds = np.exp(inverse * logits)
            total = odds.sum(axis=0)
            odds *= logits
            mean = odds.sum(axis=0) / total
            loss += np.log(total) @ counts
            gradient += mean @ counts
            curvature += (np.einsum("ij,ij->j", odds, logits) / total - mean**2) @ counts
        step = -gradient / max(curvature, 1e-200)
        if abs(step) < 1e-6 * inverse:
            inverse += step
            break
        low, high = (low, inverse) if gradient > 0 else (inverse, high)
        if not (low < inverse + step < high and abs(step) < last_step):
            # Newton's step left the bracket or stalled: bisect on the log scale, by at most 3x.
            step = np.sqrt(low * high).clip(inverse / 3, inverse * 3) - inverse
        inverse, last_step = inverse + step, 0.9 * abs(step)
    return float(1 / inverse), float(loss)
