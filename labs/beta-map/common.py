"""What this lab's checks share."""

import numpy as np
from scipy.special import expit

from stemflow_ext.calibration import beta_map, beta_penalty
from stemflow_ext.metrics import log_loss

Forecasts = tuple[np.ndarray, np.ndarray]

# The coefficients (a, b, c) that change nothing, and the bounds that the lab states.
IDENTITY = np.array([1.0, 1.0, 0.0])
LOWER = np.array([0.02, 0.02, -30.0])
UPPER = np.array([20.0, 20.0, 30.0])


def draw_forecasts(rng: np.random.Generator, n: int, slope: float, shift: float) -> Forecasts:
    """(p, y), where the true log-odds are `slope` times the stated ones, plus `shift`."""
    stated = rng.uniform(-3, 3, n)
    return expit(stated), rng.binomial(1, expit(slope * stated + shift))


def objective(theta: np.ndarray, p: np.ndarray, y: np.ndarray, ridge: float) -> float:
    return len(y) * log_loss(y, beta_map(p, theta)) + beta_penalty(theta, ridge)
