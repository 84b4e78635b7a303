"""Cross-validation folds made of whole blocks of space and time."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from inspect import signature
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator

from stemflow_ext._inputs.checks import (
    as_vector,
    check_aligned,
    check_between,
    check_count,
    check_finite,
)
from stemflow_ext._inputs.frames import as_pandas

_MAX_BLOCKS_PER_AXIS = 1_000_000  # A block's number must fit in 64 bits.
YEAR = 366

Fold = tuple[np.ndarray, np.ndarray]


class InsufficientSplitError(ValueError):
    """The rows cannot be split into blocked folds with the support that was asked for."""


def read_coordinates(X: Any, columns: list[str]) -> np.ndarray:
    """The named columns, or index levels, of any frame, as an array of finite floats."""
    X = as_pandas(X)
    if not isinstance(X, pd.DataFrame):
        raise TypeError(
            f"X must be a DataFrame with the columns {columns}, not {type(X).__name__}."
        )
    if missing := [name for name in columns if name not in X.columns and name not in X.index.names]:
        raise ValueError(
            f"X has no column {', '.join(map(repr, missing))}. "
            "Name its coordinate columns with Spatio1, Spatio2 and Temporal1."
        )
    # The index comes first: a pipeline may have scaled a column of the same name.
    named = [
        (X.index.get_level_values(name) if name in X.index.names else X[name], f"Column {name!r}")
        for name in columns
    ]
    return np.array([check_finite(as_vector(values, name), name) for values, name in named]).T


def space_time_blocks(
    coordinates: np.ndarray, spatial_count: int, temporal_count: int, period: float | None
) -> np.ndarray:
    """Each row's block, numbered from 0, for an (n, 3) array of two coordinates and a time."""
    first, second, time = coordinates.T
    if period is not None:
        # Rounding makes a day and its copy in another year exactly equal.
        time = (np.round(time - 1, 9) % period + 1).round(9)
        time = _joined_across_new_year(time, period)
    cell = np.zeros(len(time), dtype=np.int64)
    for values, cuts in ((first, spatial_count), (second, spatial_count), (time, temporal_count)):
        cutpoints = np.linspace(values.min(), values.max(), cuts)
        cell = cell * (cuts + 1) + np.searchsorted(cutpoints, values, side="right")
    return pd.factorize(cell, sort=True)[0]


def _joined_across_new_year(time: np.ndarray, period: float) -> np.ndarray:
    """Make days around New Year consecutive, or they would seem to span the whole year."""
    days = np.sort(time)
    gaps = np.diff(days)
    if gaps.max(initial=0) <= period / 2:
        return time
    return np.where(time <= days[gaps.argmax()], time + period, time)


def fold_support(
    train: np.ndarray, validation: np.ndarray, events: np.ndarray | None
) -> dict[str, Any]:
    """The rows and events on both sides of a fold."""
    return {
        "n_train": len(train),
        "n_validation": len(validation),
        "training_events": None if events is None else int(np.count_nonzero(events[train])),
        "validation_events": None if events is None else int(np.count_nonzero(events[validation])),
    }


