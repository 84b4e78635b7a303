"""The reliability diagram."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from stemflow_ext._inputs.checks import check_forecasts
from stemflow_ext.metrics import consistency_bands, reliability_table
from stemflow_ext.metrics._edges import SMALLEST_LOG_EDGE, choose_strategy

from ._palette import PALETTE

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_CURVE, _BAND, _COUNTS = "reliability curve", "consistency band", "rows per bin"
_STRIP_DEPTH = 0.23  # The height of the strip of counts, as a fraction of the main axes'.
# The margins are fixed, because a layout engine would draw the figure twice.
_MARGINS = {"left": 0.18, "right": 0.96, "bottom": 0.1, "top": 0.93}


def plot_reliability(
    y: ArrayLike,
    p: ArrayLike,
    n_bins: int = 10,
    *,
    strategy: str = "auto",
    blocks: Any = None,
    sample_weight: ArrayLike | None = None,
    frequency_weights: bool = False,
    confidence: float = 0.95,
    bands: bool = True,
    counts: bool = True,
    label: str | None = None,
    color: Any = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the observed rate against the mean forecast in each bin, and return the axes.

    Call it again with the same ``ax`` to add another forecast, in the next colour. The bins and
    bands are those of `stemflow_ext.metrics.consistency_bands`. The axes zoom in when every
    point lies below 0.4.

    Parameters
    ----------
    strategy : {"auto", "uniform", "quantile", "log"}
        As in `reliability_table`. Log bins get log axes.
    bands, counts : bool
        Draw the rates that are usual for calibrated forecasts, and a strip of the bins' sizes.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    """
    earlier = 0 if ax is None else sum(line.get_gid() == _CURVE for line in ax.lines)
    top = ax.get_xlim()[1] if ax is not None and earlier else 0.0
    if strategy == "auto":
        _, forecasts, weight = check_forecasts(y, p, sample_weight)
        strategy = choose_strategy(strategy, forecasts, weight) if top < 1 else "uniform"
    binning: dict[str, Any] = {"strategy": strategy, "sample_weight": sample_weight}
    if bands:
        binning["frequency_weights"] = frequency_weights
        table = consistency_bands(y, p, n_bins, blocks=blocks, confidence=confidence, **binning)
    else:
        table = reliability_table(y, p, n_bins, **binning)
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=(5, 5.6), layout="none", gridspec_kw=_MARGINS)[1]
    if not earlier:
        _draw_frame(ax, logarithmic=strategy == "log")
    if ax.get_xscale() == "linear" and (reach := _reach(table)) > top:
        ax.set(xlim=(-0.02 * reach, 1.02 * reach), ylim=(-0.02 * reach, 1.02 * reach))
    if color is None:
        color = list(PALETTE.values())[earlier % len(PALETTE)]
    if bands:
        _draw_bands(ax, table, color, confidence)
    ax.plot(
        table["mean_predicted"],
        table["observed_rate"],
        marker="o",
        markersize=5,
        color=color,
        label=label,
        gid=_CURVE,
    )
    if counts:
        _draw_counts(ax, table, color)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="upper left", frameon=False, fontsize="small")
    return ax


def draw_diagonal(ax: "Axes", top: float = 1.0) -> None:
    """The line of perfect calibration."""
    ax.plot([0, top], [0, top], color=PALETTE["grey"], linestyle="--", linewidth=1, zorder=1)


def _draw_frame(ax: "Axes", logarithmic: bool) -> None:
    draw_diagonal(ax)
    ax.set(xlabel="Forecast probability", ylabel="Observed rate")
    if logarithmic:
        # The scale is linear near 0, so that a rate of exactly 0 can be shown.
        ax.set_xscale("symlog", linthresh=SMALLEST_LOG_EDGE)
        ax.set_yscale("symlog", linthresh=SMALLEST_LOG_EDGE)
        ax.set(xlim=(-SMALLEST_LOG_EDGE / 5, 1.3), ylim=(-SMALLEST_LOG_EDGE / 5, 1.3))


def _reach(table: "pd.DataFrame") -> float:
    """The upper limit of both axes. Only the band of a nearly empty bin can pass it."""
    points = max(table["mean_predicted"].max(), table["observed_rate"].max())
    if not 0 < points < 0.4:
        return 1.0
    return 1.05 * np.clip(np.max(table.get("high", points)), points, 2 * points)


def _draw_bands(ax: "Axes", table: "pd.DataFrame", color: Any, confidence: float) -> None:
    explained = any(bars.get_gid() == _BAND for bars in ax.collections)
    ax.vlines(
        table["mean_predicted"],
        table["low"],
        table["high"],
        color=color,
        alpha=0.22,
        linewidth=7,
        zorder=1,
        gid=_BAND,
        label="" if explained else f"{100 * confidence:g}% range if calibrated",
    )


def _draw_counts(ax: "Axes", table: "pd.DataFrame", color: Any) -> None:
    strip: Any = next((child for child in ax.child_axes if child.get_gid() == _COUNTS), None)
    if strip is None:
        strip = _add_strip(ax)
    strip.vlines(table["mean_predicted"], 0, table["count"], color=color, linewidth=5, alpha=0.8)
    strip.set_ylim(0, strip.dataLim.y1 * 1.1)


def _add_strip(ax: Any) -> "Axes":
    """Shrink the axes and put the counts in the space below, where no layout can clip them."""
    from matplotlib.ticker import EngFormatter
    from matplotlib.transforms import offset_copy
    from mpl_toolkits.axes_grid1 import axes_size, make_axes_locatable

    room = make_axes_locatable(ax)
    room.append_size("bottom", axes_size.AxesY(ax, aspect=_STRIP_DEPTH))
    ax.set_axes_locator(room.new_locator(nx=0, ny=1))
    strip = ax.inset_axes((0, -_STRIP_DEPTH, 1, _STRIP_DEPTH - 0.03), sharex=ax, gid=_COUNTS)
    strip.set_ylabel("Rows")
    strip.locator_params(axis="y", nbins=3, integer=True)
    strip.yaxis.set_major_formatter(EngFormatter(sep=""))
    ax.tick_params(bottom=False, labelbottom=False)
    # The label stays on the main axes, where callers look to change it.
    below_ticks = offset_copy(ax.transAxes, ax.figure, y=-22, units="points")
    ax.xaxis.set_label_coords(0.5, -_STRIP_DEPTH, transform=below_ticks)
    return strip
