"""From a table's columns to positions on which a grid of any size can be laid."""

import re
from collections.abc import Hashable
from numbers import Real
from typing import Any, NamedTuple, TypedDict, cast

import numpy as np
import pandas as pd

from stemflow_ext._inputs.checks import as_vector, check_between
from stemflow_ext._inputs.frames import category_codes

_YEAR = 366.0
_LONGITUDE = re.compile("lon|lng", re.IGNORECASE)
_QUANTILES = [0.01, 0.99]  # They give the extent, so that outliers do not set the size of cells.


class Axes(TypedDict):
    """What `fit` learned about the columns, as plain data that can be saved."""

    place: list[Hashable]
    seam: float | None  # The longitude at which the globe is cut. None for other coordinates.
    centre: list[float]
    extent: list[float]  # The length in each coordinate that counts as 1.
    time: Hashable | None
    period: float | None
    time_span: float
    levels: list[tuple[Hashable, list]]


class Positions(NamedTuple):
    """Rows on the axes. Missing values are NaN, and missing or unseen categories are -1."""

    place: np.ndarray  # (2, n), about -0.5 to 0.5 along the longer side
    time: np.ndarray  # (n,), in the column's units; the day of the year for dates
    categories: np.ndarray  # (columns, n)


def find_axes(X: pd.DataFrame, place: list, time: Hashable, period: Any, categories: list) -> Axes:
    levels = [(c, sorted({*_plain(_column(X, c).dropna().unique())}, key=repr)) for c in categories]
    seam, centre, extent = _measure_place(_coordinates(X, place), place)
    period, span = _measure_time(_times(X, time), period)
    where = {"place": place, "seam": seam, "centre": centre, "extent": extent}
    return cast(Axes, where | {"time": time, "period": period, "time_span": span, "levels": levels})


def locate(X: pd.DataFrame, axes: Axes) -> Positions:
    place = _coordinates(X, axes["place"])
    if axes["seam"] is not None:
        place[0] = (place[0] - axes["seam"]) % 360
    place = (place - np.c_[axes["centre"]]) / np.c_[axes["extent"]]
    codes = np.array([_codes(_column(X, name), levels) for name, levels in axes["levels"]], int)
    return Positions(place, _times(X, axes["time"]), codes.reshape(len(codes), len(X)))


def find_years(X: pd.DataFrame, axes: Axes) -> np.ndarray | None:
    """Each row's year, from its date or from a column "year" that is not one of the axes."""
    if axes["time"] is not None and _holds_dates(X[axes["time"]]):
        return pd.factorize(pd.to_datetime(X[axes["time"]]).dt.year, sort=True)[0]
    names = [name for name in X if str(name).lower() == "year" and name not in columns_of(axes)]
    return pd.factorize(X[names[0]], sort=True)[0] if names else None


def columns_of(axes: Axes) -> list[Hashable]:
    time = [] if axes["time"] is None else [axes["time"]]
    return [*axes["place"], *time, *(name for name, _ in axes["levels"])]


def _measure_place(place: np.ndarray, names: list) -> tuple[float | None, list, list]:
    """The longitude at which the globe is cut (the seam), the centre and the extent."""
    x, y = place[:, ~np.isnan(place[0])]
    if not len(x):
        return None, [0.0, 0.0], [1.0, 1.0]
    seam, narrowing = None, 1.0
    fits_globe = (np.abs(np.quantile([x, y], _QUANTILES, axis=1)) <= [540, 90]).all()
    if fits_globe and _LONGITUDE.search(str(names[0])):
        seam, narrowing = _seam(x, 360), max(float(np.cos(np.radians(np.median(y)))), 0.1)
        x = (x - seam) % 360
    low, high = np.quantile([x, y], _QUANTILES, axis=1)
    extent = float(((high - low) * [narrowing, 1]).max()) or 1.0
    return seam, ((low + high) / 2).tolist(), [extent / narrowing, extent]


def _measure_time(time: np.ndarray, period: Any) -> tuple[float | None, float]:
    """The period and the span."""
    if period not in ("auto", None):
        period = check_between(period, "temporal_period", 0, np.inf)
    if not len(time := time[~np.isnan(time)]):
        return None, 0.0
    if period == "auto":
        period = _YEAR if time.min() >= 0 and time.max() <= _YEAR + 1 else None
    if period is not None:
        time = (time - _seam(time, period)) % period
    return period, float(np.ptp(np.quantile(time, _QUANTILES)))


def _seam(values: np.ndarray, period: float) -> float:
    """The middle of the longest arc of a circle that holds no value."""
    ordered = np.sort(values % period)
    gaps = np.diff(ordered, append=ordered[0] + period)
    return float(ordered[gaps.argmax()] + gaps.max() / 2)


def _column(X: pd.DataFrame, name: Hashable) -> pd.Series:
    if name not in X:
        raise ValueError(
            f"X has no column {name!r}. Spatio1, Spatio2, Temporal1 and categories name the "
            "columns to calibrate by; the first three may be None."
        )
    return X[name]


def _numbers(X: pd.DataFrame, name: Hashable) -> np.ndarray:
    if name is None:
        return np.full(len(X), np.nan)
    values = as_vector(_column(X, name), f"The column {name!r}").astype(np.float64)
    if np.isinf(values).any():
        raise ValueError(f"The column {name!r} holds an infinite value. Use NaN for a missing one.")
    return values


def _coordinates(X: pd.DataFrame, names: list) -> np.ndarray:
    place = np.array([_numbers(X, name) for name in names or (None, None)])
    return np.where(np.isnan(place).any(axis=0), np.nan, place)


def _times(X: pd.DataFrame, name: Hashable) -> np.ndarray:
    if name in X and _holds_dates(X[name]):
        return pd.to_datetime(X[name]).dt.day_of_year.to_numpy(float, na_value=np.nan)
    return _numbers(X, name)


def _holds_dates(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column) in ("datetime64", "datetime", "date")


def _codes(column: pd.Series, levels: list) -> np.ndarray:
    """Each value's position among the levels, or -1. True matches 1, as it does in Python."""
    codes, distinct = pd.factorize(column) if levels else (np.full(len(column), -1), [])
    known, asked = ([value * 1 for value in values] for values in (levels, _plain(distinct)))
    return np.append(category_codes(column.name, pd.Index(known), pd.Series(asked)), -1)[codes]


def _plain(values: Any) -> list:
    """Categories as numbers or text, so that they can be saved and 1 still equals 1.0."""
    values = (v.item() if isinstance(v, np.generic) else v for v in np.asarray(values, object))
    return [value if isinstance(value, Real) else str(value) for value in values]