@dataclass(eq=False, repr=False)
class SpatioTemporalKFold(BaseCrossValidator):
    """K folds that keep each block of space and time together.

    Blocks are shuffled and divided evenly, so that folds differ by at most one block, and
    reshuffled until every fold has enough of both outcomes. Each call gives the same folds. Rows
    and events are not balanced, and there is no buffer between neighbouring blocks.

    Parameters
    ----------
    n_splits : int
        The number of folds.
    Spatio1, Spatio2, Temporal1 : str
        The coordinate columns of X.
    Spatio_blocks_count, Temporal_blocks_count : int
        Evenly spaced cut points on each axis, from the data's minimum to its maximum. Five give
        four intervals and a group at the maximum.
    random_state : int or None
        Attempt i is seeded ``random_state + i``. None draws a seed, once.
    max_trials : int
        The most attempts to make.
    min_pos, min_neg : int
        The ones and zeros wanted on both sides of every fold, for a 0/1 ``y``.
    rare_policy : {"allow", "raise"}
        When no attempt has them, keep the first or raise `InsufficientSplitError`. Fewer blocks
        than folds always raises it. With "raise", one such stixel stops a whole ensemble's fit.
    period : "auto", float or None
        Time wraps round to ``(t - 1) % period + 1``, so that copies of a day are in one block.
        ``"auto"`` is 366 if the column's name holds "DOY" or its values lie within a year of 1 to
        366. Years, timestamps and longer counts of days do not wrap.

    Attributes
    ----------
    status_ : str
        ``"supported"`` or ``"rare_fold_fallback"``, for the latest split.
    support_sufficient_ : bool
        Whether the status is ``"supported"``.
    trials_ : int
        The number of attempts made.
    fold_support_ : list of dict
        The rows and events on both sides of each fold.

    Examples
    --------
    Two visits to each of three sites. A site is never on both sides:

    >>> X = pd.DataFrame({"longitude": [0, 0, 5, 5, 9, 9], "latitude": 40, "DOY": 150})
    >>> [validation.tolist() for _, validation in SpatioTemporalKFold().split(X)]
    [[4, 5], [2, 3], [0, 1]]
    """

    n_splits: int = 3
    Spatio1: str = "longitude"
    Spatio2: str = "latitude"
    Temporal1: str = "DOY"
    Spatio_blocks_count: int = 5
    Temporal_blocks_count: int = 5
    random_state: int | None = 42
    max_trials: int = 10
    min_pos: int = 1
    min_neg: int = 1
    rare_policy: str = "allow"
    period: float | Literal["auto"] | None = "auto"

    def __post_init__(self) -> None:
        self._check_settings()
        self._draw_seed()

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, so that a wrapper's ``set_params(cv__n_splits=4)`` and searches work."""
        return {name: getattr(self, name) for name in signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        """Change settings. If any is wrong, none changes."""
        if unknown := [name for name in params if name not in self.get_params()]:
            raise ValueError(f"{type(self).__name__} has no parameter {unknown[0]!r}.")
        type(self)(**self.get_params() | params)
        self.__dict__.update(params)
        if "random_state" in params:
            self._draw_seed()
        return self

    def __sklearn_clone__(self) -> Self:
        return deepcopy(self)  # A new splitter would draw another seed.

    def _draw_seed(self) -> None:
        seed = self.random_state
        fixed = isinstance(seed, Integral)
        self._drawn_seed = 0 if fixed else int(np.random.default_rng(seed).integers(2**32))

    @property
    def metadata_columns(self) -> list[str]:
        """The columns that splitting needs."""
        return [self.Spatio1, self.Spatio2, self.Temporal1]

    @property
    def feature_exclusions(self) -> list[str]:
        """The columns that wrappers keep from their models by default."""
        return [self.Spatio1, self.Spatio2]

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds."""
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Fold]:
        """The (training, validation) row positions of each fold. ``groups`` is not used."""
        self._check_settings()
        block = row_blocks(self, X, y)
        if block.max() + 1 < self.n_splits:
            raise InsufficientSplitError(
                f"The rows fall in {block.max() + 1} space-time block(s), too few for "
                f"n_splits={self.n_splits}. Use fewer folds, or more blocks on each axis."
            )
        events = _events(y)
        for attempt in range(self.max_trials):
            folds = self._deal(block, attempt)
            # A training side holds another fold's validation side, so it needs no check.
            if sufficient := events is None or all(self._enough(events[at]) for _, at in folds):
                break
        else:
            if self.rare_policy == "raise":
                raise InsufficientSplitError(
                    f"None of {self.max_trials} attempts gave every fold {self.min_pos} one(s) and "
                    f"{self.min_neg} zero(s). Use fewer folds, or rare_policy='allow'."
                )
            folds = self._deal(block, 0)
        self.fold_support_ = [fold_support(*sides, events) for sides in folds]
        self.support_sufficient_, self.trials_ = sufficient, attempt + 1
        self.status_ = "supported" if sufficient else "rare_fold_fallback"
        return iter(folds)

    def _deal(self, block: np.ndarray, attempt: int) -> list[Fold]:
        """The folds of one shuffle of the blocks."""
        seed = self.random_state if isinstance(self.random_state, Integral) else self._drawn_seed
        place = np.random.default_rng(int(seed) + attempt).permutation(block.max() + 1).argsort()
        fold = (place * self.n_splits // len(place))[block]
        held = (fold == k for k in range(self.n_splits))
        return [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held]

    def _enough(self, events: np.ndarray) -> bool:
        return events.sum() >= self.min_pos and (~events).sum() >= self.min_neg

    def _check_settings(self) -> None:
        for name, minimum in (("n_splits", 2), ("max_trials", 1), ("min_pos", 0), ("min_neg", 0)):
            check_count(getattr(self, name), name, minimum)
        for name in ("Spatio_blocks_count", "Temporal_blocks_count"):
            check_count(getattr(self, name), name, 1, _MAX_BLOCKS_PER_AXIS)
        if not isinstance(self.random_state, np.random.Generator | None):
            check_count(self.random_state, "random_state", 0)
        if self.period not in ("auto", None):
            check_between(self.period, "period", 0, np.inf)
        if self.rare_policy not in ("allow", "raise"):
            raise ValueError(f"rare_policy must be 'allow' or 'raise', not {self.rare_policy!r}.")


def row_blocks(cv: SpatioTemporalKFold, X: Any, y: Any) -> np.ndarray:
    """Each row's block under the splitter's settings."""
    coordinates, period = read_coordinates(X, cv.metadata_columns), cv.period
    check_aligned(X=X if isinstance(X, pd.DataFrame) else coordinates, y=y)
    if not len(coordinates):
        raise InsufficientSplitError("X has no rows to split.")
    if period == "auto":
        # A stixel's days may run on into the year before or after.
        could_be_days = coordinates[:, 2].min() > -YEAR and coordinates[:, 2].max() <= 2 * YEAR
        period = YEAR if could_be_days or "doy" in str(cv.Temporal1).lower() else None
    return space_time_blocks(coordinates, cv.Spatio_blocks_count, cv.Temporal_blocks_count, period)


def _events(y: Any) -> np.ndarray | None:
    """Where y is 1, or None unless it is all 0 and 1."""
    if y is None or np.size(y) != len(y) or pd.isna(values := np.ravel(y)).any():
        return None
    return values == 1 if ((values == 0) | (values == 1)).all() else None
