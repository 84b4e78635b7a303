"""For checks: accept a student's result in any reasonable form, or say what is wrong with it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from grader.checks.exam import Mistake, Remote


def describe(value: Any) -> str:
    """Name the kind of a result as a student would."""
    if value is None:
        return "None (is a `return` missing?)"
    if isinstance(value, Remote):
        return f"an object of class {value.kind}"
    shape = f" of shape {value.shape}" if hasattr(value, "shape") else ""
    return f"an object of class {type(value).__name__}{shape}"


def as_number(value: Any) -> float:
    """One number, from a Python or NumPy scalar or an array that holds just one."""
    if isinstance(value, np.ndarray | pd.Series) and value.size == 1:
        value = value.item()
    if not isinstance(value, int | float):
        raise Mistake("not a number", f"The result should be one number, not {describe(value)}.")
    return float(value)


def as_array(value: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Floats of the given shape, from an array, a list, a tuple or a pandas object."""
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError, OverflowError):
        array = None
    if array is None or array.shape != shape:
        advice = f"The result should be numbers of shape {shape}, not {describe(value)}."
        raise Mistake("wrong shape", advice)
    return array


def as_table(value: Any, columns: Sequence[str], label: str | None = None) -> pd.DataFrame:
    """The numeric `columns` of a DataFrame, indexed by its rows' labels.

    The labels are the column called `label` if there is one, and otherwise the index. With no
    `label`, and numbers for an index, the first column of text gives them.
    """
    if not isinstance(value, pd.DataFrame):
        raise Mistake("not a table", f"The result should be a DataFrame, not {describe(value)}.")
    table = value if value.columns.is_unique else value.loc[:, ~value.columns.duplicated()]
    if missing := [name for name in columns if name not in list(table.columns)]:
        advice = f"The table lacks {missing}. Its columns are {list(table.columns)[:12]}."
        raise Mistake("missing columns", advice)
    if label is None and not _is_text(table.index):
        label = next((name for name in table if _is_text(table[name])), None)
    is_labelled = label is not None and label in list(table.columns)
    try:
        numbers = {name: table[name].to_numpy(float, na_value=np.nan) for name in columns}
        return pd.DataFrame(numbers, pd.Index(table[label]) if is_labelled else table.index)
    except (TypeError, ValueError, OverflowError):
        raise Mistake("not numbers", f"The columns {list(columns)} should hold numbers.") from None


def close(got: Any, expected: Any, tolerance: float = 1e-6) -> bool:
    """Whether two numbers, or two arrays of one shape, agree within `tolerance`."""
    got, expected = np.asarray(got), np.asarray(expected)
    return got.shape == expected.shape and bool((np.abs(got - expected) <= tolerance).all())


def contrast(given: str, right: Any, attempt: Callable[[], Any], subject: str = "it") -> str:
    """A new line with the student's result on a small input, if it differs from the right one."""

    def spelt(values: Any) -> str:
        if isinstance(values, dict):
            return "{" + ", ".join(f"{key}: {spelt(one)}" for key, one in values.items()) + "}"
        numbers = ", ".join(f"{round(float(value), 3):zg}" for value in np.ravel(values))
        return f"[{numbers}]" if np.ndim(values) else numbers

    try:
        yours = f"you give {spelt(attempt())}"
    except Mistake as failure:
        yours = f"yours fails ({failure.name})"
    if yours == f"you give {spelt(right)}":
        return ""
    return f"\nWith {given} {subject} should be {spelt(right)}; {yours}."


def _is_text(values: Any) -> bool:
    return pd.api.types.infer_dtype(values) == "string"
