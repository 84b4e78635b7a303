"""A geographic map of what a `LocalCalibrator` changes."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._map_panels import UNSUPPORTED_GREY

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PIXELS = 140  # Along the longer side of a panel.
_REACH = 0.03  # Of the table's extent. Places farther than this from every row are grey.


def plot_correction(
    calibrator: Any,
    X: Any,
    *,
    p: float | None = None,
    times: Sequence[float] | None = None,
    categories: Mapping[Hashable, Any] | None = None,
) -> "Figure":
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
    import pandas as pd
    from matplotlib import colormaps
    from matplotlib.figure import Figure
    from scipy.spatial import KDTree

    read, axes = calibrator.coordinates(X), calibrator.axes_
    names, extent = [name for name, _ in axes["levels"]], np.c_[axes["extent"]]
    placed = read[axes["place"]].dropna().to_numpy().T
    if not placed.size:
        raise ValueError("The plot needs rows with coordinates, and a calibrator fitted with them.")
    if unknown := set(categories or ()) - set(names):
        raise ValueError(f"{unknown.pop()!r} is not one of the calibrator's categories.")
    if times is None:
        times = [np.nan]
        seasonal = calibrator.scales_.query("gain != 0")["length"].notna().any()
        if seasonal and len(known := read[axes["time"]].dropna()):
            times = np.unique(np.quantile(known, np.arange(1, 8, 2) / 8, method="lower")).tolist()

    placed = placed / extent
    low, high = np.quantile(placed, [0.001, 0.999], axis=1) + np.c_[[-_REACH, _REACH]]
    pixel = (high - low).max() / _PIXELS
    grid = np.array(np.meshgrid(*(np.arange(*ends, pixel) for ends in zip(low, high, strict=True))))
    near = KDTree(placed.T).query(np.moveaxis(grid, 0, -1), distance_upper_bound=_REACH)[0] < np.inf
    x, y = grid * extent[..., None]
    columns = dict.fromkeys(names, np.nan) | dict(categories or {})
    columns |= dict(zip(axes["place"], (x[near], y[near]), strict=True))
    panels = np.full((len(times), *near.shape), np.nan)
    for panel, time in zip(panels, times, strict=True):
        panel[near] = 100 * calibrator.correction(pd.DataFrame(columns | {axes["time"]: time}), p)

    across = min(len(times), 2)
    down, shape = -(-len(times) // across), np.clip(near.shape[0] / near.shape[1], 0.4, 1.4)
    width = 7.5 if across == 2 else 5.5
    size = (width, 0.8 + down * (0.4 + shape * (width - 1.6) / across))
    figure = Figure(figsize=size, layout="compressed")
    subplots = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
    limit = max(float(np.nanmax(np.abs(panels))), 1)
    colours = colormaps["RdBu_r"].with_extremes(bad=UNSUPPORTED_GREY)
    for ax, panel, time in zip(subplots, panels, times, strict=False):
        mesh = ax.pcolormesh(x, y, panel, cmap=colours, vmin=-limit, vmax=limit, rasterized=True)
        ax.set(aspect=axes["extent"][0] / axes["extent"][1])
        ax.set_title("" if np.isnan(time) else f"{axes['time']} {time:g}", fontsize="medium")
        ax.set(xlabel=axes["place"][0], ylabel=axes["place"][1])
        ax.label_outer()
        if axes["seam"] is not None:
            ax.xaxis.set_major_formatter(lambda east, _: f"{(east + 180) % 360 - 180:g}")
    for ax in subplots[len(times) :]:
        ax.remove()
    figure.colorbar(mesh, ax=figure.axes, label="Percentage points added", shrink=0.8)
    forecast = calibrator.mean_forecast_ if p is None else p
    figure.suptitle(f"Local correction to a forecast of {100 * forecast:.3g}%")
    return figure
