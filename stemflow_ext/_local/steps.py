"""One scale's correction: in each cell, penalised Newton steps for a shift and for a slope."""

from typing import NamedTuple, TypedDict

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit, logit

from stemflow_ext._inputs.slices import row_slices

from .cells import NO_CELL, Scale, cell_keys
from .positions import Positions

EPS = 1e-12
_BATCH = 20_000  # Rows whose cells are looked up at once, within the processor's cache.
_LARGEST_STEP = 4.0  # In log odds. Where events are rare, a bare Newton step overshoots.
_LEAST_SLOPE = 0.05  # Above 0, so that at any one place a higher forecast stays higher.


class Step(NamedTuple):
    """A multiple of each cell's ridge-penalised Newton step. A length of 0 changes nothing."""

    ridge: float = 1.0
    length: float = 0.0


class FittedScale(TypedDict):
    """A fitted scale. It adds `shift + slope * (centred - centre)` to a cell's log odds."""

    scale: Scale
    keys: np.ndarray
    shift: np.ndarray
    slope: np.ndarray
    centre: np.ndarray


class LocalRows(NamedTuple):
    positions: Positions
    y: np.ndarray
    weight: np.ndarray
    log_odds: np.ndarray  # From the global map.
    centred: np.ndarray  # The log odds minus their weighted mean, and clipped.


class Cells:
    """The occupied cells of one scale, and the rows in each."""

    def __init__(self, scale: Scale, positions: Positions) -> None:
        keys = cell_keys(scale, positions)
        codes, self.keys = pd.factorize(keys.ravel())
        self.of_row = codes.reshape(keys.shape)
        inside = (self.keys != NO_CELL).astype(np.float32)[codes]
        starts = np.arange(0, keys.size + 1, keys.shape[1])
        self.members = csr_array((inside, codes, starts), shape=(len(keys), len(self.keys)))

    def spread(self, by_cell: np.ndarray) -> np.ndarray:
        """Each row's mean over the grids."""
        return self.members @ (by_cell / np.float32(self.of_row.shape[1]))


class Derivatives(NamedTuple):
    """The log likelihood's two derivatives in each cell, with a column per fit."""

    gradient: np.ndarray
    curvature: np.ndarray
    centre: np.ndarray | None = None  # The mean centred logit, about which a slope turns.

    def newton(self, ridge: float) -> np.ndarray:
        return self.gradient / (self.curvature + ridge + np.abs(self.gradient) / _LARGEST_STEP)


class Fits:
    """Several corrections boosted side by side, each on its own training rows."""

    def __init__(self, rows: LocalRows, trains: np.ndarray) -> None:
        columns = np.array([rows.y, rows.centred, rows.log_odds], np.float32)
        self._y, self._centred, start = columns[..., None]
        self._weight = (trains * rows.weight[:, None]).astype(np.float32)
        self.log_odds = np.tile(start, trains.shape[1])

    def derivatives(self, cells: Cells, for_slope: bool) -> Derivatives:
        p, total = expit(self.log_odds), cells.members.T  # A product with it sums over each cell.
        residual, variance = (self._y - p) * self._weight, p * (1 - p) * self._weight
        gradient, curvature = total @ residual, total @ variance
        if not for_slope:
            return Derivatives(gradient, curvature)
        variance *= self._centred
        centre = total @ variance / (curvature + 1e-6)
        spread = total @ (variance * self._centred) - centre**2 * curvature
        gradient = total @ (residual * self._centred) - centre * gradient
        return Derivatives(gradient, spread.clip(0), centre)

    def advance(self, cells: Cells, totals: Derivatives, step: Step) -> np.ndarray:
        """Take the step, and return its size in each cell."""
        size = step.length * totals.newton(step.ridge)
        change = cells.spread(size)
        if totals.centre is not None:
            change = change * self._centred - cells.spread(size * totals.centre)
        self.log_odds += change
        return size


def log_odds(p: np.ndarray) -> np.ndarray:
    return logit(p.clip(EPS, 1 - EPS))


def fit_steps(rows: LocalRows, chosen: list[tuple[Scale, Step, Step]]) -> list[FittedScale]:
    """Take the chosen steps on all the rows."""
    fits, fitted = Fits(rows, np.ones((len(rows.y), 1))), []
    for scale, shift_step, slope_step in chosen:
        cells = Cells(scale, rows.positions)
        shift = fits.advance(cells, fits.derivatives(cells, for_slope=False), shift_step)
        totals = fits.derivatives(cells, for_slope=True)
        slope = fits.advance(cells, totals, slope_step)
        keys, (shift, slope, centre) = cells.keys, np.array([shift, slope, totals.centre])[..., 0]
        fitted.append(FittedScale(scale=scale, keys=keys, shift=shift, slope=slope, centre=centre))
    return fitted


def apply_steps(steps: list[FittedScale], positions: Positions, centred: np.ndarray) -> np.ndarray:
    """What the fitted steps add to each row's log odds."""
    terms = np.zeros((len(centred), 4))
    for step in steps:
        slope, size, known = step["slope"], np.abs(step["slope"]), pd.Index(step["keys"])
        table = np.c_[step["shift"] - slope * step["centre"], slope, size * step["centre"], size]
        # Unknown cells are at position -1, and so read the last row, which is zero.
        table = np.vstack([table, np.zeros(4)]) / len(step["scale"]["draws"])
        for rows in row_slices(len(terms), _BATCH):
            keys = cell_keys(step["scale"], Positions(*(v[..., rows] for v in positions))).T
            terms[rows] += table.take(known.get_indexer(keys.ravel()).reshape(keys.shape), 0).sum(0)
    shift, slope, pivot, size = terms.T
    excess = np.maximum(_LEAST_SLOPE - 1 - slope, 0)
    return shift + slope * centred + excess * (centred - pivot / np.maximum(size, EPS))
