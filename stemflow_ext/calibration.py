"""Maps, calibrated wrappers, blocked folds and diagnostics. Each loads when it is first used."""

from importlib import import_module
from typing import Any

_HOMES = {
    "AffineCalibrator": "_maps.affine",
    "BetaCalibrator": "_maps.beta",
    "CalibrationReport": "_groups",
    "ColumnsWithheld": "_wrappers.nesting",
    "ConstantClassifier": "_base_models.constant",
    "CrossValidatedCalibratedClassifier": "_wrappers.calibrated",
    "CrossValidatedCalibratedRegressor": "_wrappers.calibrated",
    "InsufficientSplitError": "_folds.space_time",
    "LocalCalibrator": "_local.calibrator",
    "MulticlassCalibrator": "_maps.multiclass",
    "NotHeldOutWarning": "_diagnostics",
    "SomeClassesModel": "_base_models.some_classes",
    "SpatioTemporalKFold": "_folds.space_time",
    "TemperatureCalibrator": "_maps.temperature",
    "beta_map": "_maps.beta_formula",
    "beta_penalty": "_maps.beta_formula",
    "calibration_bins": "_groups",
    "calibration_by_group": "_groups",
    "calibration_report": "_groups",
    "calibration_scores": "_groups",
    "fit_beta": "_maps.beta_formula",
    "plot_calibration_diagnostics": "plots",
    "space_time_blocks": "_folds.space_time",
    "stixel_calibration_diagnostics": "_diagnostics",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"stemflow_ext.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
