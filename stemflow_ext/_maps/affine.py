"""The calibration map for a regressor's predictions."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from stemflow_ext._inputs.checks import as_vector, check_finite, check_pairs
from stemflow_ext._maps.base import CalibrationMap, check_ridge


class AffineCalibrator(CalibrationMap):
    """The calibration map ``slope * p + intercept`` for a regressor's point predictions.

    It minimises summed, weighted squared error plus ``ridge * ((slope-1)**2 + intercept**2)``.
    The slope is never negative, so the order is never reversed. If no training target is
    negative, as with counts, no prediction is either.

    Attributes
    ----------
    theta_ : ndarray
        (slope, intercept).
    non_negative_ : bool
        Whether predictions are floored at 0.
    n_samples_ : int
        The number of rows given.

    Examples
    --------
    >>> AffineCalibrator().fit([1, 2, 3], [1, 3, 5]).predict([0, 4])  # 2p - 1, floored
    array([0., 7.])
    """

    def __init__(self, ridge: float = 0.0) -> None:
        self.ridge = ridge

    def fit(self, p: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the map from held-out predictions and their targets."""
        ridge = check_ridge(self.ridge)
        y, p, weight = check_pairs(y, p, sample_weight)
        y, p = check_finite(y, "y"), check_finite(p, "p")
        weight = np.ones(len(y)) if weight is None else weight
        total = weight.sum()
        # Subtracting one prediction first makes the spread of equal predictions exactly zero.
        anchor = p[weight.argmax()]
        p_mean, y_mean = anchor + weight @ (p - anchor) / total, weight @ y / total
        spread = weight * (p - p_mean)
        # For any slope the best intercept is known, which leaves a parabola in the slope.
        shrink = total / (total + ridge)
        curvature = spread @ (p - p_mean) + ridge * (1 + shrink * p_mean**2)
        moment = spread @ (y - y_mean) + ridge * (1 + shrink * p_mean * y_mean)
        slope = max(moment / curvature, 0.0) if curvature else 1.0
        self.theta_ = np.array([slope, shrink * (y_mean - slope * p_mean)])
        self.non_negative_ = bool((y[weight > 0] >= 0).all())
        self.n_samples_ = len(y)
        return self

    def predict(self, p: ArrayLike) -> np.ndarray:
        """Calibrated point predictions."""
        check_is_fitted(self, "theta_")
        mapped = self.theta_[0] * check_finite(as_vector(p, "p"), "p") + self.theta_[1]
        return np.maximum(mapped, 0) if self.non_negative_ else mapped
