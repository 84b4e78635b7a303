"""The ways of saying which rows belong to which group."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from stemflow_ext._inputs.checks import check_aligned
from stemflow_ext._inputs.frames import as_pandas
from stemflow_ext.metrics._dependence.measures import example_rows


class Membership(NamedTuple):
    """A row of labels per group, and (group, row) pairs as two arrays of positions."""

    labels: pd.DataFrame
    groups: np.ndarray
    rows: np.ndarray


def read_groups(groups: Any, y: Any, p: Any) -> Membership:
    """Parse the ``groups`` of `calibration_by_group`."""
    if isinstance(groups, Mapping):
        return _from_positions(pd.DataFrame({"group": list(groups)}), groups.values(), y)
    labels: Any = as_pandas(groups)
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise ValueError(
            "groups must be a label per row, a DataFrame of labels, or a mapping from names to "
            f"row positions, not {groups!r}."
        )
    if not hasattr(labels, "__array__"):
        labels = list(labels)
        if labels and isinstance(labels[0], tuple) and isinstance(labels[0][0], Mapping):
            names, positions = zip(*labels, strict=True)
            return _from_positions(pd.DataFrame(list(names)), positions, y)
    elif not isinstance(labels, pd.DataFrame) and len(shape := np.asarray(labels).shape) != 1:
        raise ValueError(f"groups has shape {shape}; pass several labels as a DataFrame.")
    if not isinstance(labels, pd.DataFrame):
        labels = pd.Series(labels).to_frame("group")
    # Only a pandas object has an index of the user's own.
    check_aligned(y=y, p=p, groups=groups if hasattr(groups, "iloc") else labels.index)
    return from_labels(labels)


def from_labels(labels: pd.DataFrame) -> Membership:
    """One group per combination that occurs, sorted. A missing label is a label too."""
    labels = labels.reset_index(drop=True)
    by_label = labels.groupby(list(labels.columns), dropna=False, observed=True)
    groups, rows = by_label.ngroup().to_numpy(), np.arange(len(labels))
    return Membership(labels.iloc[example_rows(groups)].reset_index(drop=True), groups, rows)


def _from_positions(labels: pd.DataFrame, positions: Iterable[Any], y: Any) -> Membership:
    if labels.empty:
        raise ValueError("groups is empty; at least one group is needed.")
    n_rows = len(y)
    members = [_row_positions(rows, y) for rows in positions]
    groups = np.repeat(np.arange(len(members)), list(map(len, members)))
    rows = np.concatenate(members)
    outside = (rows < 0) | (rows >= n_rows)
    if outside.any():
        first = outside.argmax()
        raise ValueError(
            f"Group {labels.iloc[groups[first], 0]} lists row {rows[first]}, but positions run "
            f"from 0 to {n_rows - 1}. Pass row positions, not index labels."
        )
    return Membership(labels, groups, rows)


def _row_positions(members: Any, y: Any) -> np.ndarray:
    rows = np.asarray(members)
    if rows.dtype == bool and rows.ndim == 1:
        check_aligned(y=y, mask=members)
        return np.flatnonzero(rows)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise ValueError(
            "Each group must be a list of whole-number row positions, or a True/False mask with "
            "a value per row. For several columns of labels, pass a DataFrame."
        )
    return rows.astype(np.intp, copy=False)
