"""Which rows the training data support.

Fitting records a footprint: the small cells of space and time that hold training rows, and the
range of each predictor. A point is near the data if occupied cells are about as close to it as they
are to one another.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from .._partition.members import Points
from .._reading.schema import Schema
from .._reading.tables import (
    COPY_BYTES,
    FrameTable,
    InputTable,
    Reader,
    batches,
    infer_schema,
    open_table,
    read_coordinates,
    require_columns,
)
from .settings import EnsembleSettings

Footprint = dict[str, np.ndarray]

PLACE, DATE = [0, 1], [2]

_CELLS_ACROSS = 128  # The resolution of the footprint, along each axis.
_FARTHEST_CELL = 2**19  # A cell's three numbers must fit in one integer.
_SAMPLE = 2000  # So many rows or cells are enough to estimate a quantile.
# "Near" is the distance within which 98% of occupied cells have five others, up to a limit.
_NEIGHBOURS, _QUANTILE, _MOST_REACH = 5, 0.98, _CELLS_ACROSS / 4
_RANGE_MARGIN = 0.05  # A predictor may exceed its training range by this fraction of that range.
_DATES_PER_WINDOW = 8  # Dates are rounded to this part of a window, and then tested together.


def footprint_of(points: Points, reader: Reader, schema: Schema) -> Footprint:
    coordinates, width = _within_period(points), len(schema.names)
    # Quantiles, so that a stray coordinate does not coarsen the cells.
    low, high = np.quantile(_sample(coordinates.T), [0.01, 0.99], axis=0)
    extent = np.where(high > low, high - low, np.ptp(coordinates, axis=1))
    extent[PLACE] = extent[PLACE].max()
    unit = np.maximum(extent / _CELLS_ACROSS, 1e-6)
    cells = _distinct(_in_cells(coordinates, low, unit).round().astype(np.int32))
    least, most, gaps = np.full(width, np.nan), np.full(width, np.nan), np.zeros(width, dtype=bool)
    for rows in batches(len(points), max(1, COPY_BYTES // (8 * width))):
        values = reader(rows)
        least = np.fmin(least, np.fmin.reduce(values))
        most = np.fmax(most, np.fmax.reduce(values))
        gaps |= np.isnan(values).any(axis=0)
    return {"origin": low, "unit": unit, "cells": cells, "least": least, "most": most, "gaps": gaps}


def support_reasons(
    footprint: Footprint,
    schema: Schema,
    table: InputTable,
    predictors: list,
    points: Points,
    window: float,
    covered: np.ndarray,
) -> pd.Series:
    """For each row, "supported" or the first test that it fails.

    A season is a `window` centred on the date. `covered` marks the rows that get a prediction.
    """
    at = _within_period(points)
    # Each test takes row positions, and says whether those rows pass.
    tests: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "far from surveyed dates": lambda rows: _is_near(footprint, at[:, rows], DATE),
        "far from surveyed places": lambda rows: _is_near(footprint, at[:, rows], PLACE),
        "not surveyed here in this season": lambda rows: _is_near_in_season(
            footprint, at[:, rows], window, points.period
        ),
        "outside the stixels": covered.take,
    }
    for column, name in enumerate(schema.names):
        if name in predictors and name in table.columns:
            values = schema.encode(name, table.column(name))
            tests[f"{name} unlike training"] = _is_in_range(footprint, column, values).take
    codes, rows = np.zeros(len(points), dtype=int), np.arange(len(points))
    for code, passes in enumerate(tests.values(), start=1):
        passed = passes(rows)
        codes[rows[~passed]], rows = code, rows[passed]
    reasons = pd.Categorical.from_codes(codes, ["supported", *tests])
    return pd.Series(reasons, table.index(), name="support")


def support_by(surveyed: Any, coordinates: list, predictors: list) -> Callable[[Any], pd.Series]:
    """For a model that keeps no footprint: a function that gives the reasons of `support`."""
    predictors = [name for name in predictors if name not in coordinates]
    with open_table(surveyed, EnsembleSettings.max_mem) as table:
        require_columns(
            table, predictors, "surveyed must be the table that the model was fitted on."
        )
        schema = infer_schema(table, predictors or coordinates)
        points = Points(read_coordinates(table, coordinates), None)
        footprint = footprint_of(points, partial(table.read, schema), schema)

    def reasons(X: pd.DataFrame) -> pd.Series:
        table, window = FrameTable(X, has_index=True), EnsembleSettings.temporal_bin_interval
        points, covered = Points(read_coordinates(table, coordinates), None), np.full(len(X), True)
        return support_reasons(footprint, schema, table, predictors, points, window, covered)

    return reasons


def _is_near(footprint: Footprint, coordinates: np.ndarray, axes: list[int]) -> np.ndarray:
    """Whether each point is near the training rows along these axes."""
    cells = _distinct(footprint["cells"][:, axes])
    if not len(cells):
        return np.zeros(coordinates.shape[1], dtype=bool)
    tree = KDTree(cells)
    spacing, _ = tree.query(_sample(cells), k=[min(1 + _NEIGHBOURS, len(cells))])
    reach = np.clip(np.quantile(spacing, _QUANTILE), 1.5, _MOST_REACH)
    # Among many cells, one alone may be a mistyped coordinate.
    needed = 2 if len(cells) > _CELLS_ACROSS else 1
    points = _in_cells(coordinates, footprint["origin"], footprint["unit"])[:, axes]
    distances, _ = tree.query(points, k=[needed], distance_upper_bound=reach)
    return np.isfinite(distances[:, 0])


def _is_near_in_season(
    footprint: Footprint, coordinates: np.ndarray, window: float, period: float | None
) -> np.ndarray:
    """Whether each point is near the places surveyed in a window about centred on its date."""
    cells, step = footprint["cells"], window / _DATES_PER_WINDOW
    surveyed = footprint["origin"][2] + footprint["unit"][2] * cells[:, 2]
    half = max(window / 2, footprint["unit"][2])
    dates = np.round(coordinates[2] / step)
    near = np.empty(len(dates), dtype=bool)
    for date, rows in pd.Series(dates).groupby(dates).indices.items():
        since = surveyed - (step * date - half)
        since = since if period is None else since % period
        season = footprint | {"cells": cells[(since >= 0) & (since <= 2 * half)]}
        near[rows] = _is_near(season, coordinates[:, rows], PLACE)
    return near


def _is_in_range(footprint: Footprint, column: int, values: np.ndarray) -> np.ndarray:
    """Whether each value is near the column's range, or is missing as some were in training."""
    least, most = footprint["least"][column], footprint["most"][column]
    with np.errstate(invalid="ignore"):  # The range may be infinite.
        margin = _RANGE_MARGIN * (most - least)
        inside = (values >= least - margin) & (values <= most + margin)
    return inside | (np.isnan(values) & footprint["gaps"][column])


def _within_period(points: Points) -> np.ndarray:
    return np.array([points.x, points.y, points.phase])


def _in_cells(coordinates: np.ndarray, origin: np.ndarray, unit: np.ndarray) -> np.ndarray:
    return ((coordinates.T - origin) / unit).clip(-_FARTHEST_CELL, _FARTHEST_CELL)


def _distinct(cells: np.ndarray) -> np.ndarray:
    codes = cells @ (4 * _FARTHEST_CELL) ** np.arange(cells.shape[1], dtype=np.int64)
    return cells[~pd.Index(codes).duplicated()]


def _sample(rows: np.ndarray) -> np.ndarray:
    return rows[:: 1 + len(rows) // _SAMPLE]
