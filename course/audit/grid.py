"""How large the stixels are. The choice looks at coordinates alone, never at an outcome."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier

from course.audit.design import YEAR, AuditSettings
from course.audit.survey import COORDINATES
from stemflow_ext.model import AdaSTEMClassifier, LowCoverageWarning

WANTED_COVERAGE = 0.9
LEAST_COVERAGE = 0.25

# The largest side as a share of the data's extent, and the window in days, from fine to coarse.
_GRIDS_TO_TRY = [(0.25, 50), (0.5, 50), (0.5, 100), (1.5, 100), (1.5, YEAR)]
# These ratios are those of AdaSTEM's defaults.
_SMALLEST_SIDE, _MEMBERS_REQUIRED = 5 / 25, 7 / 10


def choose_grid(
    training: pd.DataFrame, test: pd.DataFrame, settings: AuditSettings
) -> tuple[dict[str, Any], np.ndarray]:
    """AdaSTEM's arguments for the finest grid that covers enough test rows, and those rows."""
    if settings.cell_size is not None and not 0 < settings.cell_size < np.inf:
        raise ValueError(f"--cell-size must be above 0, not {settings.cell_size:g}.")
    extent = float(np.ptp(training[COORDINATES[:2]].to_numpy(), axis=0).max()) or 1.0
    grids = [
        (settings.cell_size or float(f"{share * extent:.2g}"), settings.window or days)
        for share, days in _GRIDS_TO_TRY
    ]
    for cell_size, window in dict.fromkeys(grids):
        grid = {
            "ensemble_fold": settings.members,
            "min_ensemble_required": max(1, int(_MEMBERS_REQUIRED * settings.members)),
            "grid_len_upper_threshold": cell_size,
            "grid_len_lower_threshold": float(f"{cell_size * _SMALLEST_SIDE:.6g}"),
            "temporal_bin_interval": window,
            # The members' windows start on different days, so a member's own need not overlap.
            "temporal_step": window,
            "temporal_period": YEAR,
            "random_state": settings.seed,
        }
        covered = _covered(grid, training, test)
        if (coverage := covered.mean()) >= WANTED_COVERAGE:
            break
    if coverage < LEAST_COVERAGE:
        raise ValueError(
            f"Stixels {cell_size:g} units wide and {window} days long cover only {coverage:.0%} "
            "of the held-out rows. Raise --cell-size or --window, or hold out other rows."
        )
    return grid, covered


def describe_grid(grid: dict[str, Any]) -> str:
    return (
        "Members in each ensemble: {ensemble_fold}. Stixels are {grid_len_lower_threshold:.3g} to "
        "{grid_len_upper_threshold:.3g} coordinate units wide and {temporal_step} days long."
    ).format(**grid)


def _covered(grid: dict[str, Any], training: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    model = AdaSTEMClassifier(DummyClassifier(), **grid)
    if model.split(training[COORDINATES]).empty:
        return np.zeros(len(test), dtype=bool)
    with warnings.catch_warnings(action="ignore", category=LowCoverageWarning):
        model.fit(training[COORDINATES], np.arange(len(training)) % 2)
    return np.isfinite(model.predict_proba(test[COORDINATES])[:, 1])
