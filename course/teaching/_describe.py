"""Describe what a figure plots in words, for readers who use a screen reader."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import BarContainer, ErrorbarContainer
from matplotlib.figure import Figure

# A listener cannot keep more series of one panel in mind than this.
_MOST_SERIES = 5


def describe(figures: Sequence[Figure]) -> str:
    """For each panel: its title, its axes, and the course of each series."""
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
    named = [(name, points) for name, points in series if name]
    for name, points in (named or series)[:_MOST_SERIES]:
        yield f"{name or 'A curve'}: {_course(points)}"
    for bars in axes.containers:
        if isinstance(bars, BarContainer):
            x, _ = max(bars, key=lambda bar: bar.get_height()).get_center()
            yield f"{_name(bars) or 'Bars'}: tallest at {_number(x)}"
    for artist in [*axes.collections, *axes.images]:
        if (values := artist.get_array()) is not None:
            low, middle, high = map(_number, np.nanquantile(np.ma.compressed(values), [0, 0.5, 1]))
            yield f"Colours show values from {low} to {high}, with median {middle}"


def _course(points: np.ndarray) -> str:
    """A line's ends, and between them its lowest and highest points, or else its middle."""
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        return "empty"
    ends = {0, len(points) - 1}
    turns = {points[:, 1].argmin(): "lowest ", points[:, 1].argmax(): "highest "}
    places = ends | (turns.keys() - ends or {len(points) // 2})
    return ", ".join(
        f"{turns.get(at, '')}{_number(points[at, 1])} at {_number(points[at, 0])}"
        for at in sorted(places)
    )


def _name(artist: Any) -> str:
    label = str(artist.get_label())
    return "" if label.startswith("_") else label


def _number(value: float) -> str:
    return np.format_float_positional(round(value, 3) + 0.0, 2, fractional=False, trim="-")
