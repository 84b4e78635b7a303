"""The beta map and its solver, as plain functions on arrays that are already checked."""

from itertools import product
from typing import NamedTuple

import numpy as np

Clip = tuple[float, float]  # the least distance from 0, and from 1

# The coefficients (a, b, c) of the identity map, and their bounds in the specification.
IDENTITY = np.array([1.0, 1.0, 0.0])
LOWER = np.array([0.02, 0.02, -30.0])
UPPER = np.array([20.0, 20.0, 30.0])

_EYE = np.eye(3)
# On each face of the box of bounds, a coefficient is at its lower bound, free, or at its upper.
_FACES = np.array(list(product((-1, 0, 1), repeat=3)))
_TOLERANCE = 1e-12  # relative to the objective
_STEP_LENGTHS = 0.5 ** np.arange(48)
_ROWS_IN_CACHE = 8192
_LARGEST_EXPONENT = 700  # exp overflows at 710


class BetaFit(NamedTuple):
    """The coefficients (a, b, c), the objective there, and the penalty within it."""

    theta: np.ndarray
    objective: float
    penalty: float


def beta_map(p: np.ndarray, theta: np.ndarray, eps: float | Clip = 1e-10) -> np.ndarray:
    """``sigmoid(a log p - b log(1 - p) + c)`` for a vector of forecasts."""
    mapped = np.empty(len(p))
    for rows in _chunks(len(p)):
        odds_against = np.exp(np.minimum(-theta @ beta_features(p[rows], eps), _LARGEST_EXPONENT))
        np.divide(1, odds_against + 1, out=mapped[rows])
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
    """Minimise summed log loss plus the penalty, by Newton's method within the bounds.

    The objective is convex and each step lowers it, so the search ends at the minimum.
    """
    weight = np.ones(len(y)) if weight is None else weight
    negligible = _TOLERANCE * weight.mean()
    chunks = [
        (beta_features(p[rows], eps) * (2.0 * y[rows] - 1), weight[rows])
        for rows in _chunks(len(y))
    ]
    theta = IDENTITY
    objective, gradient, hessian = _evaluate(theta, chunks, ridge)
    while True:
        # Without a ridge, fewer than three distinct forecasts would leave it singular.
        hessian += (_TOLERANCE * hessian.trace() + negligible) * _EYE
        step = _newton_step(theta, gradient, hessian)
        slope = gradient @ step
        if not -slope > _TOLERANCE * objective + negligible:
            # The gain is too small to measure, but one more Newton step improves the precision.
            theta = theta + step
            break
        for length in _STEP_LENGTHS:
            lowered, gradient, hessian = _evaluate(theta + length * step, chunks, ridge)
            if lowered < objective + 1e-4 * length * slope:
                break
        else:
            break
        theta, objective = theta + length * step, lowered
    theta = theta.clip(LOWER, UPPER)
    return BetaFit(theta, objective, beta_penalty(theta, ridge))


def _chunks(n_rows: int) -> list[slice]:
    return [slice(start, start + _ROWS_IN_CACHE) for start in range(0, n_rows, _ROWS_IN_CACHE)]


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


def _evaluate(
    theta: np.ndarray, chunks: list[tuple[np.ndarray, np.ndarray]], ridge: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """The objective and its two derivatives, from features signed by their outcome."""
    objective = beta_penalty(theta, ridge)
    gradient, hessian = ridge * (theta - IDENTITY), ridge * _EYE
    for signed, weight in chunks:
        log_odds_against = -theta @ signed
        capped = np.minimum(log_odds_against, _LARGEST_EXPONENT)
        odds_against = np.exp(capped)
        hit = 1 / (1 + odds_against)  # the probability that the map gives to what happened
        miss = odds_against * hit * weight
        objective += float((log_odds_against - capped - np.log(hit)) @ weight)
        gradient -= signed @ miss
        # Three matrix-vector products are quicker than one matrix product this narrow.
        hessian += [signed @ row for row in signed * (hit * miss)]
    return objective, gradient, hessian


def _newton_step(theta: np.ndarray, gradient: np.ndarray, hessian: np.ndarray) -> np.ndarray:
    """The step that minimises the local quadratic without leaving the bounds."""
    low, high = LOWER - theta, UPPER - theta
    step = np.linalg.solve(hessian, -gradient)
    if ((step >= low) & (step <= high)).all():
        return step
    free, scale = _FACES == 0, hessian.trace()
    systems = np.where(free[:, :, None], hessian / scale, _EYE)
    targets = np.where(free, -gradient / scale, np.where(_FACES < 0, low, high))
    steps = np.linalg.solve(systems, targets[:, :, None])[:, :, 0].clip(low, high)
    change = ((steps @ hessian / 2 + gradient) * steps).sum(axis=1)
    return steps[change.argmin()]
