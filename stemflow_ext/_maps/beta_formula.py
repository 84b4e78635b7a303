"""The beta map and its solver, as plain functions on arrays that are already checked."""

from itertools import product
from typing import NamedTuple

import numpy as np

from stemflow_ext._inputs.slices import row_slices
from stemflow_ext.metrics._newton import LARGEST_EXPONENT, ROWS_PER_PIECE, LogisticLoss

Clip = tuple[float, float]  # the least distance from 0, and from 1

# The coefficients (a, b, c) of the identity map, and their bounds in the specification.
IDENTITY = np.array([1.0, 1.0, 0.0])
LOWER = np.array([0.02, 0.02, -30.0])
UPPER = np.array([20.0, 20.0, 30.0])

_EYE = np.eye(3)
# On each face of the box of bounds, a coefficient is at its lower bound, free, or at its upper.
_FACES = np.array(list(product((-1, 0, 1), repeat=3)))
_TOLERANCE = 1e-12  # relative to the mean weight


class BetaFit(NamedTuple):
    """The coefficients (a, b, c), the objective there, and the penalty within it."""

    theta: np.ndarray
    objective: float
    penalty: float


def beta_map(p: np.ndarray, theta: np.ndarray, eps: float | Clip = 1e-10) -> np.ndarray:
    """``sigmoid(a log p - b log(1 - p) + c)`` for a vector of forecasts."""
    mapped = np.empty(len(p))
    for rows in row_slices(len(p), ROWS_PER_PIECE):
        log_odds_against = np.minimum(-theta @ beta_features(p[rows], eps), LARGEST_EXPONENT)
        mapped[rows] = 1 / (1 + np.exp(log_odds_against))
    return mapped


def beta_penalty(theta: np.ndarray, ridge: float) -> float:
    """The ridge penalty on the distance from the identity map."""
    shift = theta - IDENTITY
    return float(ridge / 2 * (shift @ shift))


def fit_beta(
    p: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray | None = None,
    ridge: float = 100.0,
    eps: float | Clip = 1e-10,
) -> BetaFit:
    """Minimise summed log loss plus the penalty, by Newton's method within the bounds."""
    weight = np.ones(len(y)) if weight is None else weight
    loss = LogisticLoss(beta_features(p, eps), y, weight, IDENTITY, ridge)
    theta, objective, _ = loss.minimise(IDENTITY, _TOLERANCE * weight.mean(), _bounded_step)
    theta = theta.clip(LOWER, UPPER)
    return BetaFit(theta, float(objective), beta_penalty(theta, ridge))


def beta_features(p: np.ndarray, eps: float | Clip) -> np.ndarray:
    """The rows ``log p``, ``-log(1 - p)`` and 1."""
    features = np.ones((3, len(p)))
    features[0] = p
    features[1] -= features[0]
    low, high = eps if isinstance(eps, tuple) else (eps, eps)
    features[0].clip(low, 1 - high, out=features[0])
    features[1].clip(high, 1 - low, out=features[1])
    np.log(features[:2], out=features[:2])
    features[1] *= -1
    return features


def _bounded_step(theta: np.ndarray, gradient: np.ndarray, hessian: np.ndarray) -> np.ndarray:
    """The step that minimises the local quadratic without leaving the bounds."""
    low, high = LOWER - theta, UPPER - theta
    # Without a ridge, fewer than three distinct forecasts would leave the Hessian singular.
    hessian = hessian + (_TOLERANCE * (hessian.trace() + abs(gradient).sum()) + 1e-300) * _EYE
    step = np.linalg.solve(hessian, -gradient)
    if ((step >= low) & (step <= high)).all():
        return step
    free, scale = _FACES == 0, hessian.trace()
    systems = np.where(free[:, :, None], hessian / scale, _EYE)
    targets = np.where(free, -gradient / scale, np.where(_FACES < 0, low, high))
    steps = np.linalg.solve(systems, targets[:, :, None])[:, :, 0].clip(low, high)
    change = ((steps @ hessian / 2 + gradient) * steps).sum(axis=1)
    return steps[change.argmin()]
