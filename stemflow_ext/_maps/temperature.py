"""The map for the probabilities, or logits, of any number of classes."""

from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from stemflow_ext._inputs.checks import check_aligned, check_weights
from stemflow_ext._inputs.classes import check_class_probabilities, class_columns
from stemflow_ext._inputs.labels import both_classes
from stemflow_ext._inputs.weights import effective_counts
from stemflow_ext._maps.beta_auto import choose_clip
from stemflow_ext._maps.settings import check_eps, check_fitted, check_ridge, is_auto
from stemflow_ext._saving import Saveable

_LARGEST_LOG_TEMPERATURE = 10.0
_VALUES_IN_CACHE = 32_768
_TINY = 1e-12


class TemperatureCalibrator(Saveable):
    """The map ``softmax(logits / T)`` of Guo et al. (2017), with the T of least log loss.

    It never changes which class is the likeliest. With the defaults it gives the same
    probabilities as scikit-learn's ``method="temperature"``.

    Parameters
    ----------
    logits : bool
        Whether P holds logits or other scores, and not probabilities.
    ridge : float
        Adds ``ridge / 2 * log(T)**2`` to the summed loss, which keeps T from collapsing when
        every row happens to be classified rightly.
    eps : float or "auto"
        Added to probabilities before the logarithm. ``"auto"`` is about how often a class that
        was given exactly 0 came up, which suits the vote shares of forests and neighbours.
    frequency_weights : bool
        Whether each ``sample_weight`` is a number of identical, independent rows. Otherwise only
        the ratios of the weights count.

    Attributes
    ----------
    temperature_ : float
        T. Above 1, the forecasts were too bold.
    eps_ : float
        What is added to probabilities.
    n_classes_ : int
        The number of columns.

    Examples
    --------
    A forecaster who says 90% for the first class, and is right half of the time:

    >>> P, y = [[0.9, 0.05, 0.05]] * 4, [0, 0, 1, 2]
    >>> TemperatureCalibrator().fit(P, y).predict(P[:1]).round(2)
    array([[0.5 , 0.25, 0.25]])
    """

    frequency_weights = False  # Maps saved in format 2 do not store it.

    def __init__(
        self,
        logits: bool = False,
        *,
        ridge: float = 0.0,
        eps: float | Literal["auto"] = _TINY,
        frequency_weights: bool = False,
    ) -> None:
        self.logits = logits
        self.ridge = ridge
        self.eps = eps
        self.frequency_weights = frequency_weights

    def fit(
        self,
        P: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        labels: Any = None,
    ) -> Self:
        """Learn T from held-out forecasts, with a column per class, and the classes that came up.

        Classes are matched to columns as in `brier_score`: by `labels`, by a frame's column names,
        by position or in sorted order. A vector P is the second of two classes.
        """
        ridge, values = check_ridge(self.ridge), self._checked(P)
        weight = check_weights(sample_weight)
        check_aligned(P=P, y=y, sample_weight=sample_weight)
        if not len(values):
            raise ValueError("P and y are empty; at least one row is needed.")
        column = class_columns(y, P, np.ones_like(values) if self.logits else values, labels)
        counts = effective_counts(weight, column, frequency_weights=self.frequency_weights)
        if not is_auto(self.eps):
            self.eps_ = check_eps(self.eps)
        elif self.logits or values.all():
            self.eps_ = _TINY
        else:
            came_up = np.arange(values.shape[1]) == column[:, None]
            repeated = counts.repeat(values.shape[1])
            self.eps_ = choose_clip(values.ravel(), came_up.ravel(), repeated)[0]
        chunks = [
            (self._centred(values[rows]), column[rows], counts[rows]) for rows in _chunks(values)
        ]
        self.temperature_, self.n_classes_ = _best_temperature(chunks, ridge), values.shape[1]
        return self

    def predict(self, P: ArrayLike) -> np.ndarray:
        """Calibrated probabilities, in the shape of P."""
        check_fitted(self, "temperature_")
        values = self._checked(P)
        if values.shape[1] != self.n_classes_:
            raise ValueError(f"P has {values.shape[1]} columns, but had {self.n_classes_} in fit.")
        mapped = np.empty(values.shape)
        for rows in _chunks(values):
            odds = np.exp(self._centred(values[rows]) / self.temperature_)
            mapped[rows] = (odds / odds.sum(axis=0)).T
        return mapped if np.ndim(P) == 2 else mapped[:, 1]

    def _checked(self, P: ArrayLike) -> np.ndarray:
        values = np.asarray(P, dtype=float)
        if values.ndim == 1:
            values = np.outer(values, [0, 1]) if self.logits else both_classes(values)
        if values.ndim != 2 or values.shape[1] < 2:
            raise ValueError(f"P needs a column for each class, but has shape {values.shape}.")
        if not np.isfinite(values).all():
            row = np.isfinite(values).all(axis=1).argmin()
            raise ValueError(f"P is missing or infinite in row {row}.")
        try:
            return values if self.logits else check_class_probabilities(values)
        except ValueError as error:
            raise ValueError(
                f"{error} A map takes forecasts first, as fit(P, y), and scores need logits=True."
            ) from None

    def _centred(self, values: np.ndarray) -> np.ndarray:
        """Logits with a row per class, less each forecast's largest."""
        logits = np.array(values.T, order="C")
        if not self.logits:
            np.log(np.add(logits, self.eps_, out=logits), out=logits)
        logits -= logits.max(axis=0)
        return logits


def _chunks(values: np.ndarray) -> list[slice]:
    size = max(_VALUES_IN_CACHE // values.shape[1], 64)
    return [slice(start, start + size) for start in range(0, len(values), size)]


def _best_temperature(
    chunks: list[tuple[np.ndarray, np.ndarray, np.ndarray]], ridge: float
) -> float:
    """Newton's method on 1 / T, in which the loss is convex, within a shrinking bracket."""
    observed = sum(logits[column, np.arange(len(column))] @ w for logits, column, w in chunks)
    low, high = np.exp([-_LARGEST_LOG_TEMPERATURE, _LARGEST_LOG_TEMPERATURE])
    sharpness, last_step = 1.0, np.inf
    while high > low * (1 + 1e-9):
        slope = ridge * np.log(sharpness) / sharpness - observed
        curvature = ridge / sharpness**2
        for logits, _, weight in chunks:
            odds = np.exp(sharpness * logits)
            total = odds.sum(axis=0)
            odds *= logits
            mean = odds.sum(axis=0) / total
            slope += mean @ weight
            curvature += (np.einsum("ij,ij->j", odds, logits) / total - mean**2) @ weight
        if slope == 0:
            break
        low, high = (low, sharpness) if slope > 0 else (sharpness, high)
        step = -slope / max(curvature, 1e-200)
        if abs(step) < 1e-6 * sharpness:
            return float(1 / (sharpness + step))
        if not (low < sharpness + step < high and abs(step) < last_step):
            # Newton has left the bracket or stalled: bisect on the log scale, in short strides.
            step = np.sqrt(low * high).clip(sharpness / 3, sharpness * 3) - sharpness
        sharpness, last_step = sharpness + step, 0.9 * abs(step)
    return float(1 / sharpness)
