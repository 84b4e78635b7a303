"""Let rounding or a misspelt label cost one point, and not the whole part."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from grader.checks.exam import Mistake
from grader.results import as_table

EXACT = 1e-6


def tolerance(values: Any) -> float:
    """How far `values` may be from the truth: half of their last decimal, if they were rounded."""
    values = np.nan_to_num(np.asarray(values, dtype=float))
    rounded = (d for d in range(2, 6) if np.array_equal(values, values.round(d)))
    return next((0.5 * 10.0**-decimals + 1e-9 for decimals in rounded), EXACT)


def expect_unrounded(allowed: float) -> None:
    if allowed > EXACT:
        advice = "Return 1/3 as it is, not as 0.33: later parts build on it. Round only to display."
        raise Mistake("rounded result", advice)


def _misspelt(labels: Iterable[Any], wanted: Sequence[str]) -> dict[str, str]:
    """For each wanted label that is absent, the one that was probably meant for it."""
    texts = [label for label in labels if isinstance(label, str)]
    spare = {text.lower(): text for text in texts if text not in wanted}
    meant = {}
    for name in wanted:
        if name not in texts and (near := get_close_matches(name, spare, 1)):
            meant[spare.pop(near[0])] = name
    return meant


def with_columns(value: Any, wanted: Sequence[str], slips: list[str]) -> Any:
    """`value` with its columns spelt as wanted. Each change is added to `slips`."""
    if not isinstance(value, pd.DataFrame):
        return value
    meant = _misspelt(value.columns, wanted)
    slips += [f"Call the column {name!r}, not {label!r}." for label, name in meant.items()]
    return value.rename(columns=meant) if meant else value


def as_named_rows(
    value: Any, rows: Sequence[str], columns: Sequence[str], slips: list[str]
) -> pd.DataFrame:
    """`as_table`, for a table that may be transposed or misspelt. Changes are added to `slips`."""
    if isinstance(value, pd.DataFrame) and any(row in list(value.columns) for row in rows):
        slips.append("Your rows and columns are swapped; `.T` swaps them back.")
        value = value.T
    table = as_table(with_columns(value, columns, slips), columns)
    meant = _misspelt(table.index, rows)
    slips += [f"Call the row {name!r}, not {label!r}." for label, name in meant.items()]
    return table.set_axis([meant.get(label, label) for label in table.index])


def expect_labels(slips: list[str]) -> None:
    if slips:
        raise Mistake("wrong labels", " ".join(dict.fromkeys(slips)))
