"""The groups that diagnostics score: regular cells of space and time, and a model's stixels."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from stemflow_ext._groups.membership import Membership, from_labels
from stemflow_ext._inputs.checks import check_between

_PLACE = ["longitude", "latitude", "DOY"]
# The label columns of every level. Those after the place are NaN except for stixels.
_LABELS = ["level", "group", *_PLACE, "ensemble_index", "DOY_start", "partition_n"]
_LABELS += ["training_n", "training_detections"]
_AXES = {"spatial": [0, 1], "temporal": [2], "spatiotemporal": [0, 1, 2]}
# "auto" aims at so many seasons, and at so many rows per square within limits on their number.
_SEASONS, _ROWS_PER_SQUARE, _FEWEST_SQUARES, _MOST_SQUARES = 10, 60, 30, 200
_SAMPLE = 4000  # So many rows are enough to choose the widths.


def cell_widths(coordinates: np.ndarray, spatial: Any, temporal: Any) -> tuple[float, float]:
    """The sides of the regular cells in space and in time, as given or else to suit the rows."""
    sample = coordinates[:: 1 + len(coordinates) // _SAMPLE]
    if spatial == "auto":
        squares = np.clip(len(coordinates) / _ROWS_PER_SQUARE, _FEWEST_SQUARES, _MOST_SQUARES)
        spatial = _round_width(sample[:, :2], squares, (5, 2.5, 2, 1))
    if temporal == "auto":
        temporal = _round_width(sample[:, 2:] - 1, _SEASONS, (5, 4, 2, 1))
    return (
        check_between(spatial, "spatial_bin_width", 0, np.inf),
        check_between(temporal, "temporal_bin_width", 0, np.inf),
    )


def _round_width(points: np.ndarray, wanted: float, digits: tuple[float, ...]) -> float:
    """The round width at which the number of occupied cells comes nearest to `wanted`."""
    if not len(points) or not (extent := np.ptp(points, axis=0).max()):
        return 1.0
    power = math.floor(math.log10(extent))
    misses = {}
    for width in (float(f"{digit}e{power - drop}") for drop in range(7) for digit in digits):
        occupied = len(pd.unique(np.floor(points / width) @ np.array([1, 1j])[: points.shape[1]]))
        misses[width] = abs(math.log(occupied / wanted))
        if occupied >= wanted:
            break
    return min(misses, key=misses.__getitem__)


def regular_groups(
    coordinates: np.ndarray, names: list[str], spatial_width: float, temporal_width: float
) -> Iterator[Membership]:
    """All rows together, then cells of space, of time and of both."""
    rows = np.arange(len(coordinates))
    overall = pd.DataFrame({"level": ["overall"], "group": "all"})
    yield _located(Membership(overall, np.zeros_like(rows), rows), coordinates)
    widths, origins = np.array([spatial_width, spatial_width, temporal_width]), np.array([0, 0, 1])
    cells = np.floor((coordinates - origins) / widths)
    for level, axes in _AXES.items():
        occupied, groups, rows = from_labels(pd.DataFrame(cells[:, axes]))
        starts = occupied.to_numpy() * widths[axes] + origins[axes]
        spans = [
            [f"{names[axis]} {start:.12g} to {start + widths[axis]:.12g}" for start in column]
            for axis, column in zip(axes, starts.T, strict=True)
        ]
        group = [", ".join(parts) for parts in zip(*spans, strict=True)]
        labels = pd.DataFrame({"level": level, "group": group})
        yield _located(Membership(labels, groups, rows), coordinates)


def stixel_groups(
    model: Any,
    stixels: pd.DataFrame,
    members: Iterable[tuple[int, tuple[np.ndarray, np.ndarray]]],
    coordinates: np.ndarray,
) -> Iterator[Membership]:
    """Each member's stixels, from its number and its pairs of a label in `stixels` and a row."""
    names = {"unique_stixel_id": "group", "stixel_checklist_count": "partition_n"}
    labels = stixels.rename(columns=names | {f"{model.Temporal1}_start": "DOY_start"})
    labels = labels.assign(level="stixel")
    period = getattr(model, "temporal_period", None)
    for number, (stixel, rows) in members:
        if len(own := labels[labels["ensemble_index"] == number]):
            groups = own.index.searchsorted(stixel)
            yield _located(Membership(own, groups, rows), coordinates, period)


def _located(
    membership: Membership, coordinates: np.ndarray, period: float | None = None
) -> Membership:
    """Label each group with the mean place and time of its rows."""
    labels, groups, rows = membership
    values = [axis[rows] for axis in coordinates.T]
    if period is not None:
        # Counted from the window's start, December and January average to New Year, not July.
        start = labels["DOY_start"].to_numpy()[groups]
        values[2] = start + (values[2] - start) % period
    sizes = np.bincount(groups, minlength=len(labels))
    sizes = np.where(sizes > 0, sizes, np.nan)
    means = [np.bincount(groups, axis, len(labels)) / sizes for axis in values]
    if period is not None:
        means[2] = (means[2] - 1) % period + 1
    labels = labels.assign(**dict(zip(_PLACE, means, strict=True)))
    return Membership(labels.reindex(columns=_LABELS), groups, rows)
