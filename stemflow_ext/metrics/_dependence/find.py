"""Finding repeated events and autocorrelation, and telling both from miscalibrated groups."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stemflow_ext._inputs.checks import check_aligned, check_forecasts

from .autocorrelation import find_intervals
from .blocks import Dependence, block_numbers
from .events import find_events
from .measures import (
    Residuals,
    block_means,
    example_rows,
    has_one_outcome_each,
    pvalue_within,
    renumber,
    residuals,
)

# A time with fewer values, such as twelve months, makes groups and not a series.
_FEWEST_STEPS = 24
# The significance level for concluding that the groups of some column differ in calibration.
_GROUPS_LEVEL = 0.005
# A numeric column is a measurement, such as shots on goal, and not a code for groups, if a linear
# trend explains this fraction of the variance between its values.
_TREND = 0.9


def find_dependence(
    y: ArrayLike,
    p: ArrayLike,
    *,
    labels: Any = None,
    times: Any = None,
    groups: ArrayLike | None = None,
    ordered: bool = True,
) -> Dependence:
    """Look for repeated events that one or two columns name, and for autocorrelation in time.

    The outcome never varies within an event. A group whose outcomes vary is never made a block:
    if its mean residual differs from 0, it is miscalibrated, and ``group_column`` says so.

    Parameters
    ----------
    labels : data frame or mapping, optional
        Columns that may name events or groups. Results, such as a final score, are ignored.
    times : data frame or mapping, optional
        Columns of dates or numbers, for the test of autocorrelation. They may name events too.
    groups : array-like, optional
        A label per row. The miscalibration of these groups is not taken for autocorrelation.
    ordered : bool
        Whether the order of the rows stands for time where there is no column of times. It never
        does if they are sorted by outcome or by forecast.

    Examples
    --------
    Twelve races, each quoted on 30 days:

    >>> race = np.tile(np.arange(12), 30)
    >>> found = find_dependence(race % 3 == 0, 0.2 + race / 50, labels={"race": race})
    >>> found.kind, found.column, found.n_blocks
    ('events', 'race', 12)
    """
    columns = _columns(labels) | (timed := _columns(times))
    check_aligned(y=y, p=p, groups=groups, **{f"{k!r}": v for k, v in columns.items()})
    y, p, _ = check_forecasts(y, p)
    ranks = {name: _ranks(values) for name, values in columns.items()}
    numbers = {
        name: np.asarray(values, dtype=float)
        for name, values in columns.items()
        if np.asarray(values[:1]).dtype.kind in "iuf"
    }
    found = find_events(y, p, ranks, numbers)

    # From here on one row stands for each event, so only columns that describe events are used.
    kept = example_rows(found.blocks)
    ranks = {
        name: column[kept]
        for name, column in ranks.items()
        if np.array_equal(column[kept][found.blocks], column)
    }
    series: dict[Any, np.ndarray] = {name: ranks[name] for name in timed if name in ranks}
    series = {name: time for name, time in series.items() if time.max() + 1 >= _FEWEST_STEPS}
    rows, differing = residuals(y[kept], p[kept]), {}
    for name, column in ranks.items():
        if name in series or has_one_outcome_each(y[kept], column):
            continue
        if (pvalue := pvalue_within(rows, column)) < _GROUPS_LEVEL / len(ranks):
            if name not in numbers or not _is_measurement(numbers[name], column, rows):
                differing[name] = pvalue
            rows = rows.centred(column)
    found = replace(found, group_column=min(differing, key=differing.__getitem__, default=None))

    if groups is not None:
        rows = rows.centred(renumber(block_numbers(groups, len(y))[kept]))
    in_order = ordered and found.kind == "none" and len(y) >= _FEWEST_STEPS
    if in_order and not series and not _is_sorted(y, p, list(ranks.values())):
        series[None] = kept
    for name, time in series.items():
        if (intervals := find_intervals(rows, time)) is not None:
            return replace(found, kind="spells", blocks=intervals[found.blocks], column=name)
    return found


def read_blocks(blocks: Any, y: Any, forecasts: list[Any], fewest: int) -> Dependence:
    """Parse a ``blocks`` argument."""
    if blocks is None:
        return Dependence("none", np.arange(len(y)))
    if isinstance(blocks, Dependence):
        check_aligned(y=y, blocks=blocks.blocks)
        return blocks
    if isinstance(blocks, str) and blocks == "auto":
        columns = np.array([np.ravel(p) for p in forecasts], dtype=float)
        ordered = not any(_one_direction(np.diff(column)) for column in columns)
        return find_dependence(np.ravel(y), columns.mean(axis=0), ordered=ordered)
    if np.ndim(blocks):
        check_aligned(y=y, p=forecasts[0], blocks=blocks)
    given = Dependence("clusters", block_numbers(blocks, len(y)))
    if given.n_blocks < fewest:
        raise ValueError(
            f"blocks must make at least {fewest} blocks to estimate the sampling variation, "
            f"but makes {given.n_blocks}. Use smaller blocks."
        )
    return given


def _columns(table: Any) -> dict[Any, Any]:
    if table is None:
        return {}
    from stemflow_ext._inputs.frames import as_pandas

    return dict(as_pandas(table).items())


def _ranks(values: Any) -> np.ndarray:
    """Each value's rank among the distinct ones. Each missing value gets a last rank of its own."""
    import pandas as pd

    ranks, distinct = pd.factorize(values if hasattr(values, "iloc") else np.asarray(values), True)
    missing = ranks < 0
    ranks[missing] = len(distinct) + np.arange(np.count_nonzero(missing))
    return ranks


def _is_measurement(numbers: np.ndarray, ranks: np.ndarray, rows: Residuals) -> bool:
    """Whether numbers are a measurement, which may result from the outcome, and not codes."""
    trend = np.polynomial.Polynomial.fit(ranks, rows.value, 1)(ranks)
    return bool(
        (numbers > np.floor(numbers)).any()
        or trend.var() > _TREND * block_means(ranks, rows.value)[ranks].var()
        or pvalue_within(rows._replace(value=rows.value - trend), ranks) > _GROUPS_LEVEL
    )


def _is_sorted(y: np.ndarray, p: np.ndarray, columns: list[np.ndarray]) -> bool:
    """Whether the rows are sorted by forecast or outcome, overall or within a column's values."""
    for labels in (np.zeros(len(y)), *columns):
        inside = labels[1:] == labels[:-1]
        steps = np.diff(y.view(np.int8))[inside], np.diff(p)[inside]
        if inside.mean() > 0.75 and any(map(_one_direction, steps)):
            return True
    return False


def _one_direction(steps: np.ndarray) -> bool:
    """Whether a series has steps up or steps down, but not both."""
    return bool((steps > 0).any() != (steps < 0).any())
