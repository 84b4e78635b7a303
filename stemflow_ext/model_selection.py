"""stemflow's ways to hold out whole blocks of space and time, under its names and arguments."""

import math
from collections.abc import Iterator
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from stemflow_ext._folds.space_time import InsufficientSplitError, SpatioTemporalKFold, row_blocks
from stemflow_ext._inputs.checks import check_aligned, check_between, check_count

__all__ = ["ST_CV", "ST_KFold", "ST_train_test_split"]

Split = tuple[Any, Any, Any, Any]


class ST_KFold(SpatioTemporalKFold):
    """`SpatioTemporalKFold` with stemflow's arguments and defaults. Time does not wrap round.

    It is a scikit-learn splitter, so it serves as `cv` in a search or a wrapper.
    """

    def __init__(
        self,
        Spatio1: str = "longitude",
        Spatio2: str = "latitude",
        Temporal1: str = "DOY",
        Spatio_blocks_count: int = 10,
        Temporal_blocks_count: int = 10,
        random_state: Any = None,
        n_splits: int = 3,
    ) -> None:
        blocks = (Spatio1, Spatio2, Temporal1, Spatio_blocks_count, Temporal_blocks_count)
        super().__init__(n_splits, *blocks, random_state, period=None)


def ST_train_test_split(
    X: Any,
    y: Any,
    Spatio1: str = "longitude",
    Spatio2: str = "latitude",
    Temporal1: str = "DOY",
    Spatio_blocks_count: int = 10,
    Temporal_blocks_count: int = 10,
    test_size: float = 0.3,
    random_state: Any = None,
) -> Split:
    """Hold out a random fraction of the occupied space-time blocks.

    Parameters
    ----------
    X, y : data frame, array
        Rows with their coordinates, and their outcomes.
    Spatio1, Spatio2, Temporal1, Spatio_blocks_count, Temporal_blocks_count
        The blocks, as in `SpatioTemporalKFold`.
    test_size : float
        The fraction of blocks, rounded down. The fraction of rows can be far from it.
    random_state : int, Generator or None
        Seeds the choice.

    Returns
    -------
    X_train, X_test, y_train, y_test
        A data frame keeps its kind and its index. Any other y comes back as an array, so that
        it still matches X after `reset_index`.

    Examples
    --------
    Two visits to each of four sites. A site is never on both sides:

    >>> X = pd.DataFrame({"longitude": [0, 0, 3, 3, 6, 6, 9, 9], "latitude": 40, "DOY": 150})
    >>> X_train, X_test, y_train, y_test = ST_train_test_split(X, range(8), test_size=0.25)
    >>> len(X_test), X_test["longitude"].nunique()
    (2, 1)
    """
    check_between(test_size, "test_size", 0, 1)
    blocks = (Spatio1, Spatio2, Temporal1, Spatio_blocks_count, Temporal_blocks_count)
    block = row_blocks(ST_KFold(*blocks), X, y)
    n_blocks = block.max() + 1
    if not (n_held := math.floor(n_blocks * test_size)):
        raise InsufficientSplitError(
            f"The rows fall in {n_blocks} space-time block(s), too few for test_size={test_size}. "
            "Use more blocks on each axis."
        )
    held = (np.random.default_rng(random_state).permutation(n_blocks) < n_held)[block]
    return _sides(X, y, np.flatnonzero(~held), np.flatnonzero(held))


def ST_CV(
    X: Any,
    y: Any,
    Spatio1: str = "longitude",
    Spatio2: str = "latitude",
    Temporal1: str = "DOY",
    Spatio_blocks_count: int = 10,
    Temporal_blocks_count: int = 10,
    random_state: Any = None,
    CV: int = 3,
) -> Iterator[Split]:
    """The `CV` folds of `ST_KFold`, each as `ST_train_test_split` would return it."""
    blocks = (Spatio1, Spatio2, Temporal1, Spatio_blocks_count, Temporal_blocks_count)
    folds = ST_KFold(*blocks, random_state, check_count(CV, "CV", 2)).split(X)
    check_aligned(X=X, y=y)
    return (_sides(X, y, train, test) for train, test in folds)


def _sides(X: Any, y: Any, train: np.ndarray, test: np.ndarray) -> Split:
    return _take(X, train), _take(X, test), _take(y, train), _take(y, test)


def _take(values: Any, rows: np.ndarray) -> Any:
    if isinstance(values, pd.DataFrame):
        return values.take(rows)
    frame = nw.from_native(values, pass_through=True)
    return frame[rows].to_native() if isinstance(frame, nw.DataFrame) else np.asarray(values)[rows]
