"""y and whatever else has a value per row of X: reading it, and checking that the rows match."""

import os
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from stemflow_ext._inputs.checks import check_weights

from .tables import InputTable, open_table


class Outcomes(NamedTuple):
    """y, with its rows' weights and groups if they were given."""

    y: np.ndarray
    weights: np.ndarray | None
    groups: np.ndarray | None

    def take(self, rows: np.ndarray) -> "Outcomes":
        weights, groups = (None if v is None else v[rows] for v in (self.weights, self.groups))
        return Outcomes(self.y[rows], weights, groups)

    def counted(self) -> np.ndarray:
        """The positions of the rows whose weight is not 0."""
        return np.arange(len(self.y)) if self.weights is None else np.flatnonzero(self.weights)

    def mean(self) -> float:
        return float(np.average(self.y, weights=self.weights))


def read_outcomes(table: InputTable, max_mem: str, y: Any, weights: Any, groups: Any) -> Outcomes:
    if weights is not None:
        weights = check_weights(read_target(weights, table, max_mem, "sample_weight"))
    if groups is not None:
        groups = read_target(groups, table, max_mem, "groups")
    return Outcomes(read_target(y, table, max_mem), weights, groups)


def read_target(y: Any, table: InputTable, max_mem: str, name: str = "y") -> np.ndarray:
    """y as a flat array without missing values, in the order of the table's rows."""
    index = y.index if isinstance(y, pd.Series | pd.DataFrame) else None
    if isinstance(y, str | os.PathLike):
        with open_table(y, max_mem) as file:
            if not file.columns:
                raise ValueError(f"{y} has no column to use as {name}.")
            if name == "y" and file.columns[0] in table.columns:
                raise ValueError(
                    f"y is the first column of {y}, {file.columns[0]!r}, but X has that column "
                    "too. Keep the outcome out of X, and first in y."
                )
            y, index = file.column(file.columns[0]), file.index()
    values = np.asarray(y)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"{name} must be one column, but has the shape {values.shape}.")
    if len(values) != len(table):
        raise ValueError(f"X has {len(table):,} rows but {name} has {len(values):,}.")
    if index is not None:
        _check_order(index, table.index(), name)
    if (missing := pd.isna(values)).any():
        raise ValueError(
            f"{name} is missing in {missing.sum():,} rows, first at position {missing.argmax()}. "
            "Drop those rows."
        )
    return pd.Series(values).infer_objects().to_numpy() if values.dtype == object else values


def _check_order(index: pd.Index, index_of_X: pd.Index | None, name: str) -> None:
    if index_of_X is not None and not index.equals(index_of_X):
        raise ValueError(
            f"X and {name} are misaligned: their indexes differ. Pass {name}.loc[X.index] to "
            f"match them by label, or {name}.to_numpy() to match them by position."
        )
    if index_of_X is None and not index.is_monotonic_increasing:
        raise ValueError(
            f"X and {name} may be misaligned: the index of {name} is out of order, and X has none "
            f"to check it against. Pass {name}.to_numpy() if the rows match by position, or else "
            f"put {name} in X's order."
        )


def as_numbers(y: np.ndarray) -> np.ndarray:
    if y.dtype.kind not in "biuf" or not np.isfinite(y).all():
        raise ValueError("y must hold finite numbers, unless the model is a classifier.")
    return y.astype(float)


def as_events(y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    if (unknown := (y != classes[0]) & (y != classes[1])).any():
        raise ValueError(f"y holds {y[unknown].tolist()[0]!r}, not one of {classes.tolist()}.")
    return (y == classes[1]).astype(int)
