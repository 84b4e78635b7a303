"""Every calibration score for many groups of rows at once, and the report on them."""

from .report import CalibrationReport, calibration_report
from .tables import calibration_bins, calibration_by_group, calibration_scores

__all__ = [
    "CalibrationReport",
    "calibration_bins",
    "calibration_by_group",
    "calibration_report",
    "calibration_scores",
]
