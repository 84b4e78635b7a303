"""The square cells of one time window, and which cell a point lies in.

Cells are the leaves of a quadtree. Along the Z-order curve every leaf is one run of codes, so
both building the tree and locating points come down to binary searches.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

MAX_DEPTH = 30  # two 30-bit coordinates interleave into one int64
# A cell excludes its high edges, so the root reaches a little beyond the farthest point.
_EDGE_ROOM = 1 + 1e-9
# How far the root's centre may move, as a fraction of the points' extent. A quarter spreads the
# members' first splits over the middle half of the region, and leaves no thin strip at its edge.
_MAX_SHIFT = 0.25
_SHIFT_FRACTIONS = (1, 0.75, 0.5, 0.25, 0)
# The fraction of the points that the move may leave without a model. A rotated grid loses about
# as many in its corners.
_MAX_LOSS = 0.03


@dataclass(frozen=True)
class Quadtree:
    """Cells within a square of `2**depth` by `2**depth` units."""

    corner: np.ndarray  # (u, v) of the square's lower left
    unit: float  # side of the smallest possible cell
    depth: int
    first: np.ndarray  # each cell's first Z-order code, ascending
    level: np.ndarray  # each cell's side is unit * 2**level

    def __len__(self) -> int:
        return len(self.first)

    def locate(self, points: np.ndarray) -> np.ndarray:
        """The cell of each point of a (2, n) array, or -1."""
        if not len(self):
            return np.full(points.shape[1], -1)
        codes = _codes(points, self.corner, self.unit, self.depth)
        cells = self.first.searchsorted(codes, side="right") - 1
        cells[(codes - self.first[cells]) >> (2 * self.level[cells]) != 0] = -1
        return cells

    def squares(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each cell's left edge, lower edge and side."""
        bits = np.arange(self.depth)
        left, lower = (
            self.corner[axis]
            + self.unit * (((self.first[:, None] >> (2 * bits + axis)) & 1) << bits).sum(axis=1)
            for axis in (0, 1)
        )
        return left, lower, self.unit * 2.0**self.level


def adaptive_grid(
    points: np.ndarray,
    offset: np.ndarray,
    upper: float,
    lower: float,
    enough: int,
    fewest: int,
    trainable: int,
) -> Quadtree:
    """Split cells wider than `upper`, and those whose quarters each hold over `enough` points.

    No cell is split below `lower`, and cells with under `fewest` points are dropped. The root is
    the points' bounding square, with its centre moved by `offset` and its side grown so that it
    still holds them. Otherwise the first splits of all members would cross at one place.

    For sparse points the move is shortened, for as long as it keeps the root from splitting or
    leaves many more points in cells with under `trainable` of them.
    """
    low = points.min(axis=1)
    extent = max(float(np.ptp(points, axis=1).max()), lower)
    shift = np.fmod(offset, _MAX_SHIFT * extent)

    @cache
    def moved_by(fraction: float) -> tuple[Quadtree, bool, float]:
        """The grid, whether it has several trainable cells, and the points' fraction in them."""
        growth = fraction * float(np.abs(shift).max())
        corner, side = low - (growth - fraction * shift), (extent + 2 * growth) * _EDGE_ROOM
        depth = math.floor(math.log2(side / lower))
        grid = _split(points, corner, side / 2**depth, depth, upper, enough, fewest)
        counts = np.bincount(grid.locate(points) + 1)[1:]
        counts = counts[counts >= trainable]
        return grid, len(counts) > 1, counts.sum() / points.shape[1]

    for fraction in _SHIFT_FRACTIONS:
        grid, is_split, covered = moved_by(fraction)
        if is_split and covered >= 1 - _MAX_LOSS:
            break
        _, was_split, covered_unmoved = moved_by(0)
        if is_split >= was_split and covered >= covered_unmoved - _MAX_LOSS:
            break
    return grid


def uniform_grid(points: np.ndarray, offset: np.ndarray, side: float, fewest: int) -> Quadtree:
    """Tile the points with squares of one side, dropping those with under `fewest` points."""
    low = points.min(axis=1)
    spans = points.max(axis=1) - low
    counts = np.floor(spans * _EDGE_ROOM / side) + 1
    # The offset slides the tiling within the room it has, so it never adds a row of cells.
    margin = offset % ((counts * side - spans) / _EDGE_ROOM)
    depth = math.ceil(math.log2(counts.max()))
    return _split(points, low - margin, side, depth, side, 0, fewest)


def _split(
    points: np.ndarray,
    corner: np.ndarray,
    unit: float,
    depth: int,
    upper: float,
    enough: int,
    fewest: int,
) -> Quadtree:
    if depth > MAX_DEPTH:
        raise ValueError(
            f"The coordinates span {np.ptp(points, axis=1).max():g}, over a billion cells of side "
            f"{unit:g}. Look for placeholder coordinates, or set larger grid lengths."
        )
    codes = np.sort(_codes(points, corner, unit, depth))
    nodes = np.zeros(int(len(codes) >= fewest), dtype=np.int64)
    leaves = []
    for level in range(depth, 0, -1):
        edges = nodes[:, None] + np.arange(5) * 4 ** (level - 1)
        counts = np.diff(codes.searchsorted(edges))
        splits = (counts.min(axis=1) > enough) | (unit * 2**level > upper)
        leaves.append(nodes[~splits])
        nodes = edges[:, :4][splits[:, None] & (counts >= fewest)]
    leaves.append(nodes)
    first = np.concatenate(leaves)
    levels = np.repeat(np.arange(depth, -1, -1), [len(found) for found in leaves])
    order = first.argsort()
    return Quadtree(corner, unit, depth, first[order], levels[order])


def _codes(points: np.ndarray, corner: np.ndarray, unit: float, depth: int) -> np.ndarray:
    """Z-order codes of the unit squares that hold the points; -1 outside the root."""
    scaled = (points - corner[:, None]) / unit
    inside = ((scaled >= 0) & (scaled < 2**depth)).all(axis=0)
    index = np.where(inside, scaled, 0).astype(np.int64)
    spread = np.zeros_like(index)  # the bits of the index, with a zero between each two
    for bit in range(depth):
        spread |= (index & (1 << bit)) << bit
    return np.where(inside, spread[0] | (spread[1] << 1), -1)
