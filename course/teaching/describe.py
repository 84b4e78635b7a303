"""Describe what a figure plots in words, for readers who use a screen reader."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import BarContainer, ErrorbarContainer
from matplotlib.dates import DateLocator, num2date
from matplotlib.figure import Figure

# A listener cannot keep more series of one panel in mind than this.
_MOST_SERIES = 5


def describe(figures: Sequence[Figure]) -> str:
    """For each panel: its title, its axes, and the shape of each series."""
    panels = [
        axes for figure in figures for axes in figure.axes if axes.get_label() != "<colorbar>"
    ]
    sentences = [sentence for axes in panels for sentence in _sentences(axes) if sentence]
    return " ".join(" ".join(sentence.split()).rstrip(".") + "." for sentence in sentences)


def _sentences(axes: Axes) -> Iterator[str]:
    yield axes.get_title()
    yield " against ".join(filter(None, [axes.get_ylabel(), axes.get_xlabel()]))
    owners = {bars[0]: bars for bars in axes.containers if isinstance(bars, ErrorbarContainer)}
    caps = [cap for bars in owners.values() for cap in bars[1]]
    # A line of only two points, such as the diagonal, is a guide and not a result.
    series = [
        (_name(owners.get(line, line)), np.asarray(line.get_xydata()))
        for line in axes.lines
        if len(np.asarray(line.get_xydata())) > 2 and line not in caps
    ]
    unnamed = [points for name, points in series if not name]
    if len(unnamed) > _MOST_SERIES:
        middles = [points[len(points) // 2, 1] for points in unnamed]
        low, high = _number(np.nanmin(middles)), _number(np.nanmax(middles))
        yield f"{len(unnamed)} curves, whose middle points lie between {low} and {high}"
        series = [(name, points) for name, points in series if name]
    for name, points in series[:_MOST_SERIES]:
        yield f"{name or 'A curve'}: {_shape(points, axes)}"
    for bars in axes.containers:
        if isinstance(bars, BarContainer):
            x, _ = max(bars, key=lambda bar: bar.get_height()).get_center()
            yield f"{_name(bars) or 'Bars'}: tallest at {_position(x, axes)}"
    for artist in [*axes.collections, *axes.images]:
        if (values := artist.get_array()) is not None:
            low, middle, high = map(_number, np.nanquantile(np.ma.compressed(values), [0, 0.5, 1]))
            yield f"Colours show values from {low} to {high}, with median {middle}"


def _shape(points: np.ndarray, axes: Axes) -> str:
    """A line's ends, and between them its lowest and highest points, or else its middle."""
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        return "empty"
    ends = {0, len(points) - 1}
    turns = {points[:, 1].argmin(): "lowest ", points[:, 1].argmax(): "highest "}
    places = ends | (turns.keys() - ends or {len(points) // 2})
    return ", ".join(
        f"{turns.get(at, '')}{_number(points[at, 1])} at {_position(points[at, 0], axes)}"
        for at in sorted(places)
    )


def _position(x: float, axes: Axes) -> str:
    is_date = isinstance(axes.xaxis.get_major_locator(), DateLocator)
    return f"{num2date(x):%B %Y}" if is_date else _number(x)


def _name(artist: Any) -> str:
    label = str(artist.get_label())
    return "" if label.startswith("_") else label


def _number(value: float) -> str:
    return np.format_float_positional(round(value, 3) + 0.0, 2, fractional=False, trim="-")
