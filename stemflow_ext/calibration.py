"""Maps, calibrated wrappers, blocked folds and diagnostics. Each loads when it is first used."""

from importlib import import_module
from typing import Any

_HOMES = {
    "AffineCalibrator": "_maps",
    "BetaCalibrator": "_maps",
    "CrossValidatedCalibratedClassifier": "_calibrated",
    "CrossValidatedCalibratedRegressor": "_calibrated",
    "InsufficientSplitError": "_folds",
    "NotHeldOutWarning": "_diagnostics",
    "SpatioTemporalKFold": "_folds",
    "calibration_bins": "_groups",
    "calibration_by_group": "_groups",
    "calibration_scores": "_groups",
    "plot_calibration_diagnostics": "plots",
    "stixel_calibration_diagnostics": "_diagnostics",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"stemflow_ext.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
