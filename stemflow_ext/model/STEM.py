"""A base model in every stixel, on grids whose cells have one size."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from ._partition.quadtree import Quadtree, uniform_grid
from .AdaSTEM import AdaSTEM, AdaSTEMClassifier, AdaSTEMRegressor

__all__ = ["STEM", "STEMClassifier", "STEMRegressor"]


@dataclass(eq=False, repr=False, kw_only=True)
class STEM(AdaSTEM):
    """`AdaSTEM` with one cell side, `grid_len`, in place of the two thresholds."""

    grid_len: float = 25
    grid_len_upper_threshold: float = field(init=False)
    grid_len_lower_threshold: float = field(init=False)

    _cell_sides: ClassVar = ["grid_len"]

    def _grid(self, points: np.ndarray, offset: np.ndarray, fewest: int) -> Quadtree:
        return uniform_grid(points, offset, float(self.grid_len), fewest)


class STEMClassifier(AdaSTEMClassifier, STEM):
    """`AdaSTEMClassifier` with one cell side, `grid_len`, in place of the two thresholds."""


class STEMRegressor(AdaSTEMRegressor, STEM):
    """`AdaSTEMRegressor` with one cell side, `grid_len`, in place of the two thresholds."""
