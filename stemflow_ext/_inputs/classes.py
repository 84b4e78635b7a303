"""Forecasts with a column per class, and the column that each outcome belongs to."""

from typing import Any

import numpy as np

from .checks import check_probabilities, refuse_rows

# A row's sum may differ from 1 by this much, as that of four classes rounded to two decimals can.
_SUM_TOLERANCE = 0.021
# Values that were rounded to so many decimals are allowed their rounding error, up to a limit.
_DECIMALS, _LARGEST_ROUNDING_ERROR = range(2, 7), 0.5


def check_class_probabilities(P: Any) -> np.ndarray:
    """A matrix whose rows are probabilities that sum to 1."""
    matrix = np.asarray(P, dtype=float)
    if matrix.size and not (matrix.min() >= 0 and matrix.max() <= 1):
        check_probabilities(
            np.where(matrix.min(axis=1) < 0, matrix.min(axis=1), matrix.max(axis=1))
        )
    sums = matrix @ np.ones(matrix.shape[1])
    miss = np.abs(sums - 1)
    if (wrong := miss > _SUM_TOLERANCE).any():
        wrong &= miss > _rounding_error(matrix)
    if wrong.any():
        raise refuse_rows(sums, wrong, "Each row of p must sum to 1 over the classes")
    return matrix


def _rounding_error(matrix: np.ndarray) -> float:
    """The most that rounding to the values' number of decimals can have moved a row's sum."""
    for decimals in _DECIMALS:
        if np.allclose(matrix, matrix.round(decimals), rtol=1e-7, atol=0):
            return min(matrix.shape[1] * 0.5 * 10.0**-decimals, _LARGEST_ROUNDING_ERROR)
    return 0.0


def column_names(P: Any) -> list[Any]:
    """The names of the columns of any data frame. An array has none."""
    return list(getattr(P, "column_names", getattr(P, "columns", [])))


def class_columns(y: Any, P: Any, matrix: np.ndarray, labels: Any) -> np.ndarray:
    """The column of each outcome: by ``labels``, by column name, in sorted order or by position."""
    import pandas as pd

    values = np.asarray(y)
    if values.ndim != 1 and values.shape[1:] != (1,):
        raise ValueError(f"y must hold one class per row, but has shape {values.shape}.")
    codes, distinct = pd.factorize(values.ravel(), sort=True)
    if codes.min() < 0:
        raise ValueError(f"y has a missing class at position {codes.argmin()}.")
    seen, n_classes = distinct.tolist(), matrix.shape[1]
    if labels is None:
        names = column_names(P)
        # Some data frames can only name their columns with text. 0, 1, 2 are pandas' default.
        for spelling in (seen, list(map(str, seen))):
            if set(spelling) <= set(names) and names != list(range(n_classes)):
                return np.array([names.index(label) for label in spelling])[codes]
        if len(seen) == n_classes:
            return codes
        # With a class absent, the rest may fit numbering from 0, from 1, or around 0 (-1, 0, 1).
        starts = {0} if distinct.dtype == bool else {0, 1, -((n_classes - 1) // 2)}
        if [first for first in starts if set(seen) <= set(range(first, first + n_classes))] == [0]:
            return distinct.astype(np.intp)[codes]
        raise ValueError(
            f"y has {len(seen):,} classes and p has {n_classes:,} columns. Say which class each "
            "column is for, as in labels=model.classes_."
        )
    column = {label: place for place, label in enumerate(np.asarray(labels).tolist())}
    if len(column) != n_classes or len(labels) != n_classes:
        raise ValueError(f"labels must name each of the {n_classes:,} columns of p once.")
    if unknown := [label for label in seen if label not in column]:
        raise ValueError(f"y holds the class {unknown[0]!r}, which labels lacks.")
    return np.array([column[label] for label in seen])[codes]
