"""Proper scoring rules. Each is the mean of a loss per row."""

import numpy as np
from numpy.typing import ArrayLike

from stemflow_ext._inputs.checks import check_between, check_forecasts, check_rows
from stemflow_ext._inputs.classes import check_class_probabilities, class_columns

MACHINE_EPS = float(np.finfo(np.float64).eps)


def squared_errors(y: np.ndarray, p: np.ndarray) -> np.ndarray:
    """Each row's Brier score. With a column per class, y holds the outcomes' columns."""
    if p.ndim == 2:
        gaps = p.copy()
        gaps[np.arange(len(y)), y] -= 1
        return np.einsum("ij,ij->i", gaps, gaps)
    return (p - y) ** 2


def log_losses(y: np.ndarray, p: np.ndarray, eps: float = MACHINE_EPS) -> np.ndarray:
    """Each row's log loss, for boolean outcomes or, with a column per class, their columns."""
    given_to_outcome = p[np.arange(len(y)), y] if p.ndim == 2 else np.abs(p - ~y)
    return -np.log(given_to_outcome.clip(eps, 1 - eps, out=given_to_outcome))


def read_forecasts(
    y: ArrayLike,
    p: ArrayLike,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Checked arguments for a loss. Two columns become the probability of the second."""
    shape = np.shape(p)
    if len(shape) != 2 or shape[1] < 2:
        if labels is not None:
            raise ValueError("labels names the columns of p, so p needs a column per class.")
        return check_forecasts(y, p, sample_weight)
    columns, matrix, weight = read_classes(y, p, sample_weight, labels)
    return (columns == 1, matrix[:, 1], weight) if shape[1] == 2 else (columns, matrix, weight)


def read_classes(
    y: ArrayLike, P: ArrayLike, sample_weight: ArrayLike | None, labels: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Each outcome's column, the checked probabilities and the weights."""
    if len(shape := np.shape(P)) != 2 or shape[1] < 2:
        raise ValueError(f"P must have a column per class, but has shape {shape}.")
    weight, matrix = check_rows(y, P, sample_weight), check_class_probabilities(P)
    return class_columns(y, P, matrix, labels), matrix, weight


def brier_score(
    y: ArrayLike,
    p: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
) -> float:
    """The mean of ``(p - y) ** 2`` (Brier, 1950). 0 is perfect; always saying 0.5 scores 0.25.

    With three or more classes the squares are summed over them, so the worst score is 2. Two
    columns score as the second alone.

    Parameters
    ----------
    y, p : array-like
        Outcomes, each 0 or 1, and the probability that each is 1. Or classes, and a column of
        probabilities per class; each row must sum to 1, up to rounding.
    sample_weight : array-like, optional
        How much each row counts; a weight of 2 equals a repeated row.
    labels : array-like, optional
        The class of each column. By default the columns' names, if they are the classes, or
        else the classes in sorted order. If a class does not occur in y, it is required, unless
        the classes that do occur can only be numbered from 0.

    Examples
    --------
    >>> round(brier_score([1, 0], [0.8, 0.4]), 6)  # (0.04 + 0.16) / 2
    0.1
    >>> round(brier_score([3], [[0.1, 0.2, 0.7]], labels=[1, 2, 3]), 6)  # 0.01 + 0.04 + 0.09
    0.14
    """
    y, p, weight = read_forecasts(y, p, sample_weight, labels)
    return float(np.average(squared_errors(y, p), weights=weight))


def log_loss(
    y: ArrayLike,
    p: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    eps: float = MACHINE_EPS,
) -> float:
    """The mean of minus the natural log of the probability given to what happened.

    Forecasts are clipped to ``[eps, 1 - eps]``, so being certain and wrong costs about 36
    rather than infinity. The other parameters are those of `brier_score`.

    Examples
    --------
    >>> round(log_loss([0, 0], [0.1, 0.2]), 6)  # -(log 0.9 + log 0.8) / 2
    0.164252
    """
    y, p, weight = read_forecasts(y, p, sample_weight, labels)
    losses = log_losses(y, p, check_between(eps, "eps", 0, 0.5))
    return float(np.average(losses, weights=weight))


def top_label(
    y: ArrayLike, P: ArrayLike, *, labels: ArrayLike | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """``(hit, confidence)``: whether the likeliest class occurred, and its probability.

    The pair serves as ``(y, p)`` in every tool for two classes. Of tied classes the first is
    taken. The parameters are those of `brier_score`, with a column per class.

    Examples
    --------
    >>> top_label([0, 2], [[0.6, 0.3, 0.1], [0.2, 0.5, 0.3]])
    (array([1, 0]), array([0.6, 0.5]))
    """
    columns, matrix, _ = read_classes(y, P, None, labels)
    top = matrix.argmax(axis=1)
    return (top == columns).astype(int), matrix[np.arange(len(top)), top]
