"""Drawing geographic maps of several dates, on a new figure or on the caller's axes."""

import math
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.animation import FuncAnimation
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.spatial import KDTree

from stemflow_ext._inputs.checks import check_count

_UNSUPPORTED_GREY = "#d9d9d9"
_FRAME_MILLISECONDS = 250
_MOST_PIXELS = 16_000_000  # Bounds the memory of a lattice.
_PIXELS_ACROSS = 500  # For places that are not on a lattice.


class Pixels(NamedTuple):
    """Which place each pixel shows, or -1, and the picture's lower left and upper right corners."""

    place: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def image(self, values: np.ndarray) -> np.ndarray:
        return np.append(values, np.nan)[self.place]

    def backdrop(self) -> np.ndarray:
        """Grey under every place, and nothing elsewhere."""
        rgba = np.round(255 * np.array(to_rgba(_UNSUPPORTED_GREY))).astype(np.uint8)
        return (self.place >= 0)[..., None] * rgba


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


def pixels_of(places: np.ndarray) -> Pixels:
    """A pixel per place if they lie on a lattice; else each place fills its surroundings."""
    if len(np.unique(places[:, 0] + 1j * places[:, 1])) < len(places):
        raise ValueError("grid has several rows for one place and date. Keep one of each.")
    low, span = places.min(axis=0), np.ptp(places, axis=0)
    steps = np.array([_spacing(axis) for axis in places.T])
    positions = (places - low) / steps
    # Coordinates from a file are rounded, so they are only nearly on their lattice.
    if (
        np.prod(span / steps + 1) <= _MOST_PIXELS
        and np.abs(positions - positions.round()).max() < 0.1
    ):
        column, row = positions.round().astype(int).T
        place = np.full((row.max() + 1, column.max() + 1), -1)
        place[row, column] = np.arange(len(places))
        return Pixels(place, low - steps / 2, low + span + steps / 2)

    tree = KDTree(places)
    reach = 0.75 * np.median(tree.query(places, k=[min(5, len(places))])[0])
    side = (span.max() + 2 * reach) / _PIXELS_ACROSS
    counts = np.ceil((span + 2 * reach) / side).astype(int)
    centres = np.meshgrid(*(low[k] - reach + side * (np.arange(counts[k]) + 0.5) for k in (0, 1)))
    distance, nearest = tree.query(np.dstack(centres), distance_upper_bound=max(reach, side))
    place = np.where(np.isfinite(distance), nearest, -1)
    return Pixels(place, low - reach, low - reach + side * counts)


def _spacing(values: np.ndarray) -> float:
    """The step of the lattice that the values lie on, if they do."""
    gaps = np.diff(np.unique(values))
    return gaps.sum() / np.round(gaps / gaps.min()).sum() if len(gaps) else 1.0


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
            drawn.append(ax.imshow(dated.pixels.backdrop(), **where))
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
