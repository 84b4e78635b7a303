"""The base class of the calibration maps for any number of classes, which end in a softmax."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from stemflow_ext._inputs.checks import check_rows
from stemflow_ext._inputs.classes import check_class_probabilities, class_columns, column_names
from stemflow_ext._inputs.labels import both_classes
from stemflow_ext._inputs.slices import row_slices
from stemflow_ext._inputs.weights import effective_counts
from stemflow_ext._maps.base import CalibrationMap

_VALUES_IN_CACHE, _FEWEST_FORECASTS_IN_A_PIECE = 32_768, 64


class Cases(NamedTuple):
    """Forecasts, transposed to a row per class, which makes sums over the classes fast."""

    values: np.ndarray
    outcomes: np.ndarray  # the row of the class that occurred
    counts: np.ndarray

    def at_outcomes(self, values: np.ndarray) -> np.ndarray:
        return values[self.outcomes, np.arange(len(self.outcomes))]

    def pieces(self) -> list["Cases"]:
        """The same in pieces that fit in the processor's cache, for sums that are taken often."""
        size = max(_VALUES_IN_CACHE // len(self.values), _FEWEST_FORECASTS_IN_A_PIECE)
        slices = row_slices(len(self.counts), size)
        return [Cases(*(each[..., rows].copy() for each in self)) for rows in slices]


class SoftmaxMap(CalibrationMap):
    """A map from a column per class to a column per class. Subclasses supply the new logits."""

    logits: bool
    frequency_weights: bool

    def fit(
        self,
        P: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        labels: Any = None,
    ) -> Self:
        """Learn the map from held-out forecasts, with a column per class, and their outcomes.

        Classes are matched to columns as in `brier_score`; ``labels=model.classes_`` states the
        match. A vector P is the second of two classes.
        """
        values, weight = self._checked(P), check_rows(y, P, sample_weight)
        outcomes = class_columns(y, P, values, labels)
        counts = effective_counts(weight, outcomes, frequency_weights=self.frequency_weights)
        if not (counted := counts > 0).all():
            values, outcomes, counts = values[counted], outcomes[counted], counts[counted]
        self._fit(Cases(values.T, outcomes, counts))
        self.n_classes_, self.columns_ = values.shape[1], column_names(P)
        return self

    def predict(self, P: ArrayLike) -> np.ndarray:
        """Calibrated probabilities, in the shape of P."""
        check_is_fitted(self, "n_classes_")
        values = self._checked(P)
        if values.shape[1] != self.n_classes_:
            raise ValueError(f"P has {values.shape[1]} columns, but had {self.n_classes_} in fit.")
        mapped = softmax(self._calibrated_logits(values.T))[0].T
        return mapped if np.ndim(P) == 2 else mapped[:, 1]

    def _fit(self, cases: Cases) -> None:
        raise NotImplementedError

    def _calibrated_logits(self, values: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _checked(self, P: ArrayLike) -> np.ndarray:
        values = np.asarray(P, dtype=float)
        if values.ndim == 1 and self.logits:
            values = np.minimum(np.column_stack([-values, values]), 0)
        elif values.ndim == 1:
            values = both_classes(values)
        if values.ndim != 2 or values.shape[1] < 2:
            raise ValueError(f"P needs a column for each class, but has shape {values.shape}.")
        if not np.isfinite(values).all() and not (usable := np.isfinite(values.max(axis=1))).all():
            raise ValueError(f"P is missing or infinite in row {usable.argmin()}.")
        try:
            return values if self.logits else check_class_probabilities(values)
        except ValueError as error:
            raise ValueError(
                f"{error} A calibrator is fitted as fit(P, y), and scores need logits=True."
            ) from None


def softmax(logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities of logits with a row per class, and the logarithm of their normaliser."""
    largest = logits.max(axis=0)
    odds = logits - largest
    total = np.exp(odds, out=odds).sum(axis=0)
    odds /= total
    return odds, largest + np.log(total)
