"""The cross-validation splits on which a correction has to succeed.

A correction looks better than it is if correlated rows fall in different folds. `groups` states
which rows are correlated. Without it, the splits are safe if rows that are close in time are one
event, and if rows with the same place and categories are one individual.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

from .cells import SITE, number_squares
from .positions import Axes, Positions
from .steps import EPS, LocalRows

_FOLDS = 5
_PERIODS = 26  # Fortnights, if the rows span a year.
_FEWEST_TIMES = 4  # With fewer years or periods, a fold learns from too few of the others.
_FEWEST_CLUSTERS = 8  # With fewer, a cluster-robust variance is unreliable, so areas count too.
_WIDEST_AREA, _AREAS_WANTED = 1 / 10, 24  # Held-out areas are wide, with about five per fold.
ROWS_PER_INDIVIDUAL = 12  # Assumed without groups. With 10, real panels lost over 1% at times.
_CONFOUNDED = 0.2  # R squared of season on area: 0 for scheduled flights, 0.6 for a trawl survey.


class Split(NamedTuple):
    name: str  # What it holds out.
    folds: np.ndarray  # The fold that holds each row out.
    trains: np.ndarray  # (n, folds): whether a fold may learn from the row.
    clusters: list[np.ndarray]  # Labellings of rows that may be correlated.
    repeats: float = 0.0  # The other rows of an individual that may remain in the training folds.


class Splits(NamedTuple):
    required: list[Split]  # A correction must lower the loss on each of these.
    areas: Split | None  # It must not raise the loss on this one.
    nearby: float  # A row this close to a training row is at a known place.
    seasonal: bool  # False if the season is confounded with a single trip.


def plan_splits(axes: Axes, rows: LocalRows, groups: Any, years: Any, rng: Generator) -> Splits:
    """`groups` and `years` hold a number for each row, or are None."""
    positions, placed = rows.positions, bool(axes["place"])
    wanted, width = min(_AREAS_WANTED, (_squares(positions, SITE, rng).max() + 1) / 2), _WIDEST_AREA
    while (areas := _squares(positions, width, rng)).max() + 1 < wanted and width > SITE:
        width /= 2

    def split(name: str, units: np.ndarray, beside: np.ndarray | None = None) -> Split:
        """Assign whole units to folds in turn, largest first, so that the folds are about equal."""
        sizes = np.bincount(units)
        fold = np.empty(len(sizes), dtype=np.int64)
        fold[np.argsort(rng.random(len(sizes)) - sizes)] = np.arange(len(sizes)) % _FOLDS
        trains = fold[units, None] != np.arange(fold.max() + 1)
        if beside is not None:
            trains &= fold[beside, None] != np.arange(fold.max() + 1)
        clusters = [units] if len(sizes) > _FEWEST_CLUSTERS else [units, areas]
        return Split(name, fold[units], trains, clusters)

    required, seasonal = [], True
    if groups is not None and np.ptp(groups):
        required.append(split("groups", _numbered(groups)))
    elif years is not None and len(np.unique(years)) >= _FEWEST_TIMES:
        required.append(split("years", _numbered(years)))
    elif (periods := _periods(axes, positions)) is not None:
        required.append(split("periods of time", *periods))
        seasonal = not (axes["period"] and _is_confounded(positions.time / axes["period"], areas))
    elif placed:
        required.append(split("places", _squares(positions, width / 3, rng)))
    site = number_squares(positions, SITE, rng)  # Here, all rows without a place are one site.
    repeats = min(np.bincount(site)[site].mean(), ROWS_PER_INDIVIDUAL) - 1
    if not required or (required[0].name != "groups" and repeats and (placed or axes["levels"])):
        individuals = _individuals(np.vstack([positions.categories + 1, site]), rows.log_odds, rng)
        required.append(split("individuals", individuals)._replace(repeats=repeats))
    return Splits(required, split("areas", areas) if placed else None, width / 12, seasonal)


def _individuals(columns: np.ndarray, forecast: np.ndarray, rng: Generator) -> np.ndarray:
    """Number the distinct combinations of the columns.

    If a combination is the only one with its values, holding it out whole leaves no rows to learn
    them from. It is then split among the folds by forecast, as an individual's forecasts are alike.
    """
    same = np.unique(columns, axis=1, return_inverse=True)[1].ravel()
    size = np.bincount(same)[same]
    level = np.max([size, *(np.bincount(c)[c] for c in columns if np.ptp(c))], axis=0)
    rank = pd.Series(forecast + EPS * rng.random(len(same))).groupby(same).rank(pct=True)
    return _numbered(same * _FOLDS + np.ceil(rank.to_numpy() * np.ceil(_FOLDS * size / level)))


def _periods(axes: Axes, positions: Positions) -> tuple[np.ndarray, np.ndarray] | None:
    """Each row's period, and the nearer of the two beside it, into which an event may run."""
    if not axes["time_span"]:
        return None
    time = positions.time * _PERIODS / axes["time_span"]
    period = np.floor(time)
    codes, distinct = pd.factorize(period, sort=True)
    if len(distinct) < _FEWEST_TIMES:
        return None
    beside = pd.Index(distinct).get_indexer(period + np.where(time - period < 0.5, -1, 1))
    units = _with_missing_apart(codes, codes < 0)
    return units, np.where(beside < 0, units, beside)


def _is_confounded(turns: np.ndarray, areas: np.ndarray) -> bool:
    """Whether a row's area predicts its point in the cycle, by the adjusted R squared."""
    circle = pd.DataFrame({"cos": np.cos(2 * np.pi * turns), "sin": np.sin(2 * np.pi * turns)})
    degrees = circle.groupby(areas)["cos"].count().clip(1) - 1
    within = circle.groupby(areas).var().sum(axis=1) @ degrees
    return bool(within < (1 - _CONFOUNDED) * degrees.sum() * circle.var().sum())


def _squares(positions: Positions, width: float, rng: Generator) -> np.ndarray:
    return _with_missing_apart(number_squares(positions, width, rng), np.isnan(positions.place[0]))


def _numbered(labels: np.ndarray) -> np.ndarray:
    return pd.factorize(labels, sort=True)[0]


def _with_missing_apart(labels: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    return _numbered(np.where(unknown, labels.max() + unknown.cumsum(), labels))
