"""Scores for probability forecasts. Each takes outcomes first and forecasts second: ``(y, p)``."""

from ._bins import expected_calibration_error, relative_calibration_error, reliability_table
from ._chance import CalibrationTest, calibration_test, consistency_bands
from ._decomposition import BrierDecomposition, brier_decomposition
from ._scores import brier_score, log_loss
from ._wilson import wilson_interval

__all__ = [
    "BrierDecomposition",
    "CalibrationTest",
    "brier_decomposition",
    "brier_score",
    "calibration_test",
    "consistency_bands",
    "expected_calibration_error",
    "log_loss",
    "relative_calibration_error",
    "reliability_table",
    "wilson_interval",
]
