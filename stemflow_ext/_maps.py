"""Maps from raw predictions to calibrated ones: ``fit(p, y)``, then ``predict(p)``."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.isotonic import IsotonicRegression
from sklearn.utils.validation import check_is_fitted

from stemflow_ext._beta import beta_map, beta_penalty, fit_beta
from stemflow_ext.metrics._checks import (
    as_vector,
    check_between,
    check_finite,
    check_forecasts,
    check_pairs,
    check_probabilities,
)


class BetaCalibrator(BaseEstimator):
    """The increasing map ``sigmoid(a log p - b log(1 - p) + c)`` of Kull et al. (2017).

    It minimises summed, weighted log loss plus ``ridge / 2 * ((a-1)**2 + (b-1)**2 + c**2)``,
    with a and b in [0.02, 20] and c in [-30, 30].

    Parameters
    ----------
    ridge : the pull towards the identity map, (a, b, c) = (1, 1, 0). It fades as the rows, or
        their weights, grow.
    eps : forecasts are clipped to ``[eps, 1 - eps]``, so 0 and 1 are allowed.

    Attributes
    ----------
    theta_ : the array (a, b, c).
    n_samples_ : the number of rows given.
    penalty_, objective_ : the ridge term and the whole objective at ``theta_``.

    Examples
    --------
    Forecasts of 0.1 and 0.9 that came true a quarter and three quarters of the time:

    >>> p, y = [0.1] * 4 + [0.9] * 4, [0, 0, 0, 1, 0, 1, 1, 1]
    >>> BetaCalibrator(ridge=0).fit(p, y).predict([0.1, 0.9]).round(3)
    array([0.25, 0.75])

    Eight rows are little evidence, so the default ridge hardly moves them:

    >>> BetaCalibrator().fit(p, y).predict([0.1, 0.9]).round(3)
    array([0.103, 0.897])
    """

    def __init__(self, ridge: float = 100.0, eps: float = 1e-10) -> None:
        self.ridge = ridge
        self.eps = eps

    def fit(self, p: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the map from held-out forecasts and their 0/1 outcomes."""
        ridge, eps = _check_ridge(self.ridge), check_between(self.eps, "eps", 0, 0.5)
        outcomes, forecasts, weight = check_forecasts(y, p, sample_weight)
        self.theta_, self.objective_ = fit_beta(forecasts, outcomes, weight, ridge, eps)
        self.penalty_ = beta_penalty(self.theta_, ridge)
        self.n_samples_ = np.shape(p)[0]
        return self

    def predict(self, p: ArrayLike) -> np.ndarray:
        """Calibrated probabilities."""
        _check_fitted(self)
        return beta_map(check_probabilities(as_vector(p, "p")), self.theta_, self.eps)


class AffineCalibrator(BaseEstimator):
    """The map ``slope * p + intercept`` for a regressor's point predictions.

    It minimises summed, weighted squared error plus ``ridge * ((slope-1)**2 + intercept**2)``.
    The slope is never negative, so the order is never reversed. If no training target is
    negative, as with counts, no prediction is either.

    Attributes
    ----------
    theta_ : the array (slope, intercept).
    non_negative_ : whether predictions are floored at 0.
    n_samples_ : the number of rows given.

    Examples
    --------
    >>> AffineCalibrator().fit([1, 2, 3], [1, 3, 5]).predict([0, 4])  # 2p - 1, floored
    array([0., 7.])
    """

    def __init__(self, ridge: float = 0.0) -> None:
        self.ridge = ridge

    def fit(self, p: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the map from held-out predictions and their targets."""
        ridge = _check_ridge(self.ridge)
        y, p, weight = check_pairs(y, p, sample_weight)
        y, p = check_finite(y, "y"), check_finite(p, "p")
        weight = np.ones(len(y)) if weight is None else weight
        total = weight.sum()
        # Measured from one of their own, equal predictions have a spread of exactly zero.
        anchor = p[weight.argmax()]
        p_mean, y_mean = anchor + weight @ (p - anchor) / total, weight @ y / total
        spread = weight * (p - p_mean)
        # For any slope the best intercept is known, which leaves a parabola in the slope.
        shrink = total / (total + ridge)
        curvature = spread @ (p - p_mean) + ridge * (1 + shrink * p_mean**2)
        pull = spread @ (y - y_mean) + ridge * (1 + shrink * p_mean * y_mean)
        slope = max(pull / curvature, 0.0) if curvature else 1.0
        self.theta_ = np.array([slope, shrink * (y_mean - slope * p_mean)])
        self.non_negative_ = bool((y[weight > 0] >= 0).all())
        self.n_samples_ = len(y)
        return self

    def predict(self, p: ArrayLike) -> np.ndarray:
        """Calibrated point predictions."""
        _check_fitted(self)
        mapped = self.theta_[0] * check_finite(as_vector(p, "p"), "p") + self.theta_[1]
        return np.maximum(mapped, 0) if self.non_negative_ else mapped


def fit_map(
    calibrator: Any, p: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None
) -> Any:
    """A fitted copy of any map. It is given weights only if there are some."""
    fitted = clone(calibrator, safe=False)
    if isinstance(fitted, IsotonicRegression):
        # Its default answer outside the training range is NaN.
        fitted.set_params(out_of_bounds="clip")
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    fitted.fit(np.asarray(p, dtype=np.float64), y, **weights)
    return fitted


def apply_map(fitted: Any, p: np.ndarray) -> np.ndarray:
    """A fitted map's values for predictions of any shape."""
    mapped = fitted.predict(np.asarray(p, dtype=np.float64).ravel())
    return np.asarray(mapped, dtype=np.float64).reshape(np.shape(p))


def _check_ridge(ridge: Any) -> float:
    if isinstance(ridge, bool) or not isinstance(ridge, Real) or not 0 <= float(ridge) < np.inf:
        raise ValueError(f"ridge must be a finite number of at least 0, not {ridge!r}.")
    return float(ridge)


def _check_fitted(calibrator: BaseEstimator) -> None:
    # scikit-learn's check costs more than mapping a stixel, so it is called only to fail.
    if not hasattr(calibrator, "theta_"):
        check_is_fitted(calibrator)
