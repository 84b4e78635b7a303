"""The wrappers' inputs, checked once. What X's values may be is left to the inner estimator."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import column_or_1d
from sklearn_compat.utils.validation import check_array

from stemflow_ext._inputs.checks import check_aligned, check_finite, check_weights
from stemflow_ext._inputs.frames import as_pandas, take_rows


class Rows(NamedTuple):
    """Training rows."""

    X: Any
    y: np.ndarray
    weights: np.ndarray | None
    groups: np.ndarray | None
    options: dict[str, Any]  # for the inner model's fit

    def take(self, rows: np.ndarray) -> "Rows":
        weights, groups = (None if v is None else v[rows] for v in (self.weights, self.groups))
        options = {
            name: _safe_indexing(value, rows) if _is_per_row(value, len(self.y)) else value
            for name, value in self.options.items()
        }
        return Rows(take_rows(self.X, rows), self.y[rows], weights, groups, options)


def _is_per_row(value: Any, n_rows: int) -> bool:
    shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
    return shape[:1] == (n_rows,)


def as_table(X: Any) -> Any:
    """X as a frame, a two-dimensional array or a sparse matrix whose rows can be indexed."""
    X = as_pandas(X)
    if not isinstance(X, pd.DataFrame):
        return check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
    if not X.columns.is_unique:
        raise ValueError(f"X repeats the column {X.columns[X.columns.duplicated()][0]!r}.")
    if X.empty:
        raise ValueError(f"X is empty: it has shape {X.shape}.")
    return X


def training_rows(X: Any, y: Any, sample_weight: Any, groups: Any, classifier: bool) -> Rows:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    has_index, X = isinstance(X, pd.DataFrame), as_table(X)
    target = column_or_1d(np.asarray(y), warn=True)
    if (missing := pd.isna(target)).any():
        raise ValueError(f"y is missing (NaN) in {missing.sum():,} rows. Leave those rows out.")
    if target.dtype == object:
        target = pd.Series(target).infer_objects().to_numpy()
    if not classifier or target.dtype.kind == "f":
        check_finite(target.astype(float), "y")
    weights, labels = check_weights(sample_weight), None if groups is None else np.asarray(groups)
    # Only pandas objects have an index to compare. Other inputs are compared by length.
    check_aligned(
        X=X if has_index else range(X.shape[0]),
        y=y if hasattr(y, "iloc") else target,
        sample_weight=sample_weight if hasattr(sample_weight, "iloc") else weights,
        groups=groups if hasattr(groups, "iloc") else labels,
    )
    return Rows(X, target if classifier else target.astype(float), weights, labels, {})
