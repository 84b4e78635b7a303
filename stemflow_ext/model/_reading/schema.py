"""Every value reaches the engine as a float64: a category as its code, a missing value as NaN.

Frames, files and memory-mapped arrays therefore run through the same code and give the same result.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_complex_dtype, is_numeric_dtype, is_object_dtype, is_string_dtype

from stemflow_ext._inputs.frames import category_codes


@dataclass(frozen=True)
class Schema:
    """The columns of a matrix, and what the codes in its categorical columns stand for."""

    names: list[Hashable]
    categories: dict[Hashable, pd.CategoricalDtype]

    @cached_property
    def labels(self) -> pd.Index:
        return pd.Index(self.names)

    def select(self, columns: np.ndarray) -> pd.Index:
        """The names that a mask picks."""
        return self.labels if columns.all() else self.labels[columns]

    def encode(self, name: Hashable, column: pd.Series) -> np.ndarray:
        """One column as floats. A category that did not occur in training is missing."""
        if name in self.categories:
            codes = category_codes(name, self.categories[name].categories, column)
            return np.where(codes < 0, np.nan, codes)
        if column.dtype.kind in "mMc":
            raise _unusable(name, column.dtype)
        try:
            return column.to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(f"The column {name!r} must hold numbers: {error}.") from None

    def frame(self, values: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> pd.DataFrame:
        """The frame that a model sees, from `values` of the columns that the mask selects."""
        names = self.select(columns)
        frame = pd.DataFrame(values, index=rows, columns=names, copy=False)
        for name, dtype in self.categories.items():
            if name in names:
                codes = np.nan_to_num(frame[name].to_numpy(), nan=-1).astype(int)
                frame[name] = pd.Categorical.from_codes(codes, dtype=dtype)
        return frame


def categories_of(name: Hashable, column: pd.Series) -> pd.CategoricalDtype | None:
    """Text becomes categories, numbers give None, and anything else is refused."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.dtype
    if is_object_dtype(column.dtype):
        column = column.dropna().infer_objects()
    if column.empty or (is_numeric_dtype(column.dtype) and not is_complex_dtype(column.dtype)):
        return None
    if is_string_dtype(column):
        return pd.CategoricalDtype(sorted(column.dropna().unique()))
    raise _unusable(name, column.dtype)


def _unusable(name: Hashable, dtype: Any) -> ValueError:
    return ValueError(
        f"The column {name!r} holds {dtype} values, which are neither all numbers nor all text. "
        "Drop it or convert it (for dates: .dt.dayofyear)."
    )
