"""Stixel outlines in the data's own coordinates, as a picture and as GeoJSON."""

import json
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._execution.learners import COEFFICIENTS
from .._execution.stixels import Stixels
from .._partition.members import Member, Partition, Window

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _rings(member: Member, window: Window) -> np.ndarray:
    """A closed, anticlockwise ring for each cell: (cells, 5, 2)."""
    left, lower, side = (edge[:, None] for edge in window.grid.squares())
    corners = member.from_grid(left + side * [0, 1, 1, 0, 0], lower + side * [0, 0, 1, 1, 0])
    return corners.transpose(1, 2, 0)


def _chosen(partition: Partition, members: Sequence[int] | None) -> list[int]:
    numbers = range(len(partition.members))
    if members is not None and not set(members) <= set(numbers):
        raise ValueError(f"members must be among 0 to {numbers[-1]}, not {list(members)}.")
    return list(numbers if members is None else members)


def _window_at(partition: Partition, member: Member, time: float | None) -> Window | None:
    if not member.windows:
        return None
    if time is None:
        return member.windows[len(member.windows) // 2]
    elapsed = time - np.array([window.start for window in member.windows])
    if partition.period is not None:
        elapsed %= partition.period
    nearest = np.abs(elapsed - partition.window_length / 2).argmin()
    return member.windows[nearest] if 0 <= elapsed[nearest] < partition.window_length else None


def plot_grid(
    stixels: Stixels, ax: "Axes | None", time: float | None, members: Sequence[int] | None
) -> "Axes":
    from matplotlib import pyplot as plt
    from matplotlib.collections import LineCollection

    partition = stixels.partition
    numbers = _chosen(partition, members)
    if ax is None:
        ax = plt.subplots(layout="constrained")[1]
    for number in numbers:
        member = partition.members[number]
        if (window := _window_at(partition, member, time)) is None:
            continue
        fitted = stixels.has_model[window.first_stixel :][: len(window.grid)]
        outlines = LineCollection(
            list(_rings(member, window)),
            colors=f"C{number}",
            linestyles=["solid" if modelled else "dotted" for modelled in fitted],
            linewidths=1,
            alpha=max(0.3, len(numbers) ** -0.3),
            label=f"member {number}",
        )
        ax.add_collection(outlines)
    ax.autoscale_view()
    ax.set_aspect("equal")
    return ax


def geojson(
    partition: Partition, table: pd.DataFrame, time_name: Hashable, members: Sequence[int] | None
) -> dict[str, Any]:
    shown = [
        *("unique_stixel_id", "ensemble_index", f"{time_name}_start", f"{time_name}_end"),
        *("stixel_checklist_count", "status", "training_n", "training_detections", *COEFFICIENTS),
    ]
    # Through JSON, so that NaN becomes null and numbers become Python's own.
    properties = json.loads(table[shown].to_json(orient="records", double_precision=15))
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Polygon", "coordinates": [ring]},
            "properties": properties[stixel],
        }
        for member in (partition.members[number] for number in _chosen(partition, members))
        for window in member.windows
        for stixel, ring in enumerate(_rings(member, window).tolist(), window.first_stixel)
    ]
    return {"type": "FeatureCollection", "features": features}
