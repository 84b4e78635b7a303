"""Fitting and applying any calibrator, including those of other libraries."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.isotonic import IsotonicRegression

from stemflow_ext._maps.softmax_map import SoftmaxMap


def fit_map(
    calibrator: Any, p: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None
) -> Any:
    """A fitted copy of any map. It is given weights only if there are some."""
    fitted = clone(calibrator, safe=False)
    if isinstance(fitted, IsotonicRegression):
        # Its default prediction outside the training range is NaN.
        fitted.set_params(out_of_bounds="clip")
    options: dict[str, Any] = {} if sample_weight is None else {"sample_weight": sample_weight}
    if isinstance(fitted, SoftmaxMap):
        fitted.logits = False  # It is given probabilities, whose logarithms are the logits.
        options["labels"] = range(2 if np.ndim(p) == 1 else np.shape(p)[1])
    fitted.fit(np.asarray(p, dtype=np.float64), y, **options)
    return fitted


def apply_map(fitted: Any, p: np.ndarray) -> np.ndarray:
    """A fitted map's values for predictions of any shape."""
    mapped = fitted.predict(np.asarray(p, dtype=np.float64).ravel())
    return np.asarray(mapped, dtype=np.float64).reshape(np.shape(p))
