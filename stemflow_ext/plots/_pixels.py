"""From a list of places to the pixels of a geographic map."""

from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_rgba
from scipy.spatial import KDTree

_MOST_PIXELS = 16_000_000  # Bounds the memory of a lattice.
_PIXELS_ACROSS = 500  # For places that are not on a lattice.


class Pixels(NamedTuple):
    """Which place each pixel shows, or -1, and the picture's lower left and upper right corners."""

    place: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def image(self, values: np.ndarray) -> np.ndarray:
        return np.append(values, np.nan)[self.place]

    def backdrop(self, color: str) -> np.ndarray:
        """One colour under every place, and nothing elsewhere."""
        rgba = np.round(255 * np.array(to_rgba(color))).astype(np.uint8)
        return (self.place >= 0)[..., None] * rgba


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
