"""Logistic regression with a few coefficients, by Newton's method."""

from collections.abc import Callable
from typing import Any

import numpy as np

from stemflow_ext._inputs.slices import row_slices

LARGEST_EXPONENT = 700  # exp overflows at 710
_PRECISION = 1e-12  # The objective's rounding error, relative to its size.
_MOST_STEPS = 200  # Bounds the time. Even outcomes that can be separated need only about 40.
ROWS_PER_PIECE = 8192  # Pieces that stay in the processor's cache are twice as fast.


class LogisticLoss:
    """Summed, weighted log loss plus ``sum(ridge * (theta - centre)**2) / 2``.

    The features have a row per coefficient. To fit under several penalties at once, give `centre`,
    `ridge` and theta a row for each.
    """

    def __init__(
        self, features: np.ndarray, y: np.ndarray, weight: np.ndarray, centre: Any, ridge: Any
    ) -> None:
        self.signed, self.weight = features * (2.0 * y - 1), weight
        self.centre, self.ridge = centre, ridge * np.ones(len(features))

    def evaluate(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The objective, its gradient and its Hessian."""
        gradient = self.ridge * (theta - self.centre)
        objective = (gradient * (theta - self.centre)).sum(axis=-1) / 2
        hessian = self.ridge[..., None] * np.eye(len(self.signed))
        for rows in row_slices(len(self.weight), ROWS_PER_PIECE):
            signed, weight = self.signed[:, rows], self.weight[rows]
            log_odds_against = -theta @ signed
            capped = np.minimum(log_odds_against, LARGEST_EXPONENT)
            odds_against = np.exp(capped)
            hit = 1 / (1 + odds_against)  # the probability that the fit gives to what happened
            miss = odds_against * hit * weight
            objective += (log_odds_against - capped - np.log(hit)) @ weight
            gradient -= miss @ signed.T
            hessian += signed * (hit * miss)[..., None, :] @ signed.T
        return objective, gradient, hessian

    def minimise(
        self, theta: np.ndarray, tolerance: float, bounded_step: Callable | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Theta, the objective and the Hessian, once a step would gain less than `tolerance`.

        ``bounded_step(theta, gradient, hessian)`` takes the place of Newton's own step. The
        objective is convex and each step lowers it, so the search ends at the minimum.
        """
        objective, gradient, hessian = self.evaluate(theta)
        for _ in range(_MOST_STEPS):
            if bounded_step is None:
                # A slightly larger diagonal keeps rounding errors from making it singular.
                damped = hessian * (1 + _PRECISION * np.eye(len(self.signed)))
                step = np.linalg.solve(damped, -gradient[..., None])[..., 0]
            else:
                step = bounded_step(theta, gradient, hessian)
            negligible = tolerance + _PRECISION * objective
            if (-(gradient * step).sum(axis=-1) <= negligible).all():
                # The gain is too small to measure, but one more step improves the precision.
                return theta + step, objective, hessian
            while True:
                lowered, gradient, hessian = self.evaluate(theta + step)
                if not (too_far := lowered > objective + negligible / 10).any():
                    break
                step[too_far] /= 2
            theta, objective = theta + step, lowered
        return theta, objective, hessian
