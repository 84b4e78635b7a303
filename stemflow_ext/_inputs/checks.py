"""Validation at the library's boundary. The code behind it assumes that its input is valid."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_UNCOVERED_HINT = (
    " A stixel ensemble gives NaN where too few members cover a row. Keep the rows where "
    "~np.isnan(p), or use calibration_scores, which leaves the others out and reports coverage."
)


def as_vector(values: Any, name: str) -> np.ndarray:
    """A one-dimensional numeric array, with NaN where a value is missing."""
    array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        hint = " From predict_proba, pass column [:, 1]." if array.shape[1:] == (2,) else ""
        if name == "p" and array.ndim == 2 and array.shape[1] > 2:
            hint = " For many classes, pass the pair that top_label(y, P) gives."
        raise ValueError(f"{name} must hold one value per row, but has shape {array.shape}.{hint}")
    if array.dtype.kind in "biuf":
        return array
    import pandas as pd

    present = ~pd.isna(array)
    for value in array[present].tolist():
        if array.dtype.kind != "O" or not isinstance(value, Real | np.bool_):
            raise ValueError(f"{name} must hold numbers, but holds {value!r} ({array.dtype}).")
    numbers = np.full(len(array), np.nan)
    numbers[present] = array[present]
    return numbers


def check_aligned(**inputs: Any) -> None:
    """Refuse inputs of unequal length, and pandas inputs whose indexes differ."""
    given = [(name, values) for name, values in inputs.items() if values is not None]
    first, size = given[0][0], len(given[0][1])
    for name, values in given[1:]:
        if len(values) != size:
            raise ValueError(
                f"{first} and {name} differ in length: {size:,} and {len(values):,} rows."
            )
    indexes = [(name, values.index) for name, values in given if hasattr(values, "iloc")]
    for name, index in indexes[1:]:
        if not index.equals(indexes[0][1]):
            raise ValueError(
                f"{indexes[0][0]} and {name} have different indexes, so their rows may not match. "
                "Align them, or pass .to_numpy() to pair them by position."
            )


def refuse_rows(values: np.ndarray, wrong: np.ndarray, rule: str, hint: str = "") -> ValueError:
    """An error that shows the first row to break a rule."""
    position = int(wrong.argmax())
    value = values[position]
    shown = "missing (NaN)" if np.isnan(value) else str(value)
    return ValueError(
        f"{rule}, but position {position} is {shown} "
        f"({np.count_nonzero(wrong):,} of {len(values):,} rows).{hint}"
    )


def check_outcomes(y: np.ndarray) -> np.ndarray:
    """Outcomes as booleans."""
    if y.dtype == bool:
        return y
    events, nonzero = y == 1, y != 0
    if np.count_nonzero(events) != np.count_nonzero(nonzero):
        swapped = bool(y.min() >= 0 and y.max() <= 1)
        hint = " Outcomes come first in scores, (y, p), and second in a calibrator's fit(p, y)."
        rule = "y must hold outcomes that are 0 or 1"
        raise refuse_rows(y, events != nonzero, rule, hint if swapped else "")
    return events


def check_probabilities(p: np.ndarray) -> np.ndarray:
    """Probabilities in double precision."""
    p = p.astype(np.float64, copy=False)
    if p.size and not (p.min() >= 0 and p.max() <= 1):
        hint = " Divide percentages by 100." if p.min() >= 0 and 2 < p.max() <= 100 else ""
        wrong = ~((p >= 0) & (p <= 1))
        if np.isnan(p[wrong]).all():
            raise refuse_rows(p, wrong, "p must hold a forecast for every row", _UNCOVERED_HINT)
        raise refuse_rows(p, wrong, "p must hold probabilities between 0 and 1", hint)
    return p


def check_finite(values: np.ndarray, name: str) -> np.ndarray:
    """Finite numbers in double precision."""
    finite = np.isfinite(values)
    if not finite.all():
        raise refuse_rows(values, ~finite, f"{name} must be finite")
    return values.astype(np.float64, copy=False)


def check_weights(sample_weight: ArrayLike | None) -> np.ndarray | None:
    """Weights that are finite, not negative and not all zero."""
    if sample_weight is None:
        return None
    weight = check_finite(as_vector(sample_weight, "sample_weight"), "sample_weight")
    if (weight < 0).any():
        raise refuse_rows(weight, weight < 0, "sample_weight must not be negative")
    if not weight.any():
        raise ValueError("sample_weight is all zero; at least one weight must be positive.")
    return weight


def check_rows(y: Any, p: Any, sample_weight: ArrayLike | None) -> np.ndarray | None:
    """The weights, once the three inputs are known to have the same rows."""
    weight = check_weights(sample_weight)
    check_aligned(y=y, p=p, sample_weight=sample_weight)
    if not len(y):
        raise ValueError("y and p are empty; at least one row is needed.")
    return weight


def check_pairs(
    y: ArrayLike, p: ArrayLike, sample_weight: ArrayLike | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Numeric vectors whose rows match, whatever their values."""
    return as_vector(y, "y"), as_vector(p, "p"), check_rows(y, p, sample_weight)


def check_forecasts(
    y: ArrayLike, p: ArrayLike, sample_weight: ArrayLike | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Boolean outcomes, probabilities and weights. Rows of zero weight are left out."""
    y, p, weight = check_pairs(y, p, sample_weight)
    y, p = check_outcomes(y), check_probabilities(p)
    if weight is None or weight.all():
        return y, p, weight
    counted = weight > 0
    return y[counted], p[counted], weight[counted]


def label_codes(labels: Any, name: str, sort: bool = True) -> np.ndarray:
    """Number the distinct labels from 0, in sorted order or else in order of appearance."""
    import pandas as pd

    if np.ndim(labels) != 1:
        raise ValueError(f"{name} must hold one label per row, but has shape {np.shape(labels)}.")
    codes = pd.factorize(np.asarray(labels), sort=sort)[0]
    if (codes < 0).any():
        raise ValueError(f"{name} is missing at position {codes.argmin()}. Label every row.")
    return codes


def check_count(value: Any, name: str, minimum: int, maximum: int | None = None) -> int:
    """A whole number within limits. True and False are not numbers here."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}, not {value!r}.")
    if maximum is not None and int(value) > maximum:
        raise ValueError(f"{name} can be at most {maximum:,}, not {value:,}.")
    return int(value)


def check_between(value: Any, name: str, low: float, high: float) -> float:
    """A number strictly between two limits."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low < float(value) < high:
        raise ValueError(f"{name} must be a number above {low} and below {high}, not {value!r}.")
    return float(value)
