"""Feature importances, per stixel and at points."""

from typing import Any

import numpy as np
from scipy import sparse

from .._execution.combine import combine
from .._execution.stixels import Stixels
from .._partition.members import Points
from .._reading.tables import batches

_VALUES_AT_ONCE = 4_000_000  # Bounds the memory.


def by_stixel(stixels: Stixels, n_predictors: int) -> np.ndarray:
    """(stixels, predictors); a row is NaN where the stixel's model uses no predictor."""
    values = np.zeros(stixels.columns.shape)
    for stixel in stixels.with_real_model:
        model = stixels.model(stixel)
        found: Any = getattr(model, "feature_importances_", None)
        if found is None or len(found) != stixels.columns[stixel].sum():
            raise ValueError(
                f"The base model, {type(model).__name__}, has no feature_importances_ with a value "
                "per predictor. Use a tree model, or sklearn.inspection.permutation_importance."
            )
        values[stixel, stixels.columns[stixel]] = found
    values[~values.any(axis=1)] = np.nan
    return values[:, :n_predictors]  # The later columns are only for the folds.


def at_points(
    stixels: Stixels, n_predictors: int, coordinates: np.ndarray, required: int, aggregation: str
) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the points that enough members cover, and their importances."""
    partition = stixels.partition
    importances = by_stixel(stixels, n_predictors)
    known = ~np.isnan(importances[:, 0])
    n_members = len(partition.members)
    covered = np.flatnonzero(stixels.covering(Points(coordinates, partition.period)) >= required)
    values = np.empty((len(covered), n_predictors))
    for batch in batches(len(covered), 1 + _VALUES_AT_ONCE // (n_members * n_predictors)):
        points = Points(coordinates[:, covered[batch]], partition.period)
        means = np.empty((n_members, len(batch), n_predictors))
        for member in range(n_members):
            stixel, row = partition.membership(member, points, known)
            holds = sparse.csr_array((np.ones(len(row)), (row, stixel)), (len(batch), len(known)))
            with np.errstate(invalid="ignore"):
                means[member] = holds @ importances / holds.sum(axis=1)[:, None]
        centre, _ = combine(means.reshape(n_members, -1), 1, aggregation)
        values[batch] = centre.reshape(-1, n_predictors)
    return covered, values
