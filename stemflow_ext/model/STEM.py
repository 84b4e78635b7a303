"""Ensembles of local models on grids whose cells have one size."""

from dataclasses import dataclass

from stemflow_ext.model._settings import UniformGrid
from stemflow_ext.model._tasks import LocalClassifier, LocalRegressor

__all__ = ["STEMClassifier", "STEMRegressor"]


@dataclass(eq=False, repr=False)
class STEMClassifier(LocalClassifier, UniformGrid):
    """`AdaSTEMClassifier` with one cell side, `grid_len`, in place of the two thresholds."""


@dataclass(eq=False, repr=False)
class STEMRegressor(LocalRegressor, UniformGrid):
    """`AdaSTEMRegressor` with one cell side, `grid_len`, in place of the two thresholds."""
