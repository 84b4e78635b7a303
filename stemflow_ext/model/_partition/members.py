"""Random partitions of space and time: members, their windows, and the rows in each stixel."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from .quadtree import Quadtree


class Points:
    """The coordinates of a table's rows, indexed by time."""

    def __init__(self, coordinates: np.ndarray, period: float | None) -> None:
        self.coordinates = coordinates
        self.x, self.y, self.time = coordinates
        self.period = period
        self.phase = self.time if period is None else self.time % period
        self._order = self.phase.argsort()
        self._sorted = self.phase[self._order]
        if period is not None:
            # Listed again a period later, the rows of a window across New Year are consecutive.
            self._order = np.tile(self._order, 2)
            self._sorted = np.concatenate([self._sorted, self._sorted + period])

    def __len__(self) -> int:
        return len(self.time)

    def during(self, starts: np.ndarray, length: float) -> Iterator[tuple[int, np.ndarray]]:
        """For each window that holds rows: its position in `starts`, and the rows in order."""
        if self.period is not None:
            starts = starts % self.period
        first, last = self._sorted.searchsorted([starts, starts + length])
        for window in np.flatnonzero(last > first).tolist():
            yield window, np.sort(self._order[first[window] : last[window]])


@dataclass(frozen=True)
class Window:
    """One member's cells during one interval of time."""

    number: int
    start: float
    grid: Quadtree
    first_stixel: int  # stixels are numbered through the whole partition


@dataclass(frozen=True)
class Member:
    """One rotation and offset of the plane, with its time windows."""

    angle: float
    offset: np.ndarray
    bootstrap_seed: int | None
    windows: list[Window] = field(default_factory=list)

    def _rotation(self) -> tuple[float, float]:
        return math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))

    def to_grid(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        cos, sin = self._rotation()
        return np.array([x * cos + y * sin + self.offset[0], y * cos - x * sin + self.offset[1]])

    def from_grid(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        cos, sin = self._rotation()
        u, v = u - self.offset[0], v - self.offset[1]
        return np.array([u * cos - v * sin, u * sin + v * cos])

    def bootstrap(self, n_rows: int) -> np.ndarray:
        """How often this member takes each row."""
        if self.bootstrap_seed is None:
            return np.ones(n_rows, dtype=int)
        drawn = np.random.default_rng(self.bootstrap_seed).integers(n_rows, size=n_rows)
        return np.bincount(drawn, minlength=n_rows)


class WindowRows(NamedTuple):
    """The rows that lie in the stixels of one window."""

    member: int
    start: float
    rows: np.ndarray  # ascending
    stixels: np.ndarray  # of each row


@dataclass(frozen=True)
class Partition:
    """Every member's stixels."""

    members: list[Member]
    window_length: float
    period: float | None
    counts: np.ndarray  # rows in each stixel when the partition was drawn

    def window_rows(self, number: int, points: Points, wanted: np.ndarray) -> Iterator[WindowRows]:
        """Walk through one member's windows; `wanted` marks the stixels that count."""
        member = self.members[number]
        starts = np.array([window.start for window in member.windows])
        for position, rows in points.during(starts, self.window_length):
            window = member.windows[position]
            cells = window.grid.locate(member.to_grid(points.x[rows], points.y[rows]))
            stixels = cells + window.first_stixel
            keep = (cells >= 0) & wanted[stixels]
            if keep.any():
                yield WindowRows(number, window.start, rows[keep], stixels[keep])

    def membership(
        self, number: int, points: Points, wanted: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """One member's pairs of stixel and row, sorted."""
        found = ((each.stixels, each.rows) for each in self.window_rows(number, points, wanted))
        pairs = np.hstack([np.empty((2, 0), dtype=int), *found])
        stixels, rows = pairs[:, pairs[0].argsort(kind="stable")]
        return stixels, rows

    def windows(self) -> Iterator[tuple[int, Window, Member]]:
        for number, member in enumerate(self.members):
            for window in member.windows:
                yield number, window, member

    def names(self) -> list[str]:
        return [
            f"{number}_{window.number}_{cell}"
            for number, window, _ in self.windows()
            for cell in range(len(window.grid))
        ]

    def table(self, time_name: Hashable) -> pd.DataFrame:
        """A row per stixel, with the columns of stemflow's `ensemble_df`."""
        windows = list(self.windows())
        sizes = [len(window.grid) for _, window, _ in windows]
        left, lower, side = np.hstack(
            [np.empty((3, 0)), *(window.grid.squares() for _, window, _ in windows)]
        )
        shared = [(number, w.first_stixel, w.start, m.angle, *m.offset) for number, w, m in windows]
        number, first, start, angle, x_offset, y_offset = (
            np.reshape(shared, (-1, 6)).repeat(sizes, axis=0).T
        )
        bound = "stixel_calibration_point_transformed_{}_bound".format
        table = pd.DataFrame(
            {
                "ensemble_index": number.astype(int),
                "unique_stixel_id": self.names(),
                "stixel_indexes": np.arange(len(first)) - first.astype(int),
                "stixel_width": side,
                "stixel_height": side,
                "stixel_checklist_count": self.counts,
                "rotation": angle,
                f"{time_name}_start": start,
                f"{time_name}_end": start + self.window_length,
                "calibration_point_x_jitter": x_offset,
                "calibration_point_y_jitter": y_offset,
                "stixel_calibration_point(transformed)": list(
                    zip(left.tolist(), lower.tolist(), strict=True)
                ),
                bound("left"): left,
                bound("right"): left + side,
                bound("lower"): lower,
                bound("upper"): lower + side,
            }
        )
        if self.members[0].bootstrap_seed is not None:
            seeds = np.array([member.bootstrap_seed for member in self.members])
            table["bootstrap_random_state"] = seeds[table["ensemble_index"]]
        return table


def group_by_stixel(stixels: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Each stixel that occurs, with the ascending positions at which it does."""
    order = stixels.argsort(kind="stable")
    ordered = stixels[order]
    edges = [0, *(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1).tolist(), len(order)]
    return [(int(ordered[start]), order[start:end]) for start, end in pairwise(edges)]
