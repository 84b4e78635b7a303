"""From a `decision_function` to probabilities that a calibrator can refine.

Scores have no fixed scale: a perceptron's would saturate a sigmoid, and those of a heavily
penalised model would all give one half. So their scale is fitted first.
"""

import numpy as np
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from stemflow_ext._inputs.weights import effective_counts
from stemflow_ext._maps.temperature import TemperatureCalibrator

_LEAST_SLOPE = 0.02  # The beta map's lower bound: the order of the scores is never reversed.


def fit_score_line(scores: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The (slope, intercept) that turn held-out scores into log-odds. The slope is positive."""
    if scores.ndim == 2:
        spread = np.sqrt(np.average(scores.var(axis=1), weights=weights)) or 1.0
        fitted = TemperatureCalibrator(logits=True)
        fitted.fit(scores / spread, y, weights, labels=range(scores.shape[1]))
        return np.array([1 / (spread * fitted.temperature_), 0])
    mean = np.average(scores, weights=weights)
    spread = np.sqrt(np.average((scores - mean) ** 2, weights=weights)) or 1.0
    counts = effective_counts(weights, y)
    # Half a row of each class at the mean keeps the fit finite when a class is absent.
    line = LogisticRegression(C=10, solver="newton-cholesky", tol=1e-8).fit(
        np.r_[(scores - mean) / spread, 0, 0][:, None], np.r_[y, 0, 1], np.r_[counts, 0.5, 0.5]
    )
    slope = max(line.coef_.item(), _LEAST_SLOPE) / spread
    return np.array([slope, line.intercept_.item() - slope * mean])


def as_probabilities(scores: np.ndarray, line: np.ndarray) -> np.ndarray:
    log_odds = line[0] * scores + line[1]
    return softmax(log_odds, axis=1) if scores.ndim == 2 else expit(log_odds)
