"""Tables of predictors."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype


def as_pandas(X: Any) -> Any:
    """Any data frame (polars, PyArrow, ...) as a pandas one, and anything else as it is.

    Names and categories are kept, and missing values become NaN. The index is 0, 1, 2, ...
    """
    if isinstance(X, pd.DataFrame | np.ndarray):
        return X
    import narwhals as nw

    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return X
    # Column by column, because polars' own conversion needs PyArrow.
    columns = {}
    for name, dtype in frame.schema.items():
        column = frame[name]
        if dtype == nw.Decimal or (dtype == nw.Boolean and column.null_count()):
            column = column.cast(nw.Float64)
        if dtype in (nw.Categorical, nw.Enum):
            levels = dtype.categories if isinstance(dtype, nw.Enum) else None
            columns[name] = pd.Categorical(column.to_list(), levels)
        else:
            columns[name] = column.to_numpy()
    return pd.DataFrame(columns)


def category_codes(name: Hashable, categories: pd.Index, column: pd.Series) -> np.ndarray:
    """Each value's position among the categories, or -1. The number 7 and the text "7" match."""
    codes = categories.get_indexer(column)
    if not (unmatched := (codes < 0) & column.notna().to_numpy()).any():
        return codes
    unknown = pd.Index(column[unmatched].tolist())
    if is_string_dtype(unknown) == is_string_dtype(categories):
        return codes
    known, asked = (
        pd.Series(pd.to_numeric(values.astype(object), errors="coerce")).dropna()
        for values in (categories, unknown)
    )
    if known.empty or not known.is_unique or (asked.empty and (codes < 0).all()):
        raise ValueError(
            f"The column {name!r} holds values such as {unknown.tolist()[0]!r}, but its "
            f"categories in training were {categories[:5].tolist()}. Code it as it was then."
        )
    positions = pd.Series(known.index, index=known.to_numpy())
    codes[np.flatnonzero(unmatched)[asked.index]] = positions.reindex(asked, fill_value=-1)
    return codes


def take_rows(X: Any, rows: np.ndarray) -> Any:
    return X.take(rows) if isinstance(X, pd.DataFrame) else X[rows]


def is_numeric(X: Any) -> bool:
    """Whether X is a dense table of numbers (or booleans) alone."""
    if isinstance(X, pd.DataFrame):
        return all(dtype.kind in "biuf" for dtype in set(X.dtypes.tolist()))
    return type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf"


def as_float32(X: pd.DataFrame | np.ndarray) -> np.ndarray:
    """A numeric table in the layout that XGBoost reads without another copy."""
    if isinstance(X, pd.DataFrame):
        X = X.to_numpy(dtype=np.float32, na_value=np.nan)
    return np.ascontiguousarray(X, dtype=np.float32)
