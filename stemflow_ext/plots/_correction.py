"""A geographic map of what a `LocalCalibrator` changes."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from ._map_panels import DatedMap, Scale, draw_maps, pixels_of

_PIXELS = 140  # Along the longer side of a panel.
_REACH = 0.03  # Of the table's extent. Places farther than this from every row are grey.


def plot_correction(
    calibrator: Any,
    X: Any,
    *,
    p: float | None = None,
    times: Sequence[float] | None = None,
    categories: Mapping[Hashable, Any] | None = None,
) -> Figure:
    """Draw, by place, the percentage points that a `LocalCalibrator` adds to its global beta map.

    Parameters
    ----------
    calibrator : LocalCalibrator
        Fitted, with coordinates.
    X : data frame
        Rows such as those given to `fit`. Places far from all of them are grey.
    p : float, optional
        The forecast whose correction is drawn. The default is the mean of those given to `fit`.
    times : list of float, optional
        A panel for each. The default is four times typical of X, or one panel if time made no
        difference.
    categories : dict, optional
        A value for any of the category columns. The others are left out of the correction.
    """
    read, axes = calibrator.coordinates(X), calibrator.axes_
    names, extent = [name for name, _ in axes["levels"]], np.array(axes["extent"])
    placed = read[axes["place"]].dropna().to_numpy() / extent
    if not placed.size:
        raise ValueError("The plot needs rows with coordinates, and a calibrator fitted with them.")
    if unknown := set(categories or ()) - set(names):
        raise ValueError(f"{unknown.pop()!r} is not one of the calibrator's categories.")
    if times is None:
        times = [np.nan]
        seasonal = calibrator.scales_.query("gain != 0")["length"].notna().any()
        if seasonal and len(known := read[axes["time"]].dropna()):
            times = np.unique(np.quantile(known, np.arange(1, 8, 2) / 8, method="lower")).tolist()

    low, high = np.quantile(placed, [0.001, 0.999], axis=0) + np.c_[[-_REACH, _REACH]]
    step = (high - low).max() / _PIXELS
    grid = np.mgrid[low[0] : high[0] : step, low[1] : high[1] : step].reshape(2, -1).T
    near = KDTree(placed).query(grid, distance_upper_bound=_REACH)[0] < np.inf
    columns = dict.fromkeys(names, np.nan) | dict(categories or {})
    columns |= dict(zip(axes["place"], (grid[near] * extent).T, strict=True))
    pixels, maps = pixels_of(grid * extent), []
    for time in times:
        X, added = pd.DataFrame(columns | {axes["time"]: time}), np.full((1, len(grid)), np.nan)
        added[0, near] = 100 * calibrator.correction(X, p)
        maps.append(DatedMap("" if np.isnan(time) else f"{axes['time']} {time:g}", pixels, added))

    limit = max(np.nanmax(np.abs([each.layers for each in maps])), 1)
    scale = Scale("Percentage points added", "RdBu_r", -limit, limit)
    figure: Any = draw_maps(maps, [scale], axes["place"], extent[0] / extent[1], n_columns=2)
    plt.close(figure)  # A notebook would show it twice.
    if axes["seam"] is not None:
        for ax in figure.axes[: len(maps)]:
            ax.xaxis.set_major_formatter(lambda east, _: f"{(east + 180) % 360 - 180:g}")
    forecast = calibrator.mean_forecast_ if p is None else p
    figure.suptitle(f"Local correction to a forecast of {100 * forecast:.3g}%")
    return figure
