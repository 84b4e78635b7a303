"""Scores for probability forecasts. Each takes outcomes first and forecasts second: ``(y, p)``."""

from ._bins import (
    classwise_calibration_error,
    expected_calibration_error,
    relative_calibration_error,
    reliability_table,
)
from ._calibration_test import CalibrationTest, calibration_test, consistency_bands
from ._comparison import ForecastComparison, compare_forecasts
from ._decomposition import BrierDecomposition, brier_decomposition
from ._dependence.blocks import Dependence
from ._dependence.find import find_dependence
from ._scores import brier_score, log_loss, top_label
from ._wilson import wilson_interval

__all__ = [
    "BrierDecomposition",
    "CalibrationTest",
    "Dependence",
    "ForecastComparison",
    "brier_decomposition",
    "brier_score",
    "calibration_test",
    "classwise_calibration_error",
    "compare_forecasts",
    "consistency_bands",
    "expected_calibration_error",
    "find_dependence",
    "log_loss",
    "relative_calibration_error",
    "reliability_table",
    "top_label",
    "wilson_interval",
]
