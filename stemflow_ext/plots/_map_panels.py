"""Drawing geographic maps of several dates, on a new figure or on the caller's axes."""

import math
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.animation import FuncAnimation
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from stemflow_ext._inputs.checks import check_count

from ._pixels import Pixels

_UNSUPPORTED_GREY = "#d9d9d9"
_FRAME_MILLISECONDS = 250


class DatedMap(NamedTuple):
    """What is drawn for one date."""

    title: str
    pixels: Pixels
    layers: np.ndarray  # the predictions, and any standard deviations; NaN where the map is grey
    note: str = ""  # why the whole map is grey, if it is


class Scale(NamedTuple):
    """The colour bar of one layer."""

    label: str
    cmap: Any
    vmin: float
    vmax: float
    clipped: bool = False  # whether values pass the upper end


def draw_maps(
    maps: list[DatedMap],
    scales: list[Scale],
    names: list,
    aspect: float,
    animate: bool = False,
    n_columns: int | None = None,
    own_axes: Any = None,
    transform: Any = None,
) -> Figure | FuncAnimation:
    """`aspect` is the height on the page of a unit of the second coordinate, over the first's."""
    low = np.min([each.pixels.low for each in maps], axis=0)
    high = np.max([each.pixels.high for each in maps], axis=0)
    shape = len(scales), 1 if animate else len(maps)
    if own_axes is None:
        axes = _new_axes(shape, n_columns, names, low, high, aspect)
    elif np.size(own_axes) == math.prod(shape):
        axes = np.reshape(own_axes, shape)
    else:
        raise ValueError(
            f"ax must hold one Axes per map: {math.prod(shape)}, not {np.size(own_axes)}."
        )
    placing: dict[str, Any] = {"origin": "lower", "interpolation": "nearest"}
    if transform is not None:
        placing["transform"] = transform

    def show(panel: int, dated: DatedMap) -> list:
        """Draw a date's layers, and return their artists."""
        (left, lower), (right, upper) = dated.pixels.low, dated.pixels.high
        drawn = []
        for ax, values, scale in zip(axes[:, panel], dated.layers, scales, strict=True):
            own_aspect = aspect if ax.get_aspect() == "auto" else ax.get_aspect()
            where = placing | {"extent": (left, right, lower, upper), "aspect": own_aspect}
            colours = {"cmap": scale.cmap, "vmin": scale.vmin, "vmax": scale.vmax}
            drawn.append(ax.imshow(dated.pixels.backdrop(_UNSUPPORTED_GREY), **where))
            drawn.append(ax.imshow(dated.pixels.image(values), **colours, **where))
            ax.set_title(dated.title, fontsize="medium")
            if dated.note:
                centred = {"ha": "center", "va": "center", "transform": ax.transAxes}
                drawn.append(ax.text(0.5, 0.5, fill(dated.note, 16), **centred))
        return drawn

    for panel, dated in enumerate(maps[: shape[1]]):
        artists = show(panel, dated)
    figure = axes[0, 0].figure.figure  # The axes may lie in a subfigure.
    for row, scale in zip(axes, scales, strict=True):
        extend = "max" if scale.clipped else "neither"
        row[0].figure.colorbar(
            row[0].images[-1], ax=row, label=scale.label, extend=extend, aspect=25
        )
    if any(np.isnan(each.layers[0]).any() for each in maps):
        grey = Patch(color=_UNSUPPORTED_GREY, label="Not supported by the data")
        figure.legend(handles=[grey], loc="outside lower right", frameon=False)
    if not animate:
        return figure

    def show_frame(dated: DatedMap) -> list:
        for artist in artists:
            artist.remove()
        artists[:] = show(0, dated)
        return artists

    if own_axes is None:
        figure.draw_without_rendering()
        figure.set_layout_engine("none")  # Frames must not shift, and the layout is slow.
        plt.close(figure)  # A notebook would show it as a still picture too.
    return FuncAnimation(figure, show_frame, maps, interval=_FRAME_MILLISECONDS)


def _new_axes(
    shape: tuple[int, int],
    n_columns: int | None,
    names: list,
    low: np.ndarray,
    high: np.ndarray,
    aspect: float,
) -> np.ndarray:
    """Axes by layer and date. Each layer has a block of rows; one date's lie side by side."""
    n_blocks, n_panels = (1, shape[0]) if shape[1] == 1 else shape
    tallness = np.clip(aspect * (high[1] - low[1]) / (high[0] - low[0]), 0.25, 3)
    if n_columns is None:
        n_rows = max(1, round(math.sqrt(n_panels / (1.6 * tallness * n_blocks))))
        n_columns = math.ceil(n_panels / n_rows)
    n_columns = min(check_count(n_columns, "n_columns", 1), n_panels)
    n_rows = math.ceil(n_panels / n_columns)
    width = max(1.7, 4.5 / math.prod(shape) ** 0.25) / math.sqrt(tallness)
    bars = 1.8 * shape[0] / n_blocks
    size = n_columns * width + bars, n_blocks * n_rows * (width * tallness + 0.35) + 1
    figure = plt.figure(figsize=size, layout="compressed")
    for block, at in np.ndindex(n_blocks, n_panels):
        ax = figure.add_subplot(n_blocks * n_rows, n_columns, block * n_rows * n_columns + at + 1)
        ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
        lowest, leftmost = at + n_columns >= n_panels, at % n_columns == 0
        ax.set(xlabel=names[0] if lowest else "", ylabel=names[1] if leftmost else "")
        ax.locator_params(steps=[1, 2, 5, 10], nbins=5)
        ax.tick_params(labelbottom=lowest, labelleft=leftmost, labelsize="small")
    return np.array(figure.axes).reshape(shape)
