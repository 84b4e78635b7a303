"""Randomly rotated and shifted grids, and the sizes of cell to try."""

from itertools import combinations
from typing import TypedDict

import numpy as np
import pandas as pd

from .positions import Axes, Positions

NO_CELL = -1
SITE = 2.0**-20  # Rows within this fraction of the extent are at one site.

_MOST_WIDTHS = _MOST_PAIRS = 10  # These bound the time that a search takes.
# A width is tried if it makes this many times the cells of the last one. Between clusters that lie
# far apart, halving the width changes nothing for a while.
_LEAST_GROWTH = 1.3
# Cells pool sites (and sites pool rows) if there are at most this many per site (or per row).
# From the second ratio on, nearly every site has a cell of its own.
_POOLED, _SEPARATED = 0.7, 0.95
_FARTHEST = 1e15  # Cell numbers must fit in 64 bits.
# Keys wrap round at 64 bits, where two cells are too unlikely to collide to matter.
_MIXER = np.int64(0x5851F42D4C957F2D)


class Scale(TypedDict):
    """A kind of cell. A width or length of 0 means that the cell ignores place or time."""

    width: float  # As a fraction of the table's extent.
    length: float  # In the units of the time column.
    period: float | None
    categories: list[int]
    draws: np.ndarray  # A row per grid, from 0 to 1: its angle, and its shifts in x, y and time.


def draw_scale(
    rng: np.random.Generator,
    width: float = 0.0,
    length: float = 0.0,
    period: float | None = None,
    categories: tuple[int, ...] = (),
    grids: int = 10,
) -> Scale:
    if length and period:
        length = period / max(2, round(period / length))
    grids = grids if width or length else 1
    # A Latin hypercube sample of a few grids smooths the cells' edges as well as many random ones.
    strata = rng.permuted(np.tile(np.arange(grids), (4, 1)), axis=1).T
    draws = (strata + rng.random(4)) / grids
    return Scale(width=width, length=length, period=period, categories=[*categories], draws=draws)


def cell_keys(scale: Scale, positions: Positions) -> np.ndarray:
    """Each row's cell in each grid, (n, grids). Different grids have different keys."""
    x, y = positions.place
    codes = positions.categories[scale["categories"]]
    missing = (codes < 0).any(axis=0)
    if scale["width"]:
        missing |= np.isnan(x)
        x, y = (np.nan_to_num(side / scale["width"]).clip(-_FARTHEST, _FARTHEST) for side in (x, y))
    if scale["length"]:
        missing |= np.isnan(positions.time)
        time = np.nan_to_num(positions.time / scale["length"]).clip(-_FARTHEST, _FARTHEST)
    keys = np.empty((len(scale["draws"]), len(x)), dtype=np.int64)
    for grid, (angle, x_shift, y_shift, time_shift) in enumerate(scale["draws"]):
        parts = list(codes)
        if scale["width"]:
            cos, sin = np.cos(angle * np.pi / 2), np.sin(angle * np.pi / 2)
            parts += [cos * x + sin * y + x_shift, cos * y - sin * x + y_shift]
        if scale["length"]:
            parts.append(np.floor(time + time_shift).astype(np.int64))
            if scale["period"]:
                parts[-1] %= round(scale["period"] / scale["length"])
        keys[grid] = grid + 1
        for part in parts:
            keys[grid] *= _MIXER
            keys[grid] += np.floor(part).astype(np.int64)
    keys[:, missing] = NO_CELL
    return keys.T


def number_squares(positions: Positions, width: float, rng: np.random.Generator) -> np.ndarray:
    """Each row's square in one grid, numbered from 0. Rows without a place get one number."""
    return pd.factorize(cell_keys(draw_scale(rng, width, grids=1), positions)[:, 0], sort=True)[0]


def scales_to_try(axes: Axes, positions: Positions, rng: np.random.Generator) -> list[Scale]:
    """From coarse to fine, so that a small cell explains only what the large ones could not."""
    widths, site = _widths(positions, rng) if axes["place"] else ([], [])
    span, columns = axes["time_span"], range(len(axes["levels"]))
    groups = [(column,) for column in columns]
    kinds: list[tuple[float, float, tuple[int, ...]]] = [(0, 0, group) for group in groups]
    kinds += [(width, 0, ()) for width in widths[:3]]
    if span:
        kinds += [(0, span / 3, ()), (0, span / 8, ())]
        kinds += [(width, span / n, ()) for width, n in zip(widths, (4, 8), strict=False)]
        kinds += [(0, span / 4, group) for group in groups]
    kinds += [(0, 0, pair) for pair in combinations(columns, 2)][:_MOST_PAIRS]
    kinds += [(width, 0, group) for width in widths[1:2] for group in groups]
    kinds += [(width, 0, ()) for width in widths[3:5]]
    if span:
        kinds += [(width, span / n, ()) for width, n in zip(widths[2:], (4, 3), strict=False)]
    kinds += [(width, 0, ()) for width in widths[5:] + site]
    if span:
        kinds += [(width, span / 3, ()) for width in site]
    return [draw_scale(rng, width, length, axes["period"], group) for width, length, group in kinds]


def _widths(positions: Positions, rng: np.random.Generator) -> tuple[list[float], list[float]]:
    """Widths whose cells join several sites; and, if sites repeat, one that separates them all.

    A cell that holds a single site would spread that site's own effect over its empty surroundings.
    """
    sites = number_squares(positions, SITE, rng).max() + 1
    widths: list[float] = []
    width, before, most = 0.5, 1, _SEPARATED * sites
    while width > SITE and (cells := number_squares(positions, width, rng).max() + 1) < most:
        if _LEAST_GROWTH * before < cells <= _POOLED * sites and len(widths) < _MOST_WIDTHS:
            widths.append(width)
            before = cells
        width /= 2
    repeated = 1 < sites < _POOLED * int(np.isfinite(positions.place[0]).sum())
    return widths, [min(width / 2, 1 / 512)] * int(repeated)
