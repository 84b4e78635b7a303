"""The beta map and its solver, as plain functions on arrays that are already checked."""

from itertools import count, product

import numpy as np

IDENTITY = np.array([1.0, 1.0, 0.0])
LOWER = np.array([0.02, 0.02, -30.0])
UPPER = np.array([20.0, 20.0, 30.0])

_EYE = np.eye(3)
# On each face of the box of bounds, a coefficient is at its lower bound, free, or at its upper.
_FACES = np.array(list(product((-1, 0, 1), repeat=3)))
_TOLERANCE = 1e-12
_SHORTEST_STEP = 1e-14


def beta_features(p: np.ndarray, eps: float = 1e-10) -> np.ndarray:
    """``log p``, ``-log(1 - p)`` and 1, stacked along a new first axis."""
    features = np.ones((3, *p.shape))
    features[0] = p
    features[1] -= features[0]
    logs = features[:2]
    np.log(logs.clip(eps, 1 - eps, out=logs), out=logs)
    features[1] *= -1
    return features


def beta_map(p: np.ndarray, theta: np.ndarray, eps: float = 1e-10) -> np.ndarray:
    """``sigmoid(a log p - b log(1 - p) + c)``, with (a, b, c) along theta's last axis."""
    log_p, minus_log_q, _ = beta_features(p, eps)
    z = theta[..., 0] * log_p + theta[..., 1] * minus_log_q + theta[..., 2]
    return 1 / (1 + np.exp(np.minimum(-z, 700)))


def beta_penalty(theta: np.ndarray, ridge: float) -> float:
    """The pull towards the identity map."""
    shift = theta - IDENTITY
    return float(ridge / 2 * (shift @ shift))


def fit_beta(
    p: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray | None = None,
    ridge: float = 100.0,
    eps: float = 1e-10,
) -> np.ndarray:
    """The (a, b, c) within the bounds that minimise summed log loss plus the penalty."""
    return solve_beta(beta_features(p, eps), y, weight, ridge)


def solve_beta(
    features: np.ndarray, y: np.ndarray, weight: np.ndarray | None, ridge: float
) -> np.ndarray:
    """`fit_beta` on the output of `beta_features`."""
    return minimise_beta(features, y, weight, ridge)[0]


def minimise_beta(
    features: np.ndarray, y: np.ndarray, weight: np.ndarray | None, ridge: float
) -> tuple[np.ndarray, float]:
    """The best coefficients and the objective there, by Newton's method within the bounds.

    The objective is convex and each step lowers it, so the search ends at the minimum.
    """
    signed = features * (2.0 * y - 1)
    weight = np.ones(len(y)) if weight is None else weight
    negligible = _TOLERANCE * weight.mean()

    def evaluate(theta: np.ndarray) -> tuple[float, np.ndarray]:
        margin = theta @ signed
        losses = np.log1p(np.exp(-np.abs(margin)))
        losses -= np.minimum(margin, 0, out=margin)
        return float(losses @ weight) + beta_penalty(theta, ridge), losses

    theta = IDENTITY.copy()
    objective, losses = evaluate(theta)
    while True:
        hit = np.exp(-losses)  # the probability that the map gives to what happened
        miss = (1 - hit) * weight
        gradient = ridge * (theta - IDENTITY) - signed @ miss
        hessian = (signed * (hit * miss)) @ signed.T
        # Without a ridge, fewer than three distinct forecasts would leave it singular.
        hessian += (ridge + _TOLERANCE * hessian.trace() + negligible) * _EYE
        step = _newton_step(theta, gradient, hessian)
        slope = gradient @ step
        if not -slope > _TOLERANCE * objective + negligible:
            # Too small a gain to measure, but the step still doubles the correct digits.
            return (theta + step).clip(LOWER, UPPER), objective
        for halvings in count():
            length = 0.5**halvings
            if length < _SHORTEST_STEP:
                return theta.clip(LOWER, UPPER), objective
            lowered, losses = evaluate(theta + length * step)
            if lowered < objective + 1e-4 * length * slope:
                break
        theta, objective = theta + length * step, lowered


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
